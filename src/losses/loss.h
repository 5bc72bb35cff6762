// A row's loss as a function of its predictor eta. For a loss of the residual alone, eta is the
// linear predictor less the response, so that small residuals of large responses stay exact.
#ifndef LRISK_LOSSES_LOSS_H
#define LRISK_LOSSES_LOSS_H

#include <memory>
#include <string>

#include "numeric/arrays.h"

namespace lrisk {

// An interval of slopes.
struct Range {
  double lowest = -infinity, highest = infinity;

  double length() const { return highest - lowest; }
  // 1 or -1 if all slopes have that sign, so that the loss falls for ever on one side; else 0.
  double side() const { return lowest == 0 ? 1 : highest == 0 ? -1 : 0; }
};

struct LossTraits {
  Index width = 1;           // predictors in a row
  bool of_residual = false;  // it needs no y
  bool quadratic = false;
  bool linear = false;
  bool nonnegative = true;
  bool calls_back =
      false;        // it must stay on the calling thread, and is best given all rows at once
  double kink = 0;  // the jump in the slope at a residual of 0
  double bend = 0;  // the residual at which its linear tails begin
  Range tails;      // their slopes, or infinite if it has none

  bool is_nonsmooth() const { return kink > 0; }
  bool is_piecewise_linear() const { return linear || is_nonsmooth(); }
  bool has_linear_tails() const { return tails.highest < infinity; }
};

inline LossTraits residual_traits(Range tails = {}, double bend = 0) {
  LossTraits traits;
  traits.of_residual = true;
  traits.tails = tails;
  traits.bend = bend;
  traits.kink = traits.has_linear_tails() && bend == 0 ? tails.length() : 0;
  return traits;
}

// Rows begin ... end of column-major arrays that have `stride` rows.
struct Strip {
  Index begin, end, stride;
  const double* y;
  // A kink is rounded off as max_u u eta - rounding / 2 (u - centre)^2.
  double rounding = 0;
  const double* centre = nullptr;
};

// The predictors eta + t * along.
struct Point {
  const double* eta;
  const double* along = nullptr;
  double t = 0;

  double operator[](Index i) const { return t == 0 ? eta[i] : eta[i] + t * along[i]; }
};

// What joins the predictors of a loss that has several. The loss depends on their differences from
// a reference predictor, whose slope is minus the sum of the others. A row's Hessian is
// diag(c) - cc', for a c that follows from its slopes.
class Coupling {
 public:
  virtual ~Coupling() = default;

  virtual Index reference(double y) const = 0;
  // Replaces a row's slopes, which lie `stride` apart, by its c.
  virtual void to_factor(double y, double* slopes, Index stride) const = 0;
  // Replaces each row of `change` by its product with the row's Hessian.
  virtual void curve(Strip rows, const double* slopes, double* change) const = 0;
};

class Loss {
 public:
  explicit Loss(LossTraits traits) : traits_(traits) {}
  virtual ~Loss() = default;

  const LossTraits& traits() const { return traits_; }
  // Null for a loss of one predictor.
  virtual const Coupling* coupling() const { return nullptr; }
  // The size of a change in eta that matters where losses are about `loss`.
  virtual double span(double /*loss*/) const { return 1; }

  virtual void evaluate(Strip rows, Point eta, double* values, double* slopes) const = 0;
  // The loss of one row, whose adjacent predictors are replaced by its slopes.
  virtual double evaluate_row(double y, double* eta) const {
    const double own = *eta;
    double value = 0;
    evaluate({0, 1, 1, &y}, {&own}, &value, eta);
    return value;
  }
  // The diagonal of each row's Hessian.
  virtual void curvature(Strip rows, const double* eta, const double* slopes,
                         double* out) const = 0;

  // The domain of the convex conjugate l*, for predictor k of a row. It includes 0.
  virtual Range slope_range(double /*y*/, Index /*k*/) const { return traits_.tails; }
  // At least sum_i q_i (l(eta_i) + l*(v_i) - v_i' eta_i), for v = scale * u in that domain.
  virtual double fenchel_gap(Strip rows, const double* q, const double* eta, const double* u,
                             double scale) const = 0;

 private:
  LossTraits traits_;
};

// Sets the reference predictor's slope from the others, which lie `stride` apart.
inline void complete_slopes(const Loss& loss, double y, double* slopes, Index stride) {
  if (loss.coupling() == nullptr) return;
  double& reference = slopes[loss.coupling()->reference(y) * stride];
  double sum = reference = 0;
  for (Index k = 0; k < loss.traits().width; ++k) sum += slopes[k * stride];
  reference = -sum;
}

// What tells the losses of one name apart.
struct LossParameters {
  double parameter;
  Index width;
};

using LossMaker = std::shared_ptr<const Loss> (*)(LossParameters);

// A loss's file calls this to initialise a constant, so that including it in factory.cpp is enough.
bool register_loss(const char* name, LossMaker make) noexcept;
template <class Own>
bool register_loss(const char* name) noexcept {
  return register_loss(name, [](LossParameters given) -> std::shared_ptr<const Loss> {
    return std::make_shared<Own>(given);
  });
}

std::shared_ptr<const Loss> make_loss(const std::string& name, LossParameters given);

}  // namespace lrisk

#endif
