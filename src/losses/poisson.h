#ifndef LRISK_LOSSES_POISSON_H
#define LRISK_LOSSES_POISSON_H

#include "losses/exponential.h"
#include "losses/scalar.h"

namespace lrisk {

// Half the unit deviance: y (exp(a) - 1 - a) with a = eta - log(y).
class PoissonLoss final : public ScalarLoss<PoissonLoss> {
 public:
  explicit PoissonLoss(LossParameters /*given*/) {}

  static void at(Strip rows, Index i, double eta, double& value, double& slope) {
    const double y = rows.y[i];
    if (y == 0) {
      value = slope = std::exp(eta);
      return;
    }
    const double a = eta - std::log(y), rise = std::expm1(a);
    slope = y * rise;
    value = y * exp_excess(a, rise);
  }
  static double second(Strip rows, Index i, double /*eta*/, double slope) {
    return slope + rows.y[i];
  }
  Range slope_range(double y, Index /*k*/) const override { return {-y, infinity}; }
  static double gap(Strip rows, Index i, double eta, double u) {
    double value = 0, slope = 0;
    at(rows, i, eta, value, slope);
    return relative_entropy(slope + rows.y[i], eta, u - slope);
  }
};

inline const bool has_poisson = register_loss<PoissonLoss>("poisson");

}  // namespace lrisk

#endif
