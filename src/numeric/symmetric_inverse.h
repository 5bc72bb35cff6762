// The inverse of a symmetric matrix K, which need not be definite, as K gains and loses rows. Each
// change takes a time of the order of the size squared.
#ifndef LRISK_NUMERIC_SYMMETRIC_INVERSE_H
#define LRISK_NUMERIC_SYMMETRIC_INVERSE_H

#include "numeric/kernels.h"

namespace lrisk {

class SymmetricInverse {
 public:
  // It starts empty, and may grow to `capacity` rows.
  SymmetricInverse(const Kernels& kernels, Index capacity)
      : kernels_(kernels), inverse_(capacity, capacity) {}

  Vector solve(const Vector& right) const;

  // These two are false, with no change, if K would become singular or too large.
  bool append(const Vector& column, double diagonal);
  // The last row and column take the place of the kth.
  bool remove(Index k);

  // Adds a g' + g a' to K, where a is its kth column. Both a and g are zero at k.
  void add_products(Index k, const Vector& g);

 private:
  void add_square(double factor, const Vector& v);

  const Kernels& kernels_;
  Matrix inverse_;
  Index size_ = 0;
};

}  // namespace lrisk

#endif
