// A copy of a linear model's rows for stochastic steps: contiguous, and in a solver's coordinates.
#ifndef LRISK_MODEL_ROW_COPY_H
#define LRISK_MODEL_ROW_COPY_H

#include "model/coordinates.h"
#include "model/linear_rows.h"
#include "model/oracle.h"

namespace lrisk {

std::unique_ptr<RowOracle> copy_rows(LinearRows& rows, const Coordinates& coordinates);

}  // namespace lrisk

#endif
