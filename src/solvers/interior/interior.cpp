#include "solvers/interior/interior.h"

#include "model/feasibility.h"
#include "solvers/interior/certify.h"
#include "solvers/interior/starts.h"
#include "solvers/interior/working_set.h"

namespace lrisk {
namespace {

// Newton's matrix is dense over at most this many coefficients, besides a factor's levels. A
// portfolio's assets may each be traded in three ranges.
constexpr Index most_dense_columns = 4000, most_trades = 3 * most_dense_columns;
// A start that claims too small an error is costly, as the first steps then run into the boundary.
// From anywhere, the method claims this multiple of the objective. From a central point it claims
// the second, or under a linear loss the third multiple of a typical loss.
constexpr double cold_error = 10, central_error = 0.3, central_linear_error = 1;
// The method's measure of its relative error aims below the tolerance, which leaves the certificate
// room. Zeros and bounds show only at a small error. Rounding stops the method at about the least
// error, and newton() can finish from a useful one.
constexpr double target_share = 0.02, exact_error = 2e-10, least_error = 1e-13, useful_error = 1e-6;
// From this error on, a step shows which variables end on a breakpoint.
constexpr double late_error = 1e-5;
// It gives up after this many steps that have not halved the error, or the second number once
// the error is nearly rounding.
constexpr int idle_limit = 30, final_idle_limit = 4;
// It also gives up after this many certificates that fall short.
constexpr int most_failures = 4;
// From this share of the distance at which coefficients have run off, it looks whether they would.
constexpr double suspect_share = 1e-5;
// A cap whose multiplier is this large all but replaces the objective, and likely cannot be met.
constexpr double hopeless_multiplier = 1e6;
// As many rows as there are coefficients may end on a kink. Beyond the rows that must be kept, the
// first working set has this many for each moving coefficient, and later ones the second number.
constexpr double first_spare_rows = 1.25, later_spare_rows = 1.6, least_spare_rows = 30;
// From a central point, those that end in a tail are among this many times its rows.
constexpr double tail_multiple = 4;
// A sample for the first step has this many rows for each coefficient, and so many more.
constexpr Index sampled_rows_each = 20, least_sampled_rows = 1000;

class InteriorRun {
 public:
  // The rows are evaluated at b.
  InteriorRun(const Objective& objective, const Caps& caps, const Vector& b)
      : objective_(objective),
        caps_(caps),
        rows_(dynamic_cast<LinearRows&>(objective.rows)),
        now_(assess(objective, b)),
        method_(objective, caps, first_tails(objective, caps, rows_), b),
        working_(rows_, tails(), objective.takes_shortcuts && !objective.is_small()),
        start_(b),
        runaway_(runaway_distance(objective, b)) {}

  // Each of these three is false if the losses overflow.
  bool begin_cold() {
    return method_.begin(rows_, first_fills(rows_, tails(), false), cold_error * now_.whole, false);
  }
  // From a point whose losses are like those at the optimum.
  bool begin_central() {
    const Vector& losses = rows_.predictions().losses();
    const double tail_rows = tails()[0].mass() * length(losses);
    choose_rows(epsilon, std::max(spare_rows(first_spare_rows), tail_multiple * tail_rows));
    const double typical = std::max(now_.whole, norm(losses) / std::sqrt(length(losses)));
    const double error =
        rows_.loss().traits().linear ? central_linear_error * typical : central_error * now_.whole;
    LinearRows& chosen = working_.rows();
    return method_.begin(chosen, first_fills(chosen, tails(), false), error, false);
  }
  bool begin_warm(double relative_width) {
    choose_rows(std::max(relative_width, epsilon), spare_rows(first_spare_rows));
    const Fills fills = working_.gather(first_fills(rows_, tails(), true));
    return method_.begin(working_.rows(), fills, now_.scale, true);
  }

  // Where a cold start's first step leads, if that is better. It is about the fit to the mean.
  std::optional<Vector> first_step() {
    const double before = now_.value;
    if (!begin_cold() || !method_.step(false) || !measure_all() || now_.value > before) return {};
    return b();
  }

