// The equations of an interior-point step, once the pairs are eliminated:
//
//   | H    F      | | db    |     | force     |
//   | F'   corner | | dbeta | = - | residuals |,    H = diag(of_columns) + X' diag(of_rows) X.
//
// The few variables beta in the border are the superquantiles' thresholds, followed by the
// multipliers of the caps and of the linear constraints.
#ifndef LRISK_SOLVERS_INTERIOR_EQUATIONS_H
#define LRISK_SOLVERS_INTERIOR_EQUATIONS_H

#include "model/linear_rows.h"

namespace lrisk {

// The vector X' by_row + by_column. An empty `by_row` counts as zeros.
struct Force {
  Vector by_row, by_column;
};

// A change in the coefficients, and what it does to the rows' predictors.
struct Response {
  Vector coefficients, predictors;
};

struct Border {
  std::vector<Force> columns;
  Matrix corner;
  Index thresholds = 0;
};

struct Move {
  Response response;
  Vector border;
};

// Solves with H, over the coefficients that are not held.
class Inverse {
 public:
  virtual ~Inverse() = default;
  // The same vector, in the form that solve() takes.
  virtual Force prepare(Force force) const = 0;
  // It may leave the predictors empty.
  virtual Response solve(const Force& force) const = 0;
};

// `matrix` is the rows' part of H, over the `moving` coefficients.
std::unique_ptr<Inverse> invert_by_columns(LinearRows& rows, const Indices& moving, Bordered matrix,
                                           const Vector& of_columns);
// For fewer rows than coefficients. It factorises diag(1 / of_rows) + X diag(1 / of_columns) X', so
// `of_columns` must be positive.
std::unique_ptr<Inverse> invert_by_rows(LinearRows& rows, const Indices& moving, Vector of_rows,
                                        const Vector& of_columns);

class Equations {
 public:
  Equations(LinearRows& rows, std::unique_ptr<Inverse> inverse, Border border);

  Index border_size() const { return border_.corner.columns; }
  Move solve(Force force, Vector residuals) const;

 private:
  void factorise_border(const Matrix& schur);
  Vector solve_border(const Vector& right) const;

  LinearRows& rows_;
  std::unique_ptr<Inverse> inverse_;
  Border border_;
  std::vector<Response> solved_;  // for each column of the border
  // The Schur complement is negative definite in the multipliers, which are eliminated first.
  Cholesky multipliers_, thresholds_;
  std::vector<Vector> couplings_;  // of each threshold with the multipliers
};

}  // namespace lrisk

#endif
