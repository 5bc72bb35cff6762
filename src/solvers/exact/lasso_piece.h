// The lasso path of a superquantile of squared losses is piecewise linear in the penalty. On one
// piece the same coefficients are in use, and the same rows have residuals r_i above a threshold s
// in size, or tied with it. There the optimum is a stationary point of
//
//   sum_above w_i (r_i^2 - s^2) / 2 + s^2 / 2 + sum_j l1_j sign_j b_j
//     + sum_tied u_i (r_i - sign_i s),
//
// where w_i is the most weight that row i can get. That is a linear system in b, s and u, and it
// gains or loses one unknown from each piece to the next.
#ifndef LRISK_SOLVERS_EXACT_LASSO_PIECE_H
#define LRISK_SOLVERS_EXACT_LASSO_PIECE_H

#include "numeric/symmetric_inverse.h"
#include "solvers/interior/certify.h"

namespace lrisk {

class LassoPiece {
 public:
  // `l1` has the strengths of the lasso, of which only the zeros must stay as they are.
  LassoPiece(LinearRows& rows, const Tail& tail, Vector l1);

  // These two are false where the path is degenerate, as when rows are duplicates. The piece is
  // then of no more use. The first needs the optimum, with the rows evaluated there.
  bool start_at(const Vector& b);
  bool follow_to(const Vector& l1);

  Iterate iterate() const;

 private:
  enum class Side : char { below, tied, above };

  // A point of the path, or its rate of change. Each part is linear in the unknowns and in `l1`.
  struct State {
    Vector unknowns;  // b, s and each row's u; zero unless they are in the system
    Vector l1, residuals;
    Vector slopes;    // the weights times the residuals
    Vector gradient;  // of the risk
  };

  // The next piece begins after this `step`, where an unknown's first or second slack ends.
  struct Event {
    double step;
    Index unknown = -1;
    bool is_second = false;
  };

  Index threshold() const { return columns_; }
  Index unknown_of(Index row) const { return columns_ + 1 + row; }
  Index unknown_count() const { return unknown_of(length(sides_)); }
  Index place_of(Index unknown) const;

  State state_of(Vector unknowns, Vector l1, bool is_rate) const;
  Vector conditions(const State& state) const;
  Vector system_column(Index unknown) const;
  void refine();

  Vector slacks(const State& state) const;
  Event next_event(const State& rate) const;
  void advance(double step, const State& rate);

  bool join(Index unknown);
  bool leave(Index unknown);
  void count_above(Index row, double factor);
  bool turn_coefficient(Index j, bool is_second);
  bool turn_row(Index row, bool is_second);

  const Predictions& predictions_;
  const Index columns_;
  const Tail tail_;
  Vector bounds_, ones_;  // of the rows' weights
  std::vector<Side> sides_;
  Vector signs_;     // for each unknown; zero for a coefficient that is not in use
  Indices members_;  // the unknowns of the system, in its order
  SymmetricInverse inverse_;
  State now_;
};

}  // namespace lrisk

#endif
