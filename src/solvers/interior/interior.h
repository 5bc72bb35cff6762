// A primal-dual interior-point method. It sees every kink and limit at every step, so unlike
// newton() it is no slower where many rows tie, or many coefficients are near a bound.
#ifndef LRISK_SOLVERS_INTERIOR_INTERIOR_H
#define LRISK_SOLVERS_INTERIOR_INTERIOR_H

#include <optional>

#include "model/linear_rows.h"
#include "solvers/interior/tails.h"
#include "solvers/solver.h"

namespace lrisk {

// The objective's rows if the method can take the problem, and otherwise null. It needs local rows,
// mixtures of superquantiles, and some kink or limit.
LinearRows* interior_rows(const Objective& objective, const Caps& caps = {});

// The solution's gap is above the tolerance if rounding stopped the method near the optimum, if it
// ran out of steps, or if the coefficients ran off. There is none if it failed. A warm start is at
// the centres of the rows' proximal terms, and the solution's dual variables become those centres.
std::optional<Solution> interior_point(const Objective& objective, const Caps& caps,
                                       const Start& start, Stopping stopping, Trace& trace);

}  // namespace lrisk

#endif
