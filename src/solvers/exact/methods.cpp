#include "solvers/exact/methods.h"

#include "solvers/exact/interior.h"

namespace lrisk {
namespace {

// A problem is high-dimensional from this many coefficients in use, and below this many rows in the
// tail for each of them.
constexpr double crowd = 20, tail_rows_each = 8;
// An interior-point step costs as much for a row outside the tail, so those must be few too.
constexpr double rows_each = 25;
// Ties hold Newton's method up only beyond this gap, and its steps are the cheaper.
constexpr double rough_tolerance = 1e-3;
// From so near a start Newton's method has little left to do, and stays near it among ties.
constexpr double near_width = 1e-4, near_gap = 1e-5;
// Newton's method seldom takes this many steps unless it is in trouble; under a steep spectrum, or
// on what the other method could not finish, it gets longer.
constexpr Index patience = 60, long_patience = 400;
// Wide proximal terms keep the dual variables where the interior-point method left them.
constexpr double finishing_width = 0.5;

// Null if the rows are on workers, or if the method does not suit them.
LinearRows* interior_rows(const Objective& objective) {
  auto* rows = dynamic_cast<LinearRows*>(&objective.rows);
  return rows != nullptr && suits_interior_point(objective, *rows) ? rows : nullptr;
}

// The interior-point method would leave a point where no row has a loss.
bool is_perfect(const Objective& objective) {
  return objective.rows.loss().traits().nonnegative && objective.rows.probe(0, {}).value == 0;
}

Solution newton_from(const Objective& objective, const Start& start, Stopping stopping,
                     Trace& trace) {
  objective.rows.move_to(start.b);
  return newton(objective, start, stopping, trace);
}

bool is_final(const Solution& solution, Stopping stopping, const Trace& trace) {
  return solution.certificate.gap <= stopping.tol || trace.iterations() >= stopping.max_iter ||
         !std::isfinite(solution.objective);
}

Stopping within(Index steps, Stopping stopping, const Trace& trace) {
  stopping.max_iter = std::min(stopping.max_iter, trace.iterations() + steps);
  return stopping;
}

// A steep spectrum over few rows for each coefficient leaves some of those to very light rows.
// Under a linear loss a light row gives no curvature, so there is no use in keeping it in view.
bool is_steep(const Objective& objective) {
  constexpr double steep_peak = 8, heavy_units_each = 50;
  const Shape shape = objective.rows.shape();
  const double peak = objective.risk.spectrum.peak(1.0 / shape.units);
  return !objective.risk.spectrum.has_steps_only() && objective.risk.smoothing == 0 &&
         !objective.rows.loss().traits().linear && peak > steep_peak &&
         shape.units < heavy_units_each * peak * shape.size();
}

// Newton's method from where another attempt `ended`. If that point leads nowhere, it begins again.
Solution finish(const Objective& objective, const Solution& ended, const Start& start,
                Stopping stopping, Trace& trace) {
  if (is_final(ended, stopping, trace)) return ended;
  const Start there{ended.coefficients,
                    ended.certificate.gap < near_gap ? near_width : finishing_width};
  Solution solution = newton_from(objective, there, within(long_patience, stopping, trace), trace);
  if (is_final(solution, stopping, trace) || solution.certificate.gap < near_gap) return solution;
  return newton_from(objective, {start.b, 1}, stopping, trace);
}

}  // namespace

bool is_high_dimensional(const Objective& objective, const Start& start) {
  LinearRows* rows = interior_rows(objective);
  if (rows == nullptr) return false;
  double used = 0;
  for (Index j = 0; j < length(start.b); ++j) {
    used += start.relative_width >= 1 || objective.penalty.is_active(j, start.b[j]) ? 1 : 0;
  }
  // A working set of rows has only part of the mass.
  const double mass = rows->ranking().total() / rows->shape().rows;
  const double tail_rows = 1 / (mass * objective.risk.spectrum.peak(mass));
  return used >= crowd && tail_rows < tail_rows_each * used &&
         rows->shape().rows < rows_each * used;
}

Solution solve_from(const Objective& objective, const Start& start, Stopping stopping,
                    Trace& trace) {
  if (stopping.tol > 0 && is_steep(objective)) {
    // An entropic proximal term keeps light rows in view, but is slow to take weights to zero.
    const Start entropic{start.b, start.relative_width, true};
    const Stopping limited = within(long_patience, stopping, trace);
    return finish(objective, newton(objective, entropic, limited, trace), start, stopping, trace);
  }
  LinearRows* rows = stopping.tol > 0 ? interior_rows(objective) : nullptr;
  if (rows == nullptr) return newton(objective, start, stopping, trace);
  const bool high_dimensional =
      stopping.tol < rough_tolerance && is_high_dimensional(objective, start);
  const bool near =
      start.relative_width < near_width || (high_dimensional && is_perfect(objective));
  if (high_dimensional && near) {
    Solution solution = certify_centres(objective, start.b);
    if (trace.objective.empty()) trace.record(rows->passes(), solution.objective);
    if (is_final(solution, stopping, trace)) return solution;
  }
  if (!high_dimensional || near) {
    Solution solution = newton(objective, start, within(patience, stopping, trace), trace);
    if (is_final(solution, stopping, trace)) return solution;
  }
  std::optional<Solution> solution;
  if (high_dimensional && start.relative_width < 1) {
    solution = interior_point(objective, *rows, start.b, true, stopping, trace);
  }
  if (!solution) solution = interior_point(objective, *rows, start.b, false, stopping, trace);
  if (!solution) return newton_from(objective, start, stopping, trace);
  return finish(objective, *solution, start, stopping, trace);
}

}  // namespace lrisk
