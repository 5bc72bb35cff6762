// Cubic splines that share their knots, and are straight lines beyond the first and the last.
#ifndef LRISK_NUMERIC_SPLINES_H
#define LRISK_NUMERIC_SPLINES_H

#include "numeric/arrays.h"

namespace lrisk {

class Splines {
 public:
  // There are at least two increasing `knots`. `values` and `slopes` have a row for each knot and a
  // column for each spline.
  Splines(Vector knots, Matrix values, Matrix slopes)
      : knots_(std::move(knots)), values_(std::move(values)), slopes_(std::move(slopes)) {}

  Index count() const { return values_.columns; }
  // Writes factors[i] times spline j at x[i] to out[i + j * stride]. `factors` may be null.
  void evaluate(const double* x, const double* factors, Index points, double* out,
                Index stride) const {
    std::vector<Blend> blends(points);
    for (Index i = 0; i < points; ++i) blends[i] = blend_at(x[i]);
    for (Index j = 0; j < count(); ++j) {
      const double *value = values_.column(j), *slope = slopes_.column(j);
      for (Index i = 0; i < points; ++i) {
        const auto& [k, rise, left, right] = blends[i];
        const double sum =
            value[k] + rise * (value[k + 1] - value[k]) + left * slope[k] + right * slope[k + 1];
        out[i + j * stride] = factors == nullptr ? sum : sum * factors[i];
      }
    }
  }

 private:
  // Hermite's form between knots k and k + 1: the multiples of the rise and of the two slopes.
  struct Blend {
    Index k;
    double rise, left, right;
  };

  Blend blend_at(double x) const {
    // A bisection without branches, which points in random order would mispredict.
    Index k = 0;
    for (Index size = length(knots_) - 1; size > 1; size -= size / 2) {
      k += knots_[k + size / 2] <= x ? size / 2 : 0;
    }
    if (x < knots_[k]) return {k, 0, x - knots_[k], 0};
    if (x > knots_[k + 1]) return {k, 1, 0, x - knots_[k + 1]};
    const double gap = knots_[k + 1] - knots_[k], t = (x - knots_[k]) / gap;
    return {k, t * t * (3 - 2 * t), gap * t * square(1 - t), gap * t * t * (t - 1)};
  }

  Vector knots_;
  Matrix values_, slopes_;
};

}  // namespace lrisk

#endif
