// A few rows of a wide matrix, stored for the products that Gram matrices and Cholesky factors
// spend their time in. The columns are cut into slivers, and each sliver is stored row by row, so
// that a kernel reads it in order and keeps a whole tile of the result in registers.
#ifndef LRISK_NUMERIC_SLIVERS_H
#define LRISK_NUMERIC_SLIVERS_H

#include "numeric/machine.h"

namespace lrisk {

// Threads that share slivers pass them between their caches, so a flop counts as this share of one
// when Machine::run() judges whether threads pay.
constexpr double shared_work = 0.05;

class Slivers {
 public:
  Slivers(Index depth, Index columns)
      : depth_(depth), columns_(columns), values_(depth * sliver_columns * count() + read_ahead) {}

  Index count() const { return pieces(columns_, sliver_columns); }
  Index columns_in(Index k) const {
    return std::min(sliver_columns, columns_ - k * sliver_columns);
  }
  double* row(Index k, Index i) { return &values_[(k * depth_ + i) * sliver_columns]; }
  const double* row(Index k, Index i) const { return &values_[(k * depth_ + i) * sliver_columns]; }

  // Sets row i to `scale` times these values.
  void set_row(Index i, const double* values, double scale);
  // Sets `count` rows from `first` on to those of a column-major matrix.
  void set_rows(const Kernels& kernels, Index first, Index count, const double* values,
                Index stride);
  // Adds sign * A'A to the upper triangle of `out`, where A is the first `depth` rows. Some entries
  // below the diagonal change too.
  void add_gram(const Machine& machine, Index depth, double sign, double* out, Index stride) const;

 private:
  Index depth_, columns_;
  Vector values_;
};

}  // namespace lrisk

#endif
