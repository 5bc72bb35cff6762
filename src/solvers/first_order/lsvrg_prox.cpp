// LSVRG whose checkpoints take a proximal step on the weights, z <- projection of z + l / nu.
//
// An epoch nearly minimises q'l(b) + penalty(b), so this is projected gradient ascent on the dual.
// A change dq moves the gradient by dg and the next checkpoint by about tau dg, so the dual's
// curvature along dq is tau |dg|^2 / |dz|^2, and nu follows it. That curvature falls with the
// number of rows whose weights still move, so the steps on the last few are long.
//
// That leaves the product of tau and 1 / nu fixed, and their ratio free. Epochs are kept short
// enough to leave about half of their gradient, and to gain no less than the weights do.
#include "solvers/first_order/epoch.h"
#include "solvers/first_order/first_order.h"
#include "solvers/first_order/steps.h"

namespace lrisk {
namespace {

class ProximalLsvrg {
 public:
  ProximalLsvrg(Run& run, Vector b)
      : run_(run),
        rows_(run.rows()),
        epoch_(run),
        b_(std::move(b)),
        push_(b_.size(), 0.0),
        natural_(run.adapts() ? run.natural_step(b_) : epoch_.epoch_step_of(run.options().step)),
        tau_(natural_),
        epoch_step_(2 * natural_),
        nu_(run.proximal(1).weights > 0 ? 2 * run.scale() : 0) {}

  void solve() {
    run_.measure(b_, {nu_, 0});
    gradient_ = run_.oracle().gradient();
    while (true) {
      run_.oracle().recentre();
      const Vector q = rows_.weights();
      add_scaled(gradient_, 1, push_);
      const double before = residual(gradient_), weights_gain = 2 * run_.proximal_term();
      const bool gained = advance(q);
      if (!std::isfinite(value_)) break;
      const Vector frozen = rows_.weighted_gradient(q);
      add_scaled(push_, 1, frozen);
      const double left = before > 0 ? std::min(1.0, residual(push_) / before) : 0;
      const bool too_long = nu_ > 0 && (left < 0.5 || epoch_gain_ < weights_gain);
      epoch_step_ *= !gained ? 0.5 : too_long ? 0.8 : 1.25;
      step_weights(frozen);
      // Where the losses have little curvature, b and q would circle each other. Extrapolating the
      // change in the gradient damps that.
      push_ = difference(gradient_, frozen);
      for (double& value : push_) value *= left / 2;
      if (!run_.record(b_)) return;
    }
    run_.record(b_);
  }

 private:
  // What an epoch minimises.
  double weighted(const Vector& q) const {
    return dot(q, rows_.losses()) + run_.penalty().value(b_) + dot(push_, b_);
  }

  // The length of a proximal gradient step from b.
  double residual(const Vector& gradient) const {
    Vector point = b_;
    descend(run_.penalty(), natural_, gradient, point);
    return norm(difference(point, b_));
  }

  // False if the epoch raised its own objective. If the step is free, it is then taken back.
  bool advance(const Vector& q) {
    const Vector start = b_;
    const double before = weighted(q), step = epoch_.step_for(epoch_step_);
    epoch_step_ = epoch_.epoch_step_of(step);
    run_.count(1);
    epoch_.advance(step, gradient_, b_);
    value_ = run_.measure(b_, {nu_, 0});
    const bool gained = std::isfinite(value_) && weighted(q) <= before + run_.noise();
    if (gained) {
      const Vector moved = difference(b_, start);
      const double along = -dot(gradient_, moved) - run_.penalty().slope(start, moved, 0);
      if (along > 0) tau_ = std::min(dot(moved, moved) / along, epoch_step_);
      epoch_gain_ = along;
    } else if (run_.adapts()) {
      value_ = run_.evaluate(b_ = start, {nu_, 0});
    }
    return gained;
  }

  // `frozen` is the gradient under the previous weights. A step that meets more curvature than nu
  // can take is tried again.
  void step_weights(const Vector& frozen) {
    const double smoothing = run_.oracle().traits().risk.smoothing;
    for (int trial = 0;; ++trial) {
      gradient_ = run_.oracle().gradient();
      if (nu_ == 0) return;
      const Vector change = difference(gradient_, frozen);
      const double distance = 2 * run_.proximal_term() / nu_;
      const double curvature = distance > 1e-24 ? tau_ * dot(change, change) / distance : nu_;
      if (curvature <= 1.2 * (nu_ + smoothing) || trial == 8) {
        nu_ = std::max({curvature, 0.2 * nu_, 1e-7 * run_.scale()});
        return;
      }
      nu_ = std::min(curvature, 4 * nu_);
      run_.measure(b_, {nu_, 0});
    }
  }

  Run& run_;
  RowOracle& rows_;
  Epoch epoch_;
  Vector b_, push_, gradient_;
  double natural_, tau_, epoch_step_, nu_, value_ = infinity, epoch_gain_ = 0;
};

}  // namespace

void lsvrg_prox(Run& run, Vector b) { ProximalLsvrg(run, std::move(b)).solve(); }

}  // namespace lrisk
