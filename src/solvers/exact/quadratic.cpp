#include "solvers/exact/quadratic.h"

#include "numeric/gram.h"

namespace lrisk {
namespace {

// A little more than rounding can take from a pivot keeps the matrix positive definite. Column j
// has entries of the size typical[j].
void add_ridge(Bordered& matrix, const double* ridge, const Vector& typical) {
  constexpr double least_ridge = 1e-13;
  Vector diagonal = matrix.diagonal();
  const double largest = largest_of(diagonal);
  for (Index j = 0; j < length(diagonal); ++j) {
    diagonal[j] = ridge[j] + least_ridge * std::max(diagonal[j], square(typical[j]) * largest);
  }
  matrix.add_to_diagonal(diagonal);
}

double pivot_floor(double diagonal) {
  constexpr double least_share = 1e-15;
  return least_share * diagonal + std::numeric_limits<double>::min();
}

Vector pivot_floors(Vector diagonal) {
  std::transform(diagonal.begin(), diagonal.end(), diagonal.begin(), pivot_floor);
  return diagonal;
}

Cholesky factorise(const Machine& machine, Matrix matrix) {
  const Vector floors = pivot_floors(diagonal_of(matrix));
  return {machine, std::move(matrix), floors};
}

// The update of Broyden, Fletcher, Goldfarb and Shanno.
void correct(const Machine& machine, Matrix& hessian, const Secant& secant) {
  // A step that the Hessian misjudged by more than this factor has crossed kinks.
  constexpr double largest_error = 1.5;
  const Vector expected = symmetric_times(machine, hessian, secant.move);
  const double modelled = dot(secant.move, expected), seen = dot(secant.move, secant.change);
  if (!(seen < largest_error * modelled && modelled < largest_error * seen)) return;
  for (Index j = 0; j < hessian.columns; ++j) {
    for (Index i = 0; i < hessian.rows; ++i) {
      hessian(i, j) +=
          secant.change[i] * secant.change[j] / seen - expected[i] * expected[j] / modelled;
    }
  }
}

// A lasso solves for many sets of places, each much like the last, so the factor is updated.
class DenseQuadratic final : public Quadratic {
 public:
  DenseQuadratic(const Machine& machine, Matrix hessian)
      : machine_(machine), hessian_(std::move(hessian)) {}

  bool is_dense() const override { return true; }
  Vector times(const Vector& v) override { return symmetric_times(machine_, hessian_, v); }
  Vector solve(const Indices& places, const Vector& right) override {
    if (!update(places)) {
      order_ = places;
      factor_ = factorise(machine_, pick(hessian_, places));
    }
    return spread(factor_.solve(pick(right, order_)), order_, length(right));
  }
  void substitute(Index j, const Vector& u) override {
    Vector h(hessian_.column(j), hessian_.column(j) + hessian_.rows);
    add_scaled(h, h[j] / 2, u);
    for (Index l = 0; l < hessian_.columns; ++l) {
      double* column = hessian_.column(l);
      for (Index k = 0; k < hessian_.rows; ++k) column[k] += h[k] * u[l] + u[k] * h[l];
    }
    order_.clear();
  }

 private:
  // False if a new factor is needed, or would be quicker.
  bool update(const Indices& places) {
    constexpr Index columns_per_change = 3;
    Indices wanted(hessian_.columns, 0), held(hessian_.columns, 0);
    for (const int j : places) wanted[j] = 1;
    for (const int j : order_) held[j] = 1;
    const auto is_new = [&](int j) { return held[j] == 0; };
    const Index added = std::count_if(places.begin(), places.end(), is_new);
    const Index removed = length(order_) + added - length(places);
    if (columns_per_change * (added + removed) >= length(order_)) return false;
    if (!factor_.left_out().empty()) return false;
    for (Index k = length(order_) - 1; k >= 0; --k) {
      if (wanted[order_[k]] != 0) continue;
      factor_.remove(k);
      order_.erase(order_.begin() + k);
    }
    for (const int j : places) {
      if (!is_new(j)) continue;
      order_.push_back(j);
      Vector column(order_.size());
      for (Index k = 0; k < length(order_); ++k) column[k] = hessian_(order_[k], j);
      if (!factor_.append(std::move(column), pivot_floor(hessian_(j, j)))) return false;
    }
    return true;
  }

  const Machine& machine_;
  Matrix hessian_;
  Indices order_;  // of the places in the factor
  Cholesky factor_;
};

class BorderedQuadratic final : public Quadratic {
 public:
  BorderedQuadratic(const Machine& machine, Bordered hessian)
      : machine_(machine), hessian_(std::move(hessian)) {}

  bool is_dense() const override { return true; }
  Vector times(const Vector& v) override { return hessian_.times(machine_, v); }
  Vector solve(const Indices& places, const Vector& right) override {
    const Vector floors = pivot_floors(pick(hessian_.diagonal(), places));
    const BorderedFactor factor(machine_, pick(hessian_, places), floors);
    return spread(factor.solve(pick(right, places)), places, length(right));
  }

