#ifndef LRISK_LOSSES_SQUARED_H
#define LRISK_LOSSES_SQUARED_H

#include "losses/scalar.h"

namespace lrisk {

class SquaredLoss final : public ScalarLoss<SquaredLoss> {
 public:
  explicit SquaredLoss(LossParameters /*given*/) : ScalarLoss(own_traits()) {}

  double span(double loss) const override { return std::sqrt(2 * loss); }
  static void at(Strip /*rows*/, Index /*i*/, double eta, double& value, double& slope) {
    value = eta * eta / 2;
    slope = eta;
  }
  static double second(Strip /*rows*/, Index /*i*/, double /*eta*/, double /*slope*/) { return 1; }
  static double gap(Strip /*rows*/, Index /*i*/, double eta, double u) {
    return square(eta - u) / 2;
  }

 private:
  static LossTraits own_traits() {
    LossTraits traits = residual_traits();
    traits.quadratic = true;
    return traits;
  }
};

inline const bool has_squared = register_loss<SquaredLoss>("squared");

}  // namespace lrisk

#endif