  std::optional<Solution> run(Stopping stopping, Trace& trace) {
    if (trace.objective.empty()) trace.record(rows_.passes(), now_.value);
    target_ = first_target(stopping);
    for (; !is_stuck() && trace.iterations() < stopping.max_iter; ++idle_) {
      if (!method_.step(error() < late_error)) break;
      const bool is_last = error() <= target_ || trace.iterations() + 1 == stopping.max_iter;
      const bool is_due = working_.is_due(method_.work(), method_.reach()) || is_last;
      if (is_due && !measure_all()) break;
      trace.record(rows_.passes(), now_.value);
      note_progress();
      if (!is_due) continue;
      if (const std::optional<Vector> far = far_point()) return gave_up(*far);
      if (!working_.has_missed(tails())) {
        if (std::optional<Solution> solution = check(stopping.tol)) return solution;
      }
      if (!review()) break;
    }
    const bool is_out = trace.iterations() >= stopping.max_iter && best_.error < infinity;
    if (best_.error > useful_error && !is_out) return {};
    return certify_iterate(objective_, caps_, best_, stopping.tol);
  }

 private:
  const Vector& b() const { return method_.penalty().b(); }
  const std::vector<Tail>& tails() const { return method_.risk().tails(); }
  double error() const { return method_.error() / now_.scale; }
  double spare_rows(double each) const {
    return least_spare_rows + each * length(method_.penalty().moving());
  }

  void choose_rows(double relative_width, double spare) {
    const Reach reach{relative_width * now_.scale, relative_width * rows_.loss().span(now_.scale)};
    if (working_.review(tails(), reach, spare, true)) working_.adopt_choice(tails());
  }

  // As Newton's method does, a small problem under limits goes beyond the tolerance.
  double first_target(Stopping stopping) const {
    const bool is_limited = objective_.penalty.is_constrained() || caps_.count() > 0;
    if (is_limited && stopping.polish && objective_.is_small()) return least_error;
    const bool has_ends = is_limited || objective_.penalty.has_kinks();
    return std::clamp(target_share * stopping.tol, least_error, has_ends ? exact_error : infinity);
  }

  bool measure_all() {
    if (!working_.is_all()) rows_.move_to(b());
    if (!std::isfinite(rows_.probe(0, {}).value)) return false;
    now_ = assess(objective_, b());
    return true;
  }

  // Keeps the best iterate, and gives the solution once that is certified.
  std::optional<Solution> check(double tol) {
    if (error() > target_) {
      if (failures_ == 0 && error() < best_.error) best_ = iterate();
      return {};
    }
    Solution solution = certify_iterate(objective_, caps_, iterate(), tol);
    if (solution.certificate.gap <= tol) return solution;
    if (solution.certificate.gap <= best_gap_) best_ = iterate();
    best_gap_ = std::min(best_gap_, solution.certificate.gap);
    ++failures_;
    target_ = std::max(error() / 2, least_error);
    objective_.at(b());
    return {};
  }

  bool is_stuck() const {
    return failures_ == most_failures ||
           idle_ >= (best_.error < exact_error ? final_idle_limit : idle_limit);
  }

  void note_progress() {
    // Early on, the error may rise while the residuals fall.
    if (error() > late_error) residual_share_ *= 1 - method_.last_length();
    const bool has_halved = error() < halved_ / 2;
    if (has_halved) halved_ = error();
    if (has_halved || (residual_share_ < residual_halved_ / 2 && residual_halved_ > late_error)) {
      residual_halved_ = residual_share_;
      idle_ = 0;
    }
  }

  Iterate iterate() const {
    return {b(), method_.penalty().held_multipliers(), method_.risk().cap_multipliers(),
            working_.scatter(method_.risk().fills()), error()};
  }

  bool review() {
    // Rows that were given back too soon are not left out again until the error has halved.
    const bool may_shrink = method_.error() < changed_at_ / 2;
    if (!working_.review(tails(), method_.reach(), spare_rows(later_spare_rows), may_shrink)) {
      return true;
    }
    changed_at_ = std::min(changed_at_, method_.error());
    const Fills fills = working_.scatter(method_.risk().fills());
    working_.adopt_choice(tails());
    if (!method_.change_rows(working_.rows(), working_.gather(fills))) return false;
    // The error was that of a relaxation. The margin grows with each miss, so this cannot go on.
    halved_ = std::max(halved_, error());
    return true;
  }

