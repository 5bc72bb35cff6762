#include "numeric/bordered.h"

#include "numeric/gram.h"

namespace lrisk {
namespace {

void scatter(const Vector& values, const Indices& places, Vector& target) {
  for (Index k = 0; k < length(places); ++k) target[places[k]] = values[k];
}

// levels += factor * border * others
void add_border_times(const Matrix& border, double factor, const Vector& others, Vector& levels) {
  for (Index j = 0; j < border.columns; ++j) {
    for (Index i = 0; i < border.rows; ++i) levels[i] += factor * others[j] * border(i, j);
  }
}

// others += factor * border' * levels
void add_times_border(const Matrix& border, double factor, const Vector& levels, Vector& others) {
  for (Index j = 0; j < border.columns; ++j) {
    others[j] += factor * std::inner_product(levels.begin(), levels.end(), border.column(j), 0.0);
  }
}

}  // namespace

Bordered::Bordered(Matrix dense)
    : others(sequence(dense.columns)), border(0, dense.columns), corner(std::move(dense)) {}

Vector Bordered::diagonal() const {
  Vector result = spread(level_diagonal, levels, size());
  for (Index k = 0; k < length(others); ++k) result[others[k]] = corner(k, k);
  return result;
}

void Bordered::add_to_diagonal(const Vector& values) {
  add_scaled(level_diagonal, 1, pick(values, levels));
  for (Index k = 0; k < length(others); ++k) corner(k, k) += values[others[k]];
}

Vector Bordered::times(const Machine& machine, Vector v) const {
  if (!shifts.empty()) v[0] -= dot(shifts, v);
  const Vector of_levels = pick(v, levels), of_others = pick(v, others);
  Vector at_levels = of_levels, at_others = symmetric_times(machine, corner, of_others);
  for (Index k = 0; k < length(levels); ++k) at_levels[k] *= level_diagonal[k];
  add_border_times(border, 1, of_others, at_levels);
  add_times_border(border, 1, of_levels, at_others);
  scatter(at_levels, levels, v);
  scatter(at_others, others, v);
  if (!shifts.empty()) add_scaled(v, -v[0], shifts);
  return v;
}

Matrix Bordered::dense() && {
  if (levels.empty() && shifts.empty()) return std::move(corner);
  Matrix result(size(), size());
  for (Index k = 0; k < length(levels); ++k) result(levels[k], levels[k]) = level_diagonal[k];
  for (Index j = 0; j < length(others); ++j) {
    for (Index i = 0; i < length(others); ++i) result(others[i], others[j]) = corner(i, j);
    for (Index i = 0; i < length(levels); ++i) {
      result(levels[i], others[j]) = result(others[j], levels[i]) = border(i, j);
    }
  }
  if (!shifts.empty()) centre_gram(result, shifts);
  return result;
}

Bordered pick(const Bordered& matrix, const Indices& places) {
  Indices new_places(matrix.size(), -1);
  for (int k = 0; k < length(places); ++k) new_places[places[k]] = k;
  const auto kept_of = [&](const Indices& block) {
    Indices kept;
    for (int k = 0; k < length(block); ++k) {
      if (new_places[block[k]] >= 0) kept.push_back(k);
    }
    return kept;
  };
  const Indices levels = kept_of(matrix.levels), others = kept_of(matrix.others);
  Bordered result;
  result.levels = pick(new_places, pick(matrix.levels, levels));
  result.others = pick(new_places, pick(matrix.others, others));
  result.level_diagonal = pick(matrix.level_diagonal, levels);
  result.corner = pick(matrix.corner, others);
  result.border = Matrix(length(levels), length(others));
  for (Index j = 0; j < length(others); ++j) {
    for (Index i = 0; i < length(levels); ++i) {
      result.border(i, j) = matrix.border(levels[i], others[j]);
    }
  }
  if (!matrix.shifts.empty()) result.shifts = pick(matrix.shifts, places);
  return result;
}

BorderedFactor::BorderedFactor(const Machine& machine, Bordered matrix, const Vector& floors)
    : matrix_(std::move(matrix)), reciprocal_roots_(matrix_.levels.size()) {
  for (Index i = 0; i < length(reciprocal_roots_); ++i) {
    const double pivot = matrix_.level_diagonal[i];
    reciprocal_roots_[i] = pivot > floors[matrix_.levels[i]] ? 1 / std::sqrt(pivot) : 0;
    for (Index j = 0; j < matrix_.border.columns; ++j) matrix_.border(i, j) *= reciprocal_roots_[i];
  }
  if (!matrix_.levels.empty()) {
    add_scaled(matrix_.corner.values, -1, gram_of(machine, matrix_.border).values);
  }
  schur_ = Cholesky(machine, std::move(matrix_.corner), pick(floors, matrix_.others));
}

Vector BorderedFactor::solve(Vector right) const {
  if (!matrix_.shifts.empty()) add_scaled(right, right[0], matrix_.shifts);
  Vector at_levels = pick(right, matrix_.levels), at_others = pick(right, matrix_.others);
  for (Index i = 0; i < length(at_levels); ++i) at_levels[i] *= reciprocal_roots_[i];
  add_times_border(matrix_.border, -1, at_levels, at_others);
  return complete(schur_.solve(std::move(at_others)), std::move(at_levels));
}

Vector BorderedFactor::complete(const Vector& at_others, Vector at_levels) const {
  add_border_times(matrix_.border, -1, at_others, at_levels);
  for (Index i = 0; i < length(at_levels); ++i) at_levels[i] *= reciprocal_roots_[i];
  Vector result = spread(at_others, matrix_.others, matrix_.size());
  scatter(at_levels, matrix_.levels, result);
  if (!matrix_.shifts.empty()) result[0] += dot(matrix_.shifts, result);
  return result;
}

std::vector<Vector> BorderedFactor::null_vectors(Index separate) const {
  std::vector<Vector> vectors;
  for (const int j : schur_.left_out()) {
    vectors.push_back(complete(schur_.inverse_column(j), Vector(matrix_.levels.size(), 0.0)));
  }
  const Index most = std::max(length(vectors), separate) + 1;
  for (Index i = 0; i < length(reciprocal_roots_); ++i) {
    if (reciprocal_roots_[i] > 0) continue;
    if (length(vectors) < most) vectors.emplace_back(matrix_.size(), 0.0);
    vectors.back()[matrix_.levels[i]] = 1;
    if (!matrix_.shifts.empty()) vectors.back()[0] += matrix_.shifts[matrix_.levels[i]];
  }
  return vectors;
}

}  // namespace lrisk
