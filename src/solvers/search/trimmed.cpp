#include "solvers/search/trimmed.h"

#include "numeric/cholesky.h"
#include "solvers/exact/exact.h"
#include "solvers/exact/methods.h"

namespace lrisk {
namespace {

// Newton steps for a start and for a later refit. Neither has to be exact, but under a non-smooth
// loss a few steps need not descend.
constexpr Index start_newton_steps = 8, refit_newton_steps = 2, nonsmooth_newton_steps = 100;
// A column whose pivot is below this share of its diagonal depends on the others.
constexpr double dependent_pivot = 1e-10;
// Working columns have a scale of 1, so a row that a direction moves less is moved by rounding.
constexpr double least_row_move = 1e-5;

Indices weighted_rows(const Machine& machine, const Vector& q) {
  return machine.which(length(q), [&](Index i) { return q[i] > 0; });
}

}  // namespace

TrimmedModel::TrimmedModel(const Machine& machine, Observations data, Masses masses,
                           const TrimmedSettings& settings)
    : machine_(machine),
      data_(std::move(data)),
      masses_(std::move(masses)),
      settings_(settings),
      is_direct_(data_.loss->traits().quadratic && !settings.penalty.has_breakpoints() &&
                 !settings.penalty.is_constrained() && size() <= dense_limit),
      columns_(machine.which(data_.design->columns(),
                             [&](Index j) { return settings.penalty.is_unpenalised(j); })),
      free_(length(columns_)) {
  if (is_direct_) columns_ = sequence(size());
}

Index TrimmedModel::least_sample() const {
  constexpr Index least_rows = 500, rows_a_coefficient = 20;
  return data_.groups.empty() ? std::max(least_rows, rows_a_coefficient * size()) : units();
}

std::unique_ptr<Landscape> TrimmedModel::sample(const Machine& machine,
                                                const Indices& units) const {
  const Masses own = masses_.select(units);
  return std::make_unique<TrimmedModel>(
      machine, data_.select(units),
      masses_of(own.equal() ? nullptr : own.values.data(), length(units)), settings_);
}

double TrimmedModel::step_work() const {
  constexpr double ranking = 60, newton_factor = 3, overhead = 2e4;
  return (overhead + rows() * (ranking + square(size()))) * (is_direct_ ? 1 : newton_factor);
}

// After the user's start, a constant and the fit to all rows, the others fit a few random rows. The
// fewer those are, the likelier it is that none is an outlier; but a few counts or classes say
// little, so their subsets take several sizes. So do those of a penalised model.
Vector TrimmedModel::start(Index number, Descent& descent) const {
  if (!settings_.start.empty() && number-- == 0) return settings_.start;
  if (number == 0) return settings_.cold_start;
  Vector q(rows(), number == 1 ? 1.0 : 0.0);
  const LossTraits& traits = data_.loss->traits();
  constexpr Index sizes = 4, beyond_free = 2;
  const bool is_elemental = traits.of_residual && free_ == size();
  const Index count =
      is_elemental ? free_ : (free_ + beyond_free) * traits.width << (number % sizes);
  for (Index k = 0; k < count; ++k) q[descent.draw(rows())] = 1;
  return fit_subset(std::move(q), settings_.cold_start, descent);
}

// The fit to some of the rows that the point keeps: from a sixteenth to a half, but enough to fit.
Vector TrimmedModel::neighbour(const Vector& point, Index number, Descent& descent) const {
  constexpr Index sizes = 4;
  descent.weigh(unit_losses(point));
  Vector q = row_weights(descent.weights());
  const Indices kept = weighted_rows(machine_, q);
  Vector subset(rows(), 0.0);
  for (Index k = std::max(length(kept) >> (1 + number % sizes), 2 * free_ + 1); k > 0; --k) {
    const int row = kept[descent.draw(length(kept))];
    subset[row] += q[row];
  }
  return fit_subset(std::move(subset), point, descent);
}

Vector TrimmedModel::fit_subset(Vector q, const Vector& b, Descent& descent) const {
  const double total = std::accumulate(q.begin(), q.end(), 0.0);
  return refit(scaled(std::move(q), 1 / total), b, start_newton_steps, descent);
}

void TrimmedModel::descend(Vector b, Descent& descent) const {
  while (descent.goes_on(b, unit_losses(b), settings_.penalty.value(b))) {
    b = refit(row_weights(descent.weights()), b, refit_newton_steps, descent);
  }
}

Vector TrimmedModel::unit_losses(const Vector& b) const {
  const Index n = rows(), width = data_.loss->traits().width;
  Vector eta(n * width), slopes(n * width), losses(n), means;
  data_.design->multiply(b, width, eta.data());
  for (Index i = 0; i < length(data_.base); ++i) eta[i] += data_.base[i];
  data_.loss->evaluate({0, n, n, data_.y.data()}, {eta.data()}, losses.data(), slopes.data());
  data_.groups.average(losses, means);
  return data_.groups.empty() ? losses : means;
}

Vector TrimmedModel::row_weights(const Vector& q) const {
  Vector buffer;
  return data_.groups.share(q, buffer);
}

// Where the weighted rows leave a direction open, as when they lack a level of a factor, one more
// row can be fitted at no cost to them. Gives such rows weight, and factors the Gram matrix.
Cholesky TrimmedModel::complete_rank(Vector& q, Descent& descent) const {
  while (true) {
    Terms terms{weighted_rows(machine_, q), {}, 1, {}};
    terms.factors = pick(q, terms.rows);
    for (double& factor : terms.factors) factor = std::sqrt(factor);
    Matrix gram = data_.design->gram(terms, columns_);
    for (Index k = 0; k < gram.rows; ++k) gram(k, k) += settings_.penalty.curvature()[columns_[k]];
    const Vector floors = scaled(diagonal_of(gram), dependent_pivot);
    Cholesky factor(machine_, std::move(gram), floors);
    bool added = false;
    for (const int j : factor.left_out()) {
      Vector moves(rows());
      data_.design->multiply(spread(factor.inverse_column(j), columns_, data_.design->columns()), 1,
                             moves.data());
      const Indices moved = machine_.which(
          rows(), [&](Index i) { return q[i] == 0 && std::abs(moves[i]) > least_row_move; });
      if (moved.empty()) continue;
      q[moved[descent.draw(length(moved))]] = 1.0 / length(terms.rows);
      added = true;
    }
    if (!added) return factor;
  }
}

template <class Solve>
Solution TrimmedModel::solve_weighted(const Vector& q, Solve&& solve) const {
  const Indices kept = weighted_rows(machine_, q);
  LinearRows part(machine_, data_.select(kept), masses_of(pick(q, kept).data(), length(kept)));
  const Risk mean;
  part.set_risk(mean);
  Trace trace;
  return solve(Objective{machine_, part, mean, settings_.penalty, settings_.magnitudes}, trace);
}

Vector TrimmedModel::refit(Vector q, const Vector& b, Index newton_steps, Descent& descent) const {
  if (b.empty()) return b;
  const Cholesky factor = columns_.empty() ? Cholesky() : complete_rank(q, descent);
  if (is_direct_) {
    return scaled(factor.solve(data_.design->correlate(q.data(), data_.base.data(), 1)), -1);
  }
  if (data_.loss->traits().is_nonsmooth()) newton_steps = nonsmooth_newton_steps;
  const Solution solution = solve_weighted(q, [&](const Objective& objective, Trace& trace) {
    constexpr double start_error = 0.1, tolerance = 1e-8;
    objective.rows.move_to(b);
    return solve_from(objective, {b, start_error}, {tolerance, newton_steps, false}, trace);
  });
  return std::isfinite(solution.objective) ? solution.coefficients : b;
}

Solution TrimmedModel::settle(Vector b, Descent& descent, Stopping stopping, Trace& trace,
                              Vector& q) const {
  trace.record(0, descent.weigh(unit_losses(b)) + settings_.penalty.value(b));
  while (true) {
    q = row_weights(descent.weights());
    Solution solution = solve_weighted(q, [&](Objective objective, Trace& own) {
      constexpr double start_error = 1e-3;
      WarmState none;
      objective.takes_shortcuts = false;
      return solve_exactly(objective, {settings_.cold_start, b, start_error, {}, none}, stopping,
                           own);
    });
    if (!std::isfinite(solution.objective)) return solution;
    b = solution.coefficients;
    solution.risk = descent.weigh(unit_losses(b));
    const double value = solution.risk + settings_.penalty.value(b);
    const double gain = std::max(0.0, solution.objective - value) / solution.scale;
    trace.record(static_cast<double>(trace.iterations() + 1), solution.objective = value);
    solution.certificate.gap += gain;
    const bool has_ended = gain <= std::max(0.1 * stopping.tol, 100 * epsilon);
    if (has_ended || trace.iterations() >= stopping.max_iter) return solution;
  }
}

}  // namespace lrisk
