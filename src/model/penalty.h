// The elastic net, sum_j l1_j |b_j| + l2_j b_j^2 / 2, within bounds and linear constraints; and all
// that solvers ask of it. A coefficient's breakpoints are its bounds and, under l1, zero.
#ifndef LRISK_MODEL_PENALTY_H
#define LRISK_MODEL_PENALTY_H

#include "model/constraints.h"

namespace lrisk {

class Penalty {
 public:
  Penalty() = default;
  // The bounds are both empty if there are none.
  Penalty(Vector l1, Vector l2, Vector lower = {}, Vector upper = {}, Constraints constraints = {})
      : l1_(std::move(l1)),
        l2_(std::move(l2)),
        lower_(std::move(lower)),
        upper_(std::move(upper)),
        constraints_(std::move(constraints)) {}

  Index size() const { return length(l1_); }
  // It leaves out the linear constraints.
  Penalty of(const Indices& chosen) const {
    if (!has_bounds()) return {pick(l1_, chosen), pick(l2_, chosen)};
    return {pick(l1_, chosen), pick(l2_, chosen), pick(lower_, chosen), pick(upper_, chosen)};
  }
  // This multiple of the elastic net, within the same bounds and other linear constraints.
  Penalty scaled_within(double factor, Constraints constraints) const {
    return {scaled(l1_, factor), scaled(l2_, factor), lower_, upper_, std::move(constraints)};
  }
  // The breakpoints alone of some coefficients, followed by the constraints' values as variables.
  Penalty breakpoints_of(const Indices& chosen) const {
    Penalty result = of(chosen);
    const Index own = length(chosen), count = own + constraints_.count();
    result.l1_.resize(count, 0.0);
    result.l2_.assign(count, 0.0);
    if (count == own) return result;
    result.lower_.resize(own, -infinity);
    result.upper_.resize(own, infinity);
    result.lower_.insert(result.lower_.end(), constraints_.lower().begin(),
                         constraints_.lower().end());
    result.upper_.insert(result.upper_.end(), constraints_.upper().begin(),
                         constraints_.upper().end());
    return result;
  }

  const Constraints& constraints() const { return constraints_; }
  double lower(Index j) const { return has_bounds() ? lower_[j] : -infinity; }
  double upper(Index j) const { return has_bounds() ? upper_[j] : infinity; }
  double bound(Index j, double towards) const { return towards > 0 ? upper(j) : lower(j); }
  bool has_bounds() const { return !lower_.empty(); }
  bool is_constrained() const { return has_bounds() || constraints_.count() > 0; }
  bool is_bounded(Index j) const { return lower(j) > -infinity || upper(j) < infinity; }
  bool is_on_bound(Index j, double b) const { return b <= lower(j) || b >= upper(j); }
  bool allows(const Vector& b) const {
    for (Index j = 0; j < length(lower_); ++j) {
      if (!(b[j] >= lower_[j] && b[j] <= upper_[j])) return false;
    }
    return constraints_.hold_at(b);
  }

  // The slope on either side of zero.
  double kink(Index j) const { return l1_[j]; }
  bool is_unpenalised(Index j) const { return l1_[j] == 0 && l2_[j] == 0; }
  // Neither penalised nor constrained.
  bool is_free(Index j) const {
    return is_unpenalised(j) && !is_bounded(j) && !constraints_.involves(j);
  }
  bool is_absent() const { return largest_curvature() == 0 && !has_kinks(); }
  bool has_kinks() const {
    return std::any_of(l1_.begin(), l1_.end(), [](double strength) { return strength > 0; });
  }
  bool has_breakpoints() const { return has_bounds() || has_kinks(); }
  // The active set holds the coefficients that are not on a breakpoint.
  bool is_active(Index j, double b) const { return (b != 0 || l1_[j] == 0) && !is_on_bound(j, b); }
  Index count_active(const Vector& b) const {
    Index count = 0;
    for (Index j = 0; j < length(b); ++j) count += is_active(j, b[j]) ? 1 : 0;
    return count;
  }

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
  // The subgradient of g b + penalty_j(b) that is nearest to zero, were there no bounds.
  double unbounded_slope(Index j, double b, double g) const {
    return b != 0 ? g + derivative(j, b) : prox_kink(j, g, 1);
  }
  double least_slope(Index j, double b, double g) const {
    const double own = unbounded_slope(j, b, g);
    return b == bound(j, -own) ? 0 : own;
  }
  // How fast g b + penalty_j(b) falls on the better side of b that is within the bounds.
  double pull(Index j, double b, double g) const {
    const double up = b < upper(j) ? -(g + derivative(j, b, 1)) : -infinity;
    return std::max(up, b > lower(j) ? g + derivative(j, b, -1) : -infinity);
  }
  // Adds the gradient of the smooth part.
  Vector with_ridge(Vector gradient, const Vector& b) const {
    for (Index j = 0; j < length(b); ++j) gradient[j] += l2_[j] * b[j];
    return gradient;
  }

