// What the deviances of exponential families are made of, free of cancellation near their zeros.
#ifndef LRISK_LOSSES_EXPONENTIAL_H
#define LRISK_LOSSES_EXPONENTIAL_H

#include "numeric/arrays.h"

namespace lrisk {

// Below this size, the first terms of a series are more precise than a difference.
constexpr double series_limit = 1e-4;

// exp(a) - 1 - a, from expm1(a).
inline double exp_excess(double a, double expm1_a) {
  return std::abs(a) < series_limit ? a * a * (0.5 + a * (1.0 / 6 + a / 24)) : expm1_a - a;
}

// a log(a / b) - a + b, from b, its logarithm and a - b. It is the Fenchel gap of exp() at log(b)
// and the slope a. The caller keeps a from being negative by more than rounding.
inline double relative_entropy(double b, double log_b, double difference) {
  const double a = b + difference;
  if (a <= 0) return b;
  if (std::abs(difference) < series_limit * b) return square(difference) / (2 * std::min(a, b));
  return a * (std::log(a) - log_b) - difference;
}

}  // namespace lrisk

#endif
