// Cross-products of tall matrices that are never held whole.
#ifndef LRISK_NUMERIC_GRAM_H
#define LRISK_NUMERIC_GRAM_H

#include "numeric/machine.h"

namespace lrisk {

// Writes rows begin ... begin + count of a matrix to a column-major buffer with the given stride.
using Packer = std::function<void(Index begin, Index count, double* out, Index stride)>;

// A'A for the rows x columns matrix A that `pack` supplies.
Matrix gram_of(const Machine& machine, Index rows, Index columns, const Packer& pack);
Matrix gram_of(const Machine& machine, const Matrix& matrix);
// A diag(scales)^2 A', where `pack` writes columns begin ... begin + count of A in place of rows.
Matrix row_gram_of(const Machine& machine, Index rows, const Vector& scales, const Packer& pack);

// From V'V to X'X, for X = V - 1 shifts'. The matrix has a block for each pair of classes. Shifts
// are zero unless each class's first column is the intercept.
void centre_gram(Matrix& gram, const Vector& shifts);

// matrix * vector, for a symmetric matrix.
Vector symmetric_times(const Machine& machine, const Matrix& matrix, const Vector& vector);

}  // namespace lrisk

#endif
