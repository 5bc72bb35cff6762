// The user's own convex, differentiable loss of one predictor.
#ifndef LRISK_LOSSES_CUSTOM_H
#define LRISK_LOSSES_CUSTOM_H

#include <functional>

#include "losses/loss.h"

namespace lrisk {

// Each gives one number for each pair of eta and y.
struct LossFunctions {
  using Function = std::function<Vector(const Vector& eta, const Vector& y)>;
  Function value, slope, curvature;
};

// `span` is the size of a change in eta that matters.
std::shared_ptr<const Loss> custom_loss(LossFunctions functions, double span);

}  // namespace lrisk

#endif
