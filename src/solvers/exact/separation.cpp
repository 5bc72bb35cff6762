#include "solvers/exact/separation.h"

#include "numeric/cholesky.h"
#include "numeric/gram.h"

namespace lrisk {
namespace {

// A column depends on others if they leave less than this share of its sum of squares.
constexpr double dependence = 1e-12;
// A predictor moves if it does so by more than this share of a typical one's move, which is how
// lm() judges aliasing.
constexpr double least_move = 1e-7;
// Each round puts at least one predictor to rest, and all but the first are rare.
constexpr int most_rounds = 20;

// The combination of the `basis` that is nearest to b, in the metric of `gram`.
Vector project(const Machine& machine, const Matrix& gram, const std::vector<Vector>& basis,
               const Vector& b) {
  const Index count = length(basis);
  Matrix normal(count, count);
  Vector right(count);
  for (Index j = 0; j < count; ++j) {
    const Vector product = symmetric_times(machine, gram, basis[j]);
    right[j] = dot(product, b);
    for (Index i = 0; i <= j; ++i) normal(i, j) = normal(j, i) = dot(product, basis[i]);
    machine.poll();
  }
  Vector floors(count);
  for (Index j = 0; j < count; ++j) floors[j] = epsilon * normal(j, j);
  const Vector shares = Cholesky(machine, std::move(normal), floors).solve(right);
  Vector result(b.size(), 0.0);
  for (Index j = 0; j < count; ++j) add_scaled(result, shares[j], basis[j]);
  return result;
}

// The small entries of d are rounding.
bool meets_a_limit(const Penalty& penalty, const Vector& b, Vector d) {
  const double least = least_move * norm(d);
  for (double& entry : d) entry = std::abs(entry) > least ? entry : 0;
  return penalty.farthest_step(b, d) < infinity;
}

}  // namespace

// The losses of separated rows add up to no more than the gap, which marks the candidates. The
// solution has itself run far along the direction, so that is sought as the part of it that leaves
// the other rows at rest.
std::vector<Vector> separating_directions(const Objective& objective, const Solution& solution) {
  Rows& rows = objective.rows;
  Vector b = solution.coefficients;
  const LooseCoefficients free = objective.loose_coefficients(objective.loose_columns(b), b);
  if (free.places.empty()) return {};
  const Index size = rows.shape().size();
  for (Index j = 0; j < size && rows.loss().coupling() != nullptr; ++j) {
    b[j] -= solution.coefficients[size - rows.shape().columns + j % rows.shape().columns];
  }
  rows.probe(0, {});
  rows.mark_receding(-infinity);
  const Matrix whole = pick(rows.resting_gram(free.columns), free.places);
  rows.mark_receding((2 * solution.certificate.gap + dependence) * solution.scale);
  for (int round = 0; round < most_rounds; ++round) {
    const Matrix resting = pick(rows.resting_gram(free.columns), free.places);
    const Cholesky factor(
        objective.machine, resting,
        objective.pivot_floors(diagonal_of(resting), free.coefficients, dependence));
    std::vector<Vector> basis;
    for (const int k : factor.left_out()) basis.push_back(factor.inverse_column(k));
    if (basis.empty()) break;
    const Vector d = spread(project(objective.machine, whole, basis, pick(b, free.coefficients)),
                            free.coefficients, size);
    const Recession found = rows.test_recession(d, least_move * objective.typical_norm(d));
    if (found.receding == 0) break;
    if (found.stopped > 0) continue;
    if (found.strayed > 0 || meets_a_limit(objective.penalty, solution.coefficients, d)) break;
    for (Vector& direction : basis) direction = spread(direction, free.coefficients, size);
    return basis;
  }
  return {};
}

}  // namespace lrisk
