#include "solvers/interior/penalty_terms.h"

namespace lrisk {
namespace {

// A coefficient is held if its slope has this many times the room that slopes may still move.
constexpr double holding_room = 4;
// That is worth its risk only while Newton's matrix is larger than this.
constexpr Index worth_shrinking = 100;
// Late on, a variable is held if a step leaves less than the first share of its distance, and more
// than the second of the room in its slope (Tapia's indicator).
constexpr double vanishing_distance = 0.3, lasting_room = 0.7;
// One whose distance and room both vanish could be held and released for ever.
constexpr int most_releases = 3;

}  // namespace

PenaltyTerms::PenaltyTerms(const Objective& objective, Vector b)
    : objective_(objective),
      constraints_(objective.penalty.constraints()),
      limits_(objective.penalty.breakpoints_of(sequence(length(b)))),
      b_(std::move(b)),
      multipliers_(constraints_.count(), 0.0),
      is_held_(b_.size()) {
  for (Index j = 0; j < length(b_); ++j) is_held_[j] = objective.is_redundant(j) ? 1 : 0;
  for (Index place = 0; place < limits_.size(); ++place) {
    if (place < length(b_) && limits_.kink(place) == 0 && !limits_.is_bounded(place)) continue;
    Variable& own = variables_.emplace_back(variable_at(place));
    if (limits_.lower(place) == limits_.upper(place)) hold(own, limits_.lower(place));
  }
  update_sums();
}

PenaltyTerms::Variable PenaltyTerms::variable_at(Index place) const {
  const double lower = limits_.lower(place), upper = limits_.upper(place), l1 = limits_.kink(place);
  Variable own{place, place < length(b_) ? b_[place] : 0};
  own.has_lower = lower > -infinity;
  own.has_upper = upper < infinity;
  own.kink = lower < 0 && upper > 0 ? 2 * l1 : 0;
  own.slope = lower < 0 ? -l1 : l1;
  return own;
}

void PenaltyTerms::hold(Variable& own, double point) {
  own.is_held = true;
  own.value = point;
  if (is_sum(own)) return;
  b_[own.place] = point;
  is_held_[own.place] = 1;
}

// A sum that is held keeps the value that it is to have.
void PenaltyTerms::update_sums() {
  sums_.clear();
  for (Index r = 0; r < constraints_.count(); ++r) {
    sums_.push_back(sized_dot(constraints_.normal(r), b_).value);
  }
  for (Variable& own : variables_) {
    if (own.is_held) continue;
    own.value = is_sum(own) ? sums_[constraint_of(own)] : b_[own.place];
    if (is_sum(own)) multipliers_[constraint_of(own)] = dual_slope(own);
  }
  moving_ = objective_.machine.which(length(b_), [&](Index j) { return is_held_[j] == 0; });
}

double PenaltyTerms::dual_slope(const Variable& own) {
  return own.slope + own.kink * own.hinge.on.z - own.lower.z + own.upper.z;
}

Vector PenaltyTerms::outer_slopes(const Vector& gradient) const {
  Vector slopes = constraints_.add_pulls(objective_.penalty.with_ridge(gradient, b_), multipliers_);
  for (const double multiplier : multipliers_) slopes.push_back(-multiplier);
  return slopes;
}

// A lasso at zero gets the dual variables that would keep it there.
void PenaltyTerms::centre(Variable& own, double outer_slope, double slack, double product) {
  const auto centre_limit = [&](Pair& pair, double distance) {
    pair.w = std::max(std::abs(distance), std::min(slack, above_lower(own) + below_upper(own)));
    pair.z = product / pair.w;
  };
  if (own.has_lower) centre_limit(own.lower, above_lower(own));
  if (own.has_upper) centre_limit(own.upper, below_upper(own));
  if (own.kink == 0) return;
  const double fill = own.value == 0 ? 0.5 - outer_slope / own.kink : sign_of(own.value);
  own.hinge.set_fill(std::clamp(fill, 0.0, 1.0), 1);
  own.hinge.centre(own.kink * own.value, product);
}

void PenaltyTerms::begin(const Vector& gradient, double slack, double product) {
  last_slopes_ = outer_slopes(gradient);
  for (Variable& own : variables_) {
    if (!own.is_held) centre(own, last_slopes_[own.place], slack, product);
  }
  update_sums();
}

void PenaltyTerms::widen(double growth, double product) {
  for (Variable& own : variables_) {
    if (own.is_held) continue;
    for (Pair* pair : {&own.lower, &own.upper}) *pair = {growth * pair->z, growth * pair->w};
    if (own.kink > 0) own.hinge.centre(own.kink * own.value, product);
  }
  update_sums();
}

Vector PenaltyTerms::held_multipliers() const {
  Vector result = multipliers_;
  for (const Variable& own : variables_) {
    if (is_sum(own) && !own.is_held) result[constraint_of(own)] = 0;
  }
  return result;
}

double PenaltyTerms::shortage() const {
  double sum = 0;
  for (const Variable& own : variables_) {
    if (own.is_held) {
      if (!is_sum(own)) continue;
      const Index r = constraint_of(own);
      sum += std::abs(multipliers_[r] * (sums_[r] - own.value));
      continue;
    }
    sum += own.hinge.shortage(own.kink * own.value);
    if (own.has_lower) sum += own.lower.z * std::abs(above_lower(own));
    if (own.has_upper) sum += own.upper.z * std::abs(below_upper(own));
  }
  return sum;
}

Vector PenaltyTerms::linearise(Border& border) {
  Vector curvatures = objective_.penalty.curvature();
  for (Variable& own : variables_) {
    if (!own.is_held) {
      if (own.kink > 0) own.hinge.linearise();
      // A sum without limits gets a trace, and so keeps its multiplier at zero.
      own.curvature = std::sqrt(std::numeric_limits<double>::min()) +
                      square(own.kink) * own.hinge.stiffness +
                      (own.has_lower ? own.lower.z / own.lower.w : 0) +
                      (own.has_upper ? own.upper.z / own.upper.w : 0);
    }
    if (!is_sum(own)) {
      curvatures[own.place] += own.curvature;
      continue;
    }
    const double* normal = constraints_.normal(constraint_of(own));
    const Index place = length(border.columns);
    border.columns.push_back({{}, Vector(normal, normal + length(b_))});
    border.corner(place, place) = own.is_held ? 0 : -1 / own.curvature;
  }
  return curvatures;
}

Vector PenaltyTerms::aim(const Vector& gradient, Vector& residuals) {
  Vector slopes = outer_slopes(gradient);
  slopes.resize(b_.size());
  for (Variable& own : variables_) {
    if (!own.is_held) {
      own.change = own.kink > 0 ? own.kink * own.hinge.aim_at(own.kink * own.value) : 0;
      if (own.has_lower) own.change -= own.lower.change_at(above_lower(own));
      if (own.has_upper) own.change += own.upper.change_at(below_upper(own));
    }
    if (is_sum(own)) {
      residuals[border_place(own, length(residuals))] =
          own.is_held ? sums_[constraint_of(own)] - own.value : own.change / own.curvature;
    } else if (!own.is_held) {
      slopes[own.place] = (slopes[own.place] + dual_slope(own)) + own.change;
    }
  }
  return slopes;
}

void PenaltyTerms::follow(const Move& move) {
  for (Variable& own : variables_) {
    if (own.is_held) continue;
    const double change =
        is_sum(own)
            ? (move.border[border_place(own, length(move.border))] - own.change) / own.curvature
            : move.response.coefficients[own.place];
    const auto follow_limit = [](Pair& pair, double distance, double growth) {
      pair.dw = (distance - pair.w) + growth;
      pair.dz = pair.change_at(distance) - growth * pair.z / pair.w;
    };
    if (own.kink > 0) own.hinge.follow(own.kink * change, 0);
    if (own.has_lower) follow_limit(own.lower, above_lower(own), change);
    if (own.has_upper) follow_limit(own.upper, below_upper(own), -change);
  }
}

void PenaltyTerms::advance(const Move& move, Lengths t) {
  add_scaled(b_, t.primal, move.response.coefficients);
  for (Variable& own : variables_) {
    own.before = own.value;
    if (!is_sum(own)) continue;
    multipliers_[constraint_of(own)] +=
        t.dual * move.border[border_place(own, length(move.border))];
  }
  update_sums();
}

double PenaltyTerms::nearest_breakpoint(const Variable& own) const {
  const double lower = limits_.lower(own.place), upper = limits_.upper(own.place);
  const double limit = above_lower(own) < below_upper(own) ? lower : upper;
  return own.kink > 0 && std::abs(own.value) < std::abs(own.value - limit) ? 0 : limit;
}

bool PenaltyTerms::hold_and_release(const Vector& gradient, Progress progress) {
  const Vector slopes = outer_slopes(gradient);
  double slope_squares = 0, value_squares = 0, count = 0, moved = 0;
  for (const Variable& own : variables_) {
    if (is_sum(own)) continue;
    slope_squares += square(slopes[own.place] - last_slopes_[own.place]);
    value_squares += square(own.value - own.before);
    count += 1;
    moved += own.is_held ? 0 : 1;
  }
  const double slope_reach = progress.remaining * std::sqrt(slope_squares / std::max(count, 1.0));
  const double value_reach = progress.remaining * std::sqrt(value_squares / std::max(moved, 1.0));
  bool changed = false;
  for (Variable& own : variables_) {
    const double point = nearest_breakpoint(own), distance = std::abs(own.value - point);
    if (std::isinf(point) || own.releases == most_releases) continue;
    const double room = -limits_.pull(own.place, point, slopes[own.place]);
    if (own.is_held) {
      if (room >= 0) continue;
      own.is_held = false;
      own.releases += progress.is_late ? 1 : 0;
      if (!is_sum(own)) is_held_[own.place] = 0;
      const double slack = progress.product / std::max(std::abs(room), slope_reach);
      centre(own, slopes[own.place], slack, progress.product);
      continue;
    }
    const double last_room = -limits_.pull(own.place, point, last_slopes_[own.place]);
    if (!(room > std::max(0.0, lasting_room * last_room))) continue;
    const bool is_settled =
        progress.is_late && distance <= vanishing_distance * std::abs(own.before - point);
    const bool is_far = length(moving_) > worth_shrinking && !is_sum(own) &&
                        room > holding_room * slope_reach && distance < value_reach;
    if (!is_settled && !is_far) continue;
    hold(own, point);
    changed = true;
  }
  last_slopes_ = slopes;
  update_sums();
  return changed;
}

}  // namespace lrisk
