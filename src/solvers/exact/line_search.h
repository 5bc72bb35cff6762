#ifndef LRISK_SOLVERS_EXACT_LINE_SEARCH_H
#define LRISK_SOLVERS_EXACT_LINE_SEARCH_H

#include "model/objective.h"

namespace lrisk {

struct Searched {
  double t;
  Probe probe;  // with the penalty
};

// Moves b and the rows along d, to near the smoothed objective's minimum on that line. `here` is
// its value and slope at b, penalty included. The rows' last probe is at the new point.
Searched line_search(const Objective& objective, Vector& b, const Vector& d, Probe here,
                     Proximal proximal);

}  // namespace lrisk

#endif
