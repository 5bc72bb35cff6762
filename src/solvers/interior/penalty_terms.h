// The penalty's part of an interior-point step. Its variables are the coefficients, followed by the
// sums that the linear constraints limit. Each has a pair for each finite limit, and a lasso is the
// hinge -l1 b + max(2 l1 b, 0).
//
// A variable that is sure to end on a breakpoint is put there and held, which makes zeros and
// bounds exact, and Newton's matrix smaller. It is released if its slope comes to disagree.
#ifndef LRISK_SOLVERS_INTERIOR_PENALTY_TERMS_H
#define LRISK_SOLVERS_INTERIOR_PENALTY_TERMS_H

#include "model/objective.h"
#include "solvers/interior/equations.h"
#include "solvers/interior/pairs.h"

namespace lrisk {

// What a step has shown.
struct Progress {
  double product;    // the mean of z w
  double remaining;  // the way that is left, as a multiple of the last step
  bool is_late;      // whether the error is small enough to show every variable's end
};

class PenaltyTerms {
 public:
  PenaltyTerms(const Objective& objective, Vector b);

  // A limit starts with at least this `slack`. `gradient` is the risks', here and below.
  void begin(const Vector& gradient, double slack, double product);
  const Vector& b() const { return b_; }
  // The coefficients that are not held.
  const Indices& moving() const { return moving_; }
  // Those of the constraints that are held, and zeros for the others.
  Vector held_multipliers() const;
  double shortage() const;

  template <class Visit>
  void each_pair(Visit&& visit) {
    for (Variable& own : variables_) {
      if (own.is_held) continue;
      if (own.kink > 0) visit(own.hinge.on), visit(own.hinge.off);
      if (own.has_lower) visit(own.lower);
      if (own.has_upper) visit(own.upper);
    }
  }

  // Multiplies both variables of each limit by `growth`, and centres a lasso's for this product.
  void widen(double growth, double product);

  // Adds the constraints to the border, and returns the coefficients' curvatures.
  Vector linearise(Border& border);
  // The objective's gradient at the pairs' aims, if nothing moves. It sets the border's last
  // residuals.
  Vector aim(const Vector& gradient, Vector& residuals);
  void follow(const Move& move);
  void advance(const Move& move, Lengths t);
  // After a step. True if the coefficients have changed.
  bool hold_and_release(const Vector& gradient, Progress progress);

 private:
  struct Variable {
    Index place;  // among the coefficients, or after them among the constraints
    double value = 0, before = 0;
    double kink = 0;   // the jump in the slope at zero
    double slope = 0;  // of the lasso, left of its kink
    bool has_lower = false, has_upper = false, is_held = false;
    int releases = 0;
    Hinge hinge{};
    Pair lower{}, upper{};
    double curvature = 0;
    double change = 0;  // in its dual slope, at the pairs' aims
  };

  Variable variable_at(Index place) const;
  bool is_sum(const Variable& own) const { return own.place >= length(b_); }
  Index constraint_of(const Variable& own) const { return own.place - length(b_); }
  Index border_place(const Variable& own, Index size) const {
    return size - length(multipliers_) + constraint_of(own);
  }
  double above_lower(const Variable& own) const { return own.value - limits_.lower(own.place); }
  double below_upper(const Variable& own) const { return limits_.upper(own.place) - own.value; }
  static double dual_slope(const Variable& own);
  double nearest_breakpoint(const Variable& own) const;

  // The slope of all else in each variable.
  Vector outer_slopes(const Vector& gradient) const;
  void centre(Variable& own, double outer_slope, double slack, double product);
  void hold(Variable& own, double point);
  void update_sums();

  const Objective& objective_;
  const Constraints& constraints_;
  const Penalty limits_;
  Vector b_, multipliers_, sums_;
  std::vector<Variable> variables_;  // those with a breakpoint
  Indices is_held_, moving_;
  Vector last_slopes_;
};

}  // namespace lrisk

#endif
