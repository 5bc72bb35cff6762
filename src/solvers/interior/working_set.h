// The rows that the interior-point method steps on. A row that is far from all of its kinks is left
// out if it has no weight. If its part of the risks is linear there, it is merged with the rows on
// the same sides of those kinks into their mean, as in Portnoy and Koenker's quantile regression.
// By convexity both are relaxations, which are exact while the rows stay on their sides.
#ifndef LRISK_SOLVERS_INTERIOR_WORKING_SET_H
#define LRISK_SOLVERS_INTERIOR_WORKING_SET_H

#include "solvers/interior/steps.h"

namespace lrisk {

class WorkingSet {
 public:
  // Without `screens` it is all the rows.
  WorkingSet(LinearRows& all, const std::vector<Tail>& tails, bool screens);

  LinearRows& rows() { return part_ ? *part_ : all_; }
  bool is_all() const { return !part_; }
  // Counts a step's `work`. True once a review would cost less than the steps since the last, or
  // if the steps have grown.
  bool is_due(double work, Reach reach);

  // These three need all rows to be evaluated at the current point.
  // Whether a row that is left out has crossed a kink.
  bool has_missed(const std::vector<Tail>& tails) const;
  // Chooses the rows within reach of a kink, and at least `spare` others. True if they should take
  // the place of the present ones.
  bool review(const std::vector<Tail>& tails, Reach reach, double spare, bool may_shrink);
  void adopt_choice(const std::vector<Tail>& tails);

  // From all rows to the working ones, and back.
  Fills gather(const Fills& fills) const;
  Fills scatter(Fills fills) const;

 private:
  // The sides that a row is on, with a bit for each threshold and then one for the loss's kink.
  int sides_of(Index row, const std::vector<Tail>& tails) const;
  double review_work() const;
  Vector distances(const std::vector<Tail>& tails, Reach reach);
  std::unique_ptr<Design> merged_design() const;
  Vector merged(const Vector& values) const;

  LinearRows& all_;
  const Predictions& state_;
  const LossTraits& traits_;
  const Index thresholds_;
  const bool has_mean_, screens_;
  double margin_;  // rows within this multiple of the reach are kept
  double work_ = 0, last_work_ = 0, reviewed_reach_ = 0, counted_passes_ = 0;

  Indices choice_, kept_;
  Indices places_;        // of each row among the working ones, or -1 if it has no weight
  Indices merged_sides_;  // of the rows that follow the kept ones
  Vector masses_;         // of the working rows
  std::unique_ptr<LinearRows> part_;
};

}  // namespace lrisk

#endif
