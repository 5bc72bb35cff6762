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

// The rank gap of the pulled-in losses is no use if pulling them in changes their smoothed weights,
// and the true one may be lost in rounding. So each bounds the other.
double near_rank_gap(const Objective& objective, const Assessment& now) {
  if (now.value <= precise_objective * now.scale) return now.exact.rank_gap;
  const double peak = objective.risk.spectrum.peak(1.0 / objective.rows.shape().units);
  const double cap = std::max(now.cap, precise_objective * peak * objective.risk.smoothing);
  const double rounded = std::max(now.exact.rank_gap, 0.0) + 8 * epsilon * now.value;
  return std::min(rounded, objective.rows.pulled_rank_gap(cap));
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
  const bool may_be_far = objective.rows.loss().traits().has_linear_tails() &&
                          now.exact.risk > scale_losses * magnitudes.small_loss;
  if (!may_be_far) return now;
  const double typical = std::max(objective.rows.median_loss(), magnitudes.small_loss);
  if (now.exact.risk <= scale_losses * typical) return now;
  now.scale = scale_losses * typical + penalty;
  now.cap = cap_losses * typical;
  now.rank_gap = near_rank_gap(objective, now);
  now.residual = now.rank_gap + (now.exact.residual - now.exact.rank_gap);
  return now;
}

}  // namespace lrisk
