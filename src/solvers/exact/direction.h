#ifndef LRISK_SOLVERS_EXACT_DIRECTION_H
#define LRISK_SOLVERS_EXACT_DIRECTION_H

#include "solvers/exact/quadratic.h"

namespace lrisk {

struct Direction {
  Vector step;
  // If the model was solved only roughly, the norm of the objective's least subgradient; else 0.
  double gradient_norm;
};

// The step that minimises a quadratic model of the risk, whose gradient at b is given, plus the
// penalty. The model is damped so that the step is no longer than `radius`.
// A lasso's column takes part if its gradient is above `needed_pull` times its penalty.
Direction newton_direction(const Objective& objective, const Vector& b, const Vector& gradient,
                           double radius, double needed_pull, HessianMemory& memory);

}  // namespace lrisk

#endif
