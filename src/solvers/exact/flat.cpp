#include "solvers/exact/flat.h"

namespace lrisk {
namespace {

// Each test is a pass over the rows. If one of the first few passes, the others go untested.
constexpr Index most_tested = 20;

}  // namespace

std::vector<Vector> loose_directions(const Objective& objective) {
  // A generous floor, since confirm_flat() has the last word.
  constexpr double least_pivot = 1e-7;
  const Indices free = objective.free_columns();
  if (free.empty()) return {};
  const Shape shape = objective.rows.shape();
  const bool whole = objective.steps_on_all() && shape.width == 1;
  const FreeCoefficients own = objective.free_coefficients(whole ? sequence(shape.columns) : free);
  Vector floors = pick(objective.magnitudes.typical, own.coefficients);
  for (double& floor : floors) floor = least_pivot * square(floor);
  const BorderedFactor factor(objective.machine,
                              pick(objective.rows.active_gram(own.columns), own.places), floors);
  std::vector<Vector> directions = factor.null_vectors(most_tested);
  for (Vector& d : directions) d = spread(d, own.coefficients, shape.size());
  return directions;
}

void confirm_flat(const Objective& objective, Solution& solution) {
  Rows& rows = objective.rows;
  const double scale = solution.scale;
  const double distance = 1e-3 * rows.loss().span(scale) / std::sqrt(rows.shape().rows);
  std::vector<Vector> confirmed;
  for (Index k = 0; k < length(solution.flat); ++k) {
    bool flat = !confirmed.empty();
    if (k < most_tested) {
      rows.set_direction(solution.flat[k]);
      const double t = 10 * distance / objective.typical_norm(solution.flat[k]);
      // By convexity the slope bounds the rise, which far rows would hide in their rounding.
      const auto rise = [&](double to) {
        const Probe probe = rows.probe(to, {});
        return std::isfinite(probe.value) ? to * probe.slope : infinity;
      };
      flat = rise(t) <= 1e-12 * scale || rise(-t) <= 1e-12 * scale;
    }
    if (flat) confirmed.push_back(std::move(solution.flat[k]));
  }
  solution.flat = std::move(confirmed);
}

}  // namespace lrisk
