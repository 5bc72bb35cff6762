// From the interior-point method's variables to a solution with its gap.
#ifndef LRISK_SOLVERS_INTERIOR_CERTIFY_H
#define LRISK_SOLVERS_INTERIOR_CERTIFY_H

#include "model/linear_rows.h"
#include "solvers/interior/tails.h"
#include "solvers/solver.h"

namespace lrisk {

struct Iterate {
  Vector b, multipliers, cap_multipliers;
  Fills fills;  // of all rows
  double error = infinity;
};

// It leaves the rows at the solution, centred on its dual variables. A gap of `tol` is good enough.
Solution certify_iterate(const Objective& objective, const Caps& caps, Iterate iterate, double tol);

// The solution at b that the centres of the rows' proximal terms certify. `tilt` is the gradient of
// a linear term that the objective lacks.
Solution certify_centres(const Objective& objective, const Vector& b,
                         const Vector& multipliers = {}, const Vector& tilt = {});

}  // namespace lrisk

#endif
