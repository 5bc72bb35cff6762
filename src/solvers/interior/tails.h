// A mixture of superquantiles is a sum of hinges, by Rockafellar and Uryasev's formula:
//
//   superquantile = min_t t + sum_u m_u / (1 - p) * max(L_u - t, 0).
#ifndef LRISK_SOLVERS_INTERIOR_TAILS_H
#define LRISK_SOLVERS_INTERIOR_TAILS_H

#include "model/linear_rows.h"

namespace lrisk {

// Upper limits on further L-risks of the same losses. If every loss includes the linear term
// tilt'b, that term belongs to the objective alone. An empty `tilt` counts as zeros.
struct Caps {
  std::vector<Spectrum> spectra;
  Vector levels, tilt;

  Index count() const { return length(levels); }
};

// One superquantile of the objective's spectrum, or of a cap's.
struct Tail {
  double p, weight;  // its level, and its share of that spectrum
  Index cap;         // -1 for the objective
  double threshold = 0;

  double mass() const { return 1 - p; }
  // The mean has none.
  bool has_threshold() const { return mass() < 1; }
  // The most weight that a unit can get. None can take more than all of it, so a larger bound would
  // change nothing.
  double bound(double unit_mass) const {
    return weight * (unit_mass < 2 * mass() ? unit_mass / mass() : 2);
  }
};

// Of the units' losses, at the rows' current point.
class Quantiles {
 public:
  explicit Quantiles(LinearRows& rows) : ranking_(rows.ranking()) {
    const Predictions& state = rows.predictions();
    Vector buffer;
    const double* losses = state.data().groups.average(state.losses(), buffer);
    sort_units(state.machine(), {losses}, nullptr, ranking_.units(), sorted_);
  }

  // The loss that this much mass lies above.
  double with_above(double mass) const {
    const double fraction = std::max(mass, ranking_.lightest() / 2) / ranking_.total();
    return sample_quantile(sorted_, ranking_.masses(), fraction);
  }

 private:
  const Ranking& ranking_;
  Items sorted_;
};

// The dual variables, as the shares of their bounds that they fill: of each unit in each tail that
// has a threshold and then, for a non-smooth loss, of each row's range of slopes.
using Fills = std::vector<Vector>;

// Those with a threshold come first.
inline std::vector<Tail> tails_of(const Spectrum& spectrum, const Caps& caps) {
  std::vector<Tail> tails;
  for (Index cap = -1; cap < caps.count(); ++cap) {
    for (const Spectrum::Part& part : (cap < 0 ? spectrum : caps.spectra[cap]).parts) {
      if (part.weight > 0) tails.push_back({part.parameter, part.weight, cap});
    }
  }
  std::stable_partition(tails.begin(), tails.end(),
                        [](const Tail& tail) { return tail.has_threshold(); });
  return tails;
}

inline Index threshold_count(const std::vector<Tail>& tails) {
  return std::count_if(tails.begin(), tails.end(),
                       [](const Tail& tail) { return tail.has_threshold(); });
}

}  // namespace lrisk

#endif
