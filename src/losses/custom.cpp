#include "losses/custom.h"

#include <map>

namespace lrisk {
namespace {

// The search for the predictor that has a given slope first goes this far beyond Newton's estimate,
// and then widens by `growth`, up to 4^40 times.
constexpr double overshoot = 1.25, growth = 4;
constexpr int most_trials = 40;
// A loss falls for ever if its slope keeps one sign for 2^20 spans, and fades to this share.
constexpr int doublings = 20;
constexpr double faded_share = 1e-3;

// Classes and counts of zero are the responses that can be separated.
bool is_separable(double y) { return y == 0 || std::abs(y) == 1; }

LossTraits custom_traits() {
  LossTraits traits;
  traits.nonnegative = false;
  traits.calls_back = true;
  return traits;
}

Vector part_of(Strip rows, Point values) {
  Vector part(rows.end - rows.begin);
  for (Index i = rows.begin; i < rows.end; ++i) part[i - rows.begin] = values[i];
  return part;
}

class CustomLoss final : public Loss {
 public:
  CustomLoss(LossFunctions functions, double span)
      : Loss(custom_traits()), functions_(std::move(functions)), span_(span) {}

  double span(double /*loss*/) const override { return span_; }

  void evaluate(Strip rows, Point eta, double* values, double* slopes) const override {
    const Vector at = part_of(rows, eta), y = part_of(rows, {rows.y});
    const Vector own_values = functions_.value(at, y), own_slopes = functions_.slope(at, y);
    for (Index k = 0; k < length(at); ++k) {
      // A point without a slope is of no use, so it counts as an overflow.
      values[rows.begin + k] = std::isfinite(own_slopes[k]) ? own_values[k] : infinity;
      slopes[rows.begin + k] = own_slopes[k];
    }
  }

  void curvature(Strip rows, const double* eta, const double* slopes, double* out) const override {
    const Vector own = functions_.curvature(part_of(rows, {eta}), part_of(rows, {rows.y}));
    std::copy(own.begin(), own.end(), out + rows.begin);
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double y = rows.y[i];
      if (is_separable(y) && slopes[i] != 0 && ranges_.count(y) == 0) {
        ranges_[y] = probe_range(y, eta[i], slopes[i]);
      }
    }
  }

  // This may run on a thread, so it cannot ask the user's functions. The answer guides the choice
  // of dual slopes and the search for separation; fenchel_gap() does not rely on it.
  Range slope_range(double y, Index /*k*/) const override {
    const auto found = ranges_.find(y);
    return found == ranges_.end() ? Range() : found->second;
  }

  // The gap is the integral of v - l' from eta to where l' = v. So it is at most |v - l'(eta)|
  // times the distance to any point at which l' has passed v. If there is none, v is outside the
  // conjugate's domain.
  double fenchel_gap(Strip rows, const double* q, const double* eta, const double* u,
                     double scale) const override {
    const Vector at = part_of(rows, {eta}), y = part_of(rows, {rows.y});
    const Vector slopes = functions_.slope(at, y), curvatures = functions_.curvature(at, y);
    Vector changes(at.size()), moves(at.size());
    Indices open;
    for (int k = 0; k < length(at); ++k) {
      changes[k] = scale * u[rows.begin + k] - slopes[k];
      if (q[rows.begin + k] == 0 || std::abs(changes[k]) <= epsilon * std::abs(slopes[k])) continue;
      const double size = span_ + std::abs(at[k]);
      const double estimate = overshoot * std::abs(changes[k]) / curvatures[k];
      moves[k] = sign_of(changes[k]) * std::clamp(estimate, epsilon * size, size);
      open.push_back(k);
    }
    double sum = 0;
    for (int trial = 0; trial < most_trials && !open.empty(); ++trial) {
      Vector ends = pick(at, open);
      add_scaled(ends, 1, pick(moves, open));
      const Vector reached = functions_.slope(ends, pick(y, open));
      Indices still_open;
      for (Index place = 0; place < length(open); ++place) {
        const int k = open[place];
        if ((reached[place] - slopes[k]) / changes[k] >= 1) {
          sum += q[rows.begin + k] * changes[k] * moves[k];
        } else {
          moves[k] *= growth;
          still_open.push_back(k);
        }
      }
      open = std::move(still_open);
    }
    return open.empty() ? sum : infinity;
  }

 private:
  // Follows the loss downhill from eta, to see whether all its slopes have one sign.
  Range probe_range(double y, double eta, double slope) const {
    Vector at(doublings + 1);
    for (int k = 0; k <= doublings; ++k) at[k] = eta - sign_of(slope) * std::ldexp(span_, k);
    double share = 1;
    for (const double reached : functions_.slope(at, Vector(at.size(), y))) {
      if (!std::isnan(reached)) share = reached / slope;
      if (share < 0) return {};
    }
    if (share > faded_share) return {};
    return slope > 0 ? Range{0, infinity} : Range{-infinity, 0};
  }

  LossFunctions functions_;
  double span_;
  mutable std::map<double, Range> ranges_;  // by response; curvature() fills it
};

}  // namespace

std::shared_ptr<const Loss> custom_loss(LossFunctions functions, double span) {
  return std::make_shared<CustomLoss>(std::move(functions), span);
}

}  // namespace lrisk
