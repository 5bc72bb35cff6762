#ifndef LRISK_LOSSES_POISSON_H
#define LRISK_LOSSES_POISSON_H

#include "losses/loss.h"

namespace lrisk {

// Half the unit deviance: y (exp(a) - 1 - a) with a = eta - log(y), which does not cancel.
class PoissonLoss final : public ScalarLoss<PoissonLoss> {
 public:
  PoissonLoss() : ScalarLoss({1, false}) {}

  static void at(Strip rows, Index i, double eta, double& value, double& slope) {
    const double y = rows.y[i];
    if (y == 0) {
      value = slope = std::exp(eta);
      return;
    }
    const double a = eta - std::log(y);
    slope = y * std::expm1(a);
    value = std::abs(a) < 1e-4 ? y * a * a * (0.5 + a * (1.0 / 6 + a / 24)) : slope - y * a;
  }
  static double second(Strip rows, Index i, double slope) { return slope + rows.y[i]; }
  static double gap(Strip rows, Index i, double eta, double u) {
    double value = 0, slope = 0;
    at(rows, i, eta, value, slope);
    return relative_entropy(slope + rows.y[i], eta, u - slope);
  }
};

}  // namespace lrisk

#endif
