// The risks' part of an interior-point step. It has three levels, and the dual variable of each is
// the mass of the one below:
//
//   a cap, whose multiplier scales its tails;
//   a tail's hinge for each unit, whose weights add up to the unit's q;
//   for a non-smooth loss, lowest * eta + max(kink * eta, 0), a hinge for each row.
//
// A direction changes a unit's q and its loss L by
//
//   dq = pull + stiffness * dL + cross'dbeta,    dL = slopes'deta - softness * dq,
//
// where only a non-smooth loss has a softness, and beta is the border of Equations.
#ifndef LRISK_SOLVERS_INTERIOR_RISK_TERMS_H
#define LRISK_SOLVERS_INTERIOR_RISK_TERMS_H

#include "solvers/interior/equations.h"
#include "solvers/interior/pairs.h"
#include "solvers/interior/tails.h"

namespace lrisk {

class RiskTerms {
 public:
  RiskTerms(std::vector<Tail> tails, const Caps& caps);

  // The rows may change between steps. They are evaluated at the current point whenever a function
  // below is called, but for advance().
  void set_rows(LinearRows& rows, const Fills& fills);
  LinearRows& rows() const { return *rows_; }
  void centre(double product);
  void begin_caps(const Vector& b, double product);

  const std::vector<Tail>& tails() const { return tails_; }
  Fills fills() const;
  Vector cap_multipliers() const;
  // The derivative of the q-weighted losses in each predictor.
  Vector pulls() const;
  // Adds the tilt's part of the gradient.
  void add_tilt(Vector& gradient) const;
  // What the dual variables leave of the duality gap.
  double shortage(const Vector& b) const;
  // The most by which a cap may be broken.
  double cap_excess(const Vector& b) const;

  template <class Visit>
  void each_pair(Visit&& visit) {
    for (Pair& pair : cap_pairs_) visit(pair);
    for (std::vector<Hinge>& hinges : hinges_) {
      for (Hinge& hinge : hinges) {
        visit(hinge.on);
        visit(hinge.off);
      }
    }
  }

  // Newton's matrix. The border's corner has room for `others` more columns.
  Border linearise(Index others);
  // Whether the rows' part of it is X' diag(row_curvatures()) X.
  bool is_diagonal() const { return state().width() == 1 && groups().empty(); }
  Vector row_curvatures() const;
  Bordered matrix(const Indices& moving) const;

  // What the pairs' aims add to pulls() if nothing moves. It sets the border's first residuals.
  Vector aim(const Vector& b, Vector& residuals);
  // Aims also at the second-order terms of a smooth loss along the last direction.
  void correct(const Vector& along, double trust);
  void follow(const Move& move);
  void advance(const Move& move, Lengths t);

  // The root mean square of what a direction does to the units' losses.
  double loss_movement() const { return loss_movement_; }

 private:
  Predictions& state() const { return rows_->predictions(); }
  const Groups& groups() const { return state().data().groups; }
  const LossTraits& traits() const { return state().loss().traits(); }
  Index units() const { return rows_->ranking().units(); }
  Vector unit_means(Vector by_row) const;
  Vector row_shares(Vector by_unit) const;
  // Each row's share of its unit's value, times each of its slopes.
  Vector on_predictors(const Vector& by_unit) const;

  double multiplier(const Tail& tail) const { return tail.cap < 0 ? 1 : cap_pairs_[tail.cap].z; }
  Index place_of_cap(Index cap) const { return thresholds_ + cap; }
  Vector unit_weights() const;
  Vector cap_values(const Vector& b) const;

  void linearise_losses();
  void linearise_tail(Index k, Matrix& corner);
  Vector aim_losses(Vector& pulls);
  void aim_tail(Index k, const Vector& losses, Vector& residuals);

  LinearRows* rows_ = nullptr;
  std::vector<Tail> tails_;
  Index thresholds_;
  const Caps& caps_;
  std::vector<Pair> cap_pairs_;
  std::vector<Vector> bounds_;              // of each tail, by unit
  std::vector<std::vector<Hinge>> hinges_;  // laid out as Fills

  // By row, as of linearise(); the slopes are by predictor.
  Vector row_q_, slopes_, curvatures_;
  // By unit. The damping is 1 / (1 + stiffness * softness), which solves for dq.
  Vector pull_, stiffness_, softness_, damping_, dq_;
  std::vector<Vector> cross_;
  Vector loss_bends_, pull_bends_;  // from correct(), or empty
  double loss_movement_ = 0;
};

}  // namespace lrisk

#endif
