// The exact solver: an augmented Lagrangian method with damped Newton steps. Each inner problem is
// the risk smoothed around the last dual variables; the proximal term shrinks as they settle.
#ifndef LRISK_SOLVERS_EXACT_NEWTON_H
#define LRISK_SOLVERS_EXACT_NEWTON_H

#include "solvers/solver.h"

namespace lrisk {

// Below this gap a point is near the optimum, though it may fall short of the tolerance.
inline constexpr double near_gap = 1e-5;

// The rows are at the start. An empty trace gets the start as its iteration 0. The result of an
// `earlier` attempt, whose q the rows still hold, stands unless this one improves on it.
Solution newton(const Objective& objective, Start start, Stopping stopping, Trace& trace,
                Solution earlier = {});

}  // namespace lrisk

#endif
