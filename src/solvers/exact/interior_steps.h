// The interior-point method's variables, and its step. interior.cpp decides when to stop.
#ifndef LRISK_SOLVERS_EXACT_INTERIOR_STEPS_H
#define LRISK_SOLVERS_EXACT_INTERIOR_STEPS_H

#include <tuple>

#include "model/linear_rows.h"
#include "solvers/exact/maxima.h"
#include "solvers/exact/normal_equations.h"
#include "solvers/solver.h"

namespace lrisk {

// A start that claims too small an error is costly, as the first steps then run into the boundary.
// A cold one claims this much. A warm one counts this share of its gradient, times a typical
// coefficient.
constexpr double cold_error = 10, least_warm_error = 1e-3, gradient_share = 0.5;
// A step goes this far towards the boundary, and the further the less centring it needs.
constexpr double least_fraction = 0.95, greatest_fraction = 0.9999;
// A step shorter than this gets a corrector, which aims at so much more.
constexpr double long_enough = 0.9, hoped_gain = 0.3;
// A step may raise the objective by this many times the error.
constexpr double tolerated_rise = 10;
// Below this error, a coefficient is zero if a step leaves less than the first share of it, and
// more than the second of the slack in its slope (Tapia's indicator).
constexpr double settled_error = 1e-5, vanishing_coefficient = 0.3, lasting_slack = 0.7;

// One superquantile of the spectrum. The mean has no threshold.
struct Tail {
  double weight, mass;
  Maxima terms;
  double threshold = 0;

  bool has_threshold() const { return mass < 1; }
};

struct Iterate {
  Vector b, q, slopes;
  double error = infinity;
};

class Interior {
 public:
  Interior(const Objective& objective, LinearRows& rows, Vector start)
      : objective_(objective),
        penalty_(objective.penalty),
        rows_(rows),
        state_(rows.predictions()),
        traits_(rows.loss().traits()),
        b_(std::move(start)),
        moving_(objective.machine.which(length(b_),
                                        [&](Index j) { return !objective.is_redundant(j); })) {}

  // False if the losses overflow.
  bool begin(bool warm) {
    if (!evaluate()) return false;
    for (const Spectrum::Part& part : objective_.risk.spectrum.parts) {
      if (part.weight > 0) add_tail(part, warm);
    }
    set_pieces();
    const Vector slopes = correlate(row_pulls());
    add_kinks(slopes);
    set_pieces();
    error_ = warm ? warm_error(slopes) : cold_error * now_.whole / now_.scale;
    product_ = error_ * now_.scale / pairs();
    each_sum([&](Maxima& terms) { terms.centre(product_); });
    return true;
  }

  // False if no step could be taken.
  bool step() {
    const NormalEquations equations = linearise();
    each_sum([](Maxima& terms) { terms.aim(0, false); });
    const double predicted = std::min(1.0, find_direction(equations));
    const double centring = std::pow(complementarity(predicted) / complementarity(0), 3);
    const double aim = std::max(centring * product_, least_product());
    each_sum([&](Maxima& terms) { terms.aim(aim, true); });
    const double longest = lengthen(equations, find_direction(equations), aim);
    const double fraction = std::clamp(1 - centring, least_fraction, greatest_fraction);
    const double t = safe_length(std::min(1.0, fraction * longest));
    if (!(t > 0)) return false;
    add_scaled(b_, t, move_.coefficients);
    kinks_.advance(t);
    for (Index k = 0; k < length(tails_); ++k) {
      tails_[k].terms.advance(t);
      tails_[k].threshold += t * move_.thresholds[k];
    }
    if (error_ < settled_error) fix_zeros(t);
    if (!evaluate()) return false;
    set_pieces();
    product_ = complementarity(0) / pairs();
    error_ = std::max(product_ * pairs(), shortage()) / now_.scale;
    return std::isfinite(error_);
  }

  double value() const { return now_.value; }
  double error() const { return error_; }
  Iterate iterate() const {
    Iterate result{b_, weights(), row_pulls(), error_};
    for (Index i = 0; i < length(result.q); ++i) result.slopes[i] /= result.q[i];
    return result;
  }

  // Brings the rows to the current point. False if the losses overflow.
  bool evaluate() {
    if (!std::isfinite(objective_.at(b_))) return false;
    now_ = assess(objective_, b_);
    return true;
  }

 private:
  // A row's pieces are the branches of its loss and then, under a threshold, 0. Their variable is
  // the row's predictor if the loss is non-smooth, and otherwise the loss itself.
  Index branches() const { return traits_.is_nonsmooth() ? 2 : 1; }

  // The derivatives of those variables in the predictors.
  const Vector& chain() const { return traits_.is_nonsmooth() ? ones_ : state_.slopes(); }

  // The weight q of each row.
  Vector weights() const {
    Vector q(state_.rows(), 0.0);
    for (const Tail& tail : tails_) {
      for (Index i = 0; i < length(q); ++i) {
        for (Index p = 0; p < branches(); ++p) q[i] += tail.terms.term(i)[p].z;
      }
    }
    return q;
  }
  // That times its dual slope.
  Vector row_pulls() const {
    Vector result(state_.rows(), 0.0);
    for (const Tail& tail : tails_) tail.terms.add_pulls(result);
    return result;
  }

