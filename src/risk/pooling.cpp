#include "risk/pooling.h"

namespace lrisk {
namespace {

// z = sigma / mass + (key - centre) / strength, where `centre` is the mean key.
struct Chi2Block {
  double centre, mass, sigma;
  // What rounding has taken from the centre. It matters where the strength is as small as that.
  double lost = 0;

  double rise_to(const Chi2Block& other) const {
    return (other.centre - centre) + (other.lost - lost);
  }
  bool violates(const Chi2Block& above, double strength) const {
    const double rise = rise_to(above);
    return rise * mass * above.mass < strength * (above.sigma * mass - sigma * above.mass) ||
           (strength == 0 && rise <= 0);
  }
  void absorb(const Chi2Block& other, double /*strength*/) {
    mass += other.mass;
    sigma += other.sigma;
    const double move = lost + rise_to(other) * (other.mass / mass), before = centre;
    centre += move;
    lost = move - (centre - before);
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

template <class Block>
Block single_block(const Ordered& ordered, Index i) {
  return {ordered.items[i].key, ordered.masses[ordered.items[i].unit], ordered.sigma[i]};
}

// Pools the `block` that starts at `begin` with those that it violates, down to the place `first`,
// and gives its new start. Only the `runs` of two or more are kept; a single unit's block is made
// again when it is needed. It is inlined so that the block stays in registers.
template <class Block>
__attribute__((always_inline)) inline Index pool_down(const Ordered& ordered, double strength,
                                                      Index first, Index begin, Block& block,
                                                      std::vector<PooledRun<Block>>& runs) {
  while (begin > first) {
    const bool stacked = !runs.empty() && runs.back().end == begin;
    const Block below = stacked ? runs.back().block : single_block<Block>(ordered, begin - 1);
    if (!below.violates(block, strength)) break;
    block.absorb(below, strength);
    begin = stacked ? runs.back().begin : begin - 1;
    if (stacked) runs.pop_back();
  }
  return begin;
}

// The runs among the places first ... end.
template <class Block>
std::vector<PooledRun<Block>> runs_within(Ordered ordered, double strength, Index first,
                                          Index end) {
  std::vector<PooledRun<Block>> runs;
  // The highest block so far is not yet among the runs.
  auto top = single_block<Block>(ordered, first);
  Index begin = first;
  for (Index i = first + 1; i < end; ++i) {
    auto block = single_block<Block>(ordered, i);
    if (top.violates(block, strength)) {
      block.absorb(top, strength);
      begin = pool_down(ordered, strength, first, begin, block, runs);
    } else {
      if (i - begin > 1) runs.push_back({begin, i, top});
      begin = i;
    }
    top = block;
  }
  if (end - begin > 1) runs.push_back({begin, end, top});
  return runs;
}

// Violators may be pooled in any order. So each piece is pooled alone, and then joined to those
// below it: once one of its blocks stands as it is, all the later ones do.
template <class Block>
std::vector<PooledRun<Block>> find_runs(const Machine& machine, Ordered ordered, double strength) {
  struct Piece {
    Index begin, end;
    std::vector<PooledRun<Block>> runs;
  };
  auto parts = machine.map_rows(length(ordered.items), 1, [&](Index begin, Index end) {
    return Piece{begin, end, runs_within<Block>(ordered, strength, begin, end)};
  });
  if (parts.size() == 1) return std::move(parts[0].runs);
  std::vector<PooledRun<Block>> runs;
  for (const Piece& piece : parts) {
    auto next = piece.runs.begin();
    for (Index i = piece.begin; i < piece.end;) {
      PooledRun<Block> run{i, i + 1, single_block<Block>(ordered, i)};
      if (next != piece.runs.end() && next->begin == i) run = *next++;
      run.begin = pool_down(ordered, strength, 0, i, run.block, runs);
      if (run.end - run.begin > 1) runs.push_back(run);
      if (run.begin == i) break;
      i = run.end;
    }
    runs.insert(runs.end(), next, piece.runs.end());
  }
  return runs;
}

void give_own_weights(const Machine& machine, Ordered ordered, double* q) {
  machine.for_rows(length(ordered.items), 1, [&](Index begin, Index end) {
    const Item* items = ordered.items.data();
    const double* sigma = ordered.sigma.data();
    for (Index i = begin; i < end; ++i) {
      prefetch(q + items[std::min(i + prefetch_distance, end - 1)].unit);
      q[items[i].unit] = sigma[i];
    }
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
  for (const auto& run : find_runs<Chi2Block>(machine, ordered, strength)) {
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
  for (const auto& run : find_runs<KlBlock>(machine, ordered, strength)) {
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