  // A point that has run off, or whose multipliers have. It may lie ahead, if the objective falls
  // all the way there from the start.
  std::optional<Vector> far_point() {
    const bool is_hopeless = largest_of(method_.risk().cap_multipliers()) > hopeless_multiplier;
    if (is_hopeless || has_run_off(objective_, b(), runaway_)) return b();
    if (caps_.count() > 0 || !has_run_off(objective_, b(), suspect_share * runaway_)) return {};
    Vector far = b();
    add_scaled(far, -1, start_);
    far = scaled(std::move(far), 2 / suspect_share);
    add_scaled(far, 1, start_);
    make_feasible(objective_.machine, objective_.penalty, far);
    const bool falls = objective_.at(far) < now_.value - now_.whole;
    objective_.at(b());
    if (falls && has_run_off(objective_, far, runaway_)) return far;
    return {};
  }

  Solution gave_up(Vector point) {
    make_feasible(objective_.machine, objective_.penalty, point);
    const double value = objective_.at(point);
    rows_.hold();
    Solution solution{point, value, value - objective_.penalty.value(point), now_.scale, {}};
    solution.ran_off = true;
    return solution;
  }

  const Objective& objective_;
  const Caps& caps_;
  LinearRows& rows_;
  Assessment now_;  // of all rows, when they were last measured
  Interior method_;
  WorkingSet working_;
  const Vector start_;
  const double runaway_;
  Iterate best_;
  double target_ = 0, best_gap_ = infinity, halved_ = infinity;
  double residual_share_ = 1, residual_halved_ = 1;  // of the start's, now and when last halved
  double changed_at_ = infinity;  // the least error at which the rows have changed
  int idle_ = 0, failures_ = 0;
};

// A start whose losses are like those at the optimum: equal holdings, or about the fit to the mean.
Vector central_start(const Objective& objective, const Caps& caps, const Vector& cold) {
  Vector b = spread_evenly(objective, cold);
  if (objective.rows.loss().traits().linear) return b;
  const Shape shape = objective.rows.shape();
  const Index count = least_sampled_rows + sampled_rows_each * shape.size();
  const auto sample = 2 * count < shape.rows ? objective.rows.sample(count) : nullptr;
  if (sample) sample->set_risk(objective.risk);
  const Objective part = objective.on(sample ? *sample : objective.rows);
  if (!std::isfinite(part.at(b))) return cold;
  return InteriorRun(part, caps, b).first_step().value_or(b);
}

}  // namespace

LinearRows* interior_rows(const Objective& objective, const Caps& caps) {
  auto* rows = dynamic_cast<LinearRows*>(&objective.rows);
  const auto has_steps_only = [](const Spectrum& spectrum) { return spectrum.has_steps_only(); };
  if (rows == nullptr || objective.risk.smoothing != 0 ||
      !has_steps_only(objective.risk.spectrum) ||
      !std::all_of(caps.spectra.begin(), caps.spectra.end(), has_steps_only)) {
    return nullptr;
  }
  const LossTraits& traits = rows->loss().traits();
  const Predictions& state = rows->predictions();
  const bool has_pairs = traits.is_nonsmooth() || caps.count() > 0 ||
                         objective.risk.spectrum.peak(rows->ranking().lightest()) > 1 + 1e-9;
  const bool stays_bordered = state.has_levels() && state.data().groups.empty();
  const Index most = traits.linear       ? most_trades
                     : traits.width == 1 ? most_dense_columns
                                         : dense_limit;
  return has_pairs && (rows->shape().size() <= most || stays_bordered) ? rows : nullptr;
}

std::optional<Solution> interior_point(const Objective& objective, const Caps& caps,
                                       const Start& start, Stopping stopping, Trace& trace) {
  // Each start is safer than the one before, and slower.
  std::optional<Solution> solution;
  const auto attempt = [&](const Objective& own, const Vector& b, auto&& begin) {
    if (!std::isfinite(own.at(b))) return;
    InteriorRun run(own, caps, b);
    if (begin(run)) solution = run.run(stopping, trace);
  };
  if (start.relative_width < 1) {
    attempt(objective, start.b, [&](auto& run) { return run.begin_warm(start.relative_width); });
  }
  if (!solution) {
    const Vector central = central_start(objective, caps, start.b);
    attempt(objective, central, [](auto& run) { return run.begin_central(); });
  }
  if (!solution) {
    Objective plain = objective;
    plain.takes_shortcuts = false;
    attempt(plain, spread_evenly(plain, start.b), [](auto& run) { return run.begin_cold(); });
  }
  if (solution) trace.objective.back() = solution->objective;
  return solution;
}

}  // namespace lrisk
