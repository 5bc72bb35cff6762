#include "risk/rank_blocks.h"

#include "risk/sort.h"

namespace lrisk {
namespace {

// Losses this close, relative to their size, may be a tie at the solver's precision.
constexpr double tie_tolerance = 2e-6;
// The rank term reaches one window below the tail, the means of those rows a second, and their
// slopes a little further.
constexpr int windows_below = 3;

// The lowest rank that the rank term can reach. A window takes in the whole of a tie.
Index lowest_needed(const Items& sorted, const double* weights, double margin) {
  const auto weighty = std::partition_point(
      sorted.begin(), sorted.end(), [&](const Item& item) { return weights[item.unit] == 0; });
  Index rank = std::min(weighty - sorted.begin(), length(sorted) - 1);
  for (int window = 0; window <= windows_below; ++window) {
    const double lowest = sorted[rank].key - tie_tolerance * std::abs(sorted[rank].key);
    while (rank > 0 && sorted[rank - 1].key >= lowest) --rank;
    if (window < windows_below) rank = static_cast<Index>(std::max(0.0, rank - margin));
  }
  return rank;
}

// A sample of this size places a cut among the losses to within `cut_slack` of their number.
constexpr Index cut_sample = 10000;
constexpr double cut_slack = 0.02;

// The top of the order, down to a unit below lowest_needed(), or all of it.
Items sorted_top(const Machine& machine, const RankedUnits& units, double margin) {
  Vector sample;
  double below = -windows_below * margin / units.count - cut_slack;
  if (units.count > 2 * cut_sample) {
    for (const int i : spaced_sample(units.count, cut_sample)) {
      sample.push_back(units.losses[i]);
      if (units.weights[i] == 0) below += 1.0 / cut_sample;
    }
  }
  Items sorted;
  if (below > 0) {
    const auto cut = sample.begin() + static_cast<Index>(below * cut_sample);
    std::nth_element(sample.begin(), cut, sample.end());
    const Indices top =
        machine.which(units.count, [&](Index i) { return units.losses[i] >= *cut; });
    sort_units(machine, {units.losses}, top.data(), length(top), sorted);
    if (lowest_needed(sorted, units.weights, margin) > 0) return sorted;
  }
  sort_units(machine, {units.losses}, nullptr, units.count, sorted);
  return sorted;
}

// Equal rows' losses differ by no more than this, relative to their size.
constexpr double rounding_tolerance = 1e-12;

// Moves the `start` of a block out of a run of tied losses, which would otherwise be blurred with
// its neighbours: to the run's top, or to its bottom if the block has nothing else.
Index outside_ties(const Items& sorted, Index start, Index end) {
  const double loss = sorted[start].key, rounding = rounding_tolerance * std::abs(loss);
  if (start == 0 || sorted[start - 1].key < loss - rounding) return start;
  const auto first = sorted.begin();
  const auto top = std::partition_point(
      first + start, first + end, [&](const Item& item) { return item.key <= loss + rounding; });
  if (top < first + end) return top - first;
  const auto below = [&](const Item& item) { return item.key < loss - rounding; };
  return std::partition_point(first, first + start, below) - first;
}

// The first rank of each block, and then the end.
Indices block_starts(const Items& sorted, Index lowest, Index most) {
  const Index count = length(sorted);
  const auto listed = static_cast<double>(count - lowest);
  // Blocks of 1 / g of their distance from the top number about g (1 + log(listed / g)).
  const double g = listed <= most ? listed : most / (1 + std::log(8 * listed / most));
  Indices starts{static_cast<int>(count)};
  while (starts.back() > lowest) {
    const Index end = starts.back(), size = 1 + static_cast<Index>((count - end) / g);
    const Index start = outside_ties(sorted, std::max(lowest, end - size), end);
    starts.push_back(static_cast<int>(std::max(lowest, start)));
  }
  if (lowest > 0) starts.push_back(0);
  std::reverse(starts.begin(), starts.end());
  return starts;
}

}  // namespace

RankBlocks rank_blocks(const Machine& machine, const RankedUnits& units, double margin,
                       Index most) {
  const Items sorted = sorted_top(machine, units, margin);
  const Index lowest = lowest_needed(sorted, units.weights, margin);
  const Indices starts = block_starts(sorted, lowest, most);
  const Index count = length(starts) - 1, first_listed = lowest > 0 ? 1 : 0;

  RankBlocks result;
  const auto least = machine.map_rows(units.count, 1, [&](Index begin, Index end) {
    return *std::min_element(units.losses + begin, units.losses + end);
  });
  result.least_loss = *std::min_element(least.begin(), least.end());
  result.losses = result.ranges = Vector(count, 0.0);
  result.masses = result.weights = result.frequencies = result.losses;
  Indices blocks(units.count, 0);
  machine.run(count, 20.0 * (length(sorted) - lowest), [&](Index block) {
    const Index begin = starts[block], end = starts[block + 1];
    result.ranges[block] = sorted[end - 1].key - sorted[begin].key;
    // Windows see the first block from above, so it has its largest loss.
    result.losses[block] = sorted[end - 1].key;
    if (block < first_listed) return;
    double below_top = 0;
    for (Index rank = begin; rank < end; ++rank) {
      blocks[sorted[rank].unit] = static_cast<int>(block);
      below_top += sorted[end - 1].key - sorted[rank].key;
    }
    result.losses[block] -= below_top / (end - begin);
  });
  const auto frequency = [&](Index i) {
    return units.frequencies == nullptr ? 1 : units.frequencies[i];
  };
  result.units = machine.which(units.count, [&](Index i) { return blocks[i] >= first_listed; });
  for (const int i : result.units) {
    result.masses[blocks[i]] += units.masses[i];
    result.weights[blocks[i]] += units.weights[i];
    result.frequencies[blocks[i]] += frequency(i);
  }
  if (first_listed > 0) {
    const auto sums = machine.sum_rows<3>(units.count, 1, [&](Index begin, Index end) {
      std::array<double, 3> own{};
      for (Index i = begin; i < end; ++i) {
        const double unlisted = blocks[i] == 0, mass = unlisted * units.masses[i];
        own[0] += mass;
        own[1] += unlisted * frequency(i);
        own[2] += units.frequencies == nullptr ? square(mass) : square(mass) / frequency(i);
      }
      return own;
    });
    result.masses[0] = sums[0];
    result.frequencies[0] = sums[1];
    result.unlisted_squares = sums[2];
  }
  result.blocks = pick(blocks, result.units);
  return result;
}

}  // namespace lrisk
