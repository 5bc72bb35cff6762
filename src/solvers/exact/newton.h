// The exact solver: an augmented Lagrangian method with damped Newton steps. Each inner problem is
// the risk smoothed around the last dual variables; the proximal term shrinks as they settle.
#ifndef LRISK_SOLVERS_EXACT_NEWTON_H
#define LRISK_SOLVERS_EXACT_NEWTON_H

#include "solvers/solver.h"

namespace lrisk {

// `relative_width` is the first proximal width relative to the objective: about the relative error
// of the start. From 1 on, the start counts as cold and a rough uniform fit comes first. The rows
// are at `start`. An empty trace gets the start as its iteration 0.
Solution newton(const Objective& objective, Vector start, double relative_width, Stopping stopping,
                Trace& trace);

}  // namespace lrisk

#endif
