#include "solvers/exact/lasso_piece.h"

namespace lrisk {
namespace {

// At the solvers' optimum, residuals this close to the threshold are tied with it.
constexpr double tied_share = 1e-6;
// A slack that falls at this share of the fastest rate is constant but for rounding.
constexpr double constant_share = 1e-9;
// So many pieces in a row that have next to no length are a cycle.
constexpr int most_empty_pieces = 30;
constexpr double empty_length = 1e-12;

// No more coefficients are in use than there are rows, nor more rows tied than other unknowns.
Index most_members(const Shape& shape) { return 2 * (std::min(shape.rows, shape.columns) + 1); }

}  // namespace

LassoPiece::LassoPiece(LinearRows& rows, const Tail& tail, Vector l1)
    : predictions_(rows.predictions()),
      columns_(rows.shape().columns),
      tail_(tail),
      ones_(rows.shape().rows, 1.0),
      sides_(rows.shape().rows, Side::below),
      signs_(unknown_count(), 0.0),
      inverse_(predictions_.machine().kernels(), most_members(rows.shape())) {
  for (Index i = 0; i < length(sides_); ++i) {
    bounds_.push_back(tail.bound(rows.ranking().masses()[i]));
  }
  now_.l1 = std::move(l1);
}

// The tied rows first count as above, so that the system is never singular while it is built.
bool LassoPiece::start_at(const Vector& b) {
  const double s = std::sqrt(2 * tail_.threshold);
  Indices tied;
  for (Index i = 0; i < length(sides_); ++i) {
    const double residual = predictions_.eta()[i], excess = std::abs(residual) - s;
    signs_[unknown_of(i)] = sign_of(residual);
    if (excess >= -tied_share * s) sides_[i] = Side::above;
    if (std::abs(excess) <= tied_share * s) tied.push_back(static_cast<int>(i));
  }
  if (tied.empty() || !(s > 0)) return false;
  for (Index j = 0; j < columns_; ++j) {
    signs_[j] = now_.l1[j] == 0 ? 1 : sign_of(b[j]);
    if (signs_[j] != 0 && !join(j)) return false;
  }
  for (const int i : tied) {
    if (!join(unknown_of(i))) return false;
    if (i == tied.front() && !join(threshold())) return false;
  }
  for (const int i : tied) {
    count_above(i, -1);
    sides_[i] = Side::tied;
  }
  now_.unknowns.assign(unknown_count(), 0.0);
  refine();
  return true;
}

bool LassoPiece::follow_to(const Vector& l1) {
  for (int empty_pieces = 0; empty_pieces < most_empty_pieces;) {
    State rate{Vector(unknown_count(), 0.0), l1, {}, {}, {}};
    add_scaled(rate.l1, -1, now_.l1);
    for (Index j = 0; j < columns_; ++j) rate.unknowns[j] = -signs_[j] * rate.l1[j];
    Vector move = spread(inverse_.solve(pick(rate.unknowns, members_)), members_, unknown_count());
    rate = state_of(std::move(move), std::move(rate.l1), true);

    const Event event = next_event(rate);
    advance(event.step, rate);
    if (event.unknown < 0) {
      now_.l1 = l1;
      refine();
      return true;
    }
    const bool has_turned = event.unknown < columns_
                                ? turn_coefficient(event.unknown, event.is_second)
                                : turn_row(event.unknown - unknown_of(0), event.is_second);
    if (!has_turned) return false;
    empty_pieces = event.step < empty_length ? empty_pieces + 1 : 0;
    predictions_.machine().poll();
  }
  return false;
}

Iterate LassoPiece::iterate() const {
  const double s = now_.unknowns[threshold()];
  Vector fills(sides_.size());
  for (Index i = 0; i < length(fills); ++i) {
    const double fill = signs_[unknown_of(i)] * now_.slopes[i] / (bounds_[i] * s);
    fills[i] = sides_[i] == Side::above ? 1 : std::clamp(fill, 0.0, 1.0);
  }
  return {Vector(now_.unknowns.begin(), now_.unknowns.begin() + columns_), {}, {}, {fills}, 0};
}

Index LassoPiece::place_of(Index unknown) const {
  return std::find(members_.begin(), members_.end(), unknown) - members_.begin();
}

LassoPiece::State LassoPiece::state_of(Vector unknowns, Vector l1, bool is_rate) const {
  const Index n = length(sides_);
  State state{std::move(unknowns), std::move(l1), Vector(n), Vector(n), {}};
  const Vector b(state.unknowns.begin(), state.unknowns.begin() + columns_);
  predictions_.design().multiply(b, 1, state.residuals.data());
  const Vector& base = predictions_.data().base;
  if (!is_rate && !base.empty()) add_scaled(state.residuals, 1, base);
  for (Index i = 0; i < n; ++i) {
    const double own = sides_[i] == Side::above ? bounds_[i] * state.residuals[i] : 0;
    state.slopes[i] = own + state.unknowns[unknown_of(i)];
  }
  state.gradient = predictions_.design().correlate(ones_.data(), state.slopes.data(), 1);
  return state;
}

// The derivatives by each unknown. Those of the members are zero at the optimum.
Vector LassoPiece::conditions(const State& state) const {
  Vector result(unknown_count());
  for (Index j = 0; j < columns_; ++j) result[j] = state.gradient[j] + signs_[j] * state.l1[j];
  const double s = state.unknowns[threshold()];
  result[threshold()] = s;
  for (Index i = 0; i < length(sides_); ++i) {
    const Index own = unknown_of(i);
    result[own] = state.residuals[i] - signs_[own] * s;
    result[threshold()] -= signs_[own] * state.unknowns[own];
    if (sides_[i] == Side::above) result[threshold()] -= bounds_[i] * s;
  }
  return result;
}

Vector LassoPiece::system_column(Index unknown) const {
  Vector unit = spread({1}, {static_cast<int>(unknown)}, unknown_count());
  return conditions(state_of(std::move(unit), Vector(columns_, 0.0), true));
}

// Two Newton steps take out the rounding that the pieces have left.
void LassoPiece::refine() {
  now_ = state_of(now_.unknowns, now_.l1, false);
  for (int count = 0; count < 2; ++count) {
    const Vector excess = inverse_.solve(pick(conditions(now_), members_));
    add_scaled(now_.unknowns, -1, spread(excess, members_, unknown_count()));
    now_ = state_of(now_.unknowns, now_.l1, false);
  }
}

// For each unknown, two quantities that are not negative on this piece, in the residuals' units.
Vector LassoPiece::slacks(const State& state) const {
  Vector result(2 * unknown_count(), 0.0);
  const auto set = [&](Index unknown, double first, double second) {
    result[2 * unknown] = first;
    result[2 * unknown + 1] = second;
  };
  for (Index j = 0; j < columns_; ++j) {
    if (signs_[j] == 0) {
      set(j, state.l1[j] - state.gradient[j], state.l1[j] + state.gradient[j]);
    } else if (now_.l1[j] > 0) {
      set(j, signs_[j] * state.unknowns[j], 0);
    }
  }
  const double s = state.unknowns[threshold()];
  for (Index i = 0; i < length(sides_); ++i) {
    const Index own = unknown_of(i);
    if (sides_[i] == Side::below) {
      set(own, s + state.residuals[i], s - state.residuals[i]);
    } else if (sides_[i] == Side::above) {
      set(own, signs_[own] * state.residuals[i] - s, 0);
    } else {
      const double filled = signs_[own] * state.unknowns[own] / bounds_[i];
      set(own, filled, s - filled);
    }
  }
  return result;
}

LassoPiece::Event LassoPiece::next_event(const State& rate) const {
  const Vector room = slacks(now_), change = slacks(rate);
  const double least_fall = constant_share * norm(change);
  Event next{1};
  for (Index k = 0; k < length(room); ++k) {
    if (change[k] < -least_fall && room[k] < -next.step * change[k]) {
      next = {std::max(0.0, -room[k] / change[k]), k / 2, k % 2 == 1};
    }
  }
  return next;
}

void LassoPiece::advance(double step, const State& rate) {
  add_scaled(now_.unknowns, step, rate.unknowns);
  add_scaled(now_.l1, step, rate.l1);
  add_scaled(now_.residuals, step, rate.residuals);
  add_scaled(now_.slopes, step, rate.slopes);
  add_scaled(now_.gradient, step, rate.gradient);
}

bool LassoPiece::join(Index unknown) {
  const Vector column = system_column(unknown);
  if (!inverse_.append(pick(column, members_), column[unknown])) return false;
  members_.push_back(static_cast<int>(unknown));
  return true;
}

bool LassoPiece::leave(Index unknown) {
  const Index place = place_of(unknown);
  if (!inverse_.remove(place)) return false;
  members_[place] = members_.back();
  members_.pop_back();
  now_.unknowns[unknown] = 0;
  return true;
}

// Adds a multiple of a tied row's term for being above, w (r - sign s) (r + sign s) / 2.
void LassoPiece::count_above(Index row, double factor) {
  const Index own = unknown_of(row);
  Vector other_factor = system_column(own);
  other_factor[threshold()] = signs_[own];
  inverse_.add_products(place_of(own),
                        scaled(pick(other_factor, members_), factor * bounds_[row] / 2));
}

bool LassoPiece::turn_coefficient(Index j, bool is_second) {
  const bool enters = signs_[j] == 0;
  signs_[j] = !enters ? 0 : is_second ? 1 : -1;
  return enters ? join(j) : leave(j);
}

bool LassoPiece::turn_row(Index row, bool is_second) {
  const Index own = unknown_of(row);
  if (sides_[row] == Side::tied) {
    if (is_second) count_above(row, 1);
    sides_[row] = is_second ? Side::above : Side::below;
    return leave(own);
  }
  if (sides_[row] == Side::below) signs_[own] = is_second ? 1 : -1;
  if (!join(own)) return false;
  if (sides_[row] == Side::above) count_above(row, -1);
  now_.unknowns[own] = now_.slopes[row];
  sides_[row] = Side::tied;
  return true;
}

}  // namespace lrisk
