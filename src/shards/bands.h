// The pools' part of the Hessian, sum_i s_i (g_i - mean g)(g_i - mean g)', for pools that span
// workers. It is the scatter within each worker, which the worker adds itself, plus the scatter
// between the workers' means.
//
// A smooth spectrum has many small pools, whose means would be rows' gradients. Those are merged
// into a few bands of similar loss, with stiffness s_i (1 - s_i / the pool's). That keeps the terms
// g_i g_i', and replaces each g_i g_j' by its expectation. The result is positive semi-definite,
// and only the speed of convergence depends on it.
#ifndef LRISK_SHARDS_BANDS_H
#define LRISK_SHARDS_BANDS_H

#include "shards/units.h"

namespace lrisk {

// Pools that are stiff enough to dominate a risk of size `scale` stay as they are.
Pools merge_into_bands(const Pools& pools, double scale);

class Bands {
 public:
  // Each sets the workers' pools, and asks for their sums.
  void tell_pools(Cluster& cluster, int part, const Units& units, const Pools& bands);
  void tell_one_pool(Cluster& cluster, int part);
  // `size` is the number of coefficients.
  void take_sums(Packets& replies, Index size);

  // The scatter between the means. A positive `stiffness` replaces their own.
  Matrix between(const Machine& machine, const Indices& coefficients, double stiffness = 0) const;
  Vector between_times(const Vector& v) const;

 private:
  // A worker's units in a band, or a group that spans workers.
  struct Mean {
    Index band;
    double stiffness;
    Vector gradient;
  };
  // A sum that a worker sends, and its share of the mean that it belongs to.
  struct Sum {
    Index mean;
    double share;
  };

  std::vector<Mean> means_;  // by band
  std::vector<std::vector<Sum>> pool_sums_, piece_sums_;
};

}  // namespace lrisk

#endif
