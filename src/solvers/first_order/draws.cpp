#include "solvers/first_order/draws.h"

namespace lrisk {

// A cell's first row is the count of the rows whose sums lie in earlier cells.
void WeightedDraws::set_weights(const Vector& weights) {
  sums_.resize(weights.size());
  std::partial_sum(weights.begin(), weights.end(), sums_.begin());
  cells_per_weight_ = length(sums_) / sums_.back();
  guide_.assign(sums_.size() + 1, 0);
  for (Index i = 0; i < length(sums_); ++i) guide_[cell(sums_[i]) + 1] = static_cast<int>(i + 1);
  for (Index k = 1; k < length(guide_); ++k) guide_[k] = std::max(guide_[k], guide_[k - 1]);
}

// Separate loops let the cache misses of many draws overlap.
void WeightedDraws::fill(const Random& random, Indices& rows) {
  targets_.resize(rows.size());
  random.uniforms(targets_);
  for (Index k = 0; k < length(rows); ++k) rows[k] = guide_[cell(targets_[k] *= sums_.back())];
  const Index last = length(sums_) - 1;
  for (Index k = 0; k < length(rows); ++k) {
    if (k + 16 < length(rows)) __builtin_prefetch(&sums_[rows[k + 16]]);
    while (rows[k] < last && sums_[rows[k]] <= targets_[k]) ++rows[k];
  }
}

}  // namespace lrisk
