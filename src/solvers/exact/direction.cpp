#include "solvers/exact/direction.h"

namespace lrisk {
namespace {

// The columns in use, and as many again of those that most want to enter.
Indices working_columns(const Objective& objective, const Vector& b, const Vector& gradient,
                        double needed) {
  if (objective.steps_on_all()) return sequence(objective.rows.shape().columns);
  const Penalty& penalty = objective.penalty;
  const auto used = [&](Index j) { return penalty.is_active(j, b[j]); };
  const auto pull = [&](Index j) { return std::abs(gradient[j]) - needed * penalty.kink(j); };
  Vector waiting;
  Index room = 20;
  for (Index j = 0; j < length(b); ++j) {
    room += used(j) ? 1 : 0;
    if (!used(j) && pull(j) > 0) waiting.push_back(-pull(j));
  }
  double least = 0;
  if (length(waiting) > room) {
    std::nth_element(waiting.begin(), waiting.begin() + room, waiting.end());
    least = -waiting[room];
  }
  return objective.columns_where(
      [&](Index j) { return used(j) || (pull(j) > 0 && pull(j) >= least); });
}

// Minimises g'd + d'Hd / 2 + kinks(b + d) by active sets. Every round lowers the model,
// so the result is a descent direction wherever it stops.
class Lasso {
 public:
  Lasso(Quadratic& hessian, Vector b, Vector gradient, Penalty kinks)
      : hessian_(hessian),
        b_(std::move(b)),
        g_(std::move(gradient)),
        kinks_(std::move(kinks)),
        d_(b_.size(), 0.0) {}

  Vector solve() {
    bool settled = false;
    for (int round = 0; round < (hessian_.is_dense() ? 40 : 3); ++round) {
      Vector right(b_.size());
      bool entering = false;
      for (Index j = 0; j < length(b_); ++j) {
        right[j] = -kinks_.least_slope(j, x(j), g_[j]);
        entering |= is_zero(j) && right[j] != 0;
      }
      if (settled && !entering) break;
      settled = take(face_step(right));
    }
    return d_;
  }

 private:
  double x(Index j) const { return b_[j] + d_[j]; }
  bool is_zero(Index j) const { return !kinks_.is_active(j, x(j)); }

  // The Newton step on the support and on the zeros that want to enter. One that would enter with
  // the wrong sign stays out.
  Vector face_step(Vector& right) {
    for (int attempt = 0;; ++attempt) {
      Indices places;
      for (int j = 0; j < length(b_); ++j) {
        if (!is_zero(j) || right[j] != 0) places.push_back(j);
      }
      Vector step = hessian_.solve(places, right);
      bool wrong = false;
      for (const int j : places) {
        if (!is_zero(j) || step[j] * right[j] > 0) continue;
        step[j] = right[j] = 0;
        wrong = true;
      }
      // What was left out only worked against descent, so the rest still descends.
      if (!wrong || attempt == (hessian_.is_dense() ? 20 : 0)) return step;
    }
  }

  // Coefficients that would change sign stop at zero. True if none did in a full step.
  bool take(const Vector& step) {
    const auto crossing = [&](Index j) { return kinks_.longest_step(j, x(j), step[j]); };
    double first = infinity;
    for (Index j = 0; j < length(b_); ++j) first = std::min(first, crossing(j));
    for (int count = 0; count < 40; ++count) {
      double t = std::pow(0.3, count);
      if (count == 4 || (count > 0 && t < first && t > 0.3 * first)) t = std::min(t / 0.3, first);
      Vector next(b_.size()), change(b_.size());
      double rise = 0;
      for (Index j = 0; j < length(b_); ++j) {
        next[j] = crossing(j) <= t ? -b_[j] : d_[j] + t * step[j];
        change[j] = next[j] - d_[j];
        rise += change[j] * (g_[j] + kinks_.derivative(j, x(j), change[j]));
      }
      const Vector product = hessian_.times(change);
      if (rise + dot(change, product) / 2 <= 0) {
        d_ = std::move(next);
        add_scaled(g_, 1, product);
        return t == 1 && first > 1;
      }
      if (t <= first && hessian_.is_dense()) break;
    }
    return true;
  }

  Quadratic& hessian_;
  Vector b_, g_;
  Penalty kinks_;
  Vector d_;
};

}  // namespace

Direction newton_direction(const Objective& objective, const Vector& b, const Vector& gradient,
                           double radius, double needed_pull, HessianMemory& memory) {
  const Penalty& penalty = objective.penalty;
  Vector slopes(b.size());
  for (Index j = 0; j < length(b); ++j) slopes[j] = penalty.least_slope(j, b[j], gradient[j]);
  const Indices columns = working_columns(objective, b, gradient, needed_pull);
  const Indices moving = objective.coefficients_of(columns);
  Vector ridge = pick(penalty.curvature(), moving);
  const double damping = norm(slopes) / radius;
  for (Index k = 0; k < length(ridge) && damping > 0; ++k) {
    // A far column has the size of its typical entries, unless its far rows pull on it.
    const Index j = moving[k];
    const double pull = std::abs(slopes[j]) / (damping * radius);
    ridge[k] += damping * square(std::max(objective.magnitudes.typical[j], pull));
  }
  const auto hessian = make_quadratic(objective, columns, std::move(ridge), memory);
  Vector g = pick(penalty.with_ridge(gradient, b), moving);
  Vector step;
  if (penalty.has_kinks()) {
    step = Lasso(*hessian, pick(b, moving), g, penalty.kinks_of(moving)).solve();
  } else {
    for (double& value : g) value = -value;
    step = hessian->solve(sequence(length(g)), g);
  }
  return {spread(step, moving, length(b)), hessian->is_dense() ? 0 : norm(slopes)};
}

}  // namespace lrisk
