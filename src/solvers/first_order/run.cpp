#include "solvers/first_order/run.h"

#include "solvers/first_order/steps.h"

namespace lrisk {

double Run::measure(const Vector& b, Proximal proximal) {
  machine_.poll();
  proximal_ = proximal;
  probe_ = std::isfinite(dot(b, b)) ? oracle_.evaluate(b, proximal) : Probe{};
  const double value = probe_.value + penalty().value(b);
  return std::isfinite(value) ? value : probe_.value = infinity;
}

bool Run::record(const Vector& b) {
  exact_ = std::isfinite(probe_.value) ? oracle_.exact() : Exact{};
  unmoved_ = b == last_.coefficients ? unmoved_ + 1 : 0;
  last_ = {b, exact_.risk + penalty().value(b), exact_.risk};
  last_.diverged = !(last_.objective < ceiling_);
  if (last_.diverged) return false;
  scale_ = oracle_.scale(last_.objective);
  if (trace_.objective.empty() && !adapts()) ceiling_ = last_.objective + 1e10 * scale_;
  if (last_.objective <= best_.objective) best_ = last_;
  trace_.record(passes_, last_.objective);
  if (options_.keep_iterates) iterates_.push_back(b);

  const Index iteration = trace_.iterations();
  const double wanted = options_.stopping.tol * scale_;
  if (iteration >= options_.stopping.max_iter || b.empty()) return false;
  if (wanted > 0 && unmoved_ >= 30) return false;
  if (give_up_ && iteration >= next_test_) {
    next_test_ *= 2;
    if (give_up_(b)) return false;
  }
  if (wanted == 0 || exact_.residual > wanted || iteration < next_gap_) return true;
  // Spacing the certificates out bounds both their cost and the iterations that are wasted.
  next_gap_ = iteration + std::max(oracle_.traits().gap_cost, iteration / 8);
  const double gap = oracle_.gap(exact_, wanted) / scale_;
  if (gap <= options_.stopping.tol) last_.gap = gap;
  return !std::isfinite(last_.gap);
}

Proximal Run::proximal(double relative_width) const {
  const OracleTraits& traits = oracle_.traits();
  const double width = relative_width * scale_;
  return {traits.peak > 1 + 1e-9 ? width / (traits.peak + 1) : 0, width * traits.rounding};
}

double Run::natural_step(const Vector& b) {
  const Proximal wide = proximal(4);
  const double here = evaluate(b, wide);
  const Vector gradient = oracle_.gradient();
  const auto at = [&](double step) {
    Vector point = b;
    descend(penalty(), step, gradient, point);
    return evaluate(point, wide);
  };
  const double longest = 1 / penalty().largest_curvature();
  const double guess = std::min(longest, scale_ / dot(gradient, gradient));
  double step = std::isfinite(guess) ? guess : 1, value = at(step);
  for (int count = 0; count < 50 && !(value < here); ++count) value = at(step /= 4);
  for (const double factor : {2.0, 0.5}) {
    int count = 0;
    for (; count < 30 && step * factor <= longest; ++count) {
      const double next = at(step * factor);
      if (!(next < value)) break;
      value = next;
      step *= factor;
    }
    if (count > 0) break;
  }
  measure(b);
  // No step gains anything where b is already the best point.
  return value < here ? step : std::min(1.0, longest);
}

// A lower bound holds whichever point it came from, so the better of two is reported.
Outcome Run::finish() {
  if (last_.diverged) return last_;
  const bool converged = std::isfinite(last_.gap);
  const double gap = converged ? last_.gap * scale_ : oracle_.gap(exact_, infinity);
  oracle_.hold();
  if (converged) return last_;
  if (!adapts() || best_.objective >= last_.objective) {
    last_.gap = gap / scale_;
    return last_;
  }
  const double gain = std::max(0.0, last_.objective - best_.objective - noise());
  const double inherited = std::max(0.0, gap - gain);
  measure(best_.coefficients, proximal_);
  const double own = oracle_.gap(oracle_.exact(), infinity);
  if (own <= inherited) oracle_.hold();
  best_.gap = std::min(own, inherited) / oracle_.scale(best_.objective);
  return best_;
}

}  // namespace lrisk
