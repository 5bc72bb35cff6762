// A lower bound on the optimum. For q in P(sigma) and slopes u_i, with v = sum_i q_i u_i x_i,
//
//   objective(b) - bound = (risk - q'l) + sum_i q_i gap(l_i, u_i) + sum_j gap(penalty_j, -v_j),
//
// where each gap is a Fenchel gap. That needs each u_i and -v_j to be in the domain of a conjugate,
// so v_j = 0 for a free coefficient. Newton steps on the q-weighted problem find such slopes. The
// bound does not rest on those steps: the domains are checked, and so is v, up to the rounding of
// the predictors. Where that fails the slopes are 0, and the bound is 0.
//
// Multipliers y of linear constraints add A'y to v, and to the gap each one times its slack.
#ifndef LRISK_MODEL_CERTIFICATE_H
#define LRISK_MODEL_CERTIFICATE_H

#include "model/assessment.h"

namespace lrisk {

// The gap that a fit aims at by default.
constexpr double default_tolerance = 1e-8;

struct Certificate {
  double gap = infinity;  // relative; see Assessment
  // Some slopes had to be 0, as those of separated rows must be.
  bool slopes_vanish = false;
  // The rows' q, which goes with the gap, is no longer quite that of their probe.
  bool blended = false;
  // Under constraints: their multipliers, and the v that goes with them. Empty if there is no gap.
  Vector multipliers{}, gradient{};
  // Under caps on further risks: theirs.
  Vector cap_multipliers{};
};

// The risk's gradient, and a guess at the multipliers of the linear constraints or nothing.
struct Slopes {
  const Vector& gradient;
  const Vector& multipliers;
  // Under a linear loss, the gradient of a further linear term in the objective. It may be empty.
  Vector tilt{};
};

// The rows' last probe was at b, and gave `now` and the gradient. The gap is left infinite if a
// cheap estimate shows that it is above `wanted`.
Certificate certify(const Objective& objective, const Vector& b, Assessment now,
                    const Slopes& slopes, double wanted = infinity);

}  // namespace lrisk

#endif