 private:
  const Machine& machine_;
  Bordered hessian_;
};

// Preconditioned by the classes' blocks where they are small, and otherwise by the diagonal.
class ImplicitQuadratic final : public Quadratic {
 public:
  ImplicitQuadratic(const Objective& objective, const Indices& columns, Vector ridge,
                    HessianMemory& memory)
      : objective_(objective),
        memory_(memory),
        coefficients_(objective.coefficients_of(columns)),
        ridge_(std::move(ridge)) {
    const Index d = length(columns);
    const bool same = columns == memory.columns && !memory.blocks.empty();
    if (same && !memory.moved_far && memory.extra_products < 30) return;
    memory = {0, columns, {}, {}, false, -1, 0, {}, {}, {}};
    if (d > 400) {
      diagonal_ = pick(objective.rows.hessian_diagonal(), coefficients_);
      add_scaled(diagonal_, 1, ridge_);
      return;
    }
    const Vector typical = pick(objective.magnitudes.typical, columns);
    for (Index k = 0; k < objective.rows.shape().width; ++k) {
      Bordered block(objective.rows.hessian_block(columns, k));
      add_ridge(block, &ridge_[k * d], typical);
      memory.blocks.push_back(factorise(objective.machine, std::move(block).dense()));
    }
  }

  bool is_dense() const override { return false; }

  Vector times(const Vector& v) override {
    objective_.machine.poll();
    Rows& rows = objective_.rows;
    Vector result =
        pick(rows.hessian_times(spread(v, coefficients_, rows.shape().size()), memory_.columns),
             coefficients_);
    for (Index j = 0; j < length(v); ++j) result[j] += ridge_[j] * v[j];
    return result;
  }

  Vector solve(const Indices& places, const Vector& right) override {
    const auto kept = [&](const Vector& v) { return spread(pick(v, places), places, length(v)); };
    Vector x(right.size(), 0.0), residual = kept(right), direction = kept(precondition(residual));
    double size = dot(residual, direction);
    const double enough = 1e-2 * size;
    int count = 0;
    for (; count < 500 && size > enough; ++count) {
      const Vector product = kept(times(direction));
      const double curvature = dot(direction, product);
      if (!(curvature > 0)) break;
      add_scaled(x, size / curvature, direction);
      add_scaled(residual, -size / curvature, product);
      Vector next = kept(precondition(residual));
      const double next_size = dot(residual, next);
      add_scaled(next, next_size / size, direction);
      direction = std::move(next);
      size = next_size;
    }
    if (memory_.first_products < 0) memory_.first_products = count;
    memory_.extra_products += std::max(0, count - memory_.first_products);
    return x;
  }

 private:
  Vector precondition(Vector v) const {
    for (Index j = 0; j < length(diagonal_); ++j) v[j] = diagonal_[j] > 0 ? v[j] / diagonal_[j] : 0;
    const std::vector<Cholesky>& blocks = memory_.blocks;
    objective_.machine.run(length(blocks), 500.0 * length(v), [&](Index k) {
      const Index d = length(v) / length(blocks);
      const auto first = v.begin() + k * d;
      const Vector solved = blocks[k].solve(Vector(first, first + d));
      std::copy(solved.begin(), solved.end(), first);
    });
    return v;
  }

  Objective objective_;
  HessianMemory& memory_;
  Indices coefficients_;
  Vector ridge_, diagonal_;
};

}  // namespace

std::unique_ptr<Quadratic> make_quadratic(const Objective& objective, const Indices& columns,
                                          Vector ridge, HessianMemory& memory) {
  const Penalty& penalty = objective.penalty;
  const Indices coefficients = objective.coefficients_of(columns);
  const bool is_linked = penalty.constraints().count() > 0;
  const auto is_unpenalised = [&](int j) { return penalty.is_unpenalised(j); };
  if (length(ridge) > dense_limit && !is_linked &&
      !std::all_of(coefficients.begin(), coefficients.end(), is_unpenalised)) {
    return std::make_unique<ImplicitQuadratic>(objective, columns, std::move(ridge), memory);
  }
  Bordered hessian = objective.rows.hessian(columns, objective.slack());
  const Vector typical = pick(objective.magnitudes.typical, coefficients);
  if (is_linked) hessian = Bordered(std::move(hessian).dense());
  if (!hessian.shifts.empty()) {
    add_ridge(hessian, ridge.data(), typical);
    return std::make_unique<BorderedQuadratic>(objective.machine, std::move(hessian));
  }
  Vector& values = hessian.corner.values;
  const bool mixes = memory.share > 0 && columns == memory.columns;
  for (Index i = 0; mixes && i < length(values); ++i) {
    values[i] += memory.share * (memory.hessian.values[i] - values[i]);
  }
  memory.columns = columns;
  memory.hessian = hessian.corner;
  if (objective.slack() >= rough_slack && length(ridge) == objective.rows.shape().size()) {
    for (const Secant& secant : memory.secants) correct(objective.machine, hessian.corner, secant);
  }
  add_ridge(hessian, ridge.data(), typical);
  return std::make_unique<DenseQuadratic>(objective.machine, std::move(hessian).dense());
}

}  // namespace lrisk
