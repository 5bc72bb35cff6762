#ifndef LRISK_LOSSES_SCALAR_H
#define LRISK_LOSSES_SCALAR_H

#include "losses/loss.h"

namespace lrisk {

// The loops of a loss with one predictor a row. For row i, `Own` gives
//   at(rows, i, eta, value, slope)   the loss and its derivative;
//   second(rows, i, eta, slope)      its second derivative;
//   gap(rows, i, eta, u)             l(eta) + l*(u) - u eta, or a bound on that which is as small
//                                    to first order.
template <class Own>
class ScalarLoss : public Loss {
 public:
  explicit ScalarLoss(LossTraits traits = {}) : Loss(traits) {}

  void evaluate(Strip rows, Point eta, double* values, double* slopes) const final {
    for (Index i = rows.begin; i < rows.end; ++i) own().at(rows, i, eta[i], values[i], slopes[i]);
  }
  void curvature(Strip rows, const double* eta, const double* slopes, double* out) const final {
    for (Index i = rows.begin; i < rows.end; ++i) out[i] = own().second(rows, i, eta[i], slopes[i]);
  }
  double fenchel_gap(Strip rows, const double* q, const double* eta, const double* u,
                     double scale) const final {
    double sum = 0;
    for (Index i = rows.begin; i < rows.end; ++i) {
      sum += q[i] * own().gap(rows, i, eta[i], scale * u[i]);
    }
    return sum;
  }

 private:
  const Own& own() const { return static_cast<const Own&>(*this); }
};

}  // namespace lrisk

#endif
