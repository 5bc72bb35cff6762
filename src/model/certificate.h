// A lower bound on the optimum. For q in P(sigma) and slopes u_i, with v = sum_i q_i u_i x_i,
//
//   objective(b) - bound = (risk - q'l) + sum_i q_i gap(l_i, u_i) + sum_j gap(penalty_j, -v_j),
//
// where each gap is a Fenchel gap. That needs v_j = 0 for free coefficients, so u is the slopes
// after a Newton step on the q-weighted problem. For squared loss the step is exact.
#ifndef LRISK_MODEL_CERTIFICATE_H
#define LRISK_MODEL_CERTIFICATE_H

#include "model/objective.h"

namespace lrisk {

struct Certificate {
  double gap = infinity;  // absolute
  // The Newton step, and the most it moves a predictor. Under separation it never gets short.
  Vector step;
  double drift = 0;
};

// The rows' last probe was at b, and gave `exact` and `gradient`. The gap is left infinite if a
// cheap estimate shows that it is above `wanted`.
Certificate certify(const Objective& objective, const Vector& b, Exact exact,
                    const Vector& gradient, double wanted = infinity);

}  // namespace lrisk

#endif
