#ifndef LRISK_LOSSES_SQUARED_H
#define LRISK_LOSSES_SQUARED_H

#include "losses/loss.h"

namespace lrisk {

class SquaredLoss final : public ScalarLoss<SquaredLoss> {
 public:
  SquaredLoss() : ScalarLoss({1, true, true}) {}

  double span(double loss) const override { return std::sqrt(2 * loss); }
  static void at(Strip /*rows*/, Index /*i*/, double eta, double& value, double& slope) {
    value = eta * eta / 2;
    slope = eta;
  }
  static double second(Strip /*rows*/, Index /*i*/, double /*slope*/) { return 1; }
  static double gap(Strip /*rows*/, Index /*i*/, double eta, double u) {
    return square(eta - u) / 2;
  }
};

}  // namespace lrisk

#endif
