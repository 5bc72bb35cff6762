// The differentiable objective that the gradient methods minimise. Where the risk or the loss has
// kinks, it is the inner problem of the recentring loop, and changes as that is solved.
#ifndef LRISK_SOLVERS_FIRST_ORDER_SMOOTH_H
#define LRISK_SOLVERS_FIRST_ORDER_SMOOTH_H

#include "solvers/first_order/run.h"

namespace lrisk {

class SmoothObjective {
 public:
  // `patience` is the number of iterations that an inner problem should take. With 0 the width
  // stays as it is, which a fixed step needs.
  SmoothObjective(Run& run, const Vector& b, int patience);

  double natural_step() const { return natural_step_; }
  double evaluate(const Vector& b) { return run_.evaluate(b, proximal_); }
  double measure(const Vector& b) { return run_.measure(b, proximal_); }

  // To be called after b was recorded, with the squared length of a recent gradient. True if the
  // objective has changed, which spoils the last evaluation.
  bool recentre(double squared_gradient);

  // A proximal gradient step from `from`, the last evaluation, to `to`, the next. A step that is
  // not given backtracks until the curvature along it is at most 1 / step. Returns the new value.
  double gradient_step(const Vector& from, double value, double& step, Vector& to);

 private:
  void set_proximal();

  Run& run_;
  int patience_, steps_ = 0;
  double natural_step_, relative_width_ = 1;
  Proximal proximal_;
};

}  // namespace lrisk

#endif
