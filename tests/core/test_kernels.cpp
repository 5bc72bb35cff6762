// The kernels of each width beside plain loops, wherever the caller leaves the stack.
#include <cstdio>

#include "expect.h"
#include "numeric/kernels.h"

using namespace lrisk;

namespace {

// No multiple of a tile, so that the edges run too. product() reads rows up to a multiple of 32.
constexpr Index rows = 77, stored_rows = 96, columns = 11;

// Small whole numbers, whose sums of products are exact in any order.
Matrix whole_numbers(Index row_count, Index seed) {
  Matrix matrix(row_count, columns);
  for (Index k = 0; k < length(matrix.values); ++k) matrix.values[k] = (k * k + seed) % 19 - 9;
  return matrix;
}

bool panels_agree(const Kernels& kernels) {
  const Matrix a = whole_numbers(stored_rows, 1), b = whole_numbers(columns, 2);
  const Panel panel{a.values.data(), stored_rows, columns};
  Matrix cross(columns, columns), product(rows, columns);
  Vector squares(rows);
  kernels.cross(panel, panel, rows, -1, false, cross.values.data(), columns);
  kernels.product(panel, {b.values.data(), columns, columns}, rows, product.values.data(), rows);
  kernels.row_squares(panel, rows, squares.data());
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < columns; ++j) {
      squares[i] -= square(a(i, j));
      for (Index k = 0; k < columns; ++k) {
        cross(j, k) += a(i, j) * a(i, k);
        product(i, k) -= a(i, j) * b(j, k);
      }
    }
  }
  const auto vanishes = [](const Vector& errors) { return dot(errors, errors) == 0; };
  return vanishes(cross.values) && vanishes(product.values) && vanishes(squares);
}

bool added_rows_agree(const Kernels& kernels) {
  const Matrix table = whole_numbers(columns, 5), multiples = whole_numbers(rows, 6);
  Matrix sums = whole_numbers(rows, 7), expected = sums;
  std::vector<const double*> added(rows);
  for (Index i = 0; i < rows; ++i) {
    added[i] = table.column(i * i % columns);
    for (Index j = 0; j < columns; ++j) expected(i, j) += multiples(i, 0) * added[i][j];
  }
  kernels.add_rows(added.data(), multiples.column(0), rows, columns, sums.values.data(), rows);
  return sums.values == expected.values;
}

bool columns_agree(const Kernels& kernels) {
  const Matrix a = whole_numbers(rows, 3), others = whole_numbers(rows, 4);
  const double *r = others.column(0), *b = others.column(1), centre = 2, scale = 3;
  std::vector<Centred> x(columns);
  for (Index j = 0; j < columns; ++j) x[j] = {a.column(j), centre};
  Vector combined(rows, 0.0), correlated(columns, 0.0), packed(rows), moments(2, 0.0);
  kernels.combine(x.data(), b, columns, 0, rows, combined.data());
  kernels.correlate(x.data(), columns, 0, rows, r, correlated.data());
  kernels.pack(x[0], scale, r, rows, packed.data());
  kernels.moments(x[0], r, rows, moments.data());
  double inner = kernels.dot(a.column(0), r, rows);
  for (Index i = 0; i < rows; ++i) {
    const double first = a(i, 0) - centre;
    inner -= a(i, 0) * r[i];
    packed[i] -= scale * r[i] * first;
    moments[0] -= r[i] * first;
    moments[1] -= r[i] * first * first;
    for (Index j = 0; j < columns; ++j) {
      combined[i] -= (a(i, j) - centre) * b[j];
      correlated[j] -= (a(i, j) - centre) * r[i];
    }
  }
  const auto vanishes = [](const Vector& errors) { return dot(errors, errors) == 0; };
  return inner == 0 && vanishes(combined) && vanishes(correlated) && vanishes(packed) &&
         vanishes(moments);
}

// Windows aligns the stack to 16 bytes only, so a kernel may meet any such offset.
__attribute__((noinline)) bool agree_below(const Kernels& kernels, Index offset) {
  auto* const volatile padding = static_cast<char*>(__builtin_alloca(offset));
  padding[0] = 0;
  return panels_agree(kernels) && added_rows_agree(kernels) && columns_agree(kernels);
}

}  // namespace

void test_kernels() {
  const bool is_wide = &choose_kernels(Width::any) != &choose_kernels(Width::portable);
  std::printf("This processor runs the %s kernels.\n", is_wide ? "wide" : "portable");
  for (const Width width : {Width::portable, Width::avx2, Width::any}) {
    for (Index offset = 16; offset <= 64; offset += 16) {
      expect(agree_below(choose_kernels(width), offset), "the kernels equal plain loops");
    }
  }
}
