// The slopes of a linear loss cannot move, so its dual point is made feasible through the weights.
#ifndef LRISK_MODEL_DUAL_WEIGHTS_H
#define LRISK_MODEL_DUAL_WEIGHTS_H

#include "model/predictions.h"
#include "risk/ranking.h"

namespace lrisk {

// Moves q within its pools as the rows' direction would, which adds the pooled Hessian times that
// direction to the gradient, and projects it on P(sigma). Returns the fall in q'l. The rows are not
// grouped.
double move_weights(Predictions& rows, Ranking& ranking);

}  // namespace lrisk

#endif
