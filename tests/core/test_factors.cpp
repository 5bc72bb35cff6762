// Gram matrices, Cholesky factors and inverses beside plain loops, at sizes that take each route.
#include <string>

#include "expect.h"
#include "numeric/cholesky.h"
#include "numeric/gram.h"
#include "numeric/symmetric_inverse.h"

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

bool inverts(const SymmetricInverse& inverse, const Matrix& matrix) {
  const Vector x = counting(matrix.rows);
  Vector error = inverse.solve(plain_product(matrix, x));
  add_scaled(error, -1, x);
  return norm(error) < 1e-8;
}

// An indefinite matrix is built row by row, gains two products, and loses a row.
bool inverse_follows(const Machine& machine) {
  constexpr int size = 21, changed = 9, removed = 4;
  Matrix matrix = scattered_numbers(size, size);
  mirror_upper(matrix);
  for (int j = 0; j < size; ++j) matrix(j, j) = j == changed ? 0 : j % 2 == 0 ? 30 : -30;
  SymmetricInverse inverse(machine.kernels(), size + 1);
  const auto column = [&](int j, int count) {
    return Vector(matrix.column(j), matrix.column(j) + count);
  };
  bool follows = true;
  for (int j = 0; j < size; ++j) follows &= inverse.append(column(j, j), matrix(j, j));
  follows &= !inverse.append(column(0, size), matrix(0, 0)) && inverts(inverse, matrix);

  const Vector a = column(changed, size);
  Vector g = counting(size);
  g[changed] = 0;
  inverse.add_products(changed, g);
  for (int j = 0; j < size; ++j) {
    for (int i = 0; i < size; ++i) matrix(i, j) += a[i] * g[j] + g[i] * a[j];
  }
  follows &= inverts(inverse, matrix);

  Indices kept = sequence(size - 1);
  kept[removed] = size - 1;
  return follows && inverse.remove(removed) && inverts(inverse, pick(matrix, kept));
}

}  // namespace

void test_factors() {
  for (const Width width : {Width::portable, Width::avx2, Width::any}) {
    const Machine machine(2, width, [] {});
    for (const auto& [rows, columns] : {std::pair{70, 9}, {301, 131}, {2100, 125}}) {
      expect(grams_agree(machine, rows, columns), "Gram matrices of " + std::to_string(columns));
    }
    expect(inverse_follows(machine), "the inverse of a changing matrix");
    for (const Index size : {7, 53, 410}) {
      expect(factor_solves(machine, size), "a Cholesky factor of " + std::to_string(size));
    }
  }
}
