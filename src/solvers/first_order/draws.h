// Random rows. Random numbers are fetched in blocks, and never more of them than are used.
#ifndef LRISK_SOLVERS_FIRST_ORDER_DRAWS_H
#define LRISK_SOLVERS_FIRST_ORDER_DRAWS_H

#include <functional>

#include "numeric/arrays.h"

namespace lrisk {

constexpr Index draws_in_block = 4096;

struct Random {
  std::function<void(Vector&)> uniforms;  // fills it with numbers between 0 and 1
  std::function<void(Indices&)> places;   // replaces each k by one of 0 ... k - 1
};

// Draws in proportion to weights, by inverting their running sum. A table of where each of n equal
// cells of the total begins makes the expected search O(1) (Chen and Asau's guide table).
class WeightedDraws {
 public:
  void set_weights(const Vector& weights);
  void fill(const Random& random, Indices& rows);

 private:
  Index cell(double sum) const {
    return std::min(static_cast<Index>(sum * cells_per_weight_), length(sums_) - 1);
  }

  Vector sums_, targets_;
  Indices guide_;
  double cells_per_weight_ = 0;
};

}  // namespace lrisk

#endif
