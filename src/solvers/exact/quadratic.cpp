#include "solvers/exact/quadratic.h"

#include "numeric/gram.h"

namespace lrisk {
namespace {

// A little more than rounding can take from a pivot keeps the matrix positive definite. Column j
// has entries of the size typical[j].
void add_ridge(Matrix& matrix, const double* ridge, const double* typical) {
  constexpr double least_ridge = 1e-13;
  const double largest = largest_diagonal(matrix);
  for (Index j = 0; j < matrix.columns; ++j) {
    matrix(j, j) += ridge[j] + least_ridge * std::max(matrix(j, j), square(typical[j]) * largest);
  }
}

Cholesky factorise(const Machine& machine, Matrix matrix) {
  constexpr double least_pivot = 1e-15;
  Vector floors(matrix.columns);
  for (Index j = 0; j < matrix.columns; ++j) {
    floors[j] = least_pivot * matrix(j, j) + std::numeric_limits<double>::min();
  }
  return {machine, std::move(matrix), floors};
}

class DenseQuadratic final : public Quadratic {
 public:
  DenseQuadratic(const Machine& machine, Matrix hessian)
      : machine_(machine), hessian_(std::move(hessian)) {}

  bool is_dense() const override { return true; }
  Vector times(const Vector& v) override { return symmetric_times(machine_, hessian_, v); }
  Vector solve(const Indices& places, const Vector& right) override {
    const Cholesky factor = factorise(machine_, pick(hessian_, places));
    return spread(factor.solve(pick(right, places)), places, length(right));
  }

 private:
  const Machine& machine_;
  Matrix hessian_;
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
    memory = {0, columns, {}, {}, false};
    if (d > 400) {
      diagonal_ = pick(objective.rows.hessian_diagonal(), coefficients_);
      add_scaled(diagonal_, 1, ridge_);
      return;
    }
    const Vector typical = pick(objective.magnitudes.typical, columns);
    for (Index k = 0; k < objective.rows.shape().width; ++k) {
      Matrix block = objective.rows.hessian_block(columns, k);
      add_ridge(block, &ridge_[k * d], typical.data());
      memory.blocks.push_back(factorise(objective.machine, std::move(block)));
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
  if (length(ridge) > dense_limit && length(columns) > length(objective.free_columns())) {
    return std::make_unique<ImplicitQuadratic>(objective, columns, std::move(ridge), memory);
  }
  Matrix hessian = objective.rows.hessian(columns, objective.slack());
  const bool mixes = memory.share > 0 && columns == memory.columns;
  for (Index i = 0; mixes && i < length(hessian.values); ++i) {
    hessian.values[i] += memory.share * (memory.hessian.values[i] - hessian.values[i]);
  }
  memory.columns = columns;
  memory.hessian = hessian;
  const Vector typical = pick(objective.magnitudes.typical, objective.coefficients_of(columns));
  add_ridge(hessian, ridge.data(), typical.data());
  return std::make_unique<DenseQuadratic>(objective.machine, std::move(hessian));
}

}  // namespace lrisk
