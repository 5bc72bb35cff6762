// An epoch of variance-reduced steps, with the weights q frozen at the checkpoint.
#ifndef LRISK_SOLVERS_FIRST_ORDER_EPOCH_H
#define LRISK_SOLVERS_FIRST_ORDER_EPOCH_H

#include "solvers/first_order/run.h"

namespace lrisk {

class Epoch {
 public:
  explicit Epoch(Run& run)
      : run_(run),
        rows_(run.rows()),
        steps_(run.options().epoch_length > 0 ? run.options().epoch_length : rows_.count()) {}

  Index steps() const { return steps_; }
  // The run's own step if it has one. Otherwise `epoch_step` over the number of steps, or less if
  // single rows would make that unstable.
  double step_for(double epoch_step) const;
  double epoch_step_of(double step) const { return step * static_cast<double>(steps_); }
  // Moves b, the checkpoint, whose gradient is given. An overflow leaves b infinite.
  void advance(double step, const Vector& gradient, Vector& b);

 private:
  void draw(Index count);

  Run& run_;
  RowOracle& rows_;
  Index steps_;
  WeightedDraws weighted_;
  Indices drawn_;
};

}  // namespace lrisk

#endif
