#ifndef LRISK_LOSSES_TWEEDIE_H
#define LRISK_LOSSES_TWEEDIE_H

#include "losses/exponential.h"
#include "losses/scalar.h"

namespace lrisk {

// Half the unit deviance for a power p between 1 and 2. Up to a constant it is the sum of a rising
// and a falling exponential, exp((2 - p) eta) / (2 - p) + y exp(-(p - 1) eta) / (p - 1).
class TweedieLoss final : public ScalarLoss<TweedieLoss> {
 public:
  explicit TweedieLoss(LossParameters given)
      : rising_(2 - given.parameter), falling_(given.parameter - 1) {}

  void at(Strip rows, Index i, double eta, double& value, double& slope) const {
    if (rows.y[i] == 0) {
      slope = std::exp(rising_ * eta);
      value = slope / rising_;
      return;
    }
    const double log_y = std::log(rows.y[i]), size = std::exp(rising_ * log_y), a = eta - log_y;
    const double up = std::expm1(rising_ * a), down = std::expm1(-falling_ * a);
    slope = size * (up - down);
    value =
        size * (exp_excess(rising_ * a, up) / rising_ + exp_excess(-falling_ * a, down) / falling_);
  }
  double second(Strip /*rows*/, Index /*i*/, double eta, double slope) const {
    const double up = std::exp(rising_ * eta);
    return rising_ * up + falling_ * std::max(0.0, up - slope);
  }
  Range slope_range(double y, Index /*k*/) const override {
    return {y == 0 ? 0 : -infinity, infinity};
  }

  // The conjugate has no closed form. Any split of u between the two exponentials bounds the gap,
  // and a split of u - l' by their curvatures is the best to first order.
  double gap(Strip rows, Index i, double eta, double u) const {
    double value = 0, slope = 0;
    at(rows, i, eta, value, slope);
    const double log_up = rising_ * eta, up = std::exp(log_up), change = u - slope;
    if (rows.y[i] == 0) return relative_entropy(up, log_up, change) / rising_;
    const double log_down = std::log(rows.y[i]) - falling_ * eta, down = std::exp(log_down);
    const double share = rising_ * up / (rising_ * up + falling_ * down);
    const double first = std::max({share * change, -up, change - down});
    return relative_entropy(up, log_up, first) / rising_ +
           relative_entropy(down, log_down, first - change) / falling_;
  }

 private:
  double rising_, falling_;
};

inline const bool has_tweedie = register_loss<TweedieLoss>("tweedie");

}  // namespace lrisk

#endif
