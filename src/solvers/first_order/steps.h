// The two updates that first-order solvers are made of.
#ifndef LRISK_SOLVERS_FIRST_ORDER_STEPS_H
#define LRISK_SOLVERS_FIRST_ORDER_STEPS_H

#include "model/penalty.h"

namespace lrisk {

inline double soft_threshold(double x, double threshold) {
  return x - std::clamp(x, -threshold, threshold);
}

inline double strongest_ridge(const Penalty& penalty) {
  return std::accumulate(penalty.l2.begin(), penalty.l2.end(), 0.0,
                         [](double most, double own) { return std::max(most, own); });
}

// b <- (1 - step mu) b - step v, and then the lasso's proximal step.
inline void descend(const Penalty& penalty, double step, const Vector& v, Vector& b) {
  for (Index j = 0; j < length(b); ++j) {
    b[j] = soft_threshold((1 - step * penalty.l2[j]) * b[j] - step * v[j], step * penalty.l1[j]);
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
      b[j] = soft_threshold(centre[j] - step * sum[j], step * weight * penalty.l1[j]) /
             (1 + step * weight * penalty.l2[j]);
    }
  }
};

inline Vector difference(Vector a, const Vector& b) {
  add_scaled(a, -1, b);
  return a;
}

// The gradient of the risk and the ridge penalty together.
inline Vector with_ridge(const Penalty& penalty, Vector gradient, const Vector& b) {
  for (Index j = 0; j < length(b); ++j) gradient[j] += penalty.l2[j] * b[j];
  return gradient;
}

}  // namespace lrisk

#endif
