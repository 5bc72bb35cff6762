// A row's loss as a function of its predictor eta. For a loss of the residual alone, eta is the
// linear predictor less the response, so that small residuals of large responses stay exact.
#ifndef LRISK_LOSSES_LOSS_H
#define LRISK_LOSSES_LOSS_H

#include <memory>
#include <string>

#include "numeric/arrays.h"

namespace lrisk {

struct LossTraits {
  Index width = 1;          // predictors in a row
  bool of_residual = true;  // it needs no y
  bool quadratic = false;
  bool kinked = false;  // piecewise linear
  // The range of the slope, where the loss is linear beyond some residual.
  double lowest = -infinity, highest = infinity;

  bool has_linear_tails() const { return highest < infinity; }
};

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

class Loss {
 public:
  explicit Loss(LossTraits traits) : traits_(traits) {}
  virtual ~Loss() = default;

  const LossTraits& traits() const { return traits_; }
  // The size of a change in eta that matters where losses are about `loss`.
  virtual double span(double /*loss*/) const { return 1; }

  virtual void evaluate(Strip rows, Point eta, double* values, double* slopes) const = 0;
  // The diagonal of each row's Hessian, from its slopes.
  virtual void curvature(Strip rows, const double* slopes, double* out) const = 0;
  // Replaces each row of `change` by its product with the row's Hessian.
  virtual void curve(Strip rows, const double* slopes, double* change) const = 0;
  // sum_i q_i (l(eta_i) + l*(v_i) - v_i' eta_i) at v = scale * u, with l* the convex conjugate.
  virtual double fenchel_gap(Strip rows, const double* q, const double* eta, const double* u,
                             double scale) const = 0;

 private:
  LossTraits traits_;
};

// `parameter` is tau, delta or the number of classes.
std::shared_ptr<const Loss> make_loss(const std::string& name, double parameter);

// a log(a / b) - a + b, from b > 0, its logarithm and a - b. A negative a is outside the
// conjugate's domain: the result is then an estimate, which holds if the row's
// predictor is within 1000 of its optimum.
inline double relative_entropy(double b, double log_b, double difference) {
  const double a = b + difference;
  if (a <= 0) return b - a * 1e3;
  if (std::abs(difference) < 1e-4 * b) return square(difference) / (2 * std::min(a, b));
  return a * (std::log(a) - log_b) - difference;
}

// The loops of a loss with one predictor a row. `Own` gives at(), second() and gap().
template <class Own>
class ScalarLoss : public Loss {
 public:
  using Loss::Loss;

  void evaluate(Strip rows, Point eta, double* values, double* slopes) const final {
    for (Index i = rows.begin; i < rows.end; ++i) own().at(rows, i, eta[i], values[i], slopes[i]);
  }
  void curvature(Strip rows, const double* slopes, double* out) const final {
    for (Index i = rows.begin; i < rows.end; ++i) out[i] = own().second(rows, i, slopes[i]);
  }
  void curve(Strip rows, const double* slopes, double* change) const final {
    for (Index i = rows.begin; i < rows.end; ++i) change[i] *= own().second(rows, i, slopes[i]);
  }
  double fenchel_gap(Strip rows, const double* q, const double* eta, const double* u,
                     double scale) const final {
    double sum = 0;
    for (Index i = rows.begin; i < rows.end; ++i)
      sum += q[i] * own().gap(rows, i, eta[i], scale * u[i]);
    return sum;
  }

 private:
  const Own& own() const { return static_cast<const Own&>(*this); }
};

}  // namespace lrisk

#endif
