// The exact solver: an augmented Lagrangian method with damped Newton steps. Each inner problem is
// the risk smoothed around the last dual variables; the proximal term shrinks as they settle.
#ifndef LRISK_SOLVERS_EXACT_NEWTON_H
#define LRISK_SOLVERS_EXACT_NEWTON_H

#include "solvers/solver.h"

namespace lrisk {

// The rows are at the start. An empty trace gets the start as its iteration 0.
Solution newton(const Objective& objective, Start start, Stopping stopping, Trace& trace);

}  // namespace lrisk

#endif
