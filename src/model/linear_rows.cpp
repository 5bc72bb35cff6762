#include "model/linear_rows.h"

#include "model/dual_weights.h"

namespace lrisk {

LinearRows::LinearRows(const Machine& machine, Observations data, Masses masses)
    : machine_(machine),
      state_(machine, std::move(data)),
      ranking_(machine, groups().empty() ? state_.rows() : groups().count(), std::move(masses)),
      curvature_(state_) {}

Shape LinearRows::shape() const {
  return {state_.rows(), ranking_.units(), state_.design().columns(), state_.width()};
}

double LinearRows::set_risk(const Risk& risk) {
  ranking_.set_risk(risk);
  curvature_.forget_estimate();
  return ranking_.peak();
}

void LinearRows::move_to(const Vector& b) {
  ++passes_;
  state_.move_to(b);
}

void LinearRows::set_direction(const Vector& d) {
  ++passes_;
  state_.set_direction(d);
}

Vector LinearRows::multiply(const Vector& d) {
  ++passes_;
  Vector result(state_.eta().size());
  state_.design().multiply(d, state_.width(), result.data());
  return result;
}

Vector LinearRows::correlate(const Vector& by_row) {
  ++passes_;
  ones_.resize(state_.rows(), 1.0);
  return state_.design().correlate(ones_.data(), by_row.data(), state_.width());
}

Probe LinearRows::probe(double t, Proximal proximal) {
  proximal_ = proximal;
  if (!state_.evaluate(t, proximal.slopes)) return {};
  weighing_ = ranking_.weigh(groups().average(state_.losses(), unit_losses_), proximal.weights);
  take_weights();
  return {weighing_.value(), t == 0 ? 0 : state_.slope(q()),
          weighing_.proximal + state_.proximal_term(q())};
}

void LinearRows::take_weights() {
  curvature_.invalidate();
  groups().share(ranking_.weights(), row_q_);
}

Exact LinearRows::exact() {
  if (proximal_.weights == 0 && proximal_.slopes == 0) return {weighing_.value(), 0, 0};
  Vector buffer;
  const double* losses = groups().average(state_.exact_losses(buffer), unit_losses_);
  const double risk = ranking_.evaluate(losses).value;
  const bool rounded = proximal_.slopes > 0;
  const double mean =
      rounded ? machine_.kernels().dot(ranking_.weights().data(), losses, ranking_.units())
              : weighing_.mean;
  const double ranks = risk - (mean - weighing_.smoothing);
  return {risk, ranks, ranks + (rounded ? state_.fenchel_gap(q(), state_.slopes(), 1) : 0)};
}

Vector LinearRows::gradient() {
  ++passes_;
  return state_.design().correlate(q().data(), state_.slopes().data(), state_.width());
}

void LinearRows::recentre() {
  if (!ranking_.risk().spectrum.is_uniform()) ranking_.recentre();
  state_.recentre();
}

void LinearRows::hold() {
  held_ = ranking_.weights();
  if (!is_narrowed_) return;
  held_row_q_ = q();
  held_slopes_ = dual_.u();
}

Bordered LinearRows::hessian(const Indices& columns, double slack) {
  if (loss().traits().linear) return Bordered(curvature_.pooled(ranking_.pools(), columns, slack));
  if (state_.has_levels() && ranking_.pools().ends.empty()) {
    return bordered_gram(state_, curvature_.exact_weights(q()), columns);
  }
  if (shape().has_few_rows() && groups().empty() && state_.width() == 1 &&
      !ranking_.pools().ends.empty()) {
    return Bordered(curvature_.whole(q(), ranking_.pools(), columns));
  }
  Matrix result = curvature_.own(q(), columns, slack);
  if (!ranking_.pools().ends.empty()) {
    add_scaled(result.values, 1, curvature_.pooled(ranking_.pools(), columns, slack).values);
  }
  return Bordered(std::move(result));
}

Vector LinearRows::hessian_times(const Vector& v, const Indices& columns) {
  passes_ += 2;
  return curvature_.times(q(), ranking_.pools(), v, columns);
}

Vector LinearRows::hessian_diagonal() {
  std::vector<Vector> parts(state_.width());
  for (Index k = 0; k < length(parts); ++k) {
    parts[k] = state_.design().squares(curvature_.block_weights(q(), ranking_.pools(), k).data());
  }
  return Machine::concatenate<Vector>(parts);
}

Matrix LinearRows::hessian_block(const Indices& columns, Index k) {
  const Vector weights = curvature_.block_weights(q(), ranking_.pools(), k);
  const double mean = std::accumulate(weights.begin(), weights.end(), 0.0) / length(weights);
  return weighted_gram(state_, weights, columns, 0.05 * mean);
}

double LinearRows::pulled_rank_gap(double widest) {
  Vector buffer, averages;
  const double* losses = groups().average(state_.exact_losses(buffer), averages);
  return ranking_.pulled_gap({losses, losses + ranking_.units()}, ranking_.weights(), widest) +
         weighing_.smoothing;
}

void LinearRows::blend(double share) {
  Vector& weights = ranking_.weights();
  for (Index i = 0; i < length(weights); ++i)
    weights[i] += share * (ranking_.masses()[i] - weights[i]);
  take_weights();
}

double LinearRows::begin_dual() {
  moved_rank_gap_ = 0;
  return dual_.begin(q());
}

Bordered LinearRows::dual_gram(const Indices& columns, double slack) {
  if (loss().traits().linear) return Bordered(curvature_.pooled(ranking_.pools(), columns));
  return dual_.gram(columns, slack);
}

DualStep LinearRows::dual_step(const Vector& d) {
  ++passes_;
  if (!loss().traits().linear) return dual_.step(d);
  state_.set_direction(d);
  moved_rank_gap_ += move_weights(state_, ranking_);
  return {1, dual_.begin(q()), 0};
}

Vector LinearRows::dual_gradient() {
  ++passes_;
  return dual_.gradient();
}

// A strictly convex loss pins every row that has weight. One with linear tails pins the rows in
// its curved part, and the differences between tied losses.
Bordered LinearRows::active_gram(const Indices& columns) {
  const LossTraits& traits = loss().traits();
  if (!traits.has_linear_tails()) {
    if (state_.has_levels()) return bordered_gram(state_, curvature_.exact_weights(q()), columns);
    return Bordered(curvature_.own(q(), columns, curvature_.slack()));
  }
  constexpr double margin = 1e-6;
  const Index n = state_.rows();
  const double share = 1.0 / length(columns);
  Vector weights(n);
  for (Index i = 0; i < n; ++i) {
    const double slope = state_.slopes()[i] * (1 + margin);
    weights[i] = q()[i] * n > margin && slope > traits.tails.lowest && slope < traits.tails.highest
                     ? share
                     : 0;
  }
  Pools ties = ranking_.pools();
  if (ties.ends.empty()) return bordered_gram(state_, weights, columns);
  Matrix result = weighted_gram(state_, weights, columns);
  const double stiffness = share / square(traits.tails.length());
  for (Index place = 0; place < length(ties.units); ++place) {
    const bool counts = ranking_.weights()[ties.units[place]] * ranking_.units() > margin;
    ties.stiffness[place] = counts ? stiffness : stiffness * epsilon;
  }
  add_scaled(result.values, 1, curvature_.pooled(ties, columns).values);
  return Bordered(std::move(result));
}

std::unique_ptr<Rows> LinearRows::sample(Index count) {
  if (!groups().empty()) return nullptr;
  const Indices rows = spaced_sample(state_.rows(), count);
  const Masses& masses = ranking_.masses();
  const Vector weights = masses.equal() ? Vector() : pick(masses.values, rows);
  return std::make_unique<LinearRows>(
      machine_, state_.data().select(rows),
      masses_of(masses.equal() ? nullptr : weights.data(), length(rows)));
}

std::unique_ptr<Rows> LinearRows::tail(double fraction) {
  const Index n = state_.rows();
  if (!groups().empty() || !state_.evaluate(0, 0)) return nullptr;
  Indices rows = tail_rows(tail_cut(fraction));
  const double share = static_cast<double>(length(rows)) / n, mass = ranking_.masses().sum(rows);
  if (rows.empty() || !is_useful_tail(share, mass, ranking_.risk().spectrum)) return nullptr;
  return keep_tail(std::move(rows));
}

bool LinearRows::keeps_tail(double fraction) {
  const bool kept = length(tail_) < 1.3 * fraction * state_.rows() && state_.evaluate(0, 0) &&
                    length(tail_rows(tail_cut(fraction))) == length(tail_);
  if (!kept) tail_.clear();
  return kept;
}

double LinearRows::tail_cut(double fraction) {
  const Index n = state_.rows();
  return ranking_.rough_quantile({state_.losses().data()}, fraction, std::min(n, 4096 + n / 64));
}

Indices LinearRows::tail_rows(double cut) const {
  const Vector& losses = state_.losses();
  const Indices worst = machine_.which(state_.rows(), [&](Index i) { return losses[i] >= cut; });
  Indices rows;
  std::set_union(worst.begin(), worst.end(), tail_.begin(), tail_.end(), std::back_inserter(rows));
  return rows;
}

std::unique_ptr<LinearRows> LinearRows::keep_tail(Indices rows) {
  tail_ = std::move(rows);
  auto part = std::make_unique<LinearRows>(machine_, state_.data().select(tail_),
                                           ranking_.masses().select(tail_));
  // A tail's steps are limited by its ties more than by the errors of its Hessian.
  constexpr double tail_sampling = 0.25;
  part->curvature_.set_sampling(tail_sampling);
  if (!ranking_.centre().empty()) part->ranking_.centre() = pick(ranking_.centre(), tail_);
  if (!state_.centre().empty()) part->state_.centre() = pick(state_.centre(), tail_);
  return part;
}

void LinearRows::adopt(Rows& tail) {
  auto& part = dynamic_cast<LinearRows&>(tail);
  held_ = spread(part.held_, tail_, state_.rows());
  const Vector& centre = part.state_.centre();
  for (Index i = 0; i < length(centre); ++i) state_.centre()[tail_[i]] = centre[i];
  ranking_.centre_on(held_);
}

std::unique_ptr<LinearRows> LinearRows::narrow(const Indices& columns) {
  const Observations& data = state_.data();
  auto part = std::make_unique<LinearRows>(
      machine_, Observations{data.design->narrow(columns), data.loss, data.y, data.base, groups()},
      ranking_.masses());
  part->is_narrowed_ = true;
  part->set_risk(ranking_.risk());
  part->ranking_.centre() = ranking_.centre();
  part->state_.centre() = state_.centre();
  return part;
}

Vector LinearRows::adopt_narrow(const LinearRows& part) {
  held_ = part.held_;
  ranking_.centre_on(held_);
  state_.centre_on(part.held_slopes_);
  ++passes_;
  return state_.design().correlate(part.held_row_q_.data(), part.held_slopes_.data(),
                                   state_.width());
}

}  // namespace lrisk
