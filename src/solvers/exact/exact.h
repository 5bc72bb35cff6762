// Newton's method with its shortcuts for large data: a start from a sample of the rows, and a
// working set of those that can reach the tail. The gap is always that of all rows.
#ifndef LRISK_SOLVERS_EXACT_EXACT_H
#define LRISK_SOLVERS_EXACT_EXACT_H

#include "solvers/exact/lasso_path.h"
#include "solvers/interior/tails.h"
#include "solvers/solver.h"

namespace lrisk {

// What one solution leaves for the next on the same rows.
struct WarmState {
  Vector point;                // where the rows are
  std::unique_ptr<Rows> tail;  // the last working set, or null
  Vector slopes;               // the last gradient by which columns were screened, or empty
  LassoPath path;
};

struct ExactOptions {
  Vector cold_start;
  Vector start;           // may be empty
  double relative_width;  // of `start`, as for newton()
  Caps caps;
  WarmState& last;
};

// Only the interior-point method takes caps. If it cannot, the solution has no multipliers
// for them.
Solution solve_exactly(const Objective& objective, ExactOptions options, Stopping stopping,
                       Trace& trace);

}  // namespace lrisk

#endif
