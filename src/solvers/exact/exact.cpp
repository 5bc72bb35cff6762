#include "solvers/exact/exact.h"

#include "model/feasibility.h"
#include "solvers/exact/flat.h"
#include "solvers/exact/screening.h"
#include "solvers/exact/separation.h"
#include "solvers/interior/interior.h"

namespace lrisk {
namespace {

constexpr double far_objective = 1e3;
// In tall data so many rows lie near a superquantile's jump that a narrow width still shows its
// curvature, which spares the steps that would shrink it. A loss that is linear, or has a kink,
// does better with the full width.
constexpr double jump_narrowing = 0.2;

// The relative error of a fit to `count` rows, of which only the tail informs it.
double sampling_error(const Objective& objective, double count) {
  const double peak = objective.risk.spectrum.peak(1 / count);
  return std::sqrt(objective.rows.shape().size() * std::min(peak, count) / count);
}

Solution solve_part(const Objective& objective, Rows& part, const Start& start, Stopping stopping,
                    Trace& trace) {
  const PartialPasses counted(trace, objective.rows, part);
  part.move_to(start.b);
  return solve_from(objective.on(part), start, stopping, trace);
}

Start from_sample(const Objective& objective, const Start& cold, Trace& trace) {
  const Shape shape = objective.rows.shape();
  const Index count = std::max<Index>({shape.rows / 32, 60 * shape.size(), 4000});
  const double error = sampling_error(objective, count);
  const auto sample =
      5 * count <= shape.rows && error < 0.6 ? objective.rows.sample(count) : nullptr;
  if (!sample) return cold;
  Trace own;
  const Stopping roughly{std::max(1e-4, 0.1 * square(error)), 30};
  Solution solution = solve_part(objective, *sample, cold, roughly, own);
  trace.earlier_passes += own.earlier_passes;
  if (!std::isfinite(solution.objective) || solution.ran_off) return cold;
  Start start{std::move(solution.coefficients), 0.5 * error};
  const Spectrum& spectrum = objective.risk.spectrum;
  const LossTraits& traits = objective.rows.loss().traits();
  if (spectrum.custom || traits.is_nonsmooth()) return start;
  const auto has_jump = [](const Spectrum::Part& part) {
    return part.kind == Spectrum::Kind::superquantile && part.parameter > 0;
  };
  if (std::any_of(spectrum.parts.begin(), spectrum.parts.end(), has_jump)) {
    if (!traits.linear) start.narrowing = jump_narrowing;
  } else {
    // A smooth spectrum needs only enough width for the pools to show its curvature.
    start.relative_width = std::min(start.relative_width, 80.0 * shape.size() / shape.rows);
  }
  return start;
}

// A bound for the tail's rows is one for all rows, so the gap needs only the objective on them
// all. True if that gap is small enough; otherwise `start` is the best point found.
bool solve_tail(const Objective& objective, Start& start, Stopping stopping, Trace& trace,
                std::unique_ptr<Rows>& tail, Solution& solution) {
  const double tail_mass = objective.risk.spectrum.tail_mass();
  if (tail_mass > 0.25) return false;
  // The fraction of the rows that can reach the tail from a start with this relative error.
  // Too small a fraction costs another round, and never a wrong result, so these are only tuned.
  const auto within = [&](double error) {
    // Even an exact start keeps a share of the tail and of all rows more, for the ties at its edge.
    constexpr double tail_margin = 0.1, row_margin = 0.01;
    // That margin has doubled at this error, and the tail widens at this multiple of the error.
    constexpr double doubling_error = 0.01, widening = 5;
    const double margin = tail_margin * tail_mass + row_margin;
    return tail_mass * (1 + widening * error) +
           margin * (1 + std::min(1.0, error / doubling_error));
  };
  double fraction = within(2 * start.relative_width);
  if (start.relative_width > 0.1 || fraction > 0.35) {
    solution =
        solve_from(objective, start, {std::max(1e-3, stopping.tol), stopping.max_iter}, trace);
    if (!std::isfinite(solution.objective)) return false;
    if (solution.ran_off) return true;
    if (solution.certificate.gap <= stopping.tol) {
      solution.flat = loose_directions(objective, solution.coefficients);
      return true;
    }
    start = {solution.coefficients, solution.relative_width};
    fraction = within(std::sqrt(solution.certificate.gap));
  }
  if (tail && !objective.rows.keeps_tail(tail_mass + 0.25 * (fraction - tail_mass))) tail.reset();
  // From a distant start the tail may lack rows, which a rough solution already shows. Very many
  // rows need too few steps to repay that check.
  const bool unsure = start.relative_width > 0.02 && objective.rows.shape().rows < 300000;
  double tol = unsure ? std::max(1e-4, stopping.tol) : stopping.tol;
  for (int round = 0; round < 5 && trace.iterations() < stopping.max_iter; ++round) {
    if (!tail) tail = objective.rows.tail(fraction);
    if (!tail) return false;
    solution = solve_part(objective, *tail, start, {0.9 * tol, stopping.max_iter, false}, trace);
    if (!std::isfinite(solution.objective) || solution.ran_off) return false;
    objective.rows.adopt(*tail);
    // Far rows would hide in their rounding what the tail has missed.
    if (solution.objective > far_objective * solution.scale) {
      start = {solution.coefficients, solution.relative_width};
      objective.rows.move_to(start.b);
      return false;
    }
    const double value = objective.at(solution.coefficients);
    if (!std::isfinite(value)) {
      objective.rows.move_to(start.b);
      return false;
    }
    const double missed = std::max(0.0, value - solution.objective);
    solution.certificate.gap += missed / solution.scale;
    solution.risk = value - objective.penalty.value(solution.coefficients);
    trace.objective.back() = solution.objective = value;
    const double gap = solution.certificate.gap;
    if (gap <= stopping.tol) {
      solution.flat = loose_directions(objective.on(*tail), solution.coefficients);
      return true;
    }
    const bool complete = tol > stopping.tol && missed <= 0.1 * stopping.tol * solution.scale;
    start = {solution.coefficients,
             complete ? solution.relative_width : std::min(0.5, std::sqrt(gap))};
    if (!complete) tail.reset();
    tol = stopping.tol;
  }
  return false;
}

// Where many rows lie on a kink, a lasso's coefficients only near their zeros. The bound stays as
// it is when they are put there, so the gap shows whether that is allowed.
void settle_zeros(const Objective& objective, Solution& solution, double tol, Trace& trace) {
  constexpr double negligible = 1e-7;
  // Far rows would hide in their rounding what the move costs.
  if (solution.objective > far_objective * solution.scale) return;
  const double least = negligible * objective.rows.loss().span(solution.scale);
  Vector b = solution.coefficients;
  for (Index j = 0; j < length(b); ++j) {
    if (objective.penalty.kink(j) > 0 && std::abs(b[j]) < least) b[j] = 0;
  }
  if (b == solution.coefficients || !objective.penalty.allows(b)) return;
  const double value = objective.at(b);
  const double gap =
      solution.certificate.gap + std::max(0.0, value - solution.objective) / solution.scale;
  if (!(gap <= tol)) {
    objective.at(solution.coefficients);
    return;
  }
  solution.risk = value - objective.penalty.value(b);
  trace.objective.back() = solution.objective = value;
  solution.certificate.gap = gap;
  solution.coefficients = std::move(b);
}

// Whether the rows are so close to the start that they can choose its tail without moving there.
bool is_near(const Objective& objective, const ExactOptions& options) {
  if (!options.last.tail || options.start.empty() || options.relative_width > 0.01) return false;
  Vector move = options.start;
  add_scaled(move, -1, options.last.point);
  return objective.risk.spectrum.tail_mass() <= 0.2 &&
         norm(move) < 0.01 * objective.rows.loss().span(objective.rows.probe(0, {}).value);
}

Solution solve_afresh(const Objective& objective, ExactOptions options, Stopping stopping,
                      Trace& trace) {
  Rows& rows = objective.rows;
  const bool shortcuts = objective.takes_shortcuts && stopping.tol > 0 && stopping.max_iter > 0 &&
                         !objective.is_small();
  Solution solution;
  solution.conflict = make_feasible(objective.machine, objective.penalty, options.cold_start);
  if (!solution.conflict.empty()) return solution;
  if (!options.start.empty() &&
      !make_feasible(objective.machine, objective.penalty, options.start).empty()) {
    options.start.clear();
  }
  Start start{std::move(options.cold_start), 1};
  if (options.caps.count() > 0) {
    if (!takes_caps(objective, options.caps)) return solution;
    return interior_point(objective, options.caps, start, stopping, trace).value_or(solution);
  }
  const bool close = is_near(objective, options);
  if (close) {
    start = {std::move(options.start), options.relative_width};
  } else if (!options.start.empty()) {
    // A start that is worse than the cold one is of no use.
    const double cold = stopping.max_iter > 0 ? objective.at(start.b) : infinity;
    const double given = objective.at(options.start);
    if (given <= cold) {
      start = {std::move(options.start), options.relative_width};
    } else if (std::isfinite(given)) {
      trace.record(rows.passes(), given);
    }
  }
  if (start.relative_width >= 1) {
    if (shortcuts && !is_high_dimensional(objective, start))
      start = from_sample(objective, start, trace);
    rows.move_to(start.b);
  }

  const bool narrows = shortcuts && objective.risk.smoothing == 0 && rows.shape().rows >= 10000 &&
                       !is_high_dimensional(objective, start);
  if (!(narrows && solve_tail(objective, start, stopping, trace, options.last.tail, solution))) {
    if (close) rows.move_to(start.b);
    solution = shortcuts && is_worth_screening(objective)
                   ? solve_screened(objective, start, options.last.slopes, stopping, trace)
                   : solve_from(objective, start, stopping, trace);
    if (!(solution.certificate.gap <= 1e-4)) return solution;
    solution.flat = loose_directions(objective, solution.coefficients);
  }
  settle_zeros(objective, solution, stopping.tol, trace);
  confirm_flat(objective, solution);
  const bool suspect = solution.certificate.slopes_vanish || !solution.flat.empty();
  if (suspect && objective.risk.spectrum.is_uniform() && !rows.loss().traits().of_residual) {
    solution.separating = separating_directions(objective, solution);
  }
  return solution;
}

}  // namespace

Solution solve_exactly(const Objective& objective, ExactOptions options, Stopping stopping,
                       Trace& trace) {
  objective.rows.set_risk(objective.risk);
  LassoPath& path = options.last.path;
  const bool may_follow = options.caps.count() == 0 && stopping.max_iter > 0;
  if (auto followed = may_follow ? path.follow(objective, stopping.tol, trace) : std::nullopt) {
    followed->flat = loose_directions(objective, followed->coefficients);
    confirm_flat(objective, *followed);
    return *followed;
  }
  Solution solution = solve_afresh(objective, std::move(options), stopping, trace);
  path.restart(objective, solution, stopping.tol);
  return solution;
}

}  // namespace lrisk
