#include "solvers/interior/equations.h"

#include "numeric/gram.h"

namespace lrisk {
namespace {

// A matrix gets this share of its diagonal added, a little more than rounding can take from a
// pivot. A variable whose pivot is still under a tenth of that stays where it is.
constexpr double added_share = 1e-14, least_pivot_share = added_share / 10;

Cholesky guarded_factor(const Machine& machine, Matrix matrix, const Vector& sizes) {
  for (Index k = 0; k < matrix.columns; ++k) matrix(k, k) += added_share * sizes[k];
  return {machine, std::move(matrix), scaled(sizes, least_pivot_share)};
}

double work_of(const Force& force, const Response& response) {
  return dot(force.by_column, response.coefficients) + dot(force.by_row, response.predictors);
}

class ByColumns final : public Inverse {
 public:
  ByColumns(LinearRows& rows, const Indices& moving, Bordered matrix, const Vector& of_columns)
      : rows_(rows), moving_(moving) {
    const Vector diagonal = matrix.diagonal();
    Vector added = pick(of_columns, moving_);
    add_scaled(added, added_share, diagonal);
    matrix.add_to_diagonal(added);
    factor_ = BorderedFactor(rows.predictions().machine(), std::move(matrix),
                             scaled(diagonal, least_pivot_share));
  }

  Force prepare(Force force) const override {
    if (!force.by_row.empty()) add_scaled(force.by_column, 1, rows_.correlate(force.by_row));
    return {{}, std::move(force.by_column)};
  }
  Response solve(const Force& force) const override {
    const Vector& right = force.by_column;
    return {spread(factor_.solve(pick(right, moving_)), moving_, length(right)), {}};
  }

 private:
  LinearRows& rows_;
  const Indices& moving_;
  BorderedFactor factor_;
};

// With D = diag(of_columns) and W = diag(of_rows), H d = X'p + g is D d + X'v = g for v = W X d -
// p.
class ByRows final : public Inverse {
 public:
  ByRows(LinearRows& rows, const Indices& moving, Vector of_rows, const Vector& of_columns)
      : rows_(rows), of_rows_(std::move(of_rows)), softness_(of_columns.size(), 0.0) {
    const Predictions& state = rows.predictions();
    const Index n = state.rows();
    Vector roots;
    for (const int j : moving) roots.push_back(std::sqrt(softness_[j] = 1 / of_columns[j]));
    const Terms all{sequence(n), Vector(n, 1.0), 1, {}};
    const auto pack = [&](Index begin, Index count, double* out, Index stride) {
      const auto first = moving.begin() + begin;
      state.design().pack(all, {first, first + count}, 0, n, out, stride);
    };
    Matrix matrix = row_gram_of(state.machine(), n, roots, pack);
    diagonal_ = diagonal_of(matrix);
    // A row without curvature gets a trace of it, which can still be inverted and squared.
    constexpr double least_curvature = 1e-100;
    for (Index i = 0; i < n; ++i) {
      of_rows_[i] = std::max(of_rows_[i], least_curvature);
      matrix(i, i) += 1 / of_rows_[i];
    }
    factor_ = guarded_factor(state.machine(), std::move(matrix), diagonal_);
  }

  Force prepare(Force force) const override {
    force.by_row.resize(of_rows_.size(), 0.0);
    return force;
  }
  Response solve(const Force& force) const override {
    Vector d = softened(force.by_column), v = rows_.multiply(d);
    for (Index i = 0; i < length(v); ++i) v[i] -= force.by_row[i] / of_rows_[i];
    v = factor_.solve(std::move(v));
    add_scaled(d, -1, softened(rows_.correlate(v)));
    // A stiff row would magnify the rounding of X d into its dual variables, so it takes its change
    // from v. What that leaves between its slacks and its predictor, the next step mends.
    Vector change = rows_.multiply(d);
    for (Index i = 0; i < length(v); ++i) {
      if (of_rows_[i] * diagonal_[i] > 1) change[i] = (v[i] + force.by_row[i]) / of_rows_[i];
    }
    return {std::move(d), std::move(change)};
  }

