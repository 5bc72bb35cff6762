#include "solvers/search/clusters.h"

namespace lrisk {

Assignment assign_rows(const Matrix& rows, const Vector& centres) {
  const Index d = rows.rows, count = length(centres) / d;
  Assignment result{Indices(rows.columns, 0), Vector(rows.columns, infinity)};
  for (Index i = 0; i < rows.columns; ++i) {
    const double* row = rows.column(i);
    for (int k = 0; k < count; ++k) {
      double distance = 0;
      for (Index j = 0; j < d; ++j) distance += square(row[j] - centres[k * d + j]);
      result.nearest[i] = distance < result.losses[i] ? k : result.nearest[i];
      result.losses[i] = std::min(distance, result.losses[i]);
    }
  }
  return result;
}

Index Clusters::least_sample() const {
  constexpr Index least_rows = 1000, rows_a_centre = 100;
  return std::max(least_rows, rows_a_centre * count_);
}

std::unique_ptr<Landscape> Clusters::sample(const Indices& units) const {
  Matrix rows(rows_.rows, length(units));
  for (Index i = 0; i < rows.columns; ++i) {
    std::copy_n(rows_.column(units[i]), rows.rows, rows.column(i));
  }
  const Masses own = masses_.select(units);
  return std::make_unique<Clusters>(
      std::move(rows), masses_of(own.equal() ? nullptr : own.values.data(), length(units)), count_,
      given_);
}

double Clusters::step_work() const {
  constexpr double ranking = 20;
  return units() * (ranking + static_cast<double>(count_ * rows_.rows));
}

// Every other start spreads its centres as k-means++ does, but by the rows' weighted losses, so
// that outliers do not draw them. That can overlook a far cluster, so the rest draw any rows.
Vector Clusters::start(Index number, Descent& descent) const {
  if (number == 0 && !given_.empty()) return given_;
  Vector centres, losses(units(), infinity);
  int row = descent.draw(units());
  for (Index k = 1; k < count_; ++k) {
    const Vector centre(rows_.column(row), rows_.column(row) + rows_.rows);
    centres.insert(centres.end(), centre.begin(), centre.end());
    if (number % 2 == 1) {
      row = descent.draw(units());
      continue;
    }
    Vector shares = assign_rows(rows_, centre).losses;
    for (Index i = 0; i < units(); ++i) losses[i] = std::min(losses[i], shares[i]);
    descent.weigh(losses);
    for (Index i = 0; i < units(); ++i) shares[i] = descent.weights()[i] * losses[i];
    row = descent.draw(std::move(shares));
  }
  centres.insert(centres.end(), rows_.column(row), rows_.column(row) + rows_.rows);
  return centres;
}

// One centre moves to a row that is kept.
Vector Clusters::neighbour(const Vector& point, Index number, Descent& descent) const {
  descent.weigh(assign_rows(rows_, point).losses);
  Vector centres = point;
  std::copy_n(rows_.column(descent.draw(descent.weights())), rows_.rows,
              &centres[number % count_ * rows_.rows]);
  return centres;
}

void Clusters::descend(Vector centres, Descent& descent) const {
  while (true) {
    Assignment assignment = assign_rows(rows_, centres);
    if (!descent.goes_on(centres, assignment.losses, 0)) return;
    move_centres(descent.weights(), assignment, centres);
  }
}

// A centre without weight moves to the row that adds most to the risk.
void Clusters::move_centres(const Vector& q, Assignment& assignment, Vector& centres) const {
  const Index d = rows_.rows;
  Vector moves(centres.size(), 0.0), totals(count_, 0.0);
  Vector& parts = assignment.losses;
  for (Index i = 0; i < units(); ++i) {
    parts[i] *= q[i];
    const Index k = assignment.nearest[i];
    totals[k] += q[i];
    for (Index j = 0; j < d; ++j) moves[k * d + j] += q[i] * (rows_(j, i) - centres[k * d + j]);
  }
  for (Index k = 0; k < count_; ++k) {
    if (totals[k] > 0) {
      for (Index j = 0; j < d; ++j) centres[k * d + j] += moves[k * d + j] / totals[k];
    } else {
      const auto worst = std::max_element(parts.begin(), parts.end());
      std::copy_n(rows_.column(worst - parts.begin()), d, &centres[k * d]);
      *worst = 0;
    }
  }
}

}  // namespace lrisk
