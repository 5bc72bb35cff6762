#include "model/certificate.h"

#include "numeric/cholesky.h"
#include "numeric/gram.h"

namespace lrisk {
namespace {

Indices stepping_columns(const Objective& objective, const Vector& b) {
  const Shape shape = objective.rows.shape();
  if (objective.is_narrow()) return sequence(shape.columns);
  const Indices support =
      objective.columns_where([&](Index j) { return objective.penalty.is_active(j, b[j]); });
  return length(support) * shape.width <= dense_limit ? support : objective.free_columns();
}

struct WeightedStep {
  Indices moving;
  Vector step;
  double decrement = 0;   // of the quadratic model
  double unresolved = 0;  // a charge for the gradient in directions that have no curvature
};

WeightedStep weighted_step(const Objective& objective, const Vector& b, const Vector& gradient,
                           double value) {
  const Penalty& penalty = objective.penalty;
  const LossTraits& traits = objective.rows.loss().traits();
  const auto slope = [&](Index j) { return gradient[j] + penalty.derivative(j, b[j]); };
  const Indices columns = stepping_columns(objective, b), all = objective.coefficients_of(columns);
  const Indices places = objective.machine.which(length(all), [&](Index k) {
    const Index j = all[k];
    // Moving slopes that are at their bounds costs in the first order; a ridge may be cheaper.
    const bool absorbed =
        std::abs(slope(j)) < penalty.curvature()[j] * value / (traits.tails.length());
    return penalty.is_active(j, b[j]) && !absorbed && !objective.is_redundant(j);
  });
  WeightedStep result{pick(all, places), {}};
  Matrix gram = pick(objective.rows.dual_gram(columns, objective.slack()), places);
  Vector right(places.size());
  const Vector floors = pivot_floors(gram, 1e-13);
  for (Index k = 0; k < length(places); ++k) {
    const Index j = result.moving[k];
    gram(k, k) += penalty.curvature()[j];
    right[k] = -slope(j);
  }
  // Slopes that balance to the last digit are feasible as they are.
  if (traits.has_linear_tails() &&
      norm(right) <
          4 * epsilon *
              std::min(traits.tails.length(), traits.is_kinked() ? infinity : std::sqrt(value))) {
    right.assign(right.size(), 0.0);
  }
  const Cholesky factor(objective.machine, gram, floors);
  result.step = factor.solve(right);
  result.decrement = dot(result.step, right) / 2;
  for (const int k : factor.left_out()) {
    const double reached =
        objective.machine.kernels().dot(gram.column(k), result.step.data(), gram.rows);
    result.unresolved += square(right[k] - reached) / (2 * floors[k]);
  }
  return result;
}

}  // namespace

Certificate certify(const Objective& objective, const Vector& b, Exact exact,
                    const Vector& gradient, double wanted) {
  const Penalty& penalty = objective.penalty;
  const LossTraits& traits = objective.rows.loss().traits();
  const double value = exact.risk + penalty.value(b);
  const WeightedStep newton = weighted_step(objective, b, gradient, value);
  // A piecewise linear loss has no unit of its own: its decrements are squares of slopes.
  const double unit = traits.is_kinked() ? value / square(traits.tails.length()) : 1;
  Certificate result;
  result.step = spread(newton.step, newton.moving, length(b));
  const double estimate = exact.residual + unit * (newton.decrement + newton.unresolved);
  if (std::min(value, estimate) > 1.5 * wanted) return result;

  std::vector<bool> moves(b.size(), false);
  for (const int j : newton.moving) moves[j] = true;
  bool others = false;
  for (Index j = 0; j < length(b); ++j) others |= !moves[j] && !penalty.is_free(j);
  const DualStep dual = objective.rows.dual_step(result.step, others);
  result.drift = dual.drift;

  // w = -v. Where a coefficient moved, the Newton equation gives it.
  Vector w(b.size(), 0.0);
  double scale = dual.scale;
  for (Index j = 0; j < length(b); ++j) {
    if (penalty.is_free(j)) continue;
    w[j] = moves[j] ? penalty.derivative(j, b[j]) + penalty.curvature()[j] * result.step[j]
                    : -dual.gradient[j];
    scale = std::min(scale, penalty.feasible_scale(j, w[j]));
  }
  double gap = exact.rank_gap + objective.rows.dual_gap(scale) + unit * newton.unresolved;
  for (Index j = 0; j < length(b); ++j) gap += penalty.fenchel_gap(j, b[j], scale * w[j]);
  // No objective is negative, so 0 is a bound as well.
  result.gap = std::max(0.0, gap < value ? gap : value);
  return result;
}

}  // namespace lrisk
