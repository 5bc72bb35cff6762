#include "solvers/search/clusters.h"

namespace lrisk {
namespace {

// A loop polls after about this many operations, which take some milliseconds.
constexpr Index work_between_polls = 1 << 22;

// Calls visit(i) for 0 ... count, where each takes `work` operations.
template <class Visit>
void for_each_polling(const Machine& machine, Index count, Index work, Visit&& visit) {
  const Index share = std::max<Index>(1, work_between_polls / work);
  for (Index begin = 0; begin < count; begin += share) {
    if (begin > 0) machine.poll();
    for (Index i = begin; i < std::min(count, begin + share); ++i) visit(i);
  }
}

// A matrix whose pages are not yet touched.
Matrix unset_matrix(Index rows, Index columns) {
  Matrix result;
  result.rows = rows;
  result.columns = columns;
  result.values.resize(rows * columns);
  return result;
}

}  // namespace

Matrix rows_as_columns(const Machine& machine, const double* values, Index n, Index d,
                       const Indices& rows) {
  // Adjacent rows share their cache lines, so this many are read together.
  constexpr Index together = 16;
  Matrix result = unset_matrix(d, length(rows));
  for_each_polling(machine, pieces(length(rows), together), together * d, [&](Index piece) {
    const Index begin = piece * together, end = std::min(length(rows), begin + together);
    for (Index j = 0; j < d; ++j) {
      for (Index i = begin; i < end; ++i) result(j, i) = values[rows[i] + j * n];
    }
  });
  return result;
}

Assignment assign_rows(const Machine& machine, const Matrix& rows, const Vector& centres) {
  const Index d = rows.rows, count = length(centres) / d;
  Assignment result{Indices(rows.columns), Vector(rows.columns)};
  for_each_polling(machine, rows.columns, length(centres), [&](Index i) {
    const double* row = rows.column(i);
    int nearest = 0;
    double least = infinity;
    for (int k = 0; k < count; ++k) {
      double distance = 0;
      for (Index j = 0; j < d; ++j) distance += square(row[j] - centres[k * d + j]);
      nearest = distance < least ? k : nearest;
      least = std::min(distance, least);
    }
    result.nearest[i] = nearest;
    result.losses[i] = least;
  });
  return result;
}

Index Clusters::least_sample() const {
  constexpr Index least_rows = 1000, rows_a_centre = 100;
  return std::max(least_rows, rows_a_centre * count_);
}

std::unique_ptr<Landscape> Clusters::sample(const Machine& machine, const Indices& units) const {
  Matrix rows = unset_matrix(rows_.rows, length(units));
  for_each_polling(machine, rows.columns, rows.rows, [&](Index i) {
    std::copy_n(rows_.column(units[i]), rows.rows, rows.column(i));
  });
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
    descent.machine().poll();
    Vector shares = assign_rows(descent.machine(), rows_, centre).losses;
    for (Index i = 0; i < units(); ++i) losses[i] = std::min(losses[i], shares[i]);
    // The objective with fewer centres is all that a long start has to report.
    descent.progress().note_step(descent.weigh(losses));
    for (Index i = 0; i < units(); ++i) shares[i] = descent.weights()[i] * losses[i];
    row = descent.draw(std::move(shares));
  }
  centres.insert(centres.end(), rows_.column(row), rows_.column(row) + rows_.rows);
  return centres;
}

// One centre moves to a row that is kept.
Vector Clusters::neighbour(const Vector& point, Index number, Descent& descent) const {
  descent.weigh(assign_rows(descent.machine(), rows_, point).losses);
  Vector centres = point;
  std::copy_n(rows_.column(descent.draw(descent.weights())), rows_.rows,
              &centres[number % count_ * rows_.rows]);
  return centres;
}

void Clusters::descend(Vector centres, Descent& descent) const {
  while (true) {
    Assignment assignment = assign_rows(descent.machine(), rows_, centres);
    if (!descent.goes_on(centres, assignment.losses, 0)) return;
    move_centres(descent, assignment, centres);
  }
}

// A centre without weight moves to the row that adds most to the risk.
void Clusters::move_centres(const Descent& descent, Assignment& assignment, Vector& centres) const {
  const Vector& q = descent.weights();
  const Index d = rows_.rows;
  Vector moves(centres.size(), 0.0), totals(count_, 0.0);
  Vector& parts = assignment.losses;
  for_each_polling(descent.machine(), units(), d, [&](Index i) {
    parts[i] *= q[i];
    const Index k = assignment.nearest[i];
    totals[k] += q[i];
    for (Index j = 0; j < d; ++j) moves[k * d + j] += q[i] * (rows_(j, i) - centres[k * d + j]);
  });
  for (Index k = 0; k < count_; ++k) {
    if (totals[k] > 0) {
      for (Index j = 0; j < d; ++j) centres[k * d + j] += moves[k * d + j] / totals[k];
    } else {
      descent.machine().poll();
      const auto worst = std::max_element(parts.begin(), parts.end());
      std::copy_n(rows_.column(worst - parts.begin()), d, &centres[k * d]);
      *worst = 0;
    }
  }
}

}  // namespace lrisk
