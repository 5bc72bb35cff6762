#include "model/certificate.h"

namespace lrisk {
namespace {

// A sum over the rows may be off by this share of the sum of its terms' sizes.
constexpr double sum_rounding = 1e-14;
// A pivot below this share of its diagonal entry is rounding.
constexpr double least_pivot = 1e-14;
// Balancing may take a slope this far beyond its range by rounding alone.
constexpr double shrink_rounding = 1e-13;
// One step is the rule. More are for slopes that were dropped, and for refining an ill-conditioned
// solution, which gains little after the second time.
constexpr int most_steps = 12, most_refinements = 3;
// The quadratic model's estimate of the gap may be too high by this factor.
constexpr double estimate_margin = 1.5;
// Up to this many times the response's extent, coefficients round about as the data do.
constexpr double large_coefficients = 1e4;
// Blending q with the masses may cost this share of the gap that is wanted, or of the usual one.
constexpr double blend_share = 0.3;

// Shrinking the dual slopes makes up for a lasso's imbalance, at a cost in proportion to it. This
// share of the gap that is wanted is worth paying to spare a factorisation.
constexpr double imbalance_share = 0.1;

// A constraint that binds is as stiff as this many times the stiffest column, so that its
// multiplier takes up what it can, which costs nothing.
constexpr double constraint_stiffness = 100;
// Balancing is taken to move a slope by at most this many times the largest imbalance.
constexpr double imbalance_reach = 10;

// Marks the coefficients whose slopes are to be balanced: the active ones, and those on a bound
// whose slope may come to point to an infinite side, where no gap would be finite.
Indices mark_balanced(const Penalty& penalty, const Vector& b, const Vector& gradient) {
  Indices marks(b.size());
  double largest = 0;
  for (Index j = 0; j < length(b); ++j) {
    marks[j] = penalty.is_active(j, b[j]) ? 1 : 0;
    if (marks[j] != 0) largest = std::max(largest, penalty.pull(j, b[j], gradient[j]));
  }
  for (Index j = 0; j < length(b) && penalty.has_bounds(); ++j) {
    const bool is_open = penalty.upper(j) - penalty.lower(j) == infinity;
    if (is_open && penalty.is_unpenalised(j) &&
        penalty.pull(j, b[j], gradient[j]) >= -imbalance_reach * largest) {
      marks[j] = 1;
    }
  }
  return marks;
}

bool is_lasso_balanced(const Penalty& penalty, const Vector& b, const Vector& gradient,
                       double wanted) {
  const double allowed = imbalance_share * std::min(wanted, default_tolerance);
  for (Index j = 0; j < length(b); ++j) {
    if (penalty.is_unpenalised(j)) continue;
    if (std::abs(penalty.least_slope(j, b[j], gradient[j])) > allowed * penalty.kink(j))
      return false;
  }
  return true;
}

Indices stepping_columns(const Objective& objective, const Vector& b, const Vector& gradient,
                         const Indices& marks, double wanted) {
  const Shape shape = objective.rows.shape();
  if (objective.steps_on_all()) return sequence(shape.columns);
  Indices unpenalised = objective.columns_where(
      [&](Index j) { return marks[j] != 0 && objective.penalty.is_unpenalised(j); });
  if (is_lasso_balanced(objective.penalty, b, gradient, wanted)) return unpenalised;
  const Indices support = objective.columns_where([&](Index j) { return marks[j] != 0; });
  return length(support) * shape.width <= dense_limit ? support : unpenalised;
}

// Moves the rows' dual slopes and the constraints' multipliers until, for each moving coefficient,
// -v is the penalty's derivative at the end of the steps. The other coefficients take whatever v
// they get.
class Balance {
 public:
  Balance(const Objective& objective, const Vector& b, const Slopes& given, double wanted,
          double scale)
      : objective_(objective),
        rows_(objective.rows),
        penalty_(objective.penalty),
        constraints_(penalty_.constraints()),
        multipliers_(given.multipliers),
        tilt_(given.tilt),
        v_(with_pulls(given.gradient)) {
    multipliers_.resize(constraints_.count(), 0.0);
    const Indices marks = mark_balanced(penalty_, b, v_);
    columns_ = stepping_columns(objective, b, v_, marks, wanted);
    const Indices all = objective.coefficients_of(columns_);
    const double slopes = rows_.loss().traits().tails.length();
    places_ = objective.machine.which(length(all), [&](Index k) {
      const Index j = all[k];
      // Moving slopes that are at their bounds costs in the first order; a ridge may be cheaper.
      const double left = std::abs(v_[j] + penalty_.derivative(j, b[j]));
      const bool absorbed = left < penalty_.curvature()[j] * scale / slopes;
      return marks[j] != 0 && !absorbed && !objective.is_redundant(j);
    });
    moving_ = pick(all, places_);
    for (const int j : moving_) targets_.push_back(penalty_.derivative(j, b[j]));
    Index others = length(b) - length(moving_);
    for (Index j = 0; j < length(b); ++j) others -= objective.is_redundant(j) ? 1 : 0;
    // The rows' weights of a linear loss are projected, so they may not follow a step.
    all_move_ = others == 0 && !rows_.loss().traits().linear;
    pull_sizes_.assign(moving_.size(), 0.0);
    for (Index r = 0; r < constraints_.count(); ++r) {
      for (Index k = 0; k < length(moving_); ++k) {
        pull_sizes_[k] += std::abs(multipliers_[r] * constraints_.normal(r)[moving_[k]]);
      }
    }
    magnitudes_.assign(moving_.size(), 0.0);
    last_.size = rows_.begin_dual();
  }

