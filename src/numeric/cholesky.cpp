#include "numeric/cholesky.h"

#include <Eigen/Core>

namespace lrisk {
namespace {

auto upper_triangle(const Matrix& matrix, Index size) {
  using Strided = Eigen::Map<const Eigen::MatrixXd, 0, Eigen::OuterStride<>>;
  return Strided(matrix.values.data(), size, size, Eigen::OuterStride<>(matrix.rows));
}

}  // namespace

// Left-looking by blocks of rows, so that nearly all the work is in the cross-product kernel.
Cholesky::Cholesky(const Machine& machine, Matrix matrix, const Vector& floors)
    : upper_(std::move(matrix)), reciprocal_(upper_.columns, 0.0) {
  constexpr Index block = 16;
  constexpr Index band = 64;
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
      factor_rows(first, j, j);
      const double* own = &upper_(first, j);
      const double pivot = upper_(j, j) - kernels.dot(own, own, j - first);
      const bool kept = pivot > floors[j];
      upper_(j, j) = kept ? std::sqrt(pivot) : 1;
      reciprocal_[j] = kept ? 1 / upper_(j, j) : 0;
      if (!kept) left_out_.push_back(static_cast<int>(j));
    }
    machine.run(pieces(n - last, band), 1.0 * block * first * (n - last), [&](Index piece) {
      const Index begin = last + piece * band;
      const Index end = std::min(n, begin + band);
      subtract_above(begin, end);
      for (Index j = begin; j < end; ++j) factor_rows(first, last, j);
    });
    if (n > 500) machine.poll();
  }
}

void Cholesky::factor_rows(Index first, Index last, Index j) {
  double* own = upper_.column(j);
  for (Index i = first; i < last; ++i) {
    const double* other = upper_.column(i);
    double value = own[i];
    for (Index k = first; k < i; ++k) value -= other[k] * own[k];
    own[i] = value * reciprocal_[i];
  }
}

Vector Cholesky::solve(Vector right) const {
  if (right.empty()) return right;
  const auto factor = upper_triangle(upper_, upper_.rows);
  Eigen::Map<Eigen::VectorXd> values(right.data(), length(right));
  factor.triangularView<Eigen::Upper>().transpose().solveInPlace(values);
  for (const int j : left_out_) right[j] = 0;
  factor.triangularView<Eigen::Upper>().solveInPlace(values);
  return right;
}

Vector Cholesky::inverse_column(Index j) const {
  Vector result(upper_.rows, 0.0);
  result[j] = 1;
  Eigen::Map<Eigen::VectorXd> values(result.data(), j + 1);
  upper_triangle(upper_, j + 1).triangularView<Eigen::Upper>().solveInPlace(values);
  return result;
}

}  // namespace lrisk
