#include "shards/bands.h"

#include "numeric/gram.h"

namespace lrisk {
namespace {

constexpr Index most_stiff_pools = 32, most_bands = 16, least_band = 64;

void close_pool(Pools& pools) {
  const Index begin = pools.ends.empty() ? 0 : pools.ends.back();
  if (length(pools.units) > begin) pools.ends.push_back(static_cast<int>(pools.units.size()));
}

}  // namespace

Pools merge_into_bands(const Pools& pools, double scale) {
  const Index count = length(pools.ends);
  const auto begin = [&](Index pool) { return pool == 0 ? 0 : pools.ends[pool - 1]; };
  Vector totals(count);
  for (Index pool = 0; pool < count; ++pool) {
    const auto stiffness = pools.stiffness.begin();
    totals[pool] = std::accumulate(stiffness + begin(pool), stiffness + pools.ends[pool], 0.0);
  }
  double limit = 1 / scale;
  if (count > most_stiff_pools) {
    Vector ordered = totals;
    const auto cut = ordered.end() - most_stiff_pools - 1;
    std::nth_element(ordered.begin(), cut, ordered.end());
    limit = std::max(limit, *cut);
  }

  Pools bands;
  const Index band = std::max(least_band, length(pools.units) / most_bands);
  for (const bool stiff : {true, false}) {
    for (Index pool = 0, first = length(bands.units); pool < count; ++pool) {
      if ((totals[pool] > limit) != stiff) continue;
      for (Index place = begin(pool); place < pools.ends[pool]; ++place) {
        const double own = pools.stiffness[place];
        const double kept = stiff ? own : own * (1 - own / totals[pool]);
        if (!(kept > 0)) continue;
        bands.units.push_back(pools.units[place]);
        bands.stiffness.push_back(kept);
      }
      if (!stiff && length(bands.units) - first < band) continue;
      close_pool(bands);
      first = length(bands.units);
    }
    close_pool(bands);
  }
  return bands;
}

void Bands::tell_pools(Cluster& cluster, int part, const Units& units, const Pools& bands) {
  means_.clear();
  pool_sums_.assign(cluster.size(), {});
  piece_sums_.assign(cluster.size(), {});
  std::vector<Pools> own(cluster.size());
  std::vector<Indices> alone(cluster.size());
  for (Index band = 0, place = 0; band < length(bands.ends); ++band) {
    for (; place < bands.ends[band]; ++place) {
      const std::vector<UnitPiece> pieces = units.pieces_of(bands.units[place]);
      if (pieces.size() == 1) {
        own[pieces[0].worker].units.push_back(pieces[0].place);
        own[pieces[0].worker].stiffness.push_back(bands.stiffness[place]);
        continue;
      }
      for (const UnitPiece& piece : pieces) {
        alone[piece.worker].push_back(piece.place);
        piece_sums_[piece.worker].push_back({length(means_), piece.share});
      }
      means_.push_back({band, bands.stiffness[place], {}});
    }
    for (Index w = 0; w < cluster.size(); ++w) {
      close_pool(own[w]);
      if (own[w].ends.size() == pool_sums_[w].size()) continue;
      pool_sums_[w].push_back({length(means_), 1});
      means_.push_back({band, 0, {}});
    }
  }
  for (Index w = 0; w < cluster.size(); ++w) {
    cluster.tell_one(w, Command::set_pools, part, own[w].units, own[w].stiffness, own[w].ends);
    cluster.tell_one(w, Command::pool_sums, part, alone[w]);
  }
}

void Bands::tell_one_pool(Cluster& cluster, int part) {
  means_.assign(cluster.size(), {0, 0, {}});
  pool_sums_.clear();
  piece_sums_.assign(cluster.size(), {});
  for (Index w = 0; w < cluster.size(); ++w) pool_sums_.push_back({{w, 1}});
  cluster.tell(Command::pool_sums, part, Indices());
}

void Bands::take_sums(Packets& replies, Index size) {
  for (Mean& mean : means_) mean.gradient.assign(size, 0.0);
  for (Index w = 0; w < length(replies); ++w) {
    const auto totals = replies[w].take<Vector>();
    const auto values = replies[w].take<Vector>();
    // A worker may have no unit in a threshold's pool.
    const Index count = length(totals), pools = count - length(piece_sums_[w]);
    for (Index k = 0; k < count; ++k) {
      const Sum sum = k < pools ? pool_sums_[w][k] : piece_sums_[w][k - pools];
      Mean& mean = means_[sum.mean];
      if (k < pools) mean.stiffness = totals[k];
      for (Index j = 0; j < size; ++j) mean.gradient[j] += sum.share * values[k + j * count];
    }
  }
  means_.erase(std::remove_if(means_.begin(), means_.end(),
                              [](const Mean& mean) { return mean.stiffness == 0; }),
               means_.end());
  // From here on each gradient is a deviation from its band's.
  for (auto first = means_.begin(), last = first; first != means_.end(); first = last) {
    Vector sum(size, 0.0);
    double total = 0;
    for (; last != means_.end() && last->band == first->band; ++last) {
      add_scaled(sum, last->stiffness, last->gradient);
      total += last->stiffness;
    }
    for (auto mean = first; mean != last; ++mean) add_scaled(mean->gradient, -1 / total, sum);
  }
}

Matrix Bands::between(const Machine& machine, const Indices& coefficients, double stiffness) const {
  if (means_.empty()) return {length(coefficients), length(coefficients)};
  Matrix deviations(length(means_), length(coefficients));
  for (Index k = 0; k < deviations.rows; ++k) {
    const double root = std::sqrt(stiffness > 0 ? stiffness : means_[k].stiffness);
    for (Index j = 0; j < deviations.columns; ++j) {
      deviations(k, j) = root * means_[k].gradient[coefficients[j]];
    }
  }
  return gram_of(machine, deviations);
}

Vector Bands::between_times(const Vector& v) const {
  Vector result(v.size(), 0.0);
  for (const Mean& mean : means_) {
    add_scaled(result, mean.stiffness * dot(mean.gradient, v), mean.gradient);
  }
  return result;
}

}  // namespace lrisk
