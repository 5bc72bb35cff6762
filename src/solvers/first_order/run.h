// One run of a first-order solver: its settings, its trace, its best point and when it stops.
#ifndef LRISK_SOLVERS_FIRST_ORDER_RUN_H
#define LRISK_SOLVERS_FIRST_ORDER_RUN_H

#include "model/oracle.h"
#include "solvers/first_order/draws.h"
#include "solvers/solver.h"

namespace lrisk {

enum class Decay { none, inverse, root };

struct RunOptions {
  Stopping stopping;
  double step;  // 0 lets the solver choose and adapt it
  Index batch_size;
  Index epoch_length;  // 0 for one pass
  Decay decay;
  bool average, uniform_sampling, keep_iterates;
  Random random;
};

struct Outcome {
  Vector coefficients;
  double objective = infinity, risk = infinity, gap = infinity;  // the gap is relative
  bool diverged = false;
};

class Run {
 public:
  // `rows` is null for a full-batch solver.
  Run(const Machine& machine, Oracle& oracle, RowOracle* rows, RunOptions options, Trace& trace)
      : machine_(machine),
        oracle_(oracle),
        rows_(rows),
        options_(std::move(options)),
        trace_(trace) {}

  const Machine& machine() const { return machine_; }
  Oracle& oracle() const { return oracle_; }
  RowOracle& rows() const { return *rows_; }
  const RunOptions& options() const { return options_; }
  const Penalty& penalty() const { return oracle_.traits().penalty; }
  bool adapts() const { return options_.step == 0; }
  // The run ends if `test` holds for an iterate. It is asked each time the iterations have doubled.
  void give_up_if(std::function<bool(const Vector&)> test) { give_up_ = std::move(test); }

  // The smoothed objective at b, or infinity. evaluate() counts a pass over the rows, and measure()
  // is for monitoring and for rows whose losses are known, so it does not.
  double measure(const Vector& b, Proximal proximal = {});
  double evaluate(const Vector& b, Proximal proximal = {}) {
    count(1);
    return measure(b, proximal);
  }
  void count(double passes) { passes_ += passes; }
  // The size of the last evaluation's proximal terms.
  double proximal_term() const { return probe_.proximal; }

  // Takes b, where the last evaluation was, as the next iterate. False if the run is over.
  bool record(const Vector& b);
  // Of the last iterate.
  double value() const { return last_.objective; }
  double scale() const { return scale_; }
  double residual() const { return exact_.residual; }
  // Differences of objectives below this are rounding.
  double noise() const { return 1e-14 * std::max(scale_, std::abs(last_.objective)); }
  const Outcome& best() const { return best_; }
  // One for each row of the trace, if they are kept.
  const std::vector<Vector>& iterates() const { return iterates_; }

  // Proximal terms that take about `relative_width` times the objective off the risk.
  Proximal proximal(double relative_width) const;
  // Roughly the best length of a gradient step from b if the weights q stood still.
  double natural_step(const Vector& b);

  // The last iterate for a given step, and otherwise the best.
  Outcome finish();

 private:
  const Machine& machine_;
  Oracle& oracle_;
  RowOracle* rows_;
  RunOptions options_;
  Trace& trace_;
  std::function<bool(const Vector&)> give_up_;
  Index next_test_ = 32;  // most runs have converged by then

  Probe probe_;
  Proximal proximal_;
  Exact exact_;
  Outcome last_, best_;
  std::vector<Vector> iterates_;
  double passes_ = 0, scale_ = 1, ceiling_ = infinity;
  Index next_gap_ = 0, unmoved_ = 0;
};

}  // namespace lrisk

#endif
