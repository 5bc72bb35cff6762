#include "solvers/exact/newton.h"

#include <utility>

#include "model/feasibility.h"
#include "solvers/exact/direction.h"
#include "solvers/exact/line_search.h"
#include "solvers/exact/schedule.h"

namespace lrisk {
namespace {

// Most problems are solved in half as many.
constexpr int many_steps = 40;

class Newton {
 public:
  Newton(const Objective& objective, Start start, Stopping stopping, Trace& trace, Solution earlier)
      : objective_(objective),
        rows_(objective.rows),
        traits_(rows_.loss().traits()),
        stopping_(stopping),
        trace_(trace),
        b_(std::move(start.b)),
        entropic_start_(start.entropic),
        relative_width_(std::min(start.narrowing * start.relative_width, 1.0)),
        best_(std::move(earlier)) {}

  Solution run() {
    objective_.large_slack = rough_slack;
    peak_ = rows_.set_risk(objective_.risk);
    target_ = choose_target();
    if (!measure_plainly()) return {b_, infinity, infinity, infinity, {}};
    if (trace_.objective.empty()) trace_.record(rows_.passes(), now_.value);

    const bool perfect =
        traits_.nonnegative && now_.value <= stopping_.tol * objective_.magnitudes.floor;
    // Far responses make up the objective, but matter only where the rows are ranked.
    const bool spans_all = relative_width_ == 1 && peak_ > 1 + 1e-9;
    if (spans_all && !perfect && !traits_.linear) fit_mean_roughly();
    set_proximal(relative_width_ * (spans_all ? std::max(now_.value, size()) : size()));
    if (entropic_start_ && may_turn_entropic() && !perfect) turn_entropic();
    now_ = assess(objective_, b_);
    pending_ = !perfect && !objective_.steps_on_all() && wants_more_columns();
    const double runaway = runaway_distance(objective_, b_);
    while (true) {
      const bool last = trace_.iterations() >= stopping_.max_iter ||
                        has_run_off(objective_, b_, runaway) ||
                        (schedule_.is_hopeless() && stopping_.tol > 0) ||
                        objective_.penalty.count_active(b_) > stopping_.most_active;
      // Rough Hessians will do while the steps go as predicted.
      if (last || schedule_.inner_steps() > 4 || memory_.share > 0) objective_.large_slack = 0.05;
      if (check(last) || last) break;
      if (is_smoothed() && schedule_.status(standing()) != InnerStatus::running) next_inner();
      step();
      follow_valley();
      refresh_predictors();
      now_ = assess(objective_, b_);
      trace_.record(rows_.passes(), now_.value);
    }
    if (best_.coefficients != b_) {
      rows_.move_to(best_.coefficients);
      rows_.probe(0, proximal_);
      trace_.objective.back() = best_.objective;
    }
    best_.relative_width = std::min(0.5, width_ / scale());
    best_.ran_off = has_run_off(objective_, b_, runaway);
    return best_;
  }

 private:
  double best_gap() const { return best_.certificate.gap; }
  double scale() const { return now_.scale; }
  // The same, but it follows an objective that falls to zero.
  double size() const { return traits_.nonnegative ? std::min(now_.value, scale()) : scale(); }

  // Coefficients have the square root of the objective's precision, so a fit goes beyond `tol`
  // where that is cheap: on small data, and for a generalised linear model, where Newton is fast.
  double choose_target() const {
    const bool is_glm =
        peak_ <= 1 + 1e-9 && !traits_.is_nonsmooth() && objective_.penalty.is_absent();
    const double tol = stopping_.tol;
    if (!stopping_.polish || tol >= 1e-5) return tol;
    if (is_glm) return std::min(tol, 1e-15);
    return objective_.is_small() ? std::max(1e-4 * tol, std::min(tol, 1e-14)) : tol;
  }

  bool measure_plainly() {
    if (!std::isfinite(rows_.probe(0, {}).value)) return false;
    now_ = assess(objective_, b_);
    return std::isfinite(now_.value);
  }

  // `width` is about the range of losses that the proximal terms blur.
  void set_proximal(double width) {
    const double least = 1e-15 * std::min(objective_.magnitudes.floor, scale());
    width_ = width = std::max({width, least_width_ * size(), least, 1e-200});
    const double ranks = peak_ > 1 + 1e-9 ? width / (peak_ + 1) : 0;
    proximal_.weights = ranks > objective_.risk.smoothing ? ranks : 0;
    proximal_.slopes = traits_.is_nonsmooth() ? 4 * width / square(traits_.kink) : 0;
    probe_here();
    schedule_.begin_inner();
  }

  void probe_here() {
    here_ = rows_.probe(0, proximal_);
    here_.value += objective_.penalty.value(b_);
    gradient_.clear();
    memory_.secants.clear();
    last_step_ = {};
  }

