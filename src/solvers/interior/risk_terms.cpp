#include "solvers/interior/risk_terms.h"

namespace lrisk {
namespace {

// A cap's pair weighs as much as this many for each unit. With the weight of one, the path would
// run so close to the cap that its steps stayed short.
constexpr double cap_weight_each = 0.05;

Vector times_each(Vector values, const Vector& factors) {
  for (Index i = 0; i < length(values); ++i) values[i] *= factors[i];
  return values;
}

}  // namespace

RiskTerms::RiskTerms(std::vector<Tail> tails, const Caps& caps)
    : tails_(std::move(tails)),
      thresholds_(threshold_count(tails_)),
      caps_(caps),
      cap_pairs_(caps.count(), Pair{1}) {}

Vector RiskTerms::unit_means(Vector by_row) const {
  if (groups().empty()) return by_row;
  Vector means;
  groups().average(by_row, means);
  return means;
}

Vector RiskTerms::row_shares(Vector by_unit) const {
  if (groups().empty()) return by_unit;
  Vector shares;
  groups().share(by_unit, shares);
  return shares;
}

Vector RiskTerms::on_predictors(const Vector& by_unit) const {
  Vector buffer, result = slopes_;
  const Vector& by_row = groups().share(by_unit, buffer);
  for (Index first = 0; first < length(result); first += length(by_row)) {
    for (Index i = 0; i < length(by_row); ++i) result[first + i] *= by_row[i];
  }
  return result;
}

void RiskTerms::set_rows(LinearRows& rows, const Fills& fills) {
  rows_ = &rows;
  bounds_.assign(tails_.size(), Vector(units()));
  hinges_.assign(fills.size(), {});
  for (Pair& pair : cap_pairs_) pair.weight = cap_weight_each * units();
  for (Index k = 0; k < length(tails_); ++k) {
    for (Index u = 0; u < units(); ++u) bounds_[k][u] = tails_[k].bound(rows.ranking().masses()[u]);
  }
  for (Index k = 0; k < length(fills); ++k) {
    const Vector masses =
        k < thresholds_ ? scaled(bounds_[k], multiplier(tails_[k])) : row_shares(unit_weights());
    hinges_[k].resize(masses.size());
    for (Index u = 0; u < length(masses); ++u) {
      // A row without weight must still remember its slope.
      hinges_[k][u].set_fill(fills[k][u], std::max(masses[u], std::numeric_limits<double>::min()));
    }
  }
}

void RiskTerms::centre(double product) {
  const Vector losses = unit_means(state().losses());
  for (Index k = 0; k < thresholds_; ++k) {
    for (Index u = 0; u < units(); ++u) {
      hinges_[k][u].centre(losses[u] - tails_[k].threshold, product);
    }
  }
  if (!traits().is_nonsmooth()) return;
  const Vector q = row_shares(unit_weights());
  for (Index i = 0; i < length(q); ++i) {
    Hinge& hinge = hinges_.back()[i];
    hinge.set_fill(hinge.fill(), q[i]);
    hinge.centre(traits().kink * state().eta()[i], product);
  }
}

void RiskTerms::begin_caps(const Vector& b, double product) {
  const Vector values = cap_values(b);
  for (Index c = 0; c < caps_.count(); ++c) {
    Pair& pair = cap_pairs_[c];
    pair.w = std::max(pair.weight * product, std::abs(caps_.levels[c] - values[c]));
  }
}

Fills RiskTerms::fills() const {
  Fills result;
  for (const std::vector<Hinge>& hinges : hinges_) {
    Vector& own = result.emplace_back(hinges.size());
    for (Index u = 0; u < length(own); ++u) own[u] = hinges[u].fill();
  }
  return result;
}

Vector RiskTerms::cap_multipliers() const {
  Vector result;
  for (const Pair& pair : cap_pairs_) result.push_back(pair.z);
  return result;
}

Vector RiskTerms::unit_weights() const {
  Vector q(units(), 0.0);
  for (Index k = 0; k < length(tails_); ++k) {
    if (k >= thresholds_) add_scaled(q, multiplier(tails_[k]), bounds_[k]);
    for (Index u = 0; u < units() && k < thresholds_; ++u) q[u] += hinges_[k][u].on.z;
  }
  return q;
}

Vector RiskTerms::pulls() const {
  Vector result = state().slopes();
  if (traits().is_nonsmooth()) {
    const Range range = traits().tails;
    for (Index i = 0; i < length(result); ++i) {
      result[i] = range.highest * hinges_.back()[i].on.z + range.lowest * hinges_.back()[i].off.z;
    }
    return result;
  }
  const Vector q = row_shares(unit_weights());
  for (Index first = 0; first < length(result); first += length(q)) {
    for (Index i = 0; i < length(q); ++i) result[first + i] *= q[i];
  }
  return result;
}

void RiskTerms::add_tilt(Vector& gradient) const {
  if (caps_.tilt.empty()) return;
  for (const Pair& pair : cap_pairs_) add_scaled(gradient, -pair.z, caps_.tilt);
}

// At the present thresholds, so each is at least the cap's risk.
Vector RiskTerms::cap_values(const Vector& b) const {
  Vector values(caps_.count(), -dot(caps_.tilt, b));
  if (values.empty()) return values;
  const Vector losses = unit_means(state().losses());
  for (Index k = 0; k < length(tails_); ++k) {
    const Tail& tail = tails_[k];
    if (tail.cap < 0) continue;
    const double least = tail.has_threshold() ? 0 : -infinity;
    values[tail.cap] += tail.weight * tail.threshold;
    for (Index u = 0; u < units(); ++u) {
      values[tail.cap] += bounds_[k][u] * std::max(losses[u] - tail.threshold, least);
    }
  }
  return values;
}

double RiskTerms::shortage(const Vector& b) const {
  const Vector losses = unit_means(state().losses()), values = cap_values(b);
  double sum = 0;
  for (Index k = 0; k < thresholds_; ++k) {
    for (Index u = 0; u < units(); ++u) {
      sum += hinges_[k][u].shortage(losses[u] - tails_[k].threshold);
    }
  }
  for (Index i = 0; traits().is_nonsmooth() && i < state().rows(); ++i) {
    sum += hinges_.back()[i].shortage(traits().kink * state().eta()[i]);
  }
  for (Index c = 0; c < caps_.count(); ++c) {
    sum += cap_pairs_[c].z * std::abs(caps_.levels[c] - values[c]);
  }
  return sum;
}

double RiskTerms::cap_excess(const Vector& b) const {
  Vector excess = cap_values(b);
  add_scaled(excess, -1, caps_.levels);
  return std::max(0.0, largest_of(excess));
}

void RiskTerms::linearise_losses() {
  row_q_ = row_shares(unit_weights());
  slopes_ = state().slopes();
  softness_.assign(units(), 0.0);
  loss_bends_.clear();
  pull_bends_.clear();
  if (!traits().is_nonsmooth()) {
    if (state().width() == 1) state().curvatures(curvatures_);
    return;
  }
  Vector softness = row_shares(Vector(units(), 1.0));
  curvatures_.resize(softness.size());
  for (Index i = 0; i < length(softness); ++i) {
    Hinge& hinge = hinges_.back()[i];
    hinge.linearise();
    slopes_[i] = traits().tails.lowest + traits().kink * hinge.share;
    curvatures_[i] = square(traits().kink) * hinge.stiffness / row_q_[i];
    softness[i] *= hinge.softness();
  }
  softness_ = unit_means(std::move(softness));
}

void RiskTerms::linearise_tail(Index k, Matrix& corner) {
  const Tail& tail = tails_[k];
  const Vector& bounds = bounds_[k];
  const Index own = place_of_cap(tail.cap);
  if (!tail.has_threshold()) {
    if (tail.cap >= 0) add_scaled(cross_[own], 1, bounds);
    return;
  }
  for (Index u = 0; u < units(); ++u) {
    Hinge& hinge = hinges_[k][u];
    hinge.linearise();
    stiffness_[u] += hinge.stiffness;
    cross_[k][u] = -hinge.stiffness;
    corner(k, k) += hinge.stiffness;
    if (tail.cap < 0) continue;
    cross_[own][u] += hinge.share * bounds[u];
    corner(k, own) -= hinge.share * bounds[u];
    corner(own, own) -= square(bounds[u]) * hinge.softness();
  }
  if (tail.cap >= 0) corner(k, own) += tail.weight;
}

Border RiskTerms::linearise(Index others) {
  const Index count = place_of_cap(caps_.count());
  Border border{{}, Matrix(count + others, count + others), thresholds_};
  linearise_losses();
  stiffness_.assign(units(), 0.0);
  cross_.assign(count, stiffness_);
  for (Index k = 0; k < length(tails_); ++k) linearise_tail(k, border.corner);
  damping_.resize(units());
  for (Index u = 0; u < units(); ++u) damping_[u] = 1 / (1 + stiffness_[u] * softness_[u]);
  for (Index k = 0; k < count; ++k) {
    const Vector damped = times_each(cross_[k], damping_);
    Force& column = border.columns.emplace_back();
    column = {on_predictors(damped), Vector(rows_->shape().size(), 0.0)};
    const Vector softened = times_each(damped, softness_);
    for (Index l = 0; l <= k; ++l) border.corner(l, k) -= dot(cross_[l], softened);
    if (k < thresholds_) continue;
    border.corner(k, k) -= cap_pairs_[k - thresholds_].ratio();
    if (!caps_.tilt.empty()) column.by_column = scaled(caps_.tilt, -1);
  }
  return border;
}

Vector RiskTerms::row_curvatures() const {
  Vector result = times_each(curvatures_, row_q_);
  for (Index i = 0; i < length(result) && groups().empty(); ++i) {
    result[i] += damping_[i] * stiffness_[i] * square(slopes_[i]);
  }
  return result;
}

// The losses' own curvature, plus the outer products of the units' gradients.
Bordered RiskTerms::matrix(const Indices& moving) const {
  if (is_diagonal()) return bordered_gram(state(), row_curvatures(), moving);
  const Index n = state().rows(), width = state().width();
  Terms terms{{}, Vector(n * width), width, {}};
  for (int u = 0; u < units(); ++u) {
    const double root = std::sqrt(damping_[u] * stiffness_[u]);
    groups().each_row(u, [&](int row, double share) {
      for (Index first = 0; first < n * width; first += n) {
        terms.factors[first + length(terms.rows)] = root * share * slopes_[first + row];
      }
      terms.rows.push_back(row);
    });
    if (!groups().empty()) terms.ends.push_back(static_cast<int>(terms.rows.size()));
  }
  const Indices columns = width == 1 ? moving : sequence(state().design().columns());
  Matrix result = width == 1 ? weighted_gram(state(), row_curvatures(), columns)
                             : coupled_gram(state(), row_q_, slopes_, columns);
  add_scaled(result.values, 1, state().design().gram(terms, columns).values);
  return Bordered(width == 1 ? std::move(result) : pick(result, moving));
}

void RiskTerms::correct(const Vector& along, double trust) {
  if (!traits().quadratic || thresholds_ == 0) return;
  const Vector dq = row_shares(dq_);
  loss_bends_ = pull_bends_ = times_each(curvatures_, along);
  for (Index i = 0; i < length(along); ++i) {
    loss_bends_[i] *= trust * along[i] / 2;
    pull_bends_[i] *= trust * dq[i];
  }
}

// Returns the rows' losses as their hinges' aims imply them.
Vector RiskTerms::aim_losses(Vector& pulls) {
  Vector losses = state().losses();
  if (!loss_bends_.empty()) {
    add_scaled(losses, 1, loss_bends_);
    pulls = pull_bends_;
  }
  for (Index i = 0; traits().is_nonsmooth() && i < length(losses); ++i) {
    Hinge& hinge = hinges_.back()[i];
    const double eta = state().eta()[i], lacking = row_q_[i] - hinge.mass();
    pulls[i] = traits().kink * hinge.aim_at(traits().kink * eta) + slopes_[i] * lacking;
    losses[i] = traits().tails.lowest * eta + hinge.implied() - hinge.softness() * lacking;
  }
  return losses;
}

void RiskTerms::aim_tail(Index k, const Vector& losses, Vector& residuals) {
  const Tail& tail = tails_[k];
  double value = tail.has_threshold() ? tail.weight * tail.threshold : dot(bounds_[k], losses);
  if (tail.has_threshold()) {
    double taken = 0;
    for (Index u = 0; u < units(); ++u) {
      Hinge& hinge = hinges_[k][u];
      const double change = hinge.aim_at(losses[u] - tail.threshold);
      pull_[u] += change;
      taken += hinge.on.z + change;
      value += bounds_[k][u] * hinge.implied();
    }
    residuals[k] = multiplier(tail) * tail.weight - taken;
  }
  if (tail.cap >= 0) residuals[place_of_cap(tail.cap)] += value;
}

Vector RiskTerms::aim(const Vector& b, Vector& residuals) {
  Vector pulls(slopes_.size(), 0.0);
  const Vector losses = unit_means(aim_losses(pulls));
  pull_.assign(units(), 0.0);
  for (Index c = 0; c < caps_.count(); ++c) {
    residuals[place_of_cap(c)] = cap_pairs_[c].target - caps_.levels[c] - dot(caps_.tilt, b);
  }
  for (Index k = 0; k < length(tails_); ++k) aim_tail(k, losses, residuals);
  const Vector damped = times_each(pull_, damping_), softened = times_each(damped, softness_);
  for (Index k = 0; k < length(cross_); ++k) residuals[k] -= dot(cross_[k], softened);
  add_scaled(pulls, 1, on_predictors(damped));
  return pulls;
}

void RiskTerms::follow(const Move& move) {
  const Vector& along = move.response.predictors;
  Vector by_row(state().rows(), 0.0);
  for (Index first = 0; first < length(along); first += length(by_row)) {
    for (Index i = 0; i < length(by_row); ++i) by_row[i] += slopes_[first + i] * along[first + i];
  }
  Vector dl = unit_means(std::move(by_row));
  loss_movement_ = norm(dl) / std::sqrt(length(dl));
  dq_ = pull_;
  for (Index k = 0; k < length(cross_); ++k) add_scaled(dq_, move.border[k], cross_[k]);
  for (Index u = 0; u < units(); ++u) {
    dq_[u] = damping_[u] * (dq_[u] + stiffness_[u] * dl[u]);
    dl[u] -= softness_[u] * dq_[u];
  }
  for (Index c = 0; c < caps_.count(); ++c) cap_pairs_[c].follow(move.border[place_of_cap(c)]);
  for (Index k = 0; k < thresholds_; ++k) {
    const double growth = tails_[k].cap < 0 ? 0 : cap_pairs_[tails_[k].cap].dz;
    for (Index u = 0; u < units(); ++u) {
      hinges_[k][u].follow(dl[u] - move.border[k], growth * bounds_[k][u]);
    }
  }
  if (!traits().is_nonsmooth()) return;
  const Vector dq = row_shares(dq_);
  for (Index i = 0; i < length(dq); ++i) {
    Hinge& hinge = hinges_.back()[i];
    hinge.follow(traits().kink * along[i], dq[i] + (row_q_[i] - hinge.mass()));
  }
}

void RiskTerms::advance(const Move& move, Lengths t) {
  for (Index k = 0; k < thresholds_; ++k) tails_[k].threshold += t.primal * move.border[k];
}

}  // namespace lrisk
