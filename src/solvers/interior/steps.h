// The interior-point method's variables, and its step: Mehrotra's predictor and corrector.
#ifndef LRISK_SOLVERS_INTERIOR_STEPS_H
#define LRISK_SOLVERS_INTERIOR_STEPS_H

#include "solvers/interior/penalty_terms.h"
#include "solvers/interior/risk_terms.h"

namespace lrisk {

// How far the rows' losses and predictors may still move, as root mean squares.
struct Reach {
  double loss = 0, predictor = 0;
};

class Interior {
 public:
  Interior(const Objective& objective, const Caps& caps, std::vector<Tail> tails, Vector b);

  // Each of these two is false if the losses overflow. The start claims this `error`, or at most
  // that if it is `warm`.
  bool begin(LinearRows& rows, const Fills& fills, double error, bool warm);
  bool change_rows(LinearRows& rows, const Fills& fills);
  // False if no step could be taken. See Progress for `is_late`.
  bool step(bool is_late);

  // About the duality gap on the present rows, in the units of the objective.
  double error() const { return error_; }
  // The share of the residuals that the last step took away.
  double last_length() const { return last_length_; }
  Reach reach() const { return reach_; }
  // Roughly, the flops of the last step.
  double work() const { return work_; }
  const RiskTerms& risk() const { return risk_; }
  const PenaltyTerms& penalty() const { return penalty_; }

 private:
  template <class Visit>
  void each_pair(Visit&& visit) {
    risk_.each_pair(visit);
    penalty_.each_pair(visit);
  }
  LinearRows& rows() const { return risk_.rows(); }
  const Vector& b() const { return penalty_.b(); }
  double typical_coefficient() const;
  double complementarity(Lengths t);
  double shortage() const { return risk_.shortage(b()) + penalty_.shortage(); }
  double warm_error() const;
  bool evaluate();
  void update_gradient();
  void measure();

  Equations linearise();
  Lengths find_direction(const Equations& equations);
  double least_product() const;
  Lengths lengthen(const Equations& equations, Lengths longest, double product);
  double safe_length(double t);
  bool advance(Lengths t, bool is_late);
  void widen();

  const Objective& objective_;
  const LossTraits& traits_;
  // A linear programme's primal and dual steps may differ in length.
  const bool is_linear_;
  RiskTerms risk_;
  PenaltyTerms penalty_;
  Vector pulls_, gradient_;  // the risks' gradient, and the rows' pulls that it was taken at
  Move move_;
  double pairs_ = 0, product_ = 0;  // the pairs' total weight, and z w for each unit of it
  double error_ = infinity, work_ = 0, last_length_ = 0;
  int short_steps_ = 0;
  Reach reach_;
};

}  // namespace lrisk

#endif
