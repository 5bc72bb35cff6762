#include "solvers/exact/normal_equations.h"

namespace lrisk {
namespace {

// The matrix gets this share of its diagonal added, a little more than rounding can take from a
// pivot. A column whose pivot is still under a tenth of that stays where it is.
constexpr double added_share = 1e-14, least_pivot_share = added_share / 10;

}  // namespace

NormalEquations::NormalEquations(const Machine& machine, Bordered matrix, Indices columns,
                                 const Vector& of_columns,
                                 const std::vector<ThresholdCurvature>& of_thresholds)
    : columns_(std::move(columns)) {
  const Vector diagonal = matrix.diagonal();
  Vector added = pick(of_columns, columns_);
  add_scaled(added, added_share, diagonal);
  matrix.add_to_diagonal(added);
  coefficients_ = BorderedFactor(machine, std::move(matrix), scaled(diagonal, least_pivot_share));

  const Index count = length(of_thresholds);
  Matrix schur(count, count);
  Vector floors(count);
  for (Index k = 0; k < count; ++k) {
    cross_.push_back(pick(of_thresholds[k].cross, columns_));
    solved_.push_back(coefficients_.solve(cross_[k]));
    schur(k, k) = (1 + added_share) * of_thresholds[k].own;
    floors[k] = least_pivot_share * of_thresholds[k].own;
    for (Index l = 0; l <= k; ++l) schur(l, k) -= dot(cross_[l], solved_[k]);
  }
  thresholds_ = Cholesky(machine, std::move(schur), floors);
}

Move NormalEquations::solve(const Vector& gradient, Vector pulls) const {
  Vector step = scaled(coefficients_.solve(pick(gradient, columns_)), -1);
  for (Index k = 0; k < length(pulls); ++k) pulls[k] += dot(cross_[k], step);
  Vector thresholds = scaled(thresholds_.solve(std::move(pulls)), -1);
  for (Index k = 0; k < length(thresholds); ++k) add_scaled(step, -thresholds[k], solved_[k]);
  return {spread(step, columns_, length(gradient)), std::move(thresholds)};
}

}  // namespace lrisk
