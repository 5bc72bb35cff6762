// The loops that a fit spends its time in, once for each vector width.
#ifndef LRISK_NUMERIC_KERNELS_H
#define LRISK_NUMERIC_KERNELS_H

#include "numeric/arrays.h"

namespace lrisk {

// A view of part of a column-major matrix.
struct Panel {
  const double* values;
  Index stride;
  Index columns;
};

// A stored column x, read as x - centre.
struct Centred {
  const double* values;
  double centre;
};

// Rows of sliver_columns values each, of which the first `columns` count; see Slivers.
struct Sliver {
  const double* values;
  Index columns;
};
// Three vectors of the widest kind.
constexpr Index sliver_columns = 24;
// A kernel asks the cache for values this far ahead in a sliver, so its storage has as many to
// spare.
constexpr Index read_ahead = 8 * sliver_columns;

struct Kernels {
  double (*dot)(const double* a, const double* b, Index count);
  // out[i] += sum_j coefficients[j] * columns[j][begin + i]
  void (*combine)(const Centred* columns, const double* coefficients, Index column_count,
                  Index begin, Index count, double* out);
  // out[j] += sum_i r[i] * columns[j][begin + i]
  void (*correlate)(const Centred* columns, Index column_count, Index begin, Index count,
                    const double* r, double* out);
  // out[0] += sum_i w[i] x[i] and out[1] += sum_i w[i] x[i]^2
  void (*moments)(Centred x, const double* w, Index count, double* out);
  // out[i] = scale * factors[i] * x[i]
  void (*pack)(Centred x, double scale, const double* factors, Index count, double* out);
  // out[i, j] += multiples[i] * rows[i][j]
  void (*add_rows)(const double* const* rows, const double* multiples, Index count, Index columns,
                   double* out, Index stride);
  // out[i] = sum_j a[i, j]^2
  void (*row_squares)(Panel a, Index rows, double* out);
  // out += sign * a'b. With `upper`, entries below the diagonal may be left out.
  void (*cross)(Panel a, Panel b, Index rows, double sign, bool upper, double* out, Index stride);
  // out = a b, for an `a` whose storage has a multiple of 32 rows.
  void (*product)(Panel a, Panel b, Index rows, double* out, Index stride);
  // Copies rows of at most sliver_columns columns into a sliver, with zeros beyond them.
  void (*to_sliver)(Panel a, Index rows, double* sliver);
  // out += sign * a'b. If they are the same, entries below the diagonal may be left out.
  void (*outer)(Sliver a, Sliver b, Index rows, double sign, double* out, Index stride);
  // Replaces a sliver by the solution x of U'x = sliver, given the reciprocals of U's diagonal.
  // U has a multiple of four columns.
  void (*substitute)(Panel upper, const double* reciprocals, double* sliver);
};

enum class Width { portable, avx2, any };

// The widest kernels that this processor runs, up to `widest`.
const Kernels& choose_kernels(Width widest);

}  // namespace lrisk

#endif
