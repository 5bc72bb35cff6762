#ifndef LRISK_LOSSES_GAMMA_H
#define LRISK_LOSSES_GAMMA_H

#include "losses/exponential.h"
#include "losses/scalar.h"

namespace lrisk {

// Half the unit deviance: exp(a) - 1 - a with a = log(y) - eta.
class GammaLoss final : public ScalarLoss<GammaLoss> {
 public:
  explicit GammaLoss(LossParameters /*given*/) {}

  static void at(Strip rows, Index i, double eta, double& value, double& slope) {
    const double a = std::log(rows.y[i]) - eta;
    slope = -std::expm1(a);
    value = exp_excess(a, -slope);
  }
  static double second(Strip /*rows*/, Index /*i*/, double /*eta*/, double slope) {
    return 1 - slope;
  }
  Range slope_range(double /*y*/, Index /*k*/) const override { return {-infinity, 1}; }
  static double gap(Strip rows, Index i, double eta, double u) {
    const double a = std::log(rows.y[i]) - eta;
    return relative_entropy(std::exp(a), a, -std::expm1(a) - u);
  }
};

inline const bool has_gamma = register_loss<GammaLoss>("gamma");

}  // namespace lrisk

#endif
