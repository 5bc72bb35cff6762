#include "solvers/exact/direction.h"

#include "solvers/exact/active_set.h"

namespace lrisk {
namespace {

// The columns in use, and as many again of those that most want to enter. Under linear constraints
// that depends on the multipliers, so those that are nearest to wanting it come too.
Indices working_columns(const Objective& objective, const Vector& b, const Vector& gradient,
                        double needed, const Indices& basic) {
  if (objective.steps_on_all()) return sequence(objective.rows.shape().columns);
  const Penalty& penalty = objective.penalty;
  const Vector is_basic = spread(Vector(basic.size(), 1.0), basic, length(b));
  const auto used = [&](Index j) { return penalty.is_active(j, b[j]) || is_basic[j] != 0; };
  const auto pull = [&](Index j) {
    if (!penalty.is_bounded(j)) return std::abs(gradient[j]) - needed * penalty.kink(j);
    return penalty.pull(j, b[j], gradient[j]) + (1 - needed) * penalty.kink(j);
  };
  const double wanting = penalty.constraints().count() > 0 ? -infinity : 0;
  Vector waiting;
  Index room = 20;
  for (Index j = 0; j < length(b); ++j) {
    room += used(j) ? 1 : 0;
    if (!used(j) && pull(j) > wanting) waiting.push_back(-pull(j));
  }
  double least = wanting;
  if (length(waiting) > room) {
    std::nth_element(waiting.begin(), waiting.begin() + room, waiting.end());
    least = -waiting[room];
  }
  return objective.columns_where(
      [&](Index j) { return used(j) || (pull(j) > wanting && pull(j) >= least); });
}

}  // namespace

Direction newton_direction(const Objective& objective, const Vector& b, const Vector& gradient,
                           double radius, double needed_pull, HessianMemory& memory) {
  const Penalty& penalty = objective.penalty;
  const Vector pulled = penalty.constraints().add_pulls(gradient, memory.multipliers);
  Vector slopes(b.size());
  for (Index j = 0; j < length(b); ++j) slopes[j] = penalty.least_slope(j, b[j], pulled[j]);
  const Indices columns = working_columns(objective, b, pulled, needed_pull, memory.basic);
  const Indices moving = objective.coefficients_of(columns);
  Vector ridge = pick(penalty.curvature(), moving);
  const double damping = norm(slopes) / radius;
  for (Index k = 0; k < length(ridge) && damping > 0; ++k) {
    // A far column has the size of its typical entries, unless its far rows pull on it.
    const Index j = moving[k];
    const double pull = std::abs(slopes[j]) / (damping * radius);
    ridge[k] += damping * square(std::max(objective.magnitudes.typical[j], pull));
  }
  const auto hessian = make_quadratic(objective, columns, std::move(ridge), memory);
  Vector g = pick(penalty.with_ridge(gradient, b), moving);
  Vector step;
  if (penalty.has_kinks() || penalty.is_constrained()) {
    ConstrainedStep found = solve_by_active_sets(objective, b, moving, *hessian, std::move(g));
    step = std::move(found.step);
    memory.multipliers = std::move(found.multipliers);
    memory.basic = std::move(found.basic);
  } else {
    for (double& value : g) value = -value;
    step = hessian->solve(sequence(length(g)), g);
  }
  return {spread(step, moving, length(b)), hessian->is_dense() ? 0 : norm(slopes)};
}

}  // namespace lrisk
