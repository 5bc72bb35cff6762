// A wide lasso is solved on the few columns that may be in use. If the slopes of its certificate
// keep every other coefficient at zero, that certificate holds for them all.
#ifndef LRISK_SOLVERS_EXACT_SCREENING_H
#define LRISK_SOLVERS_EXACT_SCREENING_H

#include "solvers/exact/methods.h"

namespace lrisk {

bool is_worth_screening(const Objective& objective);

// As solve_from(). `slopes` is empty or the risk's gradient near the start, and becomes that at the
// solution.
Solution solve_screened(const Objective& objective, Start start, Vector& slopes, Stopping stopping,
                        Trace& trace);

}  // namespace lrisk

#endif
