// The problem of one Newton step: to minimise g'd + d'Hd / 2 + kinks(b + d), within the bounds and
// the linear constraints.
#ifndef LRISK_SOLVERS_EXACT_ACTIVE_SET_H
#define LRISK_SOLVERS_EXACT_ACTIVE_SET_H

#include "solvers/exact/quadratic.h"

namespace lrisk {

struct ConstrainedStep {
  Vector step, multipliers;
  Indices basic;  // the coefficients whose slopes settle the multipliers
};

// Only the `moving` coefficients do, and the Hessian, the gradient and the step are over those. The
// point b is feasible. Every round lowers the model, so the step descends wherever the method
// stops.
ConstrainedStep solve_by_active_sets(const Objective& objective, const Vector& b,
                                     const Indices& moving, Quadratic& hessian, Vector gradient);

}  // namespace lrisk

#endif
