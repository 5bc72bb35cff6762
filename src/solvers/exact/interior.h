// A primal-dual interior-point method, with Mehrotra's predictor and corrector. It sees every kink
// at every step, so unlike newton() it is no slower where many rows tie.
//
// A superquantile is min_t t + sum_i m_i / (1 - p) * max(l_i - t, 0). A non-smooth loss and a lasso
// are maxima too, so the whole objective is a sum of Maxima.
#ifndef LRISK_SOLVERS_EXACT_INTERIOR_H
#define LRISK_SOLVERS_EXACT_INTERIOR_H

#include <optional>

#include "model/linear_rows.h"
#include "solvers/solver.h"

namespace lrisk {

// It needs a mixture of superquantiles of ungrouped rows, and some kink.
bool suits_interior_point(const Objective& objective, LinearRows& rows);

// The solution's gap is above the tolerance if rounding stopped the method near the optimum, or if
// it ran out of steps. There is none if it failed. A `warm` start is at the centres of the rows'
// proximal terms, and the solution's dual variables become those centres.
std::optional<Solution> interior_point(const Objective& objective, LinearRows& rows, Vector start,
                                       bool warm, Stopping stopping, Trace& trace);

// The solution at b that those centres certify.
Solution certify_centres(const Objective& objective, const Vector& b);

}  // namespace lrisk

#endif
