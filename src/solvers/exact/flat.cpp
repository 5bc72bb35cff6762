#include "solvers/exact/flat.h"

namespace lrisk {
namespace {

// Each test is a pass over the rows. If one of the first few passes, the others go untested.
constexpr Index most_tested = 20;

// A null vector is orthogonal to a binding constraint only as nearly as the factor's floor asks.
bool breaks_constraints(const Penalty& penalty, const Vector& b, const Vector& step) {
  constexpr double least_share = 1e-8;
  const Constraints& constraints = penalty.constraints();
  const Indices binding = constraints.binding(b);
  return std::any_of(binding.begin(), binding.end(), [&](int r) {
    return std::abs(sized_dot(constraints.normal(r), step).value) > least_share * norm(step);
  });
}

}  // namespace

std::vector<Vector> loose_directions(const Objective& objective, const Vector& b) {
  // A generous floor, since confirm_flat() has the last word.
  constexpr double least_pivot = 1e-7;
  const Indices loose = objective.loose_columns(b);
  if (loose.empty() || objective.rows.loss().traits().linear) return {};
  const Shape shape = objective.rows.shape();
  const bool whole = objective.steps_on_all() && shape.width == 1;
  const LooseCoefficients own =
      objective.loose_coefficients(whole ? sequence(shape.columns) : loose, b);
  Vector floors = pick(objective.magnitudes.typical, own.coefficients);
  for (double& floor : floors) floor = least_pivot * square(floor);
  Bordered gram = pick(objective.rows.active_gram(own.columns), own.places);
  const Constraints& constraints = objective.penalty.constraints();
  for (const int r : constraints.binding(b)) {
    gram = Bordered(std::move(gram).dense());
    constraints.add_square(r, 1, own.coefficients, gram.corner);
  }
  const BorderedFactor factor(objective.machine, std::move(gram), floors);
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
        const Vector step = scaled(solution.flat[k], to);
        if (breaks_constraints(objective.penalty, solution.coefficients, step)) return infinity;
        return std::isfinite(probe.value) ? to * probe.slope : infinity;
      };
      flat = rise(t) <= 1e-12 * scale || rise(-t) <= 1e-12 * scale;
    }
    if (flat) confirmed.push_back(std::move(solution.flat[k]));
  }
  solution.flat = std::move(confirmed);
}

}  // namespace lrisk
