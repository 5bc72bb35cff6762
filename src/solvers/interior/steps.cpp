#include "solvers/interior/steps.h"

namespace lrisk {
namespace {

// A warm start counts as its error this share of its gradient, times a typical coefficient. It
// claims no less than a share of what a cold one would, or its steps would run into the boundary.
constexpr double gradient_share = 0.5, least_warm_share = 1e-3;
// A step goes this far towards the boundary, and the further the less centring it needs.
constexpr double least_fraction = 0.95, greatest_fraction = 0.9999;
// A step shorter than this gets a corrector, which aims at so much more.
constexpr double long_enough = 0.9, hoped_gain = 0.3;
// From this many coefficients on, a factorisation is dear enough to repay a second corrector.
constexpr Index dear_factorisation = 200;
// Those correctors leave alone the products within this factor of the aim.
constexpr double product_spread = 5;
// A direction that allows a shorter step than this overstates the way that is left.
constexpr double trusted_length = 0.5;
// If the predictor's step is shorter than this, its second-order terms count in proportion.
constexpr double trusted_prediction = 0.3;
// When the rows change, the products are at least this share of the error that they then show.
constexpr double missed_share = 0.5;
// A step is solved in the rows' space if they are fewer than this share of the coefficients.
constexpr double rows_space_share = 0.9;
// After two steps in a row that are shorter than this, the slacks and the limits' dual variables
// grow by the second factor.
constexpr double short_step = 0.1, widening = 5;
// A broken cap counts this many times in the error, since it must hold more exactly than the gap.
constexpr double broken_cap_weight = 100;
// A step may raise the objective by this many times the error, and by its rounding.
constexpr double tolerated_rise = 10, objective_rounding = 1e-13;
// In the rows' space every coefficient needs some curvature. It gets at least that of a limit at
// this many times its own size, which vanishes with the products.
constexpr double farthest_limit = 10;
// The passes of a step cost about as much as this many flops for each entry of the design, and the
// pairs this many each.
constexpr double flops_per_entry = 200, flops_per_pair = 2000;

Lengths at_most_one(Lengths t, double factor) {
  return {std::min(1.0, factor * t.primal), std::min(1.0, factor * t.dual)};
}

}  // namespace

Interior::Interior(const Objective& objective, const Caps& caps, std::vector<Tail> tails, Vector b)
    : objective_(objective),
      traits_(objective.rows.loss().traits()),
      is_linear_(traits_.is_piecewise_linear() && objective.penalty.largest_curvature() == 0),
      risk_(std::move(tails), caps),
      penalty_(objective, std::move(b)) {}

// Holdings add up to the extent, and a regression's coefficients do so in their squares.
double Interior::typical_coefficient() const {
  const double count = length(b());
  return objective_.magnitudes.extent / (traits_.linear ? count : std::sqrt(count));
}

bool Interior::evaluate() {
  rows().move_to(b());
  return rows().predictions().evaluate(0, 0);
}

void Interior::update_gradient() {
  pulls_ = risk_.pulls();
  gradient_ = rows().correlate(pulls_);
  risk_.add_tilt(gradient_);
}

double Interior::complementarity(Lengths t) {
  double sum = 0;
  each_pair([&](const Pair& pair) { sum += pair.product(t); });
  return sum;
}

void Interior::measure() {
  double sum = pairs_ = 0;
  each_pair([&](const Pair& pair) {
    sum += pair.z * pair.w;
    pairs_ += pair.weight;
  });
  product_ = sum / pairs_;
  error_ = std::max({sum, shortage(), broken_cap_weight * risk_.cap_excess(b())});
}

double Interior::warm_error() const {
  const double used = length(b()) - std::count(b().begin(), b().end(), 0.0);
  const double typical = norm(b()) / std::sqrt(std::max(used, 1.0));
  double error = risk_.shortage(b());
  for (Index j = 0; j < length(b()); ++j) {
    error += gradient_share * typical *
             std::abs(objective_.penalty.least_slope(j, b()[j], gradient_[j]));
  }
  return error;
}

bool Interior::begin(LinearRows& rows, const Fills& fills, double error, bool warm) {
  risk_.set_rows(rows, fills);
  if (!evaluate()) return false;
  update_gradient();
  if (warm) error = std::clamp(warm_error(), least_warm_share * error, error);
  measure();
  const double product = error / pairs_;
  penalty_.begin(gradient_, typical_coefficient(), product);
  risk_.centre(product);
  risk_.begin_caps(b(), product);
  measure();
  return true;
}

// Rows that have crossed a kink unseen raise the error, and the products with it.
bool Interior::change_rows(LinearRows& rows, const Fills& fills) {
  risk_.set_rows(rows, fills);
  if (!evaluate()) return false;
  risk_.centre(std::max(product_, missed_share * risk_.shortage(b()) / pairs_));
  update_gradient();
  measure();
  return true;
}

Equations Interior::linearise() {
  each_pair([](Pair& pair) { pair.inverse = 1 / pair.z; });
  Border border = risk_.linearise(objective_.penalty.constraints().count());
  Vector of_columns = penalty_.linearise(border);
  const Indices& moving = penalty_.moving();
  const double n = rows().shape().rows, size = length(moving), least = std::min(n, size);
  work_ = n * (size * least + flops_per_entry * length(b())) + std::pow(least, 3) / 3 +
          flops_per_pair * pairs_;
  if (n >= rows_space_share * size || !risk_.is_diagonal() || rows().predictions().has_levels()) {
    return {rows(), invert_by_columns(rows(), moving, risk_.matrix(moving), of_columns),
            std::move(border)};
  }
  for (const int j : moving) {
    const double farthest = farthest_limit * (std::abs(b()[j]) + objective_.magnitudes.extent);
    of_columns[j] = std::max(of_columns[j], product_ / square(farthest));
  }
  return {rows(), invert_by_rows(rows(), moving, risk_.row_curvatures(), of_columns),
          std::move(border)};
}

// Newton's direction towards the pairs' aims. Returns the steps at which a z or a w reaches zero.
Lengths Interior::find_direction(const Equations& equations) {
  Vector residuals(equations.border_size());
  Force force{risk_.aim(b(), residuals), penalty_.aim(gradient_, residuals)};
  add_scaled(force.by_row, 1, pulls_);
  move_ = equations.solve(std::move(force), std::move(residuals));
  risk_.follow(move_);
  penalty_.follow(move_);
  double of_slacks = 0, of_duals = 0;  // the fastest relative falls
  each_pair([&](const Pair& pair) {
    of_duals = std::max(of_duals, -pair.dz * pair.inverse);
    if (pair.dw < -of_slacks * pair.w) of_slacks = -pair.dw / pair.w;
  });
  if (!is_linear_) of_slacks = of_duals = std::max(of_slacks, of_duals);
  return {1 / of_slacks, 1 / of_duals};
}

// Without a penalty, the loss of a class or a count may fall for ever, by a constant factor a
// step. Products that fell faster would leave those rows without weight, and free to run off.
double Interior::least_product() const {
  constexpr double pace = 0.6;
  const bool may_fall = !traits_.of_residual && objective_.penalty.is_absent();
  return may_fall ? pace * shortage() / pairs_ : 0;
}

// Gondzio's corrector makes room for a longer step, and costs little beside a factorisation.
Lengths Interior::lengthen(const Equations& equations, Lengths longest, double product) {
  const int most = length(penalty_.moving()) < dear_factorisation ? 1 : 2;
  for (int round = 0; round < most && longest.least() < long_enough; ++round) {
    const Move move = move_;
    std::vector<Pair> saved;
    saved.reserve(static_cast<std::size_t>(pairs_));
    const Lengths hoped = at_most_one({longest.primal + hoped_gain, longest.dual + hoped_gain}, 1);
    each_pair([&](Pair& pair) {
      saved.push_back(pair);
      const double reached = pair.product(hoped), aim = pair.weight * product;
      const double most = aim * product_spread;
      const double change = std::clamp(reached, aim / product_spread, most) - reached;
      pair.target += std::max(change, -most) * pair.inverse;
    });
    const Lengths reached = at_most_one(find_direction(equations), 1);
    const Lengths before = at_most_one(longest, 1);
    if (reached.primal * reached.dual <= before.primal * before.dual) {
      auto next = saved.begin();
      each_pair([&](Pair& pair) { pair = *next++; });
      move_ = move;
      break;
    }
    longest = reached;
  }
  return longest;
}

// The direction takes a smooth loss to be quadratic, which an exponential one is far from.
double Interior::safe_length(double t) {
  const double now = rows().probe(0, {}).value + objective_.penalty.value(b());
  const double highest = now + tolerated_rise * error_ + objective_rounding * std::abs(now);
  for (; t > epsilon; t /= 2) {
    Vector point = b();
    add_scaled(point, t, move_.response.coefficients);
    if (rows().probe(t, {}).value + objective_.penalty.value(point) <= highest) return t;
  }
  return 0;
}

bool Interior::step(bool is_late) {
  objective_.machine.poll();
  // Only what the pulls have changed since the gradient was taken goes through the rows again.
  pulls_ = scaled(std::move(pulls_), -1);
  add_scaled(pulls_, 1, risk_.pulls());
  const Equations equations = linearise();
  each_pair([](Pair& pair) { pair.target = 0; });
  const Lengths predicted = at_most_one(find_direction(equations), 1);
  const double left = complementarity(predicted) / (product_ * pairs_);
  const double centring = std::min(1.0, std::pow(left, 3));
  const double aim = std::max(centring * product_, least_product());
  const double trust = std::min(1.0, predicted.least() / trusted_prediction);
  each_pair([&](Pair& pair) {
    pair.target = (pair.weight * aim - trust * pair.dz * pair.dw) * pair.inverse;
  });
  risk_.correct(move_.response.predictors, trust);
  const Lengths longest = lengthen(equations, find_direction(equations), aim);
  Lengths t = at_most_one(longest, std::clamp(1 - centring, least_fraction, greatest_fraction));
  rows().predictions().along() = move_.response.predictors;
  if (!traits_.is_piecewise_linear() && !traits_.quadratic) {
    t.primal = t.dual = safe_length(t.primal);
  }
  if (!(t.least() > 0) || !advance(t, is_late)) return false;
  last_length_ = t.least();
  short_steps_ = t.least() < short_step && !is_late ? short_steps_ + 1 : 0;
  if (short_steps_ == 2) widen();
  return true;
}

// Short steps show that the way to the limits is far longer than the pairs have room for.
void Interior::widen() {
  short_steps_ = 0;
  penalty_.widen(widening, square(widening) * product_);
  risk_.centre(square(widening) * product_);
  update_gradient();
  measure();
}

bool Interior::advance(Lengths t, bool is_late) {
  const double before = product_;
  each_pair([&](Pair& pair) {
    pair.w += t.primal * pair.dw;
    pair.z += t.dual * pair.dz;
  });
  risk_.advance(move_, t);
  penalty_.advance(move_, t);
  rows().advance(t.primal);
  if (!rows().predictions().evaluate(0, 0)) return false;
  update_gradient();
  const double product = complementarity({0, 0}) / pairs_;
  // Where many rows are near their kinks, the distance to the optimum goes with this root.
  const double left = std::sqrt(std::min(1.0, product / before));
  const double ahead = left / std::max(t.least(), trusted_length);
  penalty_.hold_and_release(gradient_, {product, ahead, is_late});
  const Vector& along = move_.response.predictors;
  reach_ = {ahead * t.primal * risk_.loss_movement(),
            ahead * t.primal * norm(along) / std::sqrt(length(along))};
  if (!evaluate()) return false;
  measure();
  return std::isfinite(error_);
}

}  // namespace lrisk