  void add_tail(const Spectrum::Part& part, bool warm) {
    const Index shifted = part.parameter > 0 ? branches() : 0;
    Tail tail{part.weight, 1 - part.parameter, {branches() + (shifted > 0 ? 1 : 0), shifted}};
    Ranking& ranking = rows_.ranking();
    const bool centred = warm && !ranking.centre().empty();
    for (int i = 0; i < state_.rows(); ++i) {
      const double mass = ranking.masses()[i];
      // No row can take more than all the weight, so a larger bound on it changes nothing.
      const double bound = mass < 2 * tail.mass ? mass / tail.mass : 2;
      const double given = centred ? mass * ranking.centre()[i] : mass / ranking.total();
      const double q = tail.has_threshold() ? std::min(given, bound) : bound;
      Piece* own = tail.terms.add(i);
      own[0].z = part.weight * q;
      if (traits_.is_nonsmooth()) {
        const double slope = warm ? state_.centre()[i] : 0;
        own[1].z = own[0].z * (slope - traits_.tails.lowest) / traits_.kink;
        own[0].z -= own[1].z;
      }
      if (tail.has_threshold()) own[branches()].z = part.weight * (bound - q);
    }
    if (tail.has_threshold()) {
      const double above = std::max(tail.mass, ranking.lightest() / 2);
      const double cut = ranking.rough_quantile({state_.losses().data()}, above, state_.rows());
      tail.threshold = std::isfinite(cut) ? cut : 0;
    }
    tails_.push_back(std::move(tail));
  }

  // A coefficient at zero starts with the dual variables that would keep it there.
  void add_kinks(const Vector& slopes) {
    for (int j = 0; j < length(b_); ++j) {
      if (penalty_.kink(j) == 0) continue;
      const double side = b_[j] != 0 ? sign_of(b_[j]) : -slopes[j] / penalty_.kink(j);
      Piece* own = kinks_.add(j);
      own[1].z = std::clamp((1 + side) / 2, 0.0, 1.0);
      own[0].z = 1 - own[1].z;
    }
  }

  void set_pieces() {
    const auto set_branches = [](Piece* own, Range slopes, double x, double threshold) {
      own[0].slope = slopes.lowest;
      own[1].slope = slopes.highest;
      for (Index p = 0; p < 2; ++p) own[p].value = own[p].slope * x - threshold;
    };
    for (Index k = 0; k < kinks_.count(); ++k) {
      const int j = kinks_.owner(k);
      set_branches(kinks_.term(k), {-penalty_.kink(j), penalty_.kink(j)}, b_[j], 0);
    }
    for (Tail& tail : tails_) {
      for (Index i = 0; i < state_.rows(); ++i) {
        Piece* own = tail.terms.term(i);
        if (traits_.is_nonsmooth()) {
          set_branches(own, traits_.tails, state_.eta()[i], tail.threshold);
        } else {
          own[0].value = state_.losses()[i] - tail.threshold;
          own[0].slope = 1;
        }
      }
    }
  }

  double warm_error(const Vector& slopes) const {
    const double used = length(b_) - std::count(b_.begin(), b_.end(), 0.0);
    const double typical = norm(b_) / std::sqrt(std::max(used, 1.0));
    double error = shortage();
    for (Index j = 0; j < length(b_); ++j) {
      error += gradient_share * typical * std::abs(penalty_.least_slope(j, b_[j], slopes[j]));
    }
    return std::clamp(error / now_.scale, least_warm_error, 1.0);
  }

  template <class Change>
  void each_sum(Change&& change) {
    change(kinks_);
    for (Tail& tail : tails_) change(tail.terms);
  }
  template <class Measure>
  double total(Measure&& measure) const {
    double sum = measure(kinks_);
    for (const Tail& tail : tails_) sum += measure(tail.terms);
    return sum;
  }
  double pairs() const {
    return total([](const Maxima& terms) { return static_cast<double>(terms.pairs()); });
  }
  double shortage() const {
    return total([](const Maxima& terms) { return terms.shortage(); });
  }
  double complementarity(double t) const {
    return total([&](const Maxima& terms) { return terms.complementarity(t); });
  }

  Vector correlate(const Vector& by_row) const {
    rows_.count_pass();
    return state_.design().correlate(by_row.data(), chain().data(), state_.width());
  }

  NormalEquations linearise() {
    Vector of_rows(state_.rows(), 0.0), of_columns = penalty_.curvature(), unused(b_.size(), 0.0);
    kinks_.add_curvature(of_columns, unused);
    std::vector<ThresholdCurvature> of_thresholds;
    for (Tail& tail : tails_) {
      Vector cross(of_rows.size(), 0.0);
      const double own = tail.terms.add_curvature(of_rows, cross);
      of_thresholds.push_back({own, tail.has_threshold() ? correlate(cross) : unused});
    }
    return {objective_.machine, row_matrix(of_rows), moving_, of_columns, of_thresholds};
  }

