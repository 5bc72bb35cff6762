#include "solvers/exact/schedule.h"

namespace lrisk {
namespace {

// An inner problem may take this many steps, and a quarter more for each of the first few hundred
// coefficients, since a step finds few new kinks.
constexpr Index base_step_limit = 25, counted_coefficients = 400;
// Steps in a row without a gain, after which the inner problem or the whole method is given up.
constexpr int stalled_steps = 8, hopeless_steps = 100;
// Steps along flat directions are cut short for ever, though they promise nothing. After a few, a
// promise that is this small a share of the residual counts as kept.
constexpr int flat_steps = 4;
constexpr double flat_promise = 1e-7;
// A proximal term below this share of the residual is rounding.
constexpr double least_proximal = 1e-12;
// With more active coefficients the width shrinks gently, and so an inner problem may end with a
// few times the error.
constexpr double high_dimensional_coefficients = 30, high_dimensional_error = 3;

// A narrower width is faster, but makes the inner problems hard. These factors were tuned on the
// benchmarks and the stress problems.
constexpr double after_failure = 10, after_slow = 2, after_short = 0.4;
constexpr double fastest_shrink = 0.15, gentlest_shrink = 0.5;
// An inner problem is quick or slow by its steps, and a step is short below this length.
constexpr int quick_steps = 10, slow_steps = 15;
constexpr double short_length = 0.45;
// A residual that keeps more than this share from one inner problem to the next is falling slowly.
constexpr double slow_fall = 0.3;
constexpr int tolerated_failures = 3;

bool is_high_dimensional(const Standing& now) { return now.active > high_dimensional_coefficients; }

}  // namespace

Schedule::Schedule(Index coefficients)
    : step_limit_(base_step_limit + std::min(coefficients, counted_coefficients) / 4) {}

void Schedule::begin_inner() {
  inner_steps_ = 0;
  shortest_ = 1;
  settled_ = false;
}

void Schedule::record(StepReport step, double residual) {
  promised_ = step.promised;
  const bool flat = inner_steps_ >= flat_steps && promised_ < flat_promise * residual;
  settled_ = step.as_predicted || step.length == 0 || flat;
  ++inner_steps_;
  if (step.length > 0) shortest_ = std::min(shortest_, step.length);
  idle_steps_ = step.gained ? 0 : idle_steps_ + 1;
}

bool Schedule::is_hopeless() const { return idle_steps_ >= hopeless_steps; }

// Recentring pays once the inner problem's error is below that of the proximal term.
InnerStatus Schedule::status(const Standing& now) const {
  if (inner_steps_ >= step_limit_) return InnerStatus::exhausted;
  if (!(settled_ && now.biased)) {
    const bool idle = std::min(inner_steps_, idle_steps_) >= stalled_steps;
    return idle ? InnerStatus::stalled : InnerStatus::running;
  }
  const double bias = std::min(std::max(now.proximal, least_proximal * now.residual), now.residual);
  const double allowed = is_high_dimensional(now) ? high_dimensional_error * bias : bias;
  return promised_ <= allowed ? InnerStatus::solved : InnerStatus::running;
}

NextInner Schedule::conclude(const Standing& now) {
  const InnerStatus outcome = status(now);
  NextInner next{after_failure, true, false};
  if (outcome == InnerStatus::solved) {
    next.width_factor = factor_once_solved(now);
  } else {
    ++failures_;
    next.keeps_failing = failures_ == tolerated_failures;
  }
  if (outcome == InnerStatus::exhausted) {
    // The dual variables of an unsolved problem would be a poor centre.
    next.recentre = false;
    step_limit_ += step_limit_ / 2;
  } else {
    last_residual_ = now.residual;
  }
  return next;
}

double Schedule::factor_once_solved(const Standing& now) const {
  if (inner_steps_ > slow_steps) return after_slow;
  if (shortest_ < short_length) {
    const bool falls_slowly = now.residual > slow_fall * last_residual_;
    return falls_slowly && inner_steps_ <= quick_steps ? after_short : 1;
  }
  if (!is_high_dimensional(now)) return fastest_shrink;
  // About as many units tie as there are coefficients, and the pools should hold twice those.
  return std::clamp(2 * now.active / now.pooled, fastest_shrink, gentlest_shrink);
}

}  // namespace lrisk