  // False if the quadratic model promises more than `limit`, in which case nothing has moved.
  bool run(double limit) {
    for (int count = 0, refinements = 0; count < most_steps && !is_balanced(); ++count) {
      if (count == 0 || last_.dropped > 0) {
        factorise();
        refinements = 0;
      } else if (++refinements > most_refinements) {
        break;
      }
      const Vector right = imbalance(), d = factor_.solve(right);
      if (count == 0 && dot(d, right) / 2 > limit) return false;
      step(d);
      if (refinements > 0 && last_.dropped == 0 && !is_balanced()) {
        magnitudes_ = pick(rows_.dual_magnitudes(columns_), places_);
      }
    }
    return true;
  }

  double feasible_scale() const { return last_.scale; }
  double size() const { return last_.size; }
  bool has_dropped() const { return has_dropped_; }
  const Vector& multipliers() const { return multipliers_; }

  // -v, without what is only rounding.
  Vector penalty_slopes() const {
    Vector w(v_.size());
    for (Index j = 0; j < length(w); ++j) w[j] = objective_.is_redundant(j) ? 0 : -v_[j];
    for (Index k = 0; k < length(moving_); ++k) {
      if (is_balanced(k)) w[moving_[k]] = targets_[k];
    }
    return w;
  }

 private:
  Vector with_pulls(Vector gradient) const {
    if (!tilt_.empty()) add_scaled(gradient, 1, tilt_);
    return constraints_.add_pulls(std::move(gradient), multipliers_);
  }

  Vector imbalance() const {
    Vector result(moving_.size());
    for (Index k = 0; k < length(result); ++k) result[k] = -(v_[moving_[k]] + targets_[k]);
    return result;
  }

  // What rounding in the predictors and in the sum can account for.
  double tolerance(Index k) const {
    return objective_.magnitudes.resolution[moving_[k]] * last_.size +
           sum_rounding * (std::abs(targets_[k]) + magnitudes_[k] + pull_sizes_[k]);
  }
  bool is_balanced(Index k) const { return std::abs(v_[moving_[k]] + targets_[k]) <= tolerance(k); }
  bool is_balanced() const {
    for (Index k = 0; k < length(moving_); ++k) {
      if (!is_balanced(k)) return false;
    }
    return true;
  }

  void factorise() {
    gram_ = pick(rows_.dual_gram(columns_, objective_.slack()), places_);
    add_constraints();
    const Vector floors = objective_.pivot_floors(gram_.diagonal(), moving_, least_pivot);
    Bordered whole = gram_;
    whole.add_to_diagonal(pick(penalty_.curvature(), moving_));
    factor_ = BorderedFactor(objective_.machine, std::move(whole), floors);
  }

  // One that binds counts as a row whose slope is its multiplier.
  void add_constraints() {
    binding_ = objective_.machine.which(constraints_.count(), [&](Index r) {
      return multipliers_[r] != 0 || constraints_.is_equality(r);
    });
    if (binding_.empty()) return;
    gram_ = Bordered(std::move(gram_).dense());
    const double stiffest = largest_of(gram_.diagonal());
    stiffness_ = stiffest > 0 ? constraint_stiffness * stiffest : 1;
    for (const int r : binding_) constraints_.add_square(r, stiffness_, moving_, gram_.corner);
  }

  // An inequality's multiplier that would change its sign is dropped.
  void move_multipliers(const Vector& d) {
    for (const int r : binding_) {
      const double next = multipliers_[r] + stiffness_ * sized_dot(constraints_.normal(r), d).value;
      const bool dropped = !constraints_.is_equality(r) && next * multipliers_[r] <= 0;
      multipliers_[r] = dropped ? 0 : next;
      last_.dropped += dropped ? 1 : 0;
    }
  }

  void step(const Vector& d) {
    const Vector whole = spread(d, moving_, length(v_));
    last_ = rows_.dual_step(whole);
    has_dropped_ |= last_.dropped > 0;
    move_multipliers(whole);
    for (Index k = 0; k < length(d); ++k) targets_[k] += penalty_.curvature()[moving_[k]] * d[k];
    magnitudes_.assign(moving_.size(), 0.0);
    if (all_move_ && last_.dropped == 0 && update_without_rows(d)) return;
    v_ = with_pulls(rows_.dual_gradient());
  }

