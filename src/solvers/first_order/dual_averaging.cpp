// Weighted dual averaging (Nesterov 2009) on all rows. Without a penalty,
// b = start - step / beta * sum of g / |g|, where beta starts at 1 and grows by 1 / beta.
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/restarts.h"
#include "solvers/first_order/steps.h"

namespace lrisk {

void dual_averaging(Run& run, Vector b) {
  const auto size_of = [&](const Vector& gradient) {
    const double size = norm(run.penalty().with_ridge(gradient, b));
    return size > 0 ? size : 1;
  };
  double step = run.options().step, beta = 1;
  if (run.adapts()) {
    step = run.natural_step(b);
    step *= size_of(run.oracle().gradient());
  }
  DualAverage average(b);
  Restarts restarts(run);
  do {
    const Vector gradient = run.oracle().gradient();
    average.add(1 / size_of(gradient), gradient);
    average.minimise(run.penalty(), step / beta, b);
    beta += 1 / beta;
    if (restarts.evaluate(b, step)) {
      average = DualAverage(b);
      beta = 1;
    }
  } while (run.record(b));
}

}  // namespace lrisk
