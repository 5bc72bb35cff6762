// The elastic net, sum_j l1_j |b_j| + l2_j b_j^2 / 2, and all that solvers ask of it.
#ifndef LRISK_MODEL_PENALTY_H
#define LRISK_MODEL_PENALTY_H

#include "numeric/arrays.h"

namespace lrisk {

class Penalty {
 public:
  Penalty() = default;
  Penalty(Vector l1, Vector l2) : l1_(std::move(l1)), l2_(std::move(l2)) {}

  Index size() const { return length(l1_); }
  Penalty of(const Indices& chosen) const { return {pick(l1_, chosen), pick(l2_, chosen)}; }
  // The kinked part alone, for some coefficients.
  Penalty kinks_of(const Indices& chosen) const {
    return {pick(l1_, chosen), Vector(chosen.size(), 0.0)};
  }

  // The slope on either side of zero.
  double kink(Index j) const { return l1_[j]; }
  bool is_free(Index j) const { return l1_[j] == 0 && l2_[j] == 0; }
  bool is_absent() const { return largest_curvature() == 0 && !has_kinks(); }
  bool has_kinks() const {
    return std::any_of(l1_.begin(), l1_.end(), [](double strength) { return strength > 0; });
  }
  // The active set holds the coefficients that are not on a kink.
  bool is_active(Index j, double b) const { return b != 0 || l1_[j] == 0; }

  double value(const Vector& b) const {
    double sum = 0;
    for (Index j = 0; j < length(b); ++j) {
      sum += std::abs(b[j]) * (l1_[j] + l2_[j] * std::abs(b[j]) / 2);
    }
    return sum;
  }

  // At a kink this is the derivative on the side of `towards`.
  double derivative(Index j, double b, double towards = 0) const {
    return l2_[j] * b + l1_[j] * sign_of(b != 0 ? b : towards);
  }
  // The derivative along d at b + t d: from the right at t = 0, and otherwise from the left.
  double slope(const Vector& b, const Vector& d, double t) const {
    double sum = 0;
    for (Index j = 0; j < length(b); ++j) {
      sum += d[j] * derivative(j, b[j] + t * d[j], t == 0 ? d[j] : -d[j]);
    }
    return sum;
  }
  // The subgradient of g b + penalty_j(b) that is nearest to zero.
  double least_slope(Index j, double b, double g) const {
    return b != 0 ? g + derivative(j, b) : prox_kink(j, g, 1);
  }
  // Adds the gradient of the smooth part.
  Vector with_ridge(Vector gradient, const Vector& b) const {
    for (Index j = 0; j < length(b); ++j) gradient[j] += l2_[j] * b[j];
    return gradient;
  }

  // The Hessian is diagonal.
  const Vector& curvature() const { return l2_; }
  double largest_curvature() const { return largest_of(l2_); }

  // The t at which b + t d reaches a kink, or infinity.
  double longest_step(Index j, double b, double d) const {
    return l1_[j] > 0 && b * d < 0 ? -b / d : infinity;
  }

  // The minimisers of (b - x)^2 / 2 + step * penalty_j(b), for the kinked part and for the whole.
  double prox_kink(Index j, double x, double step) const {
    return x - std::clamp(x, -step * l1_[j], step * l1_[j]);
  }
  double prox(Index j, double x, double step) const {
    return prox_kink(j, x, step) / (1 + step * l2_[j]);
  }

  // The largest multiple of w that is in the domain of the conjugate.
  double feasible_scale(Index j, double w) const {
    return l2_[j] > 0 || w == 0 ? infinity : l1_[j] / std::abs(w);
  }
  // penalty_j(b) + penalty_j*(w) - w b, for a feasible w.
  double fenchel_gap(Index j, double b, double w) const {
    const double clipped = std::clamp(w, -l1_[j], l1_[j]);
    const double ridge = l2_[j] > 0 ? square(l2_[j] * b - (w - clipped)) / (2 * l2_[j]) : 0;
    return ridge + l1_[j] * std::abs(b) - clipped * b;
  }

 private:
  Vector l1_, l2_;
};

}  // namespace lrisk

#endif
