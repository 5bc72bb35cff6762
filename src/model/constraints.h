// Linear constraints on the coefficients: lower_r <= a_r'b <= upper_r.
#ifndef LRISK_MODEL_CONSTRAINTS_H
#define LRISK_MODEL_CONSTRAINTS_H

#include "numeric/arrays.h"

namespace lrisk {

// A sum within this share of its terms' sizes from a limit is on that limit.
constexpr double limit_resolution = 1e-12;

// A sum, and the sum of its terms' sizes.
struct SizedSum {
  double value = 0, size = 0;

  bool is_at(double limit) const { return std::abs(value - limit) <= limit_resolution * size; }
};

inline SizedSum sized_dot(const double* a, const Vector& b) {
  SizedSum sum;
  for (Index j = 0; j < length(b); ++j) {
    sum.value += a[j] * b[j];
    sum.size += std::abs(a[j] * b[j]);
  }
  return sum;
}

// A multiplier y_r adds y_r a_r to the gradient, so it is positive at an upper limit.
struct Constraints {
  Matrix normals;  // a column for each a_r, whose largest entry is about 1
  Vector lower, upper;

  Index count() const { return length(lower); }
  bool is_equality(Index r) const { return lower[r] == upper[r]; }

  // a_r'b, or the limit that it is on.
  double value(Index r, const Vector& b) const {
    const SizedSum sum = sized_dot(normals.column(r), b);
    return sum.is_at(lower[r]) ? lower[r] : sum.is_at(upper[r]) ? upper[r] : sum.value;
  }
  bool binds(Index r, const Vector& b) const {
    const double own = value(r, b);
    return own <= lower[r] || own >= upper[r];
  }
  bool hold_at(const Vector& b) const {
    for (Index r = 0; r < count(); ++r) {
      const double own = value(r, b);
      if (!(own >= lower[r] && own <= upper[r])) return false;
    }
    return true;
  }

  // The t at which b + t d would break one.
  double farthest_step(const Vector& b, const Vector& d) const {
    double t = infinity;
    for (Index r = 0; r < count(); ++r) {
      const SizedSum rate = sized_dot(normals.column(r), d);
      if (rate.is_at(0)) continue;
      t = std::min(t, ((rate.value > 0 ? upper[r] : lower[r]) - value(r, b)) / rate.value);
    }
    return t;
  }

  // Empty multipliers count as zeros.
  Vector add_pulls(Vector gradient, const Vector& multipliers) const {
    for (Index r = 0; r < length(multipliers); ++r) {
      for (Index j = 0; j < length(gradient) && multipliers[r] != 0; ++j) {
        gradient[j] += multipliers[r] * normals(j, r);
      }
    }
    return gradient;
  }

  // Adds strength * a_r a_r' to a matrix over some coefficients.
  void add_square(Index r, double strength, const Indices& coefficients, Matrix& matrix) const {
    for (Index l = 0; l < matrix.columns; ++l) {
      const double own = strength * normals(coefficients[l], r);
      for (Index k = 0; k < matrix.rows && own != 0; ++k) {
        matrix(k, l) += own * normals(coefficients[k], r);
      }
    }
  }

  // What the multipliers add to a duality gap: each times the distance to its limit.
  double fenchel_gap(const Vector& b, const Vector& multipliers) const {
    double gap = 0;
    for (Index r = 0; r < length(multipliers); ++r) {
      if (multipliers[r] == 0) continue;
      const double limit = multipliers[r] > 0 ? upper[r] : lower[r];
      gap += multipliers[r] * (limit - sized_dot(normals.column(r), b).value);
    }
    return gap;
  }
};

}  // namespace lrisk

#endif
