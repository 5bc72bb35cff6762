// Symmetric matrices with a large diagonal block, as the levels of a factor give a Gram matrix: no
// two of them share a row. Time and memory then grow only in proportion to the levels.
#ifndef LRISK_NUMERIC_BORDERED_H
#define LRISK_NUMERIC_BORDERED_H

#include "numeric/cholesky.h"

namespace lrisk {

// It stands for T'AT. The matrix A has these blocks, and T takes shifts'v from the first entry of a
// vector v, which centres sparse columns. A dense matrix has no levels and no shifts.
struct Bordered {
  Indices levels, others;  // their places, each increasing
  Vector level_diagonal;
  Matrix border;  // levels x others
  Matrix corner;  // others x others
  Vector shifts;

  Bordered() = default;
  explicit Bordered(Matrix dense);

  Index size() const { return length(levels) + length(others); }
  // These two concern A.
  Vector diagonal() const;
  void add_to_diagonal(const Vector& values);

  Vector times(const Machine& machine, Vector v) const;
  Matrix dense() &&;
};

// The principal submatrix. With shifts, `places` starts with 0.
Bordered pick(const Bordered& matrix, const Indices& places);

// As Cholesky, with the levels taken first.
class BorderedFactor {
 public:
  BorderedFactor() = default;
  BorderedFactor(const Machine& machine, Bordered matrix, const Vector& floors);

  Vector solve(Vector right) const;
  // One for each column that is left out. Levels past the first `separate` vectors share one.
  std::vector<Vector> null_vectors(Index separate) const;

 private:
  // The whole vector, from its part at the others and the levels' equations, scaled as `border`.
  Vector complete(const Vector& at_others, Vector at_levels) const;

  Bordered matrix_;  // its border is divided by the roots of the levels' diagonal
  Vector reciprocal_roots_;
  Cholesky schur_;
};

}  // namespace lrisk

#endif
