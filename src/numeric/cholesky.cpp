#include "numeric/cholesky.h"

#include <Eigen/Core>

namespace lrisk {
namespace {

auto upper_triangle(const Matrix& matrix, Index size) {
  using Strided = Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>>;
  return Strided(matrix.values.data(), size, size, Eigen::OuterStride<>(matrix.rows));
}

}  // namespace

// Several columns at once hide the wait for each one's last entry.
template <int Count>
void Cholesky::factor_rows(Index first, Index last, Index j) {
  double* own = upper_.column(j);
  const Index stride = upper_.rows;
  for (Index i = first; i < last; ++i) {
    const double* other = upper_.column(i);
    std::array<double, Count> sums{};
    for (Index k = first; k < i; ++k) {
#pragma GCC unroll 4
      for (Index c = 0; c < Count; ++c) sums[c] += other[k] * own[k + c * stride];
    }
#pragma GCC unroll 4
    for (Index c = 0; c < Count; ++c) {
      own[i + c * stride] = (own[i + c * stride] - sums[c]) * reciprocal_[i];
    }
  }
}

// Left-looking by blocks of rows, so that nearly all the work is in the cross-product kernel.
Cholesky::Cholesky(const Machine& machine, Matrix matrix, const Vector& floors)
    : kernels_(&machine.kernels()), upper_(std::move(matrix)), reciprocal_(upper_.columns, 0.0) {
  constexpr Index block = 12;
  constexpr Index band = 32;
  const Kernels& kernels = machine.kernels();
  const Index n = upper_.columns;
  for (Index first = 0; first < n; first += block) {
    const Index last = std::min(n, first + block);
    const auto subtract_above = [&](Index begin, Index end) {
      kernels.cross({upper_.column(first), n, last - first}, {upper_.column(begin), n, end - begin},
                    first, -1, false, &upper_(first, begin), n);
    };
    subtract_above(first, last);
    for (Index j = first; j < last; ++j) {
      factor_rows<1>(first, j, j);
      const double* own = &upper_(first, j);
      const double pivot = upper_(j, j) - kernels.dot(own, own, j - first);
      const bool kept = pivot > floors[j];
      upper_(j, j) = kept ? std::sqrt(pivot) : 1;
      reciprocal_[j] = kept ? 1 / upper_(j, j) : 0;
      if (!kept) left_out_.push_back(static_cast<int>(j));
    }
    machine.run(pieces(n - last, band), 2.0 * block * (first + 50) * (n - last), [&](Index piece) {
      const Index begin = last + piece * band;
      const Index end = std::min(n, begin + band);
      subtract_above(begin, end);
      Index j = begin;
      for (; j + 4 <= end; j += 4) factor_rows<4>(first, last, j);
      for (; j < end; ++j) factor_rows<1>(first, last, j);
    });
    if (n > 500) machine.poll();
  }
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

}  // namespace lrisk