 private:
  Vector softened(Vector values) const {
    for (Index j = 0; j < length(values); ++j) values[j] *= softness_[j];
    return values;
  }

  LinearRows& rows_;
  Vector of_rows_, softness_, diagonal_;
  Cholesky factor_;
};

}  // namespace

std::unique_ptr<Inverse> invert_by_columns(LinearRows& rows, const Indices& moving, Bordered matrix,
                                           const Vector& of_columns) {
  return std::make_unique<ByColumns>(rows, moving, std::move(matrix), of_columns);
}

std::unique_ptr<Inverse> invert_by_rows(LinearRows& rows, const Indices& moving, Vector of_rows,
                                        const Vector& of_columns) {
  return std::make_unique<ByRows>(rows, moving, std::move(of_rows), of_columns);
}

Equations::Equations(LinearRows& rows, std::unique_ptr<Inverse> inverse, Border border)
    : rows_(rows), inverse_(std::move(inverse)), border_(std::move(border)) {
  Matrix schur = border_.corner;
  for (Index k = 0; k < schur.columns; ++k) {
    rows.predictions().machine().poll();
    border_.columns[k] = inverse_->prepare(std::move(border_.columns[k]));
    solved_.push_back(inverse_->solve(border_.columns[k]));
    for (Index l = 0; l <= k; ++l) schur(l, k) -= work_of(border_.columns[l], solved_[k]);
  }
  factorise_border(schur);
}

// It reads the upper triangle.
void Equations::factorise_border(const Matrix& schur) {
  const Machine& machine = rows_.predictions().machine();
  const Index first = border_.thresholds, count = schur.columns - first;
  Matrix negated(count, count);
  for (Index k = 0; k < count; ++k) {
    for (Index l = 0; l <= k; ++l) negated(l, k) = -schur(first + l, first + k);
  }
  const Vector diagonal = diagonal_of(negated);
  multipliers_ = guarded_factor(machine, std::move(negated), diagonal);
  Matrix rest = pick(schur, sequence(first));
  for (Index k = 0; k < first; ++k) {
    Vector& coupling = couplings_.emplace_back(count);
    for (Index l = 0; l < count; ++l) coupling[l] = schur(k, first + l);
    const Vector solved = multipliers_.solve(coupling);
    for (Index l = 0; l <= k; ++l) rest(l, k) += dot(couplings_[l], solved);
  }
  thresholds_ =
      guarded_factor(machine, std::move(rest), diagonal_of(pick(border_.corner, sequence(first))));
}

Vector Equations::solve_border(const Vector& right) const {
  const auto split = right.begin() + border_.thresholds;
  Vector of_thresholds(right.begin(), split), of_multipliers(split, right.end());
  const Vector alone = multipliers_.solve(of_multipliers);
  for (Index k = 0; k < border_.thresholds; ++k) of_thresholds[k] += dot(couplings_[k], alone);
  Vector result = thresholds_.solve(std::move(of_thresholds));
  for (Index k = 0; k < border_.thresholds; ++k) {
    add_scaled(of_multipliers, -result[k], couplings_[k]);
  }
  for (const double value : multipliers_.solve(std::move(of_multipliers))) result.push_back(-value);
  return result;
}

Move Equations::solve(Force force, Vector residuals) const {
  const Response against = inverse_->solve(inverse_->prepare(std::move(force)));
  for (Index k = 0; k < length(residuals); ++k) {
    residuals[k] = work_of(border_.columns[k], against) - residuals[k];
  }
  Move move{{scaled(against.coefficients, -1), scaled(against.predictors, -1)},
            solve_border(residuals)};
  Response& response = move.response;
  for (Index k = 0; k < length(residuals); ++k) {
    add_scaled(response.coefficients, -move.border[k], solved_[k].coefficients);
    add_scaled(response.predictors, -move.border[k], solved_[k].predictors);
  }
  if (response.predictors.empty()) response.predictors = rows_.multiply(response.coefficients);
  return move;
}

}  // namespace lrisk
