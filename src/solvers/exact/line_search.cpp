#include "solvers/exact/line_search.h"

namespace lrisk {
namespace {

// The slope is taken to be constant on one side of a kink and linear on the other. The rise in
// value places the kink; where rounding hides that rise, this is the secant method.
double interpolate(const Searched& low, const Searched& high, double noise) {
  const double width = high.t - low.t, rise = high.probe.value - low.probe.value;
  const double climb = high.probe.slope - low.probe.slope;
  if (!std::isfinite(rise) || !(high.probe.slope > 0))
    return low.t + width * (low.t == 0 ? 0.1 : 0.5);
  const double secant = -low.probe.slope / climb;
  const double bent = climb * width > 100 * noise
                          ? std::clamp(2 * (rise / width - low.probe.slope) / climb, 0.0, 2.0)
                          : 1;
  const double share = bent < 1 ? 1 - bent * (1 - secant) : (2 - bent) * secant;
  return low.t + width * std::clamp(share, low.t == 0 ? 1e-3 : 0.05, 0.95);
}

}  // namespace

// Decisions rest on slopes, which stay accurate after differences of values are lost in rounding.
Searched line_search(const Objective& objective, Vector& b, const Vector& d, Probe here,
                     Proximal proximal) {
  const auto at = [&](double t) {
    objective.machine.poll();
    Searched trial{t, objective.rows.probe(t, proximal)};
    trial.probe.value += objective.penalty.value(objective.penalty.moved(b, d, t));
    trial.probe.slope += objective.penalty.slope(b, d, t);
    return trial;
  };
  const double noise = 1e-13 * std::abs(here.value), enough = -0.2 * here.slope;
  // A lasso step that ends on exact zeros must not run past them.
  const double farthest = std::max(1.0, objective.penalty.farthest_step(b, d));
  double longest = std::min(1e4, farthest);
  for (Index j = 0; j < length(b); ++j) {
    if (objective.penalty.longest_step(j, b[j], d[j]) == 1) longest = 1;
  }
  objective.rows.set_direction(d);
  Searched low{0, here}, high{infinity, {}}, trial = at(1);
  // How often in a row the same end has moved: positive for the low one.
  int streak = 0;
  for (int count = 1;; ++count) {
    const bool lower = trial.probe.value <= here.value + noise;
    if (lower && std::abs(trial.probe.slope) <= enough) break;
    const bool short_of = lower && trial.probe.slope < 0;
    (short_of ? low : high) = trial;
    streak = short_of ? std::max(streak, 0) + 1 : std::min(streak, 0) - 1;
    if (low.t >= longest) break;
    if (count == 60 || high.t - low.t < 1e-3 * low.t) {
      if (trial.t != low.t) trial = at(low.t);
      break;
    }
    if (high.t == infinity) {
      const double share = std::clamp(1 - low.probe.slope / here.slope, 0.125, 0.8);
      trial = at(std::min(low.t / share, farthest));
      continue;
    }
    const double t = interpolate(low, high, noise), middle = (low.t + high.t) / 2;
    trial = at(streak > 2 ? std::max(t, middle) : streak < -2 ? std::min(t, middle) : t);
  }
  objective.rows.advance(trial.t);
  b = objective.penalty.moved(b, d, trial.t);
  return trial;
}

}  // namespace lrisk
