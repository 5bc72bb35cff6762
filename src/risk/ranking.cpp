#include "risk/ranking.h"

namespace lrisk {
namespace {

// A density may be unbounded at 0, so a last fraction that is this near to 1 must be 1.
constexpr double whole_mass_rounding = 1e-12;

// A running sum whose error does not grow with its length.
struct CompensatedSum {
  double sum = 0, lost = 0;

  void add(double value) {
    const double corrected = value - lost;
    const double next = sum + corrected;
    lost = (next - sum) - corrected;
    sum = next;
  }
};

}  // namespace

double sample_quantile(const Items& sample, const Masses& masses, double fraction) {
  if (fraction <= 0) return infinity;
  double total = 0, above = 0;
  for (const Item& item : sample) total += masses[item.unit];
  for (auto item = sample.rbegin(); item != sample.rend(); ++item) {
    above += masses[item->unit];
    if (above > fraction * total) return item->key;
  }
  return -infinity;
}

Ranking::Ranking(const Machine& machine, Index units, Masses masses)
    : machine_(machine), units_(units), masses_(std::move(masses)) {
  const Vector& values = masses_.values;
  lightest_ = masses_.equal() ? masses_.each : *std::min_element(values.begin(), values.end());
  total_ =
      masses_.equal() ? masses_.each * units : std::accumulate(values.begin(), values.end(), 0.0);
}

void Ranking::set_risk(Risk risk) {
  if (risk.is_entropic() != risk_.is_entropic()) centre_.clear();
  risk_ = std::move(risk);
  peak_ = risk_.spectrum.peak(lightest_);
  sigma_is_whole_ = false;
  cuts_ = {};
}

double Ranking::rough_quantile(Keys keys, double fraction, Index count) {
  const Indices sample = spaced_sample(units_, count);
  sort_units(machine_, keys, sample.data(), length(sample), items_);
  return sample_quantile(items_, masses_, fraction / total_);
}

// For the superquantile, only keys within strength * peak of the p-quantile need sorting. That
// quantile is sought near its last place, and failing that between two quantiles of a sample.
bool Ranking::select(Keys keys, double strength, double* q) {
  Cut& cut = cuts_[q == nullptr ? 0 : 1];
  if (cut.radius < cut.worthwhile &&
      gather(keys, {cut.key - cut.radius, cut.key + cut.radius}, strength, q)) {
    return true;
  }
  const double fraction = std::min(1.0, risk_.spectrum.tail_mass() / total_);
  const auto count = static_cast<Index>(std::cbrt(square(static_cast<double>(units_))));
  const double margin = (3.5 * std::sqrt(count * fraction * (1 - fraction)) + 3) / count;
  const double low = rough_quantile(keys, (fraction + margin) * total_, count);
  const double high = sample_quantile(items_, masses_, fraction - margin);
  cut.worthwhile = sample_quantile(items_, masses_, fraction) - low;
  return gather(keys, {low, high}, strength, q);
}

// The least sorted key that has weight.
double Ranking::edge() const {
  Index first = 0;
  while (first + 1 < length(items_) && sigma_[first] == 0) ++first;
  return items_[first].key;
}

// The next quantile is expected within a few times the last move, and a few ranks.
void Ranking::remember(Cut& cut) const {
  const double key = edge();
  const double spacing = (items_.back().key - items_.front().key) / length(items_);
  const double kept = std::isfinite(cut.radius) ? 0.7 * cut.radius : 0;
  cut.radius = std::max({3 * std::abs(key - cut.key), 4 * spacing, kept});
  cut.key = key;
}

// Sorts the keys near the bracket and sums those above it. False if the quantile is not within it.
bool Ranking::gather(Keys keys, std::array<double, 2> bracket, double strength, double* q) {
  const double tail = risk_.spectrum.tail_mass(), low = bracket[0], high = bracket[1];
  struct Part : std::vector<int> {
    double mass = 0, sum = 0;
  };
  const auto parts = machine_.map_rows(units_, 1, [&](Index begin, Index end) {
    // Copies, which the compiler knows that no store to q can change.
    const double peak = peak_, from = low - strength * peak, to = high + strength * peak;
    std::array<int, chunk_rows> near;
    Index size = 0, above = 0;
    double mass = 0, sum = 0;
    const auto scan = [&, keys](auto mass_of) {
      for (Index i = begin; i < end; ++i) {
        const double key = keys[i];
        const auto is_above = static_cast<Index>(key > to);
        const double own = mass_of(i) * static_cast<double>(is_above);
        near[size] = static_cast<int>(i);
        size += static_cast<Index>(key >= from) - is_above;
        above += is_above;
        mass += own;
        sum += own * key;
        if (q != nullptr) q[i] = own * peak;
      }
    };
    if (masses_.equal()) {
      scan([each = masses_.each](Index) { return each; });
    } else {
      scan([values = masses_.values.data()](Index i) { return values[i]; });
    }
    Part part;
    part.assign(near.begin(), near.begin() + size);
    part.mass = masses_.equal() ? above * masses_.each : mass;
    part.sum = sum;
    return part;
  });
  sum_above_ = 0;
  CompensatedSum mass;
  for (const Part& part : parts) {
    mass.add(part.mass);
    sum_above_ += part.sum;
  }
  mass_above_ = mass.sum;
  const auto near = Machine::concatenate<Indices>(parts);
  double over_high = mass_above_, over_low = mass_above_;
  for (const int i : near) {
    over_high += keys[i] > high ? masses_[i] : 0;
    over_low += keys[i] >= low ? masses_[i] : 0;
  }
  const bool bracketed = (over_high == 0 || over_high < tail) && over_low > tail;
  if (bracketed) sort_units(machine_, keys, near.data(), length(near), items_);
  return bracketed;
}

void Ranking::order(Keys keys, double strength, double* q) {
  const bool selectable = risk_.spectrum.is_superquantile() && !risk_.is_entropic();
  const bool selected = selectable && units_ >= 512 && select(keys, strength, q);
  if (!selected) {
    mass_above_ = sum_above_ = 0;
    const auto differences = [&](Index begin, Index end) {
      Index i = begin;
      for (; i < end && keys[items_[i].unit] == items_[i].key; ++i) {
        prefetch(keys.values + items_[std::min(i + prefetch_distance, end - 1)].unit);
      }
      return std::array<double, 1>{i < end ? 1.0 : 0.0};
    };
    if (length(items_) != units_ || machine_.sum_rows<1>(units_, 1, differences)[0] > 0) {
      sort_units(machine_, keys, nullptr, units_, items_);
    }
  }
  const bool whole = masses_.equal() && length(items_) == units_;
  if (!(whole && sigma_is_whole_)) assign_sigma();
  sigma_is_whole_ = whole;
  if (selected) remember(cuts_[q == nullptr ? 0 : 1]);
}

void Ranking::assign_sigma() {
  const Index count = length(items_);
  sigma_.resize(count + 1);
  if (masses_.equal() && !risk_.spectrum.custom) return assign_equal_sigma();
  CompensatedSum above{mass_above_};
  sigma_[count] = mass_above_;
  for (Index i = count - 1; i >= 0; --i) {
    if (!masses_.equal()) above.add(masses_[items_[i].unit]);
    const double fraction = masses_.equal() ? mass_above_ + (count - i) * masses_.each : above.sum;
    sigma_[i] = std::min(1.0, fraction);
  }
  if (count == units_ && sigma_[0] > 1 - whole_mass_rounding) sigma_[0] = 1;
  risk_.spectrum.top_weights(sigma_);
  for (Index i = 0; i < count; ++i) sigma_[i] = std::max(0.0, sigma_[i] - sigma_[i + 1]);
}

// With equal masses each fraction is known without those above it, so threads can share the work.
void Ranking::assign_equal_sigma() {
  const Index count = length(items_);
  machine_.for_rows(count, 1, [&](Index begin, Index end) {
    Vector tops(end - begin + 1);
    for (Index i = begin; i <= end; ++i) {
      tops[i - begin] = std::min(1.0, mass_above_ + (count - i) * masses_.each);
    }
    if (begin == 0 && count == units_ && tops[0] > 1 - whole_mass_rounding) tops[0] = 1;
    risk_.spectrum.top_weights(tops);
    for (Index i = begin; i < end; ++i) {
      sigma_[i] = std::max(0.0, tops[i - begin] - tops[i - begin + 1]);
    }
  });
}

void Ranking::assign(Keys keys, double strength, Vector& q, Pools& pools) {
  pools.clear();
  q.resize(units_);
  if (risk_.spectrum.is_uniform()) {
    for (Index i = 0; i < units_; ++i) q[i] = masses_[i];
    return;
  }
  order(keys, strength, q.data());
  const auto pool = risk_.is_entropic() ? pool_kl : pool_chi2;
  pool(machine_, {items_, sigma_, masses_}, strength, q.data(), pools);
}

Weighing Ranking::measure(const double* losses, const Vector& q, double proximal) const {
  const bool entropic = risk_.is_entropic();
  const auto sums = machine_.sum_rows<3>(units_, 1, [&](Index begin, Index end) {
    double own = 0, central = 0;
    for (Index i = begin; i < end && entropic; ++i) {
      const double rise = (q[i] - masses_[i]) / masses_[i];
      const double log_z = rise > -0.5 ? std::log1p(rise)
                           : q[i] > 0  ? std::log(q[i] / masses_[i])
                                       : 0;
      // The terms m - q add up to nothing, and keep the sum exact where q is close to m.
      own += q[i] * log_z + (masses_[i] - q[i]);
      central += q[i] * (centre_.empty() ? log_z : log_z - centre_[i]);
    }
    // The chi-square divergence from `centre`, or from the masses if that is null.
    const auto chi2 = [&](const double* centre) {
      std::array<double, chunk_rows> rise;
      const double units_per_mass = masses_.equal() ? 1 / masses_.each : 0;
      double sum = 0;
      for (Index i = begin; i < end; ++i) {
        const double from = centre == nullptr ? 1 : centre[i];
        if (units_per_mass > 0) {
          rise[i - begin] = q[i] * units_per_mass - from;
        } else {
          sum += masses_.values[i] * square(q[i] / masses_.values[i] - from);
        }
      }
      if (units_per_mass > 0)
        sum = masses_.each * machine_.kernels().dot(rise.data(), rise.data(), end - begin);
      return sum / 2;
    };
    if (!entropic && risk_.smoothing > 0) own = chi2(nullptr);
    if (!entropic && proximal > 0) central = chi2(centre_.empty() ? nullptr : centre_.data());
    const double mean = machine_.kernels().dot(&q[begin], losses + begin, end - begin);
    return std::array<double, 3>{mean, own, central};
  });
  return {sums[0], risk_.smoothing * sums[1], proximal * sums[2]};
}

// The two divergences add up to one of the same kind, with the keys shifted towards the centre.
Weighing Ranking::weigh(const double* losses, double proximal) {
  const Keys keys{losses, centre_.empty() ? nullptr : centre_.data(), proximal};
  assign(keys, risk_.smoothing + proximal, q_, pools_);
  return measure(losses, q_, proximal);
}

RiskValue Ranking::evaluate(const double* losses) {
  if (risk_.smoothing > 0 || risk_.spectrum.is_uniform()) {
    Vector q;
    Pools pools;
    assign({losses}, risk_.smoothing, q, pools);
    return {measure(losses, q, 0).value()};
  }
  order({losses}, 0, nullptr);
  const auto sum = machine_.sum_rows<1>(length(items_), 1, [&](Index begin, Index end) {
    double part = 0;
    for (Index i = begin; i < end; ++i) part += sigma_[i] * items_[i].key;
    return std::array<double, 1>{part};
  });
  return {sum[0] + peak_ * sum_above_, edge()};
}

double Ranking::pulled_gap(Vector losses, const Vector& q, double widest) {
  Indices far = machine_.which(units_, [&](Index i) { return losses[i] > widest; });
  std::sort(far.begin(), far.end(), [&](int a, int b) { return losses[a] < losses[b]; });
  double below = widest, pulled = widest;
  for (const int i : far) {
    pulled += std::min(losses[i] - below, widest);
    below = losses[i];
    losses[i] = pulled;
  }
  const double mean = machine_.kernels().dot(q.data(), losses.data(), units_);
  return evaluate(losses.data()).value - mean;
}

// A full sort has copied the keys before any weight is written, but a selection has not.
void Ranking::weigh_in_place(double proximal) {
  const Vector copy = risk_.spectrum.is_superquantile() ? q_ : Vector();
  assign({copy.empty() ? q_.data() : copy.data()}, risk_.smoothing + proximal, q_, pools_);
  items_ = Items();
}

double Ranking::evaluate_in_place() {
  const double value = evaluate(q_.data()).value;
  items_ = Items();
  return value;
}

void Ranking::centre_on(const Vector& q) {
  const bool entropic = risk_.is_entropic();
  centre_.resize(units_);
  machine_.for_rows(units_, 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      const double z = q[i] / masses_[i];
      centre_[i] = entropic ? std::max(-40.0, std::log(z)) : z;
    }
  });
}

}  // namespace lrisk
