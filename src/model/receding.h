// Under some losses a row's loss falls for ever as a predictor runs off to one side. This keeps
// track of the predictors that may be doing so. The others are at rest.
#ifndef LRISK_MODEL_RECEDING_H
#define LRISK_MODEL_RECEDING_H

#include "model/curvature.h"

namespace lrisk {

class Receding {
 public:
  explicit Receding(Predictions& rows) : rows_(rows) {}

  // Marks those that can recede, and whose slope times q is at most `limit` in size.
  void mark(const Vector& q, double limit);
  // A Gram matrix whose null space holds the directions that move no predictor at rest.
  Matrix resting_gram(const Indices& columns) const;
  // Those that do not recede along d by more than `tolerance` come to rest.
  Recession test(const Vector& d, double tolerance);

 private:
  Predictions& rows_;
  Vector sides_;  // the sign of a marked predictor's slope, and 0 for one at rest
};

}  // namespace lrisk

#endif
