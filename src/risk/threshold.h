// The weights of a superquantile, alone or mixed with the mean, when no process has all the keys.
// They follow from one threshold, and histograms of the keys are enough to find it.
#ifndef LRISK_RISK_THRESHOLD_H
#define LRISK_RISK_THRESHOLD_H

#include "risk/pooling.h"
#include "risk/spectrum.h"

namespace lrisk {

// A unit's density z = q / m is level + (key - origin) / strength, or for entropic smoothing its
// exponential, clamped to [least, most]. With strength 0, `level` is that of the ties at `origin`.
struct Threshold {
  double least = 1, most = 1, strength = 0, entropic = 0, origin = 0, level = 1;

  // `rise` is key - origin.
  double density(double rise) const {
    const double x = rise == 0 ? level : level + rise / strength;
    return std::clamp(entropic > 0 ? std::exp(x) : x, least, most);
  }
  // The key at which the unclamped density is z.
  double key_at(double z) const {
    return origin + strength * ((entropic > 0 ? std::log(z) : z) - level);
  }
  bool is_uniform() const { return most <= least; }
};

// Whether a threshold describes the spectrum's weights, and the density below that threshold.
bool has_threshold(const Spectrum& spectrum);
double least_density(const Spectrum& spectrum);

// Units with keys from `low` to `high`. Unless their densities are clamped in different ways, they
// weigh as much as one unit with all their mass and the key high + offset.
struct Cell {
  double low, high, mass, offset;
};
using Cells = std::vector<Cell>;

// The keys around the two points where the clamp sets in.
struct Brackets {
  std::array<double, 2> low{infinity, infinity}, high{-infinity, -infinity};

  bool empty() const { return low[0] > high[0] && low[1] > high[1]; }
  bool covers(const Cell& cell) const {
    const auto meets = [&](int k) { return cell.low <= high[k] && cell.high >= low[k]; };
    return cell.low < cell.high && (meets(0) || meets(1));
  }
};

// Sets the origin and level at which the cells' weights add up to 1. They are those of the units
// themselves if the brackets are empty; otherwise the cells that they cover must be split.
Brackets place_threshold(Cells& cells, Threshold& threshold);

// The cells of one process's units. The keys and masses must last until the last split.
class Histogram {
 public:
  // Cells double in width with the distance from the places where `guess` clamps.
  Cells build(Keys keys, const Masses& masses, Index units, const Threshold& guess);
  // The cells that replace those in the brackets.
  Cells split(const Brackets& brackets);

 private:
  struct Bin {
    double low = infinity, high = -infinity, weight = 0;
    // The weighted sum of key - first, or for entropic smoothing of exp((key - high) / strength).
    double first = 0, sum = 0;
  };

  void add(Index unit, double key, int bin);
  Cells cells_from(Index first) const;

  Keys keys_{};
  const Masses* masses_ = nullptr;
  double entropic_strength_ = 0;
  std::vector<Bin> bins_;
  Indices bin_of_;
};

}  // namespace lrisk

#endif
