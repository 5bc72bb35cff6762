// Gram matrices and Cholesky factors beside plain loops, at sizes that take each of their routes.
#include <string>

#include "expect.h"
#include "numeric/cholesky.h"
#include "numeric/gram.h"

using namespace lrisk;

namespace {

// Small whole numbers, whose sums of products are exact in any order.
Matrix scattered_numbers(Index rows, Index columns) {
  Matrix matrix(rows, columns);
  unsigned state = 1;
  for (double& value : matrix.values) {
    state = state * 1664525U + 1013904223U;
    value = static_cast<int>(state >> 28U) - 8;
  }
  return matrix;
}

Matrix transposed(const Matrix& a) {
  Matrix result(a.columns, a.rows);
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) result(j, i) = a(i, j);
  }
  return result;
}

// One product with a vector checks every entry, far faster than a product of matrices would.
Vector plain_product(const Matrix& a, const Vector& v) {
  Vector result(a.rows, 0.0);
  for (Index j = 0; j < a.columns; ++j) {
    for (Index i = 0; i < a.rows; ++i) result[i] += a(i, j) * v[j];
  }
  return result;
}

Vector counting(Index count) {
  Vector values(count);
  std::iota(values.begin(), values.end(), 1.0);
  return values;
}

bool grams_agree(const Machine& machine, Index rows, Index columns) {
  const Matrix a = scattered_numbers(rows, columns), across = transposed(a);
  const Vector v = counting(columns), expected = plain_product(across, plain_product(a, v));
  const auto pack = [&](Index begin, Index count, double* out, Index stride) {
    for (Index j = 0; j < count; ++j)
      std::copy_n(across.column(begin + j), columns, out + j * stride);
  };
  const Matrix doubled = row_gram_of(machine, columns, Vector(rows, 2.0), pack);
  return plain_product(gram_of(machine, a), v) == expected &&
         plain_product(doubled, v) == scaled(expected, 4);
}

// The last column but one is the sum of the first two.
bool factor_solves(const Machine& machine, Index size) {
  Matrix a = scattered_numbers(2 * size, size);
  const int aliased = static_cast<int>(size - 2);
  for (Index i = 0; i < a.rows; ++i) a(i, aliased) = a(i, 0) + a(i, 1);
  const Matrix gram = gram_of(machine, a);
  const Cholesky factor(machine, gram, scaled(diagonal_of(gram), 1e-10));
  Vector x = counting(size);
  x[aliased] = 0;
  Vector error = factor.solve(plain_product(gram, x));
  add_scaled(error, -1, x);
  const Matrix inverse = factor.inverse(machine);
  for (Index j = 0; j < size; ++j) {
    const Vector column = factor.inverse_column(j);
    for (Index i = 0; i < size; ++i) error[i] += inverse(i, j) - column[i];
  }
  return factor.left_out() == Indices{aliased} && norm(error) < 1e-8;
}

}  // namespace

void test_factors() {
  for (const Width width : {Width::portable, Width::avx2, Width::any}) {
    const Machine machine(2, width, [] {});
    for (const auto& [rows, columns] : {std::pair{70, 9}, {301, 131}, {2100, 125}}) {
      expect(grams_agree(machine, rows, columns), "Gram matrices of " + std::to_string(columns));
    }
    for (const Index size : {7, 53, 410}) {
      expect(factor_solves(machine, size), "a Cholesky factor of " + std::to_string(size));
    }
  }
}