  // A step adds gram * d to v. If that is short enough for its rounding not to matter, and balances
  // v, the result is true and a pass over the rows is spared.
  bool update_without_rows(const Vector& d) {
    const Vector diagonal = gram_.diagonal(), change = gram_.times(objective_.machine, d);
    const double trace = std::accumulate(diagonal.begin(), diagonal.end(), 0.0);
    const double rounding = sum_rounding * trace * norm(d);
    for (Index k = 0; k < length(d); ++k) {
      v_[moving_[k]] += change[k];
      if (std::abs(v_[moving_[k]] + targets_[k]) + rounding > tolerance(k)) return false;
    }
    return true;
  }

  const Objective& objective_;
  Rows& rows_;
  const Penalty& penalty_;
  const Constraints& constraints_;
  Indices columns_, places_, moving_, binding_;
  Vector multipliers_, tilt_, v_;
  double stiffness_ = 0;
  Vector targets_, magnitudes_, pull_sizes_;  // for each moving coefficient
  Bordered gram_;
  BorderedFactor factor_;
  DualStep last_;
  bool all_move_ = false, has_dropped_ = false;
};

Certificate certify_weights(const Objective& objective, const Vector& b, const Assessment& now,
                            const Slopes& slopes, double wanted) {
  const Penalty& penalty = objective.penalty;
  if (!penalty.allows(b)) return {};
  const LossTraits& traits = objective.rows.loss().traits();
  // Where no loss is negative, 0 is a bound as well.
  const double trivial = traits.nonnegative ? std::max(0.0, now.value) : infinity;
  const double room = estimate_margin * wanted * now.scale;
  // A piecewise linear loss has no unit of its own: its decrements are squares of slopes.
  const double unit = traits.is_nonsmooth() ? now.scale / square(traits.kink) : 1;
  Balance balance(objective, b, slopes, wanted, now.scale);
  if (!balance.run(trivial <= room ? infinity : (room - now.residual) / unit)) return {};

  const Vector w = balance.penalty_slopes();
  double scale = balance.feasible_scale(), of_penalty = 0;
  for (Index j = 0; j < length(b); ++j) scale = std::min(scale, penalty.feasible_scale(j, w[j]));
  for (Index j = 0; j < length(b); ++j) of_penalty += penalty.fenchel_gap(j, b[j], scale * w[j]);
  of_penalty += scale * penalty.constraints().fenchel_gap(b, balance.multipliers());
  // Coefficients that dwarf the response cancel in the predictors, and leave their rounding there.
  const double excess =
      objective.typical_norm(b) - large_coefficients * objective.magnitudes.extent;
  const double rounding = epsilon * std::max(0.0, excess) * balance.size();
  const auto gap_within = [&](double rank_gap, double cap) {
    const double gap = rank_gap + objective.rows.dual_gap(scale, cap) + of_penalty + rounding;
    return std::max(0.0, gap < trivial ? gap : trivial);
  };
  double gap =
      gap_within(now.exact.rank_gap, infinity) / (now.cap < infinity ? now.whole : now.scale);
  if (now.cap < infinity) {
    // Slopes that shrink by more than rounding give up that share of the far rows' losses.
    const double given_up = std::max(0.0, 1 - shrink_rounding - scale) * now.whole;
    gap =
        std::max(gap, std::min(gap_within(now.rank_gap, now.cap) + given_up, trivial) / now.scale);
  }
  Certificate found{gap, balance.has_dropped() || scale == 0, traits.linear};
  if (penalty.is_constrained()) {
    found.multipliers = balance.multipliers();
    found.gradient = scaled(w, -1);
  }
  return found;
}

bool has_far_columns(const Objective& objective) {
  const Vector& typical = objective.magnitudes.typical;
  return std::any_of(typical.begin(), typical.end(), [](double size) { return size < 1; });
}

}  // namespace

// A row of extreme leverage may need a weight too small for a solver to find. So if q fails, every
// row gets a trace of its mass. That is still in P(sigma), and as no loss is negative, it takes at
// most the same share off q'l.
Certificate certify(const Objective& objective, const Vector& b, Assessment now,
                    const Slopes& slopes, double wanted) {
  Certificate plain = certify_weights(objective, b, now, slopes, wanted);
  const double allowed = std::min(wanted, default_tolerance);
  if (plain.gap <= allowed || now.residual > allowed * now.scale || !has_far_columns(objective) ||
      objective.risk.spectrum.is_uniform() || !objective.rows.loss().traits().nonnegative) {
    return plain;
  }
  const double cost = blend_share * allowed * now.scale;
  objective.rows.blend(cost / now.whole);
  now.exact.rank_gap += cost;
  now.rank_gap += cost;
  Certificate blended =
      certify_weights(objective, b, now, {objective.rows.gradient(), slopes.multipliers}, wanted);
  blended.blended = true;
  return blended;
}

}  // namespace lrisk
