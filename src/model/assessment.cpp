#include "model/assessment.h"

namespace lrisk {
namespace {

// Errors are measured against at most this many typical losses, and rows are pulled in to a few
// times more.
constexpr double scale_losses = 20, cap_losses = 100;
// Up to this many times the scale, an objective's rounding is far below any tolerance.
constexpr double precise_objective = 1e3;
// The divergence carries the square of the weights' rounding.
constexpr double smoothing_floor = 1e-20;

// A residual is small at this share of the predictors' spread.
constexpr double small_share = 0.03;

double least_loss(const Loss& loss, double size) {
  double above = size, below = -size;
  return std::min(loss.evaluate_row(0, &above), loss.evaluate_row(0, &below));
}

// Steps between losses stay wide enough to keep their smoothed weights apart.
double near_rank_gap(const Objective& objective, const Assessment& now) {
  const double precise = precise_objective * now.scale;
  if (now.value <= precise) return now.exact.rank_gap;
  return objective.rows.pulled_rank_gap(precise + precise_objective * objective.risk.smoothing);
}

}  // namespace

Assessment assess(const Objective& objective, const Vector& b) {
  const Magnitudes& magnitudes = objective.magnitudes;
  const double penalty = objective.penalty.value(b);
  Assessment now;
  now.exact = objective.rows.exact();
  now.value = now.exact.risk + penalty;
  now.whole =
      std::max({std::abs(now.value), magnitudes.floor, smoothing_floor * objective.risk.smoothing});
  now.scale = now.whole;
  now.rank_gap = now.exact.rank_gap;
  now.residual = now.exact.residual;
  if (!objective.rows.loss().traits().has_linear_tails()) return now;
  // Far responses raise the floor too.
  const double small = scale_losses * magnitudes.small_loss;
  now.scale = std::min(now.whole, std::max(now.value, small));
  if (now.exact.risk <= small) return now;
  // Losses are no constants where the fit itself has been dragged far out.
  const double moved = least_loss(objective.rows.loss(), small_share * objective.typical_norm(b));
  const double typical = std::max({objective.rows.median_loss(), magnitudes.small_loss, moved});
  if (now.exact.risk <= scale_losses * typical) return now;
  now.scale = scale_losses * typical + penalty;
  now.cap = cap_losses * typical;
  now.rank_gap = near_rank_gap(objective, now);
  now.residual = now.rank_gap + (now.exact.residual - now.exact.rank_gap);
  return now;
}

}  // namespace lrisk
