// When the augmented Lagrangian method ends an inner problem, and how wide the next one's proximal
// terms are. Any schedule converges in the end, so this decides the speed and never the answer.
#ifndef LRISK_SOLVERS_EXACT_SCHEDULE_H
#define LRISK_SOLVERS_EXACT_SCHEDULE_H

#include "numeric/arrays.h"

namespace lrisk {

struct StepReport {
  double length;      // as a multiple of the Newton step; 0 if there was no way down
  bool as_predicted;  // by the quadratic model, whose promise then bounds what is left to gain
  double promised;    // the fall in the objective under that model
  bool gained;        // more than rounding
};

// Where the method stands after a step.
struct Standing {
  double residual;  // the duality residual of the risk weights and slopes
  double proximal;  // the size of the proximal terms
  bool biased;      // the residual is too large for the tolerance
  double active;    // coefficients that are not zero
  double pooled;    // about how many units the proximal terms blur
};

enum class InnerStatus { running, solved, stalled, exhausted };

struct NextInner {
  double width_factor;
  bool recentre;
  bool keeps_failing;  // true once, when a proximal term of another kind is worth a try
};

class Schedule {
 public:
  explicit Schedule(Index coefficients);

  void begin_inner();
  // `residual` is that before the step.
  void record(StepReport step, double residual);
  // For gains that are made between steps.
  void record_gain() { idle_steps_ = 0; }

  int inner_steps() const { return inner_steps_; }
  bool is_hopeless() const;
  InnerStatus status(const Standing& now) const;
  // Ends an inner problem that is not running.
  NextInner conclude(const Standing& now);

 private:
  double factor_once_solved(const Standing& now) const;

  Index step_limit_;  // of one inner problem
  int inner_steps_ = 0, idle_steps_ = 0, failures_ = 0;
  bool settled_ = false;
  double promised_ = infinity, shortest_ = 1;
  double last_residual_ = infinity;  // at the last recentring
};

}  // namespace lrisk

#endif
