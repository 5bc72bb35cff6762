// The equations of an interior-point step, once the dual variables and slacks are eliminated:
//
//   | matrix + diag(of_columns)   cross     | | db |     | gradient |
//   | cross'                      diag(own) | | dt | = - | pulls    |
//
// The thresholds t are eliminated last.
#ifndef LRISK_SOLVERS_EXACT_NORMAL_EQUATIONS_H
#define LRISK_SOLVERS_EXACT_NORMAL_EQUATIONS_H

#include "numeric/bordered.h"

namespace lrisk {

// A mean has no threshold, and so only zeros here.
struct ThresholdCurvature {
  double own;
  Vector cross;
};

struct Move {
  Vector coefficients, thresholds;
};

class NormalEquations {
 public:
  // Only the listed coefficients move, and `matrix` is over those.
  NormalEquations(const Machine& machine, Bordered matrix, Indices columns,
                  const Vector& of_columns, const std::vector<ThresholdCurvature>& of_thresholds);

  Move solve(const Vector& gradient, Vector pulls) const;

 private:
  Indices columns_;
  BorderedFactor coefficients_;
  std::vector<Vector> cross_, solved_;  // for each threshold
  Cholesky thresholds_;
};

}  // namespace lrisk

#endif
