// The exact objective at the rows' last probe, and what errors are measured against there.
//
// A row far out on a linear tail adds a constant to the objective, and a gap relative to that would
// leave the coefficients loose. Errors are then also measured with such rows pulled in, against the
// losses of typical rows.
#ifndef LRISK_MODEL_ASSESSMENT_H
#define LRISK_MODEL_ASSESSMENT_H

#include "model/objective.h"

namespace lrisk {

struct Assessment {
  Exact exact;
  double value = infinity;  // the risk plus the penalty
  double whole = infinity;  // its size, or the floor
  // Without far rows these are `whole` and those of `exact`. Far rows are pulled in to `cap`.
  double scale = infinity, rank_gap = infinity, residual = infinity;
  double cap = infinity;
};

Assessment assess(const Objective& objective, const Vector& b);

}  // namespace lrisk

#endif
