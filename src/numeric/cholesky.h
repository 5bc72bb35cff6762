// U'U = A for a positive semi-definite A. Columns are taken in order, and one that depends on
// those before it is left out, as lm() leaves it out.
#ifndef LRISK_NUMERIC_CHOLESKY_H
#define LRISK_NUMERIC_CHOLESKY_H

#include "numeric/machine.h"

namespace lrisk {

class Cholesky {
 public:
  Cholesky() = default;
  // Column j is left out if its pivot is at most floors[j].
  Cholesky(const Machine& machine, Matrix matrix, const Vector& floors);

  const Indices& left_out() const { return left_out_; }
  // The solution that is zero in the columns left out.
  Vector solve(Vector right) const;
  // Column j of the inverse of U. If j is left out, this is a null vector of A with a 1 at j.
  Vector inverse_column(Index j) const;
  // All those columns.
  Matrix inverse(const Machine& machine) const;

  // Updates in a time of the order of the size squared, for a factor that leaves nothing out.
  void remove(Index j);
  // `column` ends with its diagonal entry. False, with no change, if its pivot is at most `floor`.
  bool append(Vector column, double floor);

 private:
  Index size() const { return length(reciprocal_); }
  // Each factorises the block of columns first ... last, which earlier rows have been taken from.
  void factor(const Machine& machine, Index first, Index last, const Vector& floors);
  void factor_plainly(Index first, Index last, const Vector& floors);
  // Completes rows top ... next of the factor up to column `last`, and takes them from later rows.
  void eliminate(const Machine& machine, Index top, Index next, Index last);

  const Kernels* kernels_ = nullptr;
  Matrix upper_;       // it may have room to spare
  Vector reciprocal_;  // of the diagonal; 0 where the column is left out
  Indices left_out_;
};

}  // namespace lrisk

#endif
