// Which of the two exact methods takes a problem. Newton's is the faster on tall data, and the
// interior-point method on high-dimensional problems, which have few rows in the tail for each
// coefficient. Each takes over where the other fails.
#ifndef LRISK_SOLVERS_EXACT_METHODS_H
#define LRISK_SOLVERS_EXACT_METHODS_H

#include "solvers/exact/newton.h"
#include "solvers/interior/tails.h"

namespace lrisk {

// Whether the interior-point method goes first.
bool is_high_dimensional(const Objective& objective, const Start& start);

// Whether that method can take these caps, and is faster than a search over their multipliers.
bool takes_caps(const Objective& objective, const Caps& caps);

// The rows are at the start.
Solution solve_from(const Objective& objective, const Start& start, Stopping stopping,
                    Trace& trace);

}  // namespace lrisk

#endif
