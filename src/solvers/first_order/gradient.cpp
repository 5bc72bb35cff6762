// Gradient descent on all rows, with the lasso's proximal step.
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/smooth.h"
#include "solvers/first_order/steps.h"

namespace lrisk {

void gradient_descent(Run& run, Vector b) {
  SmoothObjective objective(run, b, run.adapts() ? 4 : 0);
  double step = objective.natural_step(), value = objective.measure(b);
  while (true) {
    const Vector from = b;
    value = objective.gradient_step(from, value, step, b);
    if (!run.record(b)) return;
    const double length = norm(difference(b, from));
    if (objective.recentre(square(length / step))) value = objective.measure(b);
    if (run.adapts() && length > 0) step *= 1.25;
  }
}

}  // namespace lrisk
