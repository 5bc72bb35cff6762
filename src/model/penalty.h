// sum_j l1_j |b_j| + l2_j b_j^2 / 2
#ifndef LRISK_MODEL_PENALTY_H
#define LRISK_MODEL_PENALTY_H

#include "numeric/arrays.h"

namespace lrisk {

inline double sign_of(double x) { return x > 0 ? 1 : x < 0 ? -1 : 0; }

struct Penalty {
  Vector l1, l2;

  bool is_free(Index j) const { return l1[j] == 0 && l2[j] == 0; }
  bool has_l1() const {
    return std::any_of(l1.begin(), l1.end(), [](double strength) { return strength > 0; });
  }

  double value(const Vector& b) const {
    double sum = 0;
    for (Index j = 0; j < length(b); ++j)
      sum += std::abs(b[j]) * (l1[j] + l2[j] * std::abs(b[j]) / 2);
    return sum;
  }

  // The derivative along d at b + t d: from the right at t = 0, and otherwise from the left.
  double slope(const Vector& b, const Vector& d, double t) const {
    double sum = 0;
    for (Index j = 0; j < length(b); ++j) {
      const double x = b[j] + t * d[j];
      sum += d[j] * (l2[j] * x + l1[j] * sign_of(x != 0 ? x : t == 0 ? d[j] : -d[j]));
    }
    return sum;
  }

  // penalty_j(b) + penalty_j*(w) - w b. Without a ridge part, |w| is at most l1_j.
  double fenchel_gap(Index j, double b, double w) const {
    const double clipped = std::clamp(w, -l1[j], l1[j]);
    const double ridge = l2[j] > 0 ? square(l2[j] * b - (w - clipped)) / (2 * l2[j]) : 0;
    return ridge + l1[j] * std::abs(b) - clipped * b;
  }
};

}  // namespace lrisk

#endif
