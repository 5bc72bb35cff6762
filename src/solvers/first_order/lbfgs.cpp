// Limited-memory BFGS on all rows (Liu and Nocedal 1989). The step is that of the first iteration.
#include <deque>

#include "solvers/first_order/first_order.h"
#include "solvers/first_order/smooth.h"
#include "solvers/first_order/steps.h"

namespace lrisk {
namespace {

constexpr Index memory = 50;

struct SecantPair {
  Vector moved, change;  // of the coefficients and of the gradient
  double curvature;      // their product
};

// Minus the inverse Hessian times the gradient, by the two-loop recursion.
Vector direction_from(const std::deque<SecantPair>& pairs, const Vector& gradient,
                      double first_step) {
  Vector d = gradient, shares(pairs.size());
  for (Index k = length(pairs) - 1; k >= 0; --k) {
    shares[k] = dot(pairs[k].moved, d) / pairs[k].curvature;
    add_scaled(d, -shares[k], pairs[k].change);
  }
  const double size =
      pairs.empty() ? first_step : pairs.back().curvature / square(norm(pairs.back().change));
  for (double& value : d) value *= size;
  for (Index k = 0; k < length(pairs); ++k) {
    add_scaled(d, shares[k] - dot(pairs[k].change, d) / pairs[k].curvature, pairs[k].moved);
  }
  for (double& value : d) value = -value;
  return d;
}

class Lbfgs {
 public:
  Lbfgs(Run& run, Vector b) : run_(run), objective_(run, b, 10), b_(std::move(b)) {}

  void solve() {
    refresh();
    while (true) {
      if (!search(direction_from(pairs_, gradient_, objective_.natural_step()))) {
        pairs_.clear();
        refresh();
      }
      if (length(pairs_) > memory) pairs_.pop_front();
      if (!run_.record(b_)) return;
      // The next inner problem has much the same curvature, so the pairs stay.
      if (objective_.recentre(dot(gradient_, gradient_))) refresh();
    }
  }

 private:
  void refresh() {
    value_ = objective_.measure(b_);
    gradient_ = run_.penalty().with_ridge(run_.oracle().gradient(), b_);
  }

  // Doubles and bisects from 1 until the weak Wolfe conditions hold. Where rounding hides the fall
  // in value, the slope stands in for it (Hager and Zhang 2005).
  bool search(const Vector& d) {
    const double slope = dot(gradient_, d);
    double low = 0, high = infinity, t = 1;
    for (int count = 0; count < 40 && slope < 0; ++count) {
      Vector point = b_, gradient;
      add_scaled(point, t, d);
      const double value = objective_.evaluate(point);
      bool lower = value <= value_ + run_.noise();
      if (lower) {
        gradient = run_.penalty().with_ridge(run_.oracle().gradient(), point);
        lower =
            value < value_ + 1e-4 * t * slope - run_.noise() || dot(gradient, d) <= -0.9 * slope;
      }
      if (lower && dot(gradient, d) >= 0.9 * slope) {
        SecantPair pair{difference(point, b_), difference(gradient, gradient_), 0};
        pair.curvature = dot(pair.moved, pair.change);
        if (pair.curvature > 0) pairs_.push_back(std::move(pair));
        b_ = std::move(point);
        gradient_ = std::move(gradient);
        value_ = value;
        return true;
      }
      (lower ? low : high) = t;
      t = high < infinity ? (low + high) / 2 : 2 * t;
    }
    // A slope that never eases, as on an objective with no lower bound, still gives a lower point.
    if (low > 0) add_scaled(b_, low, d);
    return false;
  }

  Run& run_;
  SmoothObjective objective_;
  Vector b_, gradient_;
  double value_ = infinity;
  std::deque<SecantPair> pairs_;
};

}  // namespace

void lbfgs(Run& run, Vector b) { Lbfgs(run, std::move(b)).solve(); }

}  // namespace lrisk
