// Directions in which a minimiser can move and stay one.
#ifndef LRISK_SOLVERS_EXACT_FLAT_H
#define LRISK_SOLVERS_EXACT_FLAT_H

#include "solvers/solver.h"

namespace lrisk {

// Directions that nothing in the rows' last probe pins down.
std::vector<Vector> loose_directions(const Objective& objective, const Vector& b);
// Keeps those of solution.flat along which the objective does not rise, on at least one side.
void confirm_flat(const Objective& objective, Solution& solution);

}  // namespace lrisk

#endif