  // Steps update the predictors, which gathers rounding in proportion to the distance travelled. So
  // do the linear constraints.
  void refresh_predictors() {
    constexpr double longest_journey = 16;
    const bool drifted = !objective_.penalty.constraints().hold_at(b_);
    if (!drifted && travelled_ <= longest_journey * (rows_.loss().span(scale()) + norm(b_))) return;
    if (drifted) make_feasible(objective_.machine, objective_.penalty, b_);
    travelled_ = 0;
    rows_.move_to(b_);
    probe_here();
  }

  // Far from the optimum the mean loss is a better guide than a tail of it.
  void fit_mean_roughly() {
    for (int count = 0; count < 6 && trace_.iterations() < stopping_.max_iter; ++count) {
      peak_ = rows_.set_risk({});
      set_proximal(std::max(now_.value, size()));
      const double promised = step();
      peak_ = rows_.set_risk(objective_.risk);
      measure_plainly();
      trace_.record(rows_.passes(), now_.value);
      if (traits_.quadratic || promised < 0.2 * std::abs(here_.value)) break;
    }
    memory_.share = 0;
  }

  const Vector& gradient() {
    if (gradient_.empty()) gradient_ = rows_.gradient();
    return gradient_;
  }

  bool wants_more_columns() {
    for (Index j = 0; j < length(b_); ++j) {
      const Penalty& penalty = objective_.penalty;
      if (!penalty.is_active(j, b_[j]) && penalty.pull(j, b_[j], gradient()[j]) > 0) return true;
    }
    return false;
  }

  // A first step is the longest, so it also takes the columns that nearly want to enter. After many
  // steps, what holds the method up may be a column that it has left out.
  double needed_pull() const {
    constexpr double nearly = 0.93;
    return steps_ == 1 ? nearly : steps_ > many_steps ? 0 : 1;
  }

  // Returns the gain that the step's model promised.
  double step() {
    // Only a squared loss is sure to have curvature wherever it has a slope, and a lasso has none.
    // A linear loss has it only where rows tie, so its model says little of a long step.
    const bool is_plain = !objective_.penalty.has_kinks() && !objective_.penalty.is_constrained();
    const double multiple = traits_.linear       ? 3
                            : !traits_.quadratic ? 300
                            : is_plain           ? infinity
                                                 : 1e8;
    const double radius = multiple * (rows_.loss().span(now_.whole) + norm(b_));
    if (!last_step_.move.empty()) {
      add_scaled(last_step_.change, 1, gradient());
      memory_.secants.push_back(std::exchange(last_step_, {}));
    }
    ++steps_;
    const Direction direction =
        newton_direction(objective_, b_, gradient(), radius, needed_pull(), memory_);
    const Vector& d = direction.step;
    here_.slope = dot(gradient(), d) + objective_.penalty.slope(b_, d, 0);
    const double predicted = -here_.slope / 2;
    const Searched found =
        predicted > 0 ? line_search(objective_, b_, d, here_, proximal_) : Searched{0, here_};
    // Conjugate gradients find the stiff directions first, and may promise far too little.
    const double least =
        0.1 * square(direction.gradient_norm * rows_.loss().span(scale())) / scale();
    const double promised = std::max(found.t == 0 ? 0 : predicted, least);
    const bool as_predicted = found.t > 0.5 && found.t < 2 && norm(d) < 0.1 * radius;
    schedule_.record({found.t, as_predicted, promised, has_gained(found)}, now_.residual);
    travelled_ += found.t * norm(d);
    memory_.share = found.t < 0.5 ? 0.3 : 0;
    memory_.moved_far = predicted > 0.01 * scale();
    if (objective_.slack() >= rough_slack) last_step_ = {scaled(d, found.t), scaled(gradient_, -1)};
    here_ = found.probe;
    gradient_.clear();
    pending_ = false;
    for (Index j = 0; j < length(d) && found.t > 0 && found.t < 1; ++j) {
      const double left = objective_.penalty.longest_step(j, b_[j], (1 - found.t) * d[j]);
      pending_ |= std::abs(left - 1) < 1e-9;
    }
    return promised;
  }

  bool has_gained(const Searched& found) const {
    // Far rows drown a difference of values in their rounding, but not the slopes.
    const double gain = now_.cap < infinity ? -found.t * (here_.slope + found.probe.slope) / 2
                                            : here_.value - found.probe.value;
    return gain > 1e-12 * scale();
  }

