#ifndef LRISK_LOSSES_NEGBIN_H
#define LRISK_LOSSES_NEGBIN_H

#include "losses/exponential.h"
#include "losses/scalar.h"

namespace lrisk {

// Half the unit deviance for a given theta. It is that of y successes and theta failures under the
// log odds eta - log(theta).
class NegbinLoss final : public ScalarLoss<NegbinLoss> {
 public:
  explicit NegbinLoss(LossParameters given)
      : theta_(given.parameter), log_theta_(std::log(given.parameter)) {}

  void at(Strip rows, Index i, double eta, double& value, double& slope) const {
    const double y = rows.y[i];
    const Expected expected = expect(y, eta);
    slope = expected.slope;
    const double of_successes = y == 0 ? slope : deviance(y, slope, expected.log_successes);
    value = of_successes + deviance(theta_, -slope, expected.log_failures);
  }
  double second(Strip rows, Index i, double /*eta*/, double slope) const {
    return std::max(0.0, (rows.y[i] + slope) * (theta_ - slope) / (rows.y[i] + theta_));
  }
  Range slope_range(double y, Index /*k*/) const override { return {-y, theta_}; }
  double gap(Strip rows, Index i, double eta, double u) const {
    const auto [slope, log_successes, log_failures] = expect(rows.y[i], eta);
    return relative_entropy(std::exp(log_successes), log_successes, u - slope) +
           relative_entropy(std::exp(log_failures), log_failures, slope - u);
  }

 private:
  // The model expects y + slope successes and theta - slope failures.
  struct Expected {
    double slope, log_successes, log_failures;
  };

  Expected expect(double y, double eta) const {
    const double log_odds = eta - log_theta_, ratio = std::exp(-std::abs(log_odds));
    const double slope = (log_odds > 0 ? theta_ - y * ratio : theta_ * ratio - y) / (1 + ratio);
    const double log_larger = std::log((y + theta_) / (1 + ratio));
    return {slope, log_larger + std::min(log_odds, 0.0), log_larger - std::max(log_odds, 0.0)};
  }

  // Half the Poisson deviance of `count` where count + excess is expected.
  static double deviance(double count, double excess, double log_expected) {
    const double rise = excess / count;
    const double a = rise > -0.5 ? std::log1p(rise) : log_expected - std::log(count);
    return count * exp_excess(a, rise);
  }

  double theta_, log_theta_;
};

inline const bool has_negbin = register_loss<NegbinLoss>("negbin");

}  // namespace lrisk

#endif
