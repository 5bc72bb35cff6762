#include "solvers/exact/lasso_path.h"

#include "solvers/interior/interior.h"
#include "solvers/interior/starts.h"

namespace lrisk {
namespace {

// Each piece takes a pass over the data, and their number grows with the rows. Beyond these sizes,
// warm solves were as fast.
constexpr Index most_path_cells = 100000, most_path_rows = 1000;

// The superquantile's level if the path is piecewise linear and worth following, and otherwise NaN.
double path_level(const Objective& objective) {
  const Shape shape = objective.rows.shape();
  const Penalty& penalty = objective.penalty;
  const bool is_small =
      shape.rows <= most_path_rows && shape.rows * shape.size() <= most_path_cells;
  const bool is_lasso =
      penalty.has_kinks() && penalty.largest_curvature() == 0 && !penalty.is_constrained();
  if (!objective.takes_shortcuts || !is_small || !is_lasso ||
      !objective.rows.loss().traits().quadratic || !objective.risk.spectrum.is_superquantile()) {
    return NAN;
  }
  LinearRows* rows = interior_rows(objective);
  if (rows == nullptr || !rows->predictions().data().groups.empty()) return NAN;
  return objective.risk.spectrum.parts[0].parameter;
}

Vector lasso_strengths(const Penalty& penalty) {
  Vector l1(penalty.size());
  for (Index j = 0; j < length(l1); ++j) l1[j] = penalty.kink(j);
  return l1;
}

}  // namespace

std::optional<Solution> LassoPath::follow(const Objective& objective, double tol, Trace& trace) {
  if (path_level(objective) != level_) return {};
  if (!piece_ && !read_piece(objective)) return {};
  const Vector from = piece_->iterate().b;
  if (!piece_->follow_to(lasso_strengths(objective.penalty))) return {};
  const double before = objective.at(from);
  Solution solution = certify_iterate(objective, {}, piece_->iterate(), tol);
  if (!(solution.certificate.gap <= tol)) return {};
  trace.record(objective.rows.passes(), before);
  trace.record(objective.rows.passes(), solution.objective);
  return solution;
}

void LassoPath::restart(const Objective& objective, const Solution& solution, double tol) {
  piece_.reset();
  level_ = solution.certificate.gap <= tol ? path_level(objective) : NAN;
  if (std::isnan(level_)) return;
  l1_ = lasso_strengths(objective.penalty);
  b_ = solution.coefficients;
}

bool LassoPath::read_piece(const Objective& objective) {
  auto& rows = dynamic_cast<LinearRows&>(objective.rows);
  objective.at(b_);
  piece_ = std::make_unique<LassoPiece>(rows, first_tails(objective, {}, rows)[0], l1_);
  return piece_->start_at(b_);
}

}  // namespace lrisk
