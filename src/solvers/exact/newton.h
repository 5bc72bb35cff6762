// The exact solver: an augmented Lagrangian method with damped Newton steps. Each inner problem is
// the risk smoothed around the last dual variables; the proximal term shrinks as they settle.
#ifndef LRISK_SOLVERS_EXACT_NEWTON_H
#define LRISK_SOLVERS_EXACT_NEWTON_H

#include "solvers/solver.h"

namespace lrisk {

struct Start {
  Vector b;
  // The first proximal width relative to the objective: about the relative error of b. From 1 on,
  // the start counts as cold and a rough uniform fit comes first.
  double relative_width;
  bool entropic = false;  // whether the proximal term on the weights is so from the first step
};

// The rows are at the start. An empty trace gets the start as its iteration 0.
Solution newton(const Objective& objective, Start start, Stopping stopping, Trace& trace);

}  // namespace lrisk

#endif
