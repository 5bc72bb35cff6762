#include "solvers/first_order/smooth.h"

#include "solvers/first_order/steps.h"

namespace lrisk {

SmoothObjective::SmoothObjective(Run& run, const Vector& b, int patience)
    : run_(run),
      patience_(patience),
      natural_step_(run.adapts() ? run.natural_step(b) : run.options().step) {
  set_proximal();
}

void SmoothObjective::set_proximal() {
  proximal_ = run_.proximal(relative_width_);
  if (run_.oracle().traits().risk.smoothing > 0) proximal_.weights = 0;
}

// Recentring pays once the inner problem's error is below that of the proximal term.
bool SmoothObjective::recentre(double squared_gradient) {
  if (proximal_.weights == 0 && proximal_.slopes == 0) return false;
  const double error = natural_step_ * squared_gradient / 2;
  const bool solved = error <= run_.proximal_term();
  if (++steps_ < 10 * std::max(patience_, 10) && !solved) return false;
  if (patience_ > 0) {
    const double factor = steps_ <= patience_ ? 0.5 : steps_ <= 3 * patience_ ? 1 : 2;
    relative_width_ = std::clamp(relative_width_ * factor, 1e-6, 1.0);
  }
  steps_ = 0;
  run_.oracle().recentre();
  set_proximal();
  return true;
}

double SmoothObjective::gradient_step(const Vector& from, double value, double& step, Vector& to) {
  const Penalty& penalty = run_.penalty();
  const Vector gradient = run_.oracle().gradient();
  const double risk = value - penalty.value(from);
  for (int count = 0; count < 100; ++count, step /= 2) {
    descend(penalty, step, gradient, to = from);
    const double reached = evaluate(to);
    if (!run_.adapts()) return reached;
    if (!std::isfinite(reached)) continue;
    const Vector moved = difference(to, from);
    double bend = reached - penalty.value(to) - risk - dot(gradient, moved);
    // Gradients still show the curvature after differences of values are lost in rounding.
    if (std::abs(bend) < 100 * run_.noise())
      bend = dot(difference(run_.oracle().gradient(), gradient), moved) / 2;
    for (Index j = 0; j < length(moved); ++j) bend += penalty.curvature()[j] * square(moved[j]) / 2;
    if (bend <= dot(moved, moved) / (2 * step)) return reached;
  }
  step = natural_step_;
  return evaluate(to = from);
}

}  // namespace lrisk
