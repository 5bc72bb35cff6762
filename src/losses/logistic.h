#ifndef LRISK_LOSSES_LOGISTIC_H
#define LRISK_LOSSES_LOGISTIC_H

#include "losses/exponential.h"
#include "losses/scalar.h"

namespace lrisk {

// Written in the probability of the wrong class, which keeps its precision as it nears 0.
class LogisticLoss final : public ScalarLoss<LogisticLoss> {
 public:
  explicit LogisticLoss(LossParameters /*given*/) {}

  static void at(Strip rows, Index i, double eta, double& value, double& slope) {
    const double sign = 1 - 2 * rows.y[i], odds = std::exp(-std::abs(eta));
    value = std::max(sign * eta, 0.0) + std::log1p(odds);
    slope = sign * (sign * eta > 0 ? 1 : odds) / (1 + odds);
  }
  static double second(Strip /*rows*/, Index /*i*/, double /*eta*/, double slope) {
    return std::abs(slope) * (1 - std::abs(slope));
  }
  Range slope_range(double y, Index /*k*/) const override { return {-y, 1 - y}; }
  static double gap(Strip rows, Index i, double eta, double u) {
    double value = 0, slope = 0;
    at(rows, i, eta, value, slope);
    const double sign = 1 - 2 * rows.y[i], wrong = std::abs(slope), change = sign * (u - slope);
    const double log_wrong = sign * eta - value;
    return relative_entropy(wrong, log_wrong, change) +
           relative_entropy(1 - wrong, -value, -change);
  }
};

inline const bool has_logistic = register_loss<LogisticLoss>("logistic");

}  // namespace lrisk

#endif