  // The Hessian is diagonal.
  const Vector& curvature() const { return l2_; }
  double largest_curvature() const { return largest_of(l2_); }

  // The first breakpoint beyond b in the direction d, or an infinity.
  double next_breakpoint(Index j, double b, double d) const {
    const double end = bound(j, d);
    if (!(l1_[j] > 0 && b * d < 0)) return end;
    return d > 0 ? std::min(0.0, end) : std::max(0.0, end);
  }
  // The t at which b + t d reaches it.
  double longest_step(Index j, double b, double d) const {
    return d == 0 ? infinity : (next_breakpoint(j, b, d) - b) / d;
  }
  // The t at which b + t d would break a bound or a constraint.
  double farthest_step(const Vector& b, const Vector& d) const {
    double t = constraints_.farthest_step(b, d);
    for (Index j = 0; j < length(lower_); ++j) {
      if (d[j] != 0) t = std::min(t, (bound(j, d[j]) - b[j]) / d[j]);
    }
    return t;
  }
  // b + t d, where a coefficient that reaches a bound is exactly on it.
  Vector moved(const Vector& b, const Vector& d, double t) const {
    Vector point = b;
    add_scaled(point, t, d);
    for (Index j = 0; j < length(lower_); ++j) {
      const bool arrives = d[j] != 0 && t >= (bound(j, d[j]) - b[j]) / d[j];
      point[j] = arrives ? bound(j, d[j]) : std::clamp(point[j], lower_[j], upper_[j]);
    }
    return point;
  }

  // Without bounds, the minimisers of (b - x)^2 / 2 + step * penalty_j(b): for the non-smooth part,
  // and for the whole.
  double prox_kink(Index j, double x, double step) const {
    return x - std::clamp(x, -step * l1_[j], step * l1_[j]);
  }
  double prox(Index j, double x, double step) const {
    return prox_kink(j, x, step) / (1 + step * l2_[j]);
  }

  // The largest multiple of w that is in the domain of the conjugate.
  double feasible_scale(Index j, double w) const {
    return l2_[j] > 0 || w == 0 || std::isfinite(bound(j, w)) ? infinity : l1_[j] / std::abs(w);
  }
  // penalty_j(b) + penalty_j*(w) - w b, for a feasible w.
  double fenchel_gap(Index j, double b, double w) const {
    const double clipped = std::clamp(w, -l1_[j], l1_[j]);
    // The conjugate's maximiser, were there no bounds.
    const double best = w == clipped ? 0 : (w - clipped) / l2_[j];
    const double end = std::clamp(best, lower(j), upper(j));
    if (end != best) {
      return w * (end - b) - l1_[j] * (std::abs(end) - std::abs(b)) -
             l2_[j] * (end - b) * (end + b) / 2;
    }
    const double ridge = l2_[j] > 0 ? square(l2_[j] * b - (w - clipped)) / (2 * l2_[j]) : 0;
    return ridge + l1_[j] * std::abs(b) - clipped * b;
  }

 private:
  Vector l1_, l2_, lower_, upper_;
  Constraints constraints_;
};

}  // namespace lrisk

#endif
