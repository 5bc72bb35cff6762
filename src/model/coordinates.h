// The coordinates c in which a first-order solver steps. For each class the model's own are
//
//   b = origin + H (scales * c + e_1 lift'c),
//
// where H is `head` in the first columns and the identity in the others.
#ifndef LRISK_MODEL_COORDINATES_H
#define LRISK_MODEL_COORDINATES_H

#include "numeric/arrays.h"

namespace lrisk {

struct Coordinates {
  Vector origin, scales, lift;
  Matrix head;

  Vector to_model(const Vector& c) const {
    const Index d = length(scales);
    Vector b = origin, u(d);
    for (Index first = 0; first < length(c) && d > 0; first += d) {
      for (Index j = 0; j < d; ++j) u[j] = scales[j] * c[first + j];
      u[0] += std::inner_product(lift.begin(), lift.end(), &c[first], 0.0);
      for (Index j = 0; j < head.columns; ++j) {
        for (Index i = 0; i < head.rows; ++i) b[first + i] += head(i, j) * u[j];
      }
      for (Index j = head.columns; j < d; ++j) b[first + j] += u[j];
    }
    return b;
  }

  // A gradient with respect to c, from one with respect to b.
  Vector pull(const Vector& gradient) const {
    Vector result = gradient;
    for (Index first = 0; first < length(result); first += length(scales)) {
      for (Index j = 0; j < head.columns; ++j) {
        result[first + j] =
            std::inner_product(head.column(j), head.column(j) + head.rows, &gradient[first], 0.0);
      }
      pull_past_head(&result[first]);
    }
    return result;
  }

  // The same, in place, for one class's gradient that has been multiplied by H' already.
  void pull_past_head(double* gradient) const {
    const double first = gradient[0];
    for (Index j = 0; j < length(scales); ++j)
      gradient[j] = scales[j] * gradient[j] + lift[j] * first;
  }
};

}  // namespace lrisk

#endif
