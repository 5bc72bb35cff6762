// LSVRG (Mehta et al. 2023, Algorithm 2).
#include "solvers/first_order/epoch.h"
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/steps.h"

namespace lrisk {

// An epoch is blind to the change in q, so one that goes too far overshoots however stable its
// steps are. A step that is not given shrinks when the objective rises, and otherwise grows.
void lsvrg(Run& run, Vector b) {
  Epoch epoch(run);
  double epoch_step = run.adapts() ? 2 * run.natural_step(b) : 0;
  do {
    const double step = epoch.step_for(epoch_step);
    run.count(1);
    epoch.advance(step, run.oracle().gradient(), b);
    const double rise = run.measure(b) - run.value();
    epoch_step = epoch.epoch_step_of(step) * (rise <= run.noise() ? 1.25 : 0.5);
    if (run.adapts() && rise > 0.1 * run.scale()) run.evaluate(b = run.best().coefficients);
  } while (run.record(b));
}

}  // namespace lrisk
