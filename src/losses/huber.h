#ifndef LRISK_LOSSES_HUBER_H
#define LRISK_LOSSES_HUBER_H

#include "losses/scalar.h"

namespace lrisk {

class HuberLoss final : public ScalarLoss<HuberLoss> {
 public:
  explicit HuberLoss(LossParameters given)
      : ScalarLoss(residual_traits({-given.parameter, given.parameter}, given.parameter)),
        delta_(given.parameter) {}

  double span(double loss) const override { return std::max(std::sqrt(2 * loss), loss / delta_); }
  void at(Strip /*rows*/, Index /*i*/, double eta, double& value, double& slope) const {
    slope = std::clamp(eta, -delta_, delta_);
    value = slope * (eta - slope / 2);
  }
  double second(Strip /*rows*/, Index /*i*/, double eta, double /*slope*/) const {
    return std::abs(eta) <= delta_ ? 1 : 0;
  }
  double gap(Strip /*rows*/, Index /*i*/, double eta, double u) const {
    const double slope = std::clamp(eta, -delta_, delta_);
    return (slope - u) * (eta - (slope + u) / 2);
  }

 private:
  double delta_;
};

inline const bool has_huber = register_loss<HuberLoss>("huber");

}  // namespace lrisk

#endif
