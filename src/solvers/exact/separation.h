// Separation: a direction that lowers some rows' losses for ever, and makes no row's worse.
#ifndef LRISK_SOLVERS_EXACT_SEPARATION_H
#define LRISK_SOLVERS_EXACT_SEPARATION_H

#include "solvers/solver.h"

namespace lrisk {

// For a solution of the mean loss. If such a direction is found, and has been checked on every row,
// this gives a basis of all in which the coefficients can run off. Otherwise it gives none.
std::vector<Vector> separating_directions(const Objective& objective, const Solution& solution);

}  // namespace lrisk

#endif
