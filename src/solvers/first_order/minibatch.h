// What SGD and SRDA share: the gradient of a minibatch's own L-risk, and the loop over epochs.
#ifndef LRISK_SOLVERS_FIRST_ORDER_MINIBATCH_H
#define LRISK_SOLVERS_FIRST_ORDER_MINIBATCH_H

#include "solvers/first_order/run.h"

namespace lrisk {

class BatchRule {
 public:
  virtual ~BatchRule() = default;
  // Step t, counted from 1, with the minibatch's gradient v.
  virtual void update(double step, double t, const Vector& v, Vector& b) = 0;
  // The step has changed, and the solver goes on from b.
  virtual void restart(const Vector& /*b*/) {}
};

void run_minibatches(Run& run, BatchRule& rule, Vector b);

}  // namespace lrisk

#endif