  // Curvature below the Hessian's rounding makes the steps zigzag. Two of them together point along
  // the valley (the method of parallel tangents).
  void follow_valley() {
    constexpr int first = 12;
    const int steps = schedule_.inner_steps();
    if (steps < first || steps % 2 != 0) return;
    const Vector from = std::exchange(waypoint_, b_);
    if (steps == first) return;
    const Penalty& penalty = objective_.penalty;
    Vector d(b_.size());
    for (Index j = 0; j < length(d); ++j) {
      const bool moves = penalty.is_active(j, b_[j]) || penalty.constraints().count() > 0;
      d[j] = moves ? b_[j] - from[j] : 0;
    }
    const double farthest = penalty.farthest_step(b_, d);
    if (farthest < 1) d = scaled(std::move(d), std::max(0.0, farthest));
    here_.slope = dot(gradient(), d) + objective_.penalty.slope(b_, d, 0);
    if (!(here_.slope < 0)) return;
    const Searched found = line_search(objective_, b_, d, here_, proximal_);
    if (has_gained(found)) schedule_.record_gain();
    here_ = found.probe;
    pending_ = penalty.has_breakpoints();
    gradient_.clear();
  }

  bool is_smoothed() const { return proximal_.weights > 0 || proximal_.slopes > 0; }

  Standing standing() const {
    double active = 0;
    for (Index j = 0; j < length(b_); ++j) {
      active += b_[j] != 0 && !objective_.penalty.is_on_bound(j, b_[j]) ? 1 : 0;
    }
    // A hard problem makes sure of the tolerance before it goes beyond it.
    const bool hard = steps_ > many_steps && best_gap() > stopping_.tol;
    const double aim = hard ? stopping_.tol : target_;
    return {now_.residual, here_.proximal, now_.residual > 0.5 * aim * scale(), active,
            rows_.shape().units * width_ / scale()};
  }

  bool may_turn_entropic() const { return proximal_.weights > 0 && objective_.risk.smoothing == 0; }

  // Under a steep spectrum, or where classes are separated, the optimal weights span many orders of
  // magnitude, and a quadratic proximal term hides the light rows. An entropic one keeps them in
  // view. The smoothing that selects it is far below rounding, however far the objective falls.
  void turn_entropic() {
    Risk risk = objective_.risk;
    risk.smoothing = 1e-30 * std::min(scale(), objective_.magnitudes.floor);
    risk.divergence = Divergence::kl;
    rows_.set_risk(risk);
    schedule_.record_gain();
    least_width_ = 1e-4;
    set_proximal(size());
  }

  void next_inner() {
    const NextInner next = schedule_.conclude(standing());
    if (next.keeps_failing && may_turn_entropic()) return turn_entropic();
    if (next.recentre) rows_.recentre();
    memory_.share = 0.5;
    // The width follows an objective that falls to zero, but kinks must not sharpen on the way.
    set_proximal(std::min(
        width_ * next.width_factor,
        std::max(traits_.is_nonsmooth() ? width_ : 0, 1e6 * std::max(now_.value, size()))));
  }

  // Keeps the best certified point. True if there is no need to go on.
  bool check(bool last) {
    // With no tolerance the steps go on past the optimum, where rounding can lead them away again.
    const double tol = stopping_.tol > 0 ? stopping_.tol : default_tolerance;
    const bool converged = best_gap() <= tol;
    const double wanted = last ? infinity : std::min(best_gap(), tol);
    if (last || (now_.residual <= wanted * scale() && !pending_)) {
      const Certificate certificate =
          certify(objective_, b_, now_, {gradient(), memory_.multipliers}, wanted);
      const double gap = certificate.gap;
      // Far from the optimum a gap says little, and the lower objective is the better guide.
      const bool is_far = best_gap() > std::max(tol, near_gap);
      if (gap < best_gap() || (last && is_far && !(now_.value > best_.objective))) {
        if (gap < 0.5 * best_gap()) schedule_.record_gain();
        best_ = {b_, now_.value, now_.exact.risk, scale(), certificate};
        rows_.hold();
      }
      if (certificate.blended) probe_here();
    }
    extra_steps_ += converged ? 1 : 0;
    return stopping_.tol > 0 && (best_gap() <= target_ || extra_steps_ >= 8);
  }

  Objective objective_;
  Rows& rows_;
  const LossTraits& traits_;
  Stopping stopping_;
  Trace& trace_;

  Vector b_, gradient_, waypoint_;
  bool entropic_start_;
  double relative_width_, target_ = 0;
  double width_ = 0, peak_ = 1, travelled_ = 0;
  Schedule schedule_{length(b_)};
  double least_width_ = 1e-7;  // below it, rounding in the losses would show in the weights
  HessianMemory memory_;
  Secant last_step_;  // its change still lacks the gradient at its end
  Proximal proximal_;
  Probe here_;
  Assessment now_;
  bool pending_ = false;  // some coefficients are on their way to a breakpoint, or from one
  int steps_ = 0, extra_steps_ = 0;
  Solution best_;
};

}  // namespace

Solution newton(const Objective& objective, Start start, Stopping stopping, Trace& trace,
                Solution earlier) {
  return Newton(objective, std::move(start), stopping, trace, std::move(earlier)).run();
}

}  // namespace lrisk
