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

 private:
  void factor_rows(Index first, Index last, Index j);

  Matrix upper_;
  Vector reciprocal_;  // of the diagonal; 0 where the column is left out
  Indices left_out_;
};

}  // namespace lrisk

#endif
