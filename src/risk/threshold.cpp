#include "risk/threshold.h"

#include <cstdint>
#include <cstring>

namespace lrisk {
namespace {

constexpr int octaves = 4096;  // the signs and exponents of a double
constexpr int parts_of_split = 256;

int octave_of(double x) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &x, sizeof bits);
  return static_cast<int>(bits >> 52);
}

bool is_mean(const Spectrum::Part& part) {
  return part.kind == Spectrum::Kind::superquantile && part.parameter == 0;
}

// The key at which the largest density runs out of weight.
double quantile_of(Cells& cells, const Threshold& threshold) {
  const auto key = [](const Cell& cell) { return cell.high + cell.offset; };
  std::sort(cells.begin(), cells.end(),
            [&](const Cell& a, const Cell& b) { return key(a) > key(b); });
  const double tail = (1 - threshold.least) / (threshold.most - threshold.least);
  double above = 0;
  for (const Cell& cell : cells) {
    above += cell.mass;
    if (above >= tail * (1 - 64 * epsilon)) return key(cell);
  }
  return key(cells.back());
}

}  // namespace

bool has_threshold(const Spectrum& spectrum) {
  const auto& parts = spectrum.parts;
  const Index tails = length(parts) - std::count_if(parts.begin(), parts.end(), is_mean);
  return spectrum.has_steps_only() && tails <= 1;
}

double least_density(const Spectrum& spectrum) {
  double least = 0;
  for (const Spectrum::Part& part : spectrum.parts) least += is_mean(part) ? part.weight : 0;
  return least;
}

Brackets place_threshold(Cells& cells, Threshold& threshold) {
  threshold.origin = quantile_of(cells, threshold);
  // The unit at the origin is not clamped, which brackets the level.
  double low = threshold.entropic > 0 ? -50 : -1;
  double high = 1 + (threshold.entropic > 0 ? std::log(threshold.most) : threshold.most);
  for (int count = 0; count < 62; ++count) {
    threshold.level = (low + high) / 2;
    long double total = 0;
    for (const Cell& cell : cells) {
      total += cell.mass * threshold.density(cell.high - threshold.origin + cell.offset);
    }
    (total < 1 ? low : high) = threshold.level;
  }

  Brackets brackets;
  for (const Cell& cell : cells) {
    const double from = threshold.density(cell.low - threshold.origin);
    const double to = threshold.density(cell.high - threshold.origin);
    const bool tied = threshold.strength == 0 && cell.low < cell.high &&
                      cell.low <= threshold.origin && threshold.origin <= cell.high;
    // An exponential that underflows is not clamped.
    const bool floored = from == threshold.least && (threshold.entropic == 0 || from > 0);
    const std::array<bool, 2> crosses{tied || (floored && to > from),
                                      to == threshold.most && from < to};
    for (int k = 0; k < 2; ++k) {
      if (!crosses[k]) continue;
      brackets.low[k] = std::min(brackets.low[k], cell.low);
      brackets.high[k] = std::max(brackets.high[k], cell.high);
    }
  }
  return brackets;
}

inline void Histogram::add(Index unit, double key, int bin) {
  Bin& own = bins_[bin_of_[unit] = bin];
  // Equal masses are counted, since adding one number many times is biased.
  const double weight = masses_->equal() ? 1 : masses_->values[unit];
  if (own.weight == 0) own.first = key;
  if (entropic_strength_ == 0) {
    own.sum += weight * (key - own.first);
  } else if (key > own.high) {
    own.sum = own.sum * std::exp((own.high - key) / entropic_strength_) + weight;
  } else {
    own.sum += weight * std::exp((key - own.high) / entropic_strength_);
  }
  own.weight += weight;
  own.low = std::min(own.low, key);
  own.high = std::max(own.high, key);
}

Cells Histogram::cells_from(Index first) const {
  Cells cells;
  for (Index k = first; k < length(bins_); ++k) {
    const Bin& bin = bins_[k];
    if (bin.weight == 0) continue;
    const double mean = bin.sum / bin.weight;
    const double offset =
        entropic_strength_ > 0 ? entropic_strength_ * std::log(mean) : bin.first - bin.high + mean;
    cells.push_back({bin.low, bin.high, bin.weight * (masses_->equal() ? masses_->each : 1),
                     std::clamp(offset, bin.low - bin.high, 0.0)});
  }
  return cells;
}

Cells Histogram::build(Keys keys, const Masses& masses, Index units, const Threshold& guess) {
  keys_ = keys;
  masses_ = &masses;
  entropic_strength_ = guess.entropic * guess.strength;
  bins_.assign(std::size_t{2} * octaves, Bin{});
  bin_of_.resize(units);
  const double upper = guess.key_at(guess.most), lower = guess.key_at(guess.least);
  const std::array<double, 2> anchors{std::isfinite(lower) ? lower : upper, upper};
  const double middle = (anchors[0] + anchors[1]) / 2;
  for (Index i = 0; i < units; ++i) {
    const double key = keys[i];
    const int side = key > middle ? 1 : 0;
    add(i, key, side * octaves + octave_of(key - anchors[side]));
  }
  return cells_from(0);
}

Cells Histogram::split(const Brackets& brackets) {
  const Index before = length(bins_);
  Indices first_part(before, 0);
  for (Index k = 0; k < before; ++k) {
    if (bins_[k].weight == 0 || !brackets.covers({bins_[k].low, bins_[k].high, 0, 0})) continue;
    bins_[k].weight = 0;
    first_part[k] = static_cast<int>(length(bins_));
    bins_.resize(bins_.size() + parts_of_split);
  }
  for (Index i = 0; i < length(bin_of_); ++i) {
    const int first = first_part[bin_of_[i]];
    if (first == 0) continue;
    const Bin& whole = bins_[bin_of_[i]];
    const double key = keys_[i], place = (key - whole.low) / (whole.high - whole.low);
    add(i, key, first + std::min(parts_of_split - 1, static_cast<int>(place * parts_of_split)));
  }
  return cells_from(before);
}

}  // namespace lrisk
