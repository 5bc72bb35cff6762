#ifndef LRISK_LOSSES_EXPECTILE_H
#define LRISK_LOSSES_EXPECTILE_H

#include "losses/scalar.h"

namespace lrisk {

// tau r^2 where the residual r = -eta is positive, and (1 - tau) r^2 where it is negative.
class ExpectileLoss final : public ScalarLoss<ExpectileLoss> {
 public:
  explicit ExpectileLoss(LossParameters given)
      : ScalarLoss(residual_traits()), tau_(given.parameter) {}

  double span(double loss) const override { return std::sqrt(loss / std::min(tau_, 1 - tau_)); }
  void at(Strip /*rows*/, Index /*i*/, double eta, double& value, double& slope) const {
    slope = 2 * weight(eta) * eta;
    value = slope * eta / 2;
  }
  double second(Strip /*rows*/, Index /*i*/, double eta, double /*slope*/) const {
    return 2 * weight(eta);
  }
  double gap(Strip /*rows*/, Index /*i*/, double eta, double u) const {
    const double matched = u / (2 * weight(u));  // where the slope is u
    if (eta * u > 0) return weight(u) * square(eta - matched);
    return weight(eta) * square(eta) + u * (matched / 2 - eta);
  }

 private:
  double weight(double eta) const { return eta > 0 ? 1 - tau_ : tau_; }

  double tau_;
};

inline const bool has_expectile = register_loss<ExpectileLoss>("expectile");

}  // namespace lrisk

#endif
