#include "risk/pooling.h"

namespace lrisk {
namespace {

// z = sigma / mass + (key - centre) / strength, where `centre` is the mean key.
struct Chi2Block {
  double centre, mass, sigma;

  bool violates(const Chi2Block& above, double strength) const {
    const double rise = above.centre - centre;
    return rise * mass * above.mass < strength * (above.sigma * mass - sigma * above.mass) ||
           (strength == 0 && rise <= 0);
  }
  void absorb(const Chi2Block& other, double /*strength*/) {
    mass += other.mass;
    sigma += other.sigma;
    centre += (other.centre - centre) * (other.mass / mass);
  }
};

// q is proportional to m exp(key / strength). `mass` is the sum of m exp((key - centre) / strength)
// and `centre` the largest key, so nothing overflows.
struct KlBlock {
  double centre, mass, sigma;

  bool violates(const KlBlock& above, double strength) const {
    if (sigma == 0) return true;
    return mass * std::exp((centre - above.centre) / strength) * above.sigma > above.mass * sigma;
  }
  void absorb(const KlBlock& below, double strength) {
    mass += below.mass * std::exp((below.centre - centre) / strength);
    sigma += below.sigma;
  }
};

template <class Block>
struct PooledRun {
  Index begin, end;
  Block block;
};

// Only the runs of two or more are kept; a single unit's block is made again when it is needed.
template <class Block>
std::vector<PooledRun<Block>> find_runs(Ordered ordered, double strength) {
  const auto single = [&](Index i) {
    const Item item = ordered.items[i];
    return Block{item.key, ordered.masses[item.unit], ordered.sigma[i]};
  };
  std::vector<PooledRun<Block>> runs;
  for (Index i = 1; i < length(ordered.items); ++i) {
    PooledRun<Block> run{i, i + 1, single(i)};
    while (run.begin > 0) {
      const bool stacked = !runs.empty() && runs.back().end == run.begin;
      const Block below = stacked ? runs.back().block : single(run.begin - 1);
      if (!below.violates(run.block, strength)) break;
      run.block.absorb(below, strength);
      run.begin = stacked ? runs.back().begin : run.begin - 1;
      if (stacked) runs.pop_back();
    }
    if (run.begin < i) runs.push_back(run);
  }
  return runs;
}

void give_own_weights(const Machine& machine, Ordered ordered, double* q) {
  machine.for_rows(length(ordered.items), 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) q[ordered.items[i].unit] = ordered.sigma[i];
  });
}

}  // namespace

Masses masses_of(const double* weights, Index n) {
  if (weights == nullptr) return {1.0 / n, {}};
  const double largest = *std::max_element(weights, weights + n);
  Vector values(n);
  long double total = 0;
  // The floor keeps products of two masses from underflowing.
  for (Index i = 0; i < n; ++i) total += values[i] = std::max(weights[i] / largest, 1e-100);
  for (double& value : values) value /= static_cast<double>(total);
  return {0, std::move(values)};
}

void pool_chi2(const Machine& machine, Ordered ordered, double strength, double* q, Pools& pools) {
  give_own_weights(machine, ordered, q);
  const double inverse = strength > 0 ? 1 / strength : 0;
  for (const auto& run : find_runs<Chi2Block>(ordered, strength)) {
    // Differences from the run's centre are exact, so q keeps its sum however small the strength.
    const Chi2Block& block = run.block;
    double drift = 0;
    for (Index i = run.begin; i < run.end; ++i) {
      drift += ordered.masses[ordered.items[i].unit] * (ordered.items[i].key - block.centre);
    }
    const double level = (block.sigma - drift * inverse) / block.mass;
    for (Index i = run.begin; i < run.end; ++i) {
      const Item item = ordered.items[i];
      const double mass = ordered.masses[item.unit];
      q[item.unit] = mass * std::max(0.0, level + (item.key - block.centre) * inverse);
      if (strength == 0) continue;
      pools.units.push_back(item.unit);
      pools.stiffness.push_back(mass * inverse);
    }
    if (strength > 0) pools.ends.push_back(static_cast<int>(pools.units.size()));
  }
}

void pool_kl(const Machine& machine, Ordered ordered, double strength, double* q, Pools& pools) {
  give_own_weights(machine, ordered, q);
  for (const auto& run : find_runs<KlBlock>(ordered, strength)) {
    const KlBlock& block = run.block;
    const Index before = length(pools.units);
    for (Index i = run.begin; i < run.end; ++i) {
      const Item item = ordered.items[i];
      const double share = std::exp((item.key - block.centre) / strength) / block.mass;
      q[item.unit] = block.sigma * ordered.masses[item.unit] * share;
      if (q[item.unit] < 1e-100) continue;
      pools.units.push_back(item.unit);
      pools.stiffness.push_back(q[item.unit] / strength);
    }
    if (length(pools.units) > before) pools.ends.push_back(static_cast<int>(pools.units.size()));
  }
}

}  // namespace lrisk
