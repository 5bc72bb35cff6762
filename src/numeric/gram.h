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

// matrix * vector, for a symmetric matrix.
Vector symmetric_times(const Machine& machine, const Matrix& matrix, const Vector& vector);

}  // namespace lrisk

#endif
