// Nesterov's accelerated gradient method on all rows; with a lasso penalty it is FISTA. When the
// step is not given, momentum that points uphill is dropped (O'Donoghue and Candes 2015).
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/smooth.h"
#include "solvers/first_order/steps.h"

namespace lrisk {

void nesterov(Run& run, Vector b) {
  SmoothObjective objective(run, b, run.adapts() ? 8 : 0);
  double step = objective.natural_step(), weight = 1;
  Vector ahead = b;
  while (true) {
    const Vector previous = b;
    double value = ahead == b ? objective.measure(b) : objective.evaluate(ahead);
    if (!std::isfinite(value)) {
      weight = 1;
      value = objective.evaluate(ahead = b);
    }
    objective.gradient_step(ahead, value, step, b);
    if (!run.record(b)) return;
    const Vector descent = difference(b, ahead), moved = difference(b, previous);
    const bool changed = objective.recentre(dot(descent, descent) / square(step));
    if (changed || (run.adapts() && dot(descent, moved) < 0)) weight = 1;
    if (run.adapts() && norm(descent) > 0) step *= 1.1;
    const double next = (1 + std::sqrt(1 + 4 * square(weight))) / 2;
    add_scaled(ahead = b, (weight - 1) / next, moved);
    weight = next;
  }
}

}  // namespace lrisk
