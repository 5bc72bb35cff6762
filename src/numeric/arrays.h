// Vectors, matrices and the few operations on them that need no kernel.
#ifndef LRISK_NUMERIC_ARRAYS_H
#define LRISK_NUMERIC_ARRAYS_H

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <vector>

#include "numeric/memory.h"

namespace lrisk {

using Index = std::ptrdiff_t;
template <class T>
using Array = std::vector<T, Allocator<T>>;
// Vector(n) and resize(n) leave the elements unset; write Vector(n, 0.0) for zeros.
using Vector = Array<double>;
using Indices = Array<int>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double epsilon = std::numeric_limits<double>::epsilon();

template <class Container>
Index length(const Container& values) {
  return static_cast<Index>(values.size());
}

// Column-major, and zero when new.
struct Matrix {
  Index rows = 0;
  Index columns = 0;
  Vector values;

  Matrix() = default;
  Matrix(Index row_count, Index column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count, 0.0) {}
  double& operator()(Index i, Index j) { return values[i + j * rows]; }
  double operator()(Index i, Index j) const { return values[i + j * rows]; }
  double* column(Index j) { return values.data() + j * rows; }
  const double* column(Index j) const { return values.data() + j * rows; }
};

inline double square(double x) { return x * x; }
inline double sign_of(double x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }

inline double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

inline double norm(const Vector& a) { return std::sqrt(dot(a, a)); }

// y += factor * x
inline void add_scaled(Vector& y, double factor, const Vector& x) {
  for (Index i = 0; i < length(y); ++i) y[i] += factor * x[i];
}

inline Vector scaled(Vector values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

inline Indices sequence(Index count) {
  Indices result(count);
  std::iota(result.begin(), result.end(), 0);
  return result;
}

template <class T>
Array<T> pick(const Array<T>& values, const Indices& places) {
  Array<T> result(places.size());
  for (Index i = 0; i < length(places); ++i) result[i] = values[places[i]];
  return result;
}

// The principal submatrix.
inline Matrix pick(const Matrix& matrix, const Indices& places) {
  Matrix result(length(places), length(places));
  for (Index j = 0; j < result.columns; ++j) {
    for (Index i = 0; i < result.rows; ++i) result(i, j) = matrix(places[i], places[j]);
  }
  return result;
}

// The inverse of pick(), with zeros elsewhere.
inline Vector spread(const Vector& values, const Indices& places, Index size) {
  Vector result(size, 0.0);
  for (Index i = 0; i < length(places); ++i) result[places[i]] = values[i];
  return result;
}

// The value that about `fraction` of the others lie below. There is at least one.
inline double quantile_of(Vector values, double fraction) {
  const auto place = values.begin() + static_cast<Index>(fraction * (length(values) - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

inline Vector row_sums(const Matrix& matrix) {
  Vector sums(matrix.rows, 0.0);
  for (Index j = 0; j < matrix.columns; ++j) {
    for (Index i = 0; i < matrix.rows; ++i) sums[i] += matrix(i, j);
  }
  return sums;
}

// Of values that are not negative.
inline double largest_of(const Vector& values) {
  return values.empty() ? 0 : *std::max_element(values.begin(), values.end());
}

inline Vector diagonal_of(const Matrix& matrix) {
  Vector diagonal(matrix.columns);
  for (Index j = 0; j < matrix.columns; ++j) diagonal[j] = matrix(j, j);
  return diagonal;
}

inline double trace(const Matrix& matrix) {
  double sum = 0;
  for (Index j = 0; j < matrix.columns; ++j) sum += matrix(j, j);
  return sum;
}

inline void mirror_upper(Matrix& matrix) {
  // A band of rows at a time, so that each line of the cache is fetched once.
  constexpr Index band = 16;
  for (Index first = 0; first < matrix.columns; first += band) {
    for (Index j = first; j < matrix.columns; ++j) {
      for (Index i = first; i < std::min(j, first + band); ++i) matrix(j, i) = matrix(i, j);
    }
  }
}

}  // namespace lrisk

#endif
