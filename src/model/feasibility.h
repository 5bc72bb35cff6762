// A point within the bounds and linear constraints, or a proof that there is none.
#ifndef LRISK_SOLVERS_EXACT_FEASIBILITY_H
#define LRISK_SOLVERS_EXACT_FEASIBILITY_H

#include "model/penalty.h"
#include "numeric/machine.h"

namespace lrisk {

// Moves few of the coefficients until b is feasible, and then returns nothing. Otherwise it returns
// limits that cannot all hold, though any fewer can: for each coefficient and then each constraint,
// -1 if its lower limit is among them, 1 if its upper one is, and else 0.
Vector make_feasible(const Machine& machine, const Penalty& penalty, Vector& b);

}  // namespace lrisk

#endif
