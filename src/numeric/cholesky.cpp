#include "numeric/cholesky.h"

#include <Eigen/Core>

#include "numeric/slivers.h"

namespace lrisk {
namespace {

auto upper_triangle(const Matrix& matrix, Index size) {
  using Strided = Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>>;
  return Strided(matrix.values.data(), size, size, Eigen::OuterStride<>(matrix.rows));
}

}  // namespace

Cholesky::Cholesky(const Machine& machine, Matrix matrix, const Vector& floors)
    : kernels_(&machine.kernels()), upper_(std::move(matrix)), reciprocal_(upper_.columns, 0.0) {
  factor(machine, 0, size(), floors);
}

// Right-looking, by panels of rows, so that nearly all the work is in the slivers' kernels.
void Cholesky::factor(const Machine& machine, Index first, Index last, const Vector& floors) {
  if (last - first <= sliver_columns) return factor_plainly(first, last, floors);
  // Deep panels spare passes over a matrix that does not fit the cache.
  constexpr Index cached_columns = 400, deep_panel = 6 * sliver_columns;
  const Index depth = last - first > cached_columns ? deep_panel : sliver_columns;
  for (Index top = first; top < last; top += depth) {
    const Index next = std::min(last, top + depth);
    factor(machine, top, next, floors);
    if (next < last) eliminate(machine, top, next, last);
  }
}

void Cholesky::factor_plainly(Index first, Index last, const Vector& floors) {
  for (Index i = first; i < last; ++i) {
    const bool kept = upper_(i, i) > floors[i];
    upper_(i, i) = kept ? std::sqrt(upper_(i, i)) : 1;
    reciprocal_[i] = kept ? 1 / upper_(i, i) : 0;
    if (!kept) left_out_.push_back(static_cast<int>(i));
    std::array<double, sliver_columns> row;
    for (Index j = i + 1; j < last; ++j) {
      double* column = &upper_(first, j);
      const double own = row[j - first] = column[i - first] *= reciprocal_[i];
      for (Index k = i + 1 - first; k <= j - first; ++k) column[k] -= own * row[k];
    }
  }
}

void Cholesky::eliminate(const Machine& machine, Index top, Index next, Index last) {
  const Index depth = next - top, stride = upper_.rows;
  Slivers panel(depth, last - next);
  machine.run(panel.count(), shared_work * depth * square(last - next), [&](Index k) {
    double *own = &upper_(top, next + k * sliver_columns), *sliver = panel.row(k, 0);
    kernels_->to_sliver({own, stride, panel.columns_in(k)}, depth, sliver);
    kernels_->substitute({&upper_(top, top), stride, depth}, &reciprocal_[top], sliver);
    for (Index j = 0; j < panel.columns_in(k); ++j) {
      for (Index i = 0; i < depth; ++i) own[i + j * stride] = sliver[i * sliver_columns + j];
    }
  });
  panel.add_gram(machine, depth, -1, &upper_(next, next), stride);
}

Vector Cholesky::solve(Vector right) const {
  for (Index j = 0; j < size(); ++j) {
    right[j] = (right[j] - kernels_->dot(upper_.column(j), right.data(), j)) * reciprocal_[j];
  }
  if (right.empty()) return right;
  Eigen::Map<Eigen::VectorXd> values(right.data(), size());
  upper_triangle(upper_, size()).triangularView<Eigen::Upper>().solveInPlace(values);
  return right;
}

// Each later column moves left, and Givens rotations clear what that puts below the diagonal.
void Cholesky::remove(Index j) {
  const Index last = size() - 1;
  Vector cosines(last), sines(last);
  for (Index k = j; k < last; ++k) {
    const double* from = upper_.column(k + 1);
    double* to = upper_.column(k);
    std::copy_n(from, j, to);
    double carried = from[j];
    for (Index i = j; i < k; ++i) {
      to[i] = cosines[i] * carried + sines[i] * from[i + 1];
      carried = cosines[i] * from[i + 1] - sines[i] * carried;
    }
    to[k] = std::sqrt(square(carried) + square(from[k + 1]));
    reciprocal_[k] = 1 / to[k];
    cosines[k] = carried * reciprocal_[k];
    sines[k] = from[k + 1] * reciprocal_[k];
  }
  reciprocal_.pop_back();
}

bool Cholesky::append(Vector column, double floor) {
  const Index n = size();
  for (Index j = 0; j < n; ++j) {
    column[j] = (column[j] - kernels_->dot(upper_.column(j), column.data(), j)) * reciprocal_[j];
  }
  const double pivot = column[n] - kernels_->dot(column.data(), column.data(), n);
  if (!(pivot > floor)) return false;
  if (n == upper_.columns) {
    const Index room = n + n / 4 + 16;
    Matrix larger(room, room);
    for (Index j = 0; j < n; ++j) std::copy_n(upper_.column(j), j + 1, larger.column(j));
    upper_ = std::move(larger);
  }
  column[n] = std::sqrt(pivot);
  std::copy(column.begin(), column.end(), upper_.column(n));
  reciprocal_.push_back(1 / column[n]);
  return true;
}

Vector Cholesky::inverse_column(Index j) const {
  Vector result(size(), 0.0);
  result[j] = 1;
  Eigen::Map<Eigen::VectorXd> values(result.data(), j + 1);
  upper_triangle(upper_, j + 1).triangularView<Eigen::Upper>().solveInPlace(values);
  return result;
}

// Its rows solve U'x = e_i, a sliver of them at a time. Those are zero before column i.
Matrix Cholesky::inverse(const Machine& machine) const {
  // A wave is the work between two checks for an interrupt.
  constexpr Index wave = 16;
  const Index n = size(), count = pieces(n, sliver_columns), whole = n - n % 4;
  Matrix result(n, n);
  Vector reciprocals(n);
  for (Index j = 0; j < n; ++j) reciprocals[j] = 1 / upper_(j, j);
  const auto solve_rows = [&](Index first) {
    Vector sliver((n - first) * sliver_columns, 0.0);
    const Index rows = std::min(sliver_columns, n - first);
    for (Index i = 0; i < rows; ++i) sliver[i * sliver_columns + i] = 1;
    kernels_->substitute({upper_.column(first) + first, upper_.rows, whole - first},
                         &reciprocals[first], sliver.data());
    for (Index j = first; j < n; ++j) {
      std::copy_n(&sliver[(j - first) * sliver_columns], rows, &result(first, j));
    }
  };
  for (Index done = 0; done < count; done += wave) {
    machine.run(std::min(wave, count - done), shared_work * n * n * n,
                [&](Index k) { solve_rows((done + k) * sliver_columns); });
  }
  for (Index j = whole; j < n; ++j) std::copy_n(inverse_column(j).begin(), n, result.column(j));
  return result;
}

}  // namespace lrisk
