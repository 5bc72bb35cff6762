// The two updates that first-order solvers are made of.
#ifndef LRISK_SOLVERS_FIRST_ORDER_STEPS_H
#define LRISK_SOLVERS_FIRST_ORDER_STEPS_H

#include "model/penalty.h"

namespace lrisk {

// b <- (1 - step mu) b - step v, and then the lasso's proximal step.
inline void descend(const Penalty& penalty, double step, const Vector& v, Vector& b) {
  for (Index j = 0; j < length(b); ++j) {
    b[j] = penalty.prox_kink(j, (1 - step * penalty.curvature()[j]) * b[j] - step * v[j], step);
  }
}

// Dual averaging: b minimises step (sum'b + weight penalty(b)) + |b - centre|^2 / 2.
struct DualAverage {
  Vector centre, sum;
  double weight = 0;

  explicit DualAverage(const Vector& b) : centre(b), sum(b.size(), 0.0) {}
  void add(double own_weight, const Vector& v) {
    add_scaled(sum, own_weight, v);
    weight += own_weight;
  }
  void minimise(const Penalty& penalty, double step, Vector& b) const {
    for (Index j = 0; j < length(b); ++j) {
      b[j] = penalty.prox(j, centre[j] - step * sum[j], step * weight);
    }
  }
};

inline Vector difference(Vector a, const Vector& b) {
  add_scaled(a, -1, b);
  return a;
}

}  // namespace lrisk

#endif
