// The subgradient method on all rows, with steps of step / sqrt(t).
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/restarts.h"
#include "solvers/first_order/steps.h"

namespace lrisk {

void subgradient(Run& run, Vector b) {
  double step = run.adapts() ? run.natural_step(b) : run.options().step, t = 0;
  Restarts restarts(run);
  do {
    descend(run.penalty(), step / std::sqrt(++t), run.oracle().gradient(), b);
    restarts.evaluate(b, step);
  } while (run.record(b));
}

}  // namespace lrisk
