// The variables that the interior-point method starts from.
#ifndef LRISK_SOLVERS_INTERIOR_STARTS_H
#define LRISK_SOLVERS_INTERIOR_STARTS_H

#include "model/objective.h"
#include "solvers/interior/tails.h"

namespace lrisk {

// A feasible start is at a vertex. The method does better from the least coefficients that meet the
// equalities, such as equal holdings.
Vector spread_evenly(const Objective& objective, Vector b);
// With their thresholds at the quantiles of the rows' present losses.
std::vector<Tail> first_tails(const Objective& objective, const Caps& caps, LinearRows& rows);
// From the centres of the rows' proximal terms if `warm`. Otherwise the weights follow the masses,
// and a non-smooth loss has slopes of 0.
Fills first_fills(LinearRows& rows, const std::vector<Tail>& tails, bool warm);

}  // namespace lrisk

#endif
