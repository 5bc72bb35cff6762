#ifndef LRISK_LOSSES_HUBER_H
#define LRISK_LOSSES_HUBER_H

#include "losses/loss.h"

namespace lrisk {

class HuberLoss final : public ScalarLoss<HuberLoss> {
 public:
  explicit HuberLoss(double delta)
      : ScalarLoss({1, true, false, false, -delta, delta}), delta_(delta) {}

  double span(double loss) const override { return std::max(std::sqrt(2 * loss), loss / delta_); }
  void at(Strip /*rows*/, Index /*i*/, double eta, double& value, double& slope) const {
    slope = std::clamp(eta, -delta_, delta_);
    value = slope * (eta - slope / 2);
  }
  double second(Strip /*rows*/, Index /*i*/, double slope) const {
    return std::abs(slope) < delta_ ? 1 : 0;
  }
  double gap(Strip /*rows*/, Index /*i*/, double eta, double u) const {
    const double slope = std::clamp(eta, -delta_, delta_);
    return (slope - u) * (eta - (slope + u) / 2);
  }

 private:
  double delta_;
};

}  // namespace lrisk

#endif
