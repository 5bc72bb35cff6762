// The subgradient methods' own choice of step: a run that stops gaining goes back to its best
// point with half the step, and is given longer each time.
#ifndef LRISK_SOLVERS_FIRST_ORDER_RESTARTS_H
#define LRISK_SOLVERS_FIRST_ORDER_RESTARTS_H

#include "solvers/first_order/run.h"

namespace lrisk {

class Restarts {
 public:
  explicit Restarts(Run& run) : run_(run) {}

  // Evaluates the new point b. True if b was replaced by the best point, and the step halved.
  bool evaluate(Vector& b, double& step) {
    const double rise = run_.evaluate(b) - run_.best().objective;
    idle_ = rise < 0 ? 0 : idle_ + 1;
    if (!run_.adapts() || (idle_ < patience_ && rise < 10 * run_.scale())) return false;
    run_.evaluate(b = run_.best().coefficients);
    step /= 2;
    patience_ *= 1.25;
    idle_ = 0;
    return true;
  }

 private:
  Run& run_;
  double idle_ = 0, patience_ = 10;
};

}  // namespace lrisk

#endif
