#include "solvers/first_order/first_order.h"

#include <map>

namespace lrisk {

Outcome solve_first_order(const std::string& name, Run& run, const Vector& start) {
  const std::map<std::string, void (*)(Run&, Vector)> solvers = {{"sgd", sgd},
                                                                 {"srda", srda},
                                                                 {"lsvrg", lsvrg},
                                                                 {"lsvrg_prox", lsvrg_prox},
                                                                 {"prospect", prospect},
                                                                 {"subgradient", subgradient},
                                                                 {"dual_averaging", dual_averaging},
                                                                 {"gradient", gradient_descent},
                                                                 {"nesterov", nesterov},
                                                                 {"lbfgs", lbfgs}};
  if (!std::isfinite(run.measure(start))) return {start};
  if (run.record(start)) solvers.at(name)(run, start);
  return run.finish();
}

}  // namespace lrisk
