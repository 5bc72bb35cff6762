// On small data, following the lasso path from one penalty to the next is faster than solving
// there.
#ifndef LRISK_SOLVERS_EXACT_LASSO_PATH_H
#define LRISK_SOLVERS_EXACT_LASSO_PATH_H

#include <optional>

#include "solvers/exact/lasso_piece.h"

namespace lrisk {

class LassoPath {
 public:
  // The certified solution, if the path leads to it from the last one on the same rows.
  std::optional<Solution> follow(const Objective& objective, double tol, Trace& trace);
  // Notes a solution that was found in another way.
  void restart(const Objective& objective, const Solution& solution, double tol);

 private:
  bool read_piece(const Objective& objective);

  // The last solution that restart() was given: its level, strengths and coefficients.
  double level_ = NAN;
  Vector l1_, b_;
  std::unique_ptr<LassoPiece> piece_;  // null until follow() needs it
};

}  // namespace lrisk

#endif
