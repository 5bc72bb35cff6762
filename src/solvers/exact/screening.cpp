#include "solvers/exact/screening.h"

#include "model/linear_rows.h"

namespace lrisk {
namespace {

// With more rows the steps of Newton's method are few and dear, and choose their own columns.
constexpr Index most_rows = 10000;
// Besides the columns in use, a round takes this many and a share of their number. That room grows
// with each round, so the rounds end.
constexpr double least_room = 40, room_share = 0.4, room_growth = 1.5;
// After a round, the coefficients that it lacked seldom move the others by more than this.
constexpr double later_width = 0.01;

// How hard the risk pulls on each column that is not in use, as a multiple of its penalty.
Vector pull_ratios(const Objective& objective, const Vector& b, const Vector& slopes) {
  const Index columns = objective.rows.shape().columns;
  const Penalty& penalty = objective.penalty;
  Vector ratios(columns, 0.0);
  for (Index first = 0; first < length(b); first += columns) {
    for (Index j = 0, at = first; j < columns; ++j, ++at) {
      const bool used = b[at] != 0 || penalty.kink(at) == 0;
      const double pull = penalty.bound(at, -slopes[at]) == 0 ? 0 : std::abs(slopes[at]);
      const double ratio = used ? infinity : pull / penalty.kink(at);
      ratios[j] = std::max(ratios[j], ratio);
    }
  }
  return ratios;
}

Indices choose_columns(const Objective& objective, const Vector& ratios, double growth) {
  const double used = std::count(ratios.begin(), ratios.end(), infinity);
  const double wanted = used + growth * (least_room + room_share * used);
  // Few columns pull half as hard as they need to, and those are quickly ranked.
  const auto pulling = [&](double least) {
    return objective.machine.which(length(ratios), [&](Index j) { return ratios[j] >= least; });
  };
  Vector ranked = pick(ratios, pulling(0.5));
  if (length(ranked) < wanted) ranked = ratios;
  const double share = std::min(1.0, wanted / length(ranked));
  return pulling(quantile_of(std::move(ranked), 1 - share));
}

// Leaves the rows centred on the solution's dual variables, and sets the slopes that certify it.
Solution solve_columns(const Objective& objective, const Indices& columns, const Start& start,
                       Vector& slopes, Stopping stopping, Trace& trace) {
  auto& rows = dynamic_cast<LinearRows&>(objective.rows);
  const auto part = rows.narrow(columns);
  const Indices own = objective.coefficients_of(columns);
  const Penalty penalty = objective.penalty.of(own);
  const Magnitudes magnitudes = objective.magnitudes.of(own);
  const Objective narrow{objective.machine, *part,      objective.risk,
                         penalty,           magnitudes, objective.takes_shortcuts};
  const PartialPasses counted(trace, rows, *part);
  part->set_risk(objective.risk);
  const Start from{pick(start.b, own), start.relative_width};
  part->move_to(from.b);
  Solution solution = solve_from(narrow, from, {stopping.tol, stopping.max_iter, false}, trace);
  solution.coefficients = spread(solution.coefficients, own, length(start.b));
  if (std::isfinite(solution.objective)) slopes = rows.adopt_narrow(*part);
  if (objective.penalty.has_bounds()) solution.certificate.gradient = slopes;
  return solution;
}

}  // namespace

bool is_worth_screening(const Objective& objective) {
  return dynamic_cast<LinearRows*>(&objective.rows) != nullptr && objective.penalty.has_kinks() &&
         objective.penalty.constraints().count() == 0 && !objective.is_narrow() &&
         objective.rows.shape().rows < most_rows;
}

Solution solve_screened(const Objective& objective, Start start, Vector& slopes, Stopping stopping,
                        Trace& trace) {
  if (slopes.empty() || start.relative_width >= 1) {
    if (!std::isfinite(objective.at(start.b))) return solve_from(objective, start, stopping, trace);
    slopes = objective.rows.gradient();
  }
  Vector ratios = pull_ratios(objective, start.b, slopes);
  for (double growth = 1;; growth *= room_growth) {
    const Indices columns = choose_columns(objective, ratios, growth);
    Solution solution = solve_columns(objective, columns, start, slopes, stopping, trace);
    if (!std::isfinite(solution.objective)) return solution;
    start = {solution.coefficients, later_width};
    ratios = pull_ratios(objective, start.b, slopes);
    Vector outside = ratios;
    for (const int j : columns) outside[j] = 0;
    const bool complete = *std::max_element(outside.begin(), outside.end()) <= 1;
    if (!complete && trace.iterations() < stopping.max_iter) continue;
    if (!complete) {
      objective.rows.move_to(start.b);
      return solve_from(objective, start, stopping, trace);
    }
    objective.at(start.b);
    return solution;
  }
}

}  // namespace lrisk
