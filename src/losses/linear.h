#ifndef LRISK_LOSSES_LINEAR_H
#define LRISK_LOSSES_LINEAR_H

#include "losses/scalar.h"

namespace lrisk {

// The signed residual, y less the linear predictor: a portfolio's loss, or its lag behind y.
class LinearLoss final : public ScalarLoss<LinearLoss> {
 public:
  explicit LinearLoss(LossParameters /*given*/) : ScalarLoss(own_traits()) {}

  double span(double loss) const override { return std::abs(loss); }
  static void at(Strip /*rows*/, Index /*i*/, double eta, double& value, double& slope) {
    value = -eta;
    slope = -1;
  }
  static double second(Strip /*rows*/, Index /*i*/, double /*eta*/, double /*slope*/) { return 0; }
  static double gap(Strip /*rows*/, Index /*i*/, double /*eta*/, double u) {
    return u == -1 ? 0 : infinity;
  }

 private:
  static LossTraits own_traits() {
    LossTraits traits = residual_traits();
    traits.linear = true;
    traits.nonnegative = false;
    return traits;
  }
};

inline const bool has_linear = register_loss<LinearLoss>("linear");

}  // namespace lrisk

#endif