  // The losses' own curvature, plus that which the method gives each row's variable.
  Bordered row_matrix(Vector of_rows) const {
    const Index n = state_.rows(), width = state_.width();
    const Vector q = weights();
    if (width == 1) {
      Vector own;
      state_.curvatures(own);
      for (Index i = 0; i < n; ++i) of_rows[i] = of_rows[i] * square(chain()[i]) + q[i] * own[i];
      return bordered_gram(state_, of_rows, moving_);
    }
    const Indices columns = sequence(state_.design().columns());
    Terms terms{sequence(n), chain(), width, {}};
    for (Index at = 0; at < n * width; ++at) terms.factors[at] *= std::sqrt(of_rows[at % n]);
    Matrix matrix = coupled_gram(state_, q, state_.slopes(), columns);
    add_scaled(matrix.values, 1, state_.design().gram(terms, columns).values);
    return Bordered(pick(matrix, moving_));
  }

  // Newton's direction towards the aim. Returns the longest step along it.
  double find_direction(const NormalEquations& equations) {
    Vector by_row(state_.rows(), 0.0), pulls;
    for (Tail& tail : tails_) {
      const double pull = tail.terms.add_aimed_pulls(by_row);
      pulls.push_back(tail.has_threshold() ? tail.weight + pull : 0);
    }
    Vector gradient = penalty_.with_ridge(correlate(by_row), b_);
    kinks_.add_aimed_pulls(gradient);
    move_ = equations.solve(gradient, std::move(pulls));
    rows_.set_direction(move_.coefficients);
    Vector changes(state_.rows(), 0.0);
    for (Index first = 0; first < length(chain()); first += state_.rows()) {
      const double *slopes = &chain()[first], *along = &state_.along()[first];
      for (Index i = 0; i < length(changes); ++i) changes[i] += slopes[i] * along[i];
    }
    double longest = kinks_.follow(move_.coefficients, 0);
    for (Index k = 0; k < length(tails_); ++k) {
      longest = std::min(longest, tails_[k].terms.follow(changes, move_.thresholds[k]));
    }
    return longest;
  }

  // Without a penalty, the loss of a class or a count may fall for ever, by a constant factor a
  // step. Products that fell faster would leave those rows without weight, and free to run off.
  double least_product() const {
    constexpr double pace = 0.6;
    const bool may_fall = !traits_.of_residual && penalty_.is_absent();
    return may_fall ? pace * shortage() / pairs() : 0;
  }

  // Gondzio's corrector makes room for a longer step, and costs little beside a factorisation.
  double lengthen(const NormalEquations& equations, double longest, double product) {
    if (longest >= long_enough) return longest;
    auto before = std::make_tuple(tails_, kinks_, move_, state_.along());
    const double hoped = std::min(1.0, longest + hoped_gain);
    each_sum([&](Maxima& terms) { terms.even_out(hoped, product); });
    const double reached = find_direction(equations);
    if (reached > longest) return reached;
    std::tie(tails_, kinks_, move_, state_.along()) = std::move(before);
    return longest;
  }

  // The direction takes a smooth loss to be quadratic, which an exponential one is far from.
  double safe_length(double t) {
    if (traits_.is_nonsmooth() || traits_.quadratic) return t;
    const double highest = now_.value + tolerated_rise * error_ * now_.whole;
    for (; t > epsilon; t /= 2) {
      Vector point = b_;
      add_scaled(point, t, move_.coefficients);
      if (rows_.probe(t, {}).value + penalty_.value(point) <= highest) return t;
    }
    return 0;
  }

  // After a step of length t. A coefficient that is put at zero stays there.
  void fix_zeros(double t) {
    const double least_slack = std::sqrt(complementarity(0) / now_.scale);
    for (Index k = kinks_.count() - 1; k >= 0; --k) {
      const Piece* own = kinks_.term(k);
      const Piece& lesser = own[0].z < own[1].z ? own[0] : own[1];
      const int j = kinks_.owner(k);
      const double before = b_[j] - t * move_.coefficients[j];
      const bool vanishes = std::abs(b_[j]) <= vanishing_coefficient * std::abs(before);
      const bool lasts = lesser.z > lasting_slack * (lesser.z - t * lesser.dz);
      if (!(vanishes && lasts && lesser.z > least_slack)) continue;
      b_[j] = 0;
      kinks_.remove(k);
      moving_.erase(std::lower_bound(moving_.begin(), moving_.end(), j));
    }
  }

  const Objective& objective_;
  const Penalty& penalty_;
  LinearRows& rows_;
  Predictions& state_;
  const LossTraits& traits_;
  const Vector ones_ = Vector(state_.rows(), 1.0);

  Vector b_;
  Indices moving_;  // the coefficients that are not held
  std::vector<Tail> tails_;
  Maxima kinks_{2, 0};
  Assessment now_;
  Move move_;
  double product_ = 0;  // the mean of z w
  double error_ = 1;
};

}  // namespace lrisk

#endif
