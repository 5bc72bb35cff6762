#ifndef LRISK_LOSSES_PINBALL_H
#define LRISK_LOSSES_PINBALL_H

#include "losses/scalar.h"

namespace lrisk {

// max(lowest * eta, highest * eta): the absolute and the quantile loss.
class PinballLoss : public ScalarLoss<PinballLoss> {
 public:
  explicit PinballLoss(Range slopes)
      : ScalarLoss(residual_traits(slopes)), lowest_(slopes.lowest), highest_(slopes.highest) {}

  double span(double loss) const override { return loss / std::min(-lowest_, highest_); }
  void at(Strip rows, Index i, double eta, double& value, double& slope) const {
    if (rows.rounding == 0) {
      slope = eta == 0 ? 0 : eta > 0 ? highest_ : lowest_;
      value = slope * eta;
      return;
    }
    slope = std::min(highest_, std::max(lowest_, rows.centre[i] + eta / rows.rounding));
    value = slope * eta - rows.rounding / 2 * square(slope - rows.centre[i]);
  }
  double second(Strip rows, Index /*i*/, double /*eta*/, double slope) const {
    return rows.rounding > 0 && slope > lowest_ && slope < highest_ ? 1 / rows.rounding : 0;
  }
  double gap(Strip /*rows*/, Index /*i*/, double eta, double u) const {
    return std::max((lowest_ - u) * eta, (highest_ - u) * eta);
  }

 private:
  double lowest_, highest_;
};

struct AbsoluteLoss final : PinballLoss {
  explicit AbsoluteLoss(LossParameters /*given*/) : PinballLoss({-1, 1}) {}
};

struct QuantileLoss final : PinballLoss {
  explicit QuantileLoss(LossParameters given)
      : PinballLoss({-given.parameter, 1 - given.parameter}) {}
};

inline const bool has_absolute = register_loss<AbsoluteLoss>("absolute");
inline const bool has_quantile = register_loss<QuantileLoss>("quantile");

}  // namespace lrisk

#endif
