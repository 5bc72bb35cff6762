#include "solvers/exact/methods.h"

#include <array>

#include "solvers/interior/certify.h"
#include "solvers/interior/interior.h"

namespace lrisk {
namespace {

// A problem is high-dimensional from this many coefficients in use, and below this many rows in the
// tail and in all for each of them.
constexpr double least_crowd = 20, tail_rows_each = 8, rows_each = 25;
// A linear programme ends with a tie for each coefficient, which costs Newton's method more steps
// however many rows there are. It is high-dimensional from this many coefficients in use, and below
// this many rows in the tail for each pair of them.
constexpr double least_linear_crowd = 64, tail_rows_each_pair = 2;
// From so near a start Newton's method has little left to do, and stays near it among ties.
constexpr double near_width = 1e-4;
// Newton's method seldom takes this many steps unless it is in trouble; under a steep spectrum, or
// on what the other method could not finish, it gets longer.
constexpr Index patience = 60, long_patience = 400;
// Wide proximal terms keep the dual variables where the interior-point method left them.
constexpr double finishing_width = 0.5;
// An ill-conditioned problem that stalls at one width often goes on at a very different one.
constexpr std::array<double, 4> resuming_widths{1e-2, 1e-6, finishing_width, near_width};

// The coefficients in use from which the interior-point method is the faster.
double crowd_size(const Objective& objective) {
  LinearRows* rows = interior_rows(objective);
  if (rows == nullptr) return infinity;
  // A working set of rows has only part of the mass.
  const double n = rows->shape().rows, mass = rows->ranking().total() / n;
  // With a free coefficient for each row the fit is perfect, and one Newton step finds it.
  const auto is_free = [&](Index j) { return objective.penalty.is_free(j); };
  if (rows->loss().traits().of_residual && length(objective.columns_where(is_free)) >= n) {
    return infinity;
  }
  const double tail_rows = 1 / (mass * objective.risk.spectrum.peak(mass));
  const double crowd = std::max({least_crowd, tail_rows / tail_rows_each, n / rows_each});
  if (!rows->loss().traits().is_piecewise_linear()) return crowd;
  return std::min(crowd, std::max(least_linear_crowd, std::sqrt(tail_rows / tail_rows_each_pair)));
}

// The interior-point method would leave a point where no row has a loss.
bool is_perfect(const Objective& objective) {
  return objective.rows.loss().traits().nonnegative && objective.rows.probe(0, {}).value == 0;
}

Solution newton_from(const Objective& objective, const Start& start, Stopping stopping,
                     Trace& trace, const Solution& earlier = {}) {
  objective.rows.move_to(start.b);
  return newton(objective, start, stopping, trace, earlier);
}

bool is_final(const Solution& solution, Stopping stopping, const Trace& trace) {
  return solution.certificate.gap <= stopping.tol || trace.iterations() >= stopping.max_iter ||
         !std::isfinite(solution.objective) || solution.ran_off;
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
  const Stopping limited = within(long_patience, stopping, trace);
  Solution solution = newton_from(objective, there, limited, trace, ended);
  if (is_final(solution, stopping, trace) || solution.certificate.gap < near_gap) return solution;
  return newton_from(objective, {start.b, 1}, stopping, trace, solution);
}

Solution solve_by_chosen_method(const Objective& objective, const Start& start, Stopping stopping,
                                Trace& trace) {
  if (stopping.tol > 0 && is_steep(objective)) {
    // An entropic proximal term keeps light rows in view, but is slow to take weights to zero.
    const Start entropic{start.b, start.relative_width, true};
    const Stopping limited = within(long_patience, stopping, trace);
    return finish(objective, newton(objective, entropic, limited, trace), start, stopping, trace);
  }
  LinearRows* rows = stopping.tol > 0 ? interior_rows(objective) : nullptr;
  if (rows == nullptr) return newton(objective, start, stopping, trace);
  const bool high_dimensional = is_high_dimensional(objective, start);
  const bool near =
      start.relative_width < near_width || (high_dimensional && is_perfect(objective));
  if (high_dimensional && near) {
    Solution solution = certify_centres(objective, start.b);
    if (trace.objective.empty()) trace.record(rows->passes(), solution.objective);
    if (is_final(solution, stopping, trace)) return solution;
  }
  if (!high_dimensional || near) {
    Stopping limited = within(patience, stopping, trace);
    if (!near && objective.penalty.has_bounds()) limited.most_active = crowd_size(objective);
    Solution solution = newton(objective, start, limited, trace);
    if (is_final(solution, stopping, trace)) return solution;
  }
  const Start from{start.b, high_dimensional ? start.relative_width : 1};
  const std::optional<Solution> solution = interior_point(objective, {}, from, stopping, trace);
  if (!solution) return newton_from(objective, start, stopping, trace);
  return finish(objective, *solution, start, stopping, trace);
}

}  // namespace

bool is_high_dimensional(const Objective& objective, const Start& start) {
  // From a cold start a lasso may come to use every coefficient. Bounds often leave few in use, and
  // Newton's method soon shows whether they do.
  const bool counts_all = start.relative_width >= 1 && !objective.penalty.has_bounds();
  return (counts_all ? length(start.b) : objective.penalty.count_active(start.b)) >=
         crowd_size(objective);
}

// On a tall regression a dozen warm solves by Newton's method cost less than one of the other.
// Under a linear loss the mean has no curvature, and they are slow.
bool takes_caps(const Objective& objective, const Caps& caps) {
  constexpr double few_rows = 2000;
  const Shape shape = objective.rows.shape();
  return interior_rows(objective, caps) != nullptr &&
         (objective.rows.loss().traits().linear ||
          shape.rows < few_rows + rows_each * shape.size());
}

Solution solve_from(const Objective& objective, const Start& start, Stopping stopping,
                    Trace& trace) {
  Solution best = solve_by_chosen_method(objective, start, stopping, trace);
  for (const double width : resuming_widths) {
    // A finer tolerance than the default is often below rounding, which no attempt can mend.
    if (is_final(best, stopping, trace) || best.certificate.gap <= default_tolerance) break;
    const Stopping limited = within(long_patience, stopping, trace);
    best = newton_from(objective, {best.coefficients, width}, limited, trace, best);
  }
  return best;
}

}  // namespace lrisk
