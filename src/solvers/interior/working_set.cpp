#include "solvers/interior/working_set.h"

#include <optional>

namespace lrisk {
namespace {

// The margin at first, and its growth whenever a row has been missed.
constexpr double first_margin = 4, margin_growth = 1.25;
// The rows change if one that is left out comes within this share of the margin, or if they can
// shrink to the second share. A copy of more than the third share of all rows does not pay.
constexpr double alarm_share = 0.4, shrunk_share = 0.7, largest_share = 0.7;
// Around a threshold, the rows of at least this share of its tail's mass are kept on either side.
constexpr double spare_mass = 0.05;
// A review costs about as much as this many flops for each entry of the design, and for each row.
constexpr double review_flops_per_entry = 80, review_flops_per_row = 2000;
// Steps that cost less than this share of a review are not worth making cheaper.
constexpr double cheap_step = 0.5;
// Each threshold adds merged rows, and each of those takes a pass.
constexpr Index most_thresholds = 8;

}  // namespace

WorkingSet::WorkingSet(LinearRows& all, const std::vector<Tail>& tails, bool screens)
    : all_(all),
      state_(all.predictions()),
      traits_(all.loss().traits()),
      thresholds_(threshold_count(tails)),
      has_mean_(thresholds_ < length(tails)),
      screens_(screens && state_.width() == 1 && state_.data().groups.empty() &&
               !state_.design().is_sparse() && thresholds_ <= most_thresholds &&
               (traits_.is_piecewise_linear() || !has_mean_)),
      margin_(first_margin) {}

double WorkingSet::review_work() const {
  return state_.rows() *
         (review_flops_per_entry * state_.design().columns() + review_flops_per_row);
}

bool WorkingSet::is_due(double work, Reach reach) {
  last_work_ = work;
  if (!part_) return true;
  all_.count_passes((part_->passes() - counted_passes_) * length(masses_) / state_.rows());
  counted_passes_ = part_->passes();
  work_ += work;
  return work_ >= review_work() || reach.predictor > reviewed_reach_;
}

int WorkingSet::sides_of(Index row, const std::vector<Tail>& tails) const {
  int sides = 0;
  for (Index k = 0; k < thresholds_; ++k) {
    sides |= state_.losses()[row] > tails[k].threshold ? 1 << k : 0;
  }
  const bool has_weight = has_mean_ || sides != 0;
  return has_weight && traits_.is_nonsmooth() && state_.eta()[row] > 0 ? sides | 1 << thresholds_
                                                                       : sides;
}

bool WorkingSet::has_missed(const std::vector<Tail>& tails) const {
  for (Index i = 0; part_ && i < state_.rows(); ++i) {
    const Index merged = places_[i] - length(kept_);
    if (places_[i] >= 0 && merged < 0) continue;
    if (sides_of(i, tails) != (places_[i] < 0 ? 0 : merged_sides_[merged])) return true;
  }
  return false;
}

// From each row to its nearest kink, as a multiple of the reach. It is 0 if the row has to be kept.
Vector WorkingSet::distances(const std::vector<Tail>& tails, Reach reach) {
  constexpr double tiny = std::numeric_limits<double>::min();
  const Vector& losses = state_.losses();
  Vector result(losses.size(), infinity);
  double lowest = has_mean_ ? -infinity : infinity;  // no loss below it has weight
  std::optional<Quantiles> quantiles;
  if (thresholds_ > 0) quantiles.emplace(all_);
  for (Index k = 0; k < thresholds_; ++k) {
    const double threshold = tails[k].threshold, mass = tails[k].mass();
    const double low = std::min(threshold, quantiles->with_above((1 + spare_mass) * mass));
    const double high = std::max(threshold, quantiles->with_above((1 - spare_mass) * mass));
    lowest = std::min(lowest, low);
    for (Index i = 0; i < length(losses); ++i) {
      const double distance = std::max({low - losses[i], losses[i] - high, 0.0});
      result[i] = std::min(result[i], distance / std::max(reach.loss, tiny));
    }
  }
  for (Index i = 0; i < length(losses) && !traits_.linear; ++i) {
    if (losses[i] < lowest) continue;
    const double distance = traits_.is_nonsmooth() ? std::abs(state_.eta()[i]) : 0;
    result[i] = std::min(result[i], distance / std::max(reach.predictor, tiny));
  }
  return result;
}

bool WorkingSet::review(const std::vector<Tail>& tails, Reach reach, double spare,
                        bool may_shrink) {
  if (!screens_) return false;
  work_ = 0;
  reviewed_reach_ = reach.predictor;
  const bool missed = has_missed(tails);
  if (missed) margin_ *= margin_growth;
  const Index n = state_.rows();
  const Vector distance = distances(tails, reach);
  const double needed = std::count(distance.begin(), distance.end(), 0.0) + spare;
  const double cut = std::max(margin_, quantile_of(distance, std::min(1.0, needed / n)));
  choice_ = state_.machine().which(n, [&](Index i) { return distance[i] <= cut; });
  if (length(choice_) > largest_share * n) choice_.clear();
  if (!part_) return may_shrink && !choice_.empty();
  const bool shrinks =
      may_shrink && !choice_.empty() && length(choice_) < shrunk_share * length(kept_);
  if (missed || (shrinks && last_work_ > cheap_step * review_work())) return true;
  for (Index i = 0; i < n; ++i) {
    const bool is_kept = places_[i] >= 0 && places_[i] < length(kept_);
    if (!is_kept && distance[i] < alarm_share * margin_) return true;
  }
  return false;
}

void WorkingSet::adopt_choice(const std::vector<Tail>& tails) {
  part_.reset();
  counted_passes_ = 0;
  kept_ = std::move(choice_);
  if (kept_.empty()) return;
  const Masses& masses = all_.ranking().masses();
  places_.assign(state_.rows(), -1);
  merged_sides_.clear();
  masses_.clear();
  for (const int i : kept_) {
    places_[i] = static_cast<int>(masses_.size());
    masses_.push_back(masses[i]);
  }
  Indices place_of_sides(Index{2} << thresholds_, -1);
  for (Index i = 0; i < state_.rows(); ++i) {
    const int sides = sides_of(i, tails);
    if (places_[i] >= 0 || (sides == 0 && !has_mean_)) continue;
    if (place_of_sides[sides] < 0) {
      place_of_sides[sides] = static_cast<int>(masses_.size());
      merged_sides_.push_back(sides);
      masses_.push_back(0);
    }
    places_[i] = place_of_sides[sides];
    masses_[places_[i]] += masses[i];
  }
  const Observations& data = state_.data();
  part_ = std::make_unique<LinearRows>(
      state_.machine(),
      Observations{merged_design(), data.loss, merged(data.y), merged(data.base), {}},
      Masses{0, masses_});
  part_->set_risk(all_.ranking().risk());
}

std::unique_ptr<Design> WorkingSet::merged_design() const {
  constexpr Index band = 16;  // of columns, for a thread to copy
  const Design& design = state_.design();
  const Index count = length(masses_), size = design.columns();
  const auto values = std::make_shared<Vector>(count * size);
  const Terms kept{kept_, Vector(kept_.size(), 1.0), 1, {}};
  const Indices columns = sequence(size);
  state_.machine().run(pieces(size, band), 20.0 * count * size, [&](Index k) {
    const Indices own(columns.begin() + k * band, columns.begin() + std::min(size, (k + 1) * band));
    design.pack(kept, own, 0, kept.count(), &(*values)[k * band * count], count);
  });
  Vector shares(places_.size());
  for (Index place = length(kept_); place < count; ++place) {
    for (Index i = 0; i < length(shares); ++i) {
      shares[i] = places_[i] == place ? all_.ranking().masses()[i] / masses_[place] : 0;
    }
    const Vector mean = all_.correlate(shares);
    for (Index j = 0; j < size; ++j) (*values)[place + j * count] = mean[j];
  }
  const Basis plain{false, columns, Vector(size, 0.0), Vector(size, 1.0)};
  auto result = dense_design(state_.machine(), values->data(), count, plain);
  result->keep(values);
  return result;
}

Vector WorkingSet::merged(const Vector& values) const {
  if (values.empty()) return values;
  Vector result = pick(values, kept_);
  result.resize(masses_.size(), 0.0);
  for (Index i = 0; i < length(values); ++i) {
    const int place = places_[i];
    if (place < length(kept_)) continue;
    result[place] += all_.ranking().masses()[i] / masses_[place] * values[i];
  }
  return result;
}

Fills WorkingSet::gather(const Fills& fills) const {
  if (!part_) return fills;
  Fills result;
  for (Index k = 0; k < length(fills); ++k) {
    Vector& own = result.emplace_back(pick(fills[k], kept_));
    for (const int sides : merged_sides_) own.push_back((sides >> k) & 1);
  }
  return result;
}

Fills WorkingSet::scatter(Fills fills) const {
  for (Index k = 0; part_ && k < length(fills); ++k) {
    // Without weight a row's slope does not matter, and starts in the middle of its range.
    const double weightless = k < thresholds_ ? 0 : 0.5;
    Vector own(places_.size());
    for (Index i = 0; i < length(own); ++i)
      own[i] = places_[i] < 0 ? weightless : fills[k][places_[i]];
    fills[k] = std::move(own);
  }
  return fills;
}

}  // namespace lrisk
