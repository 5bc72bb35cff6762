// What all solvers take and give.
#ifndef LRISK_SOLVERS_SOLVER_H
#define LRISK_SOLVERS_SOLVER_H

#include <chrono>

#include "model/certificate.h"

namespace lrisk {

// The objective after each iteration.
class Trace {
 public:
  using Report = std::function<void(Index iteration, double objective, double seconds)>;

  explicit Trace(Report report = nullptr) : report_(std::move(report)) {}

  void record(double pass_count, double value) {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    passes.push_back(earlier_passes + pass_count * pass_size);
    objective.push_back(value);
    seconds.push_back(elapsed.count());
    if (report_) report_(iterations(), value, seconds.back());
  }
  Index iterations() const { return length(objective) - 1; }

  Vector passes, objective, seconds;
  // While a solver works on part of the data: the passes before it began, and that part's size.
  double earlier_passes = 0, pass_size = 1;

 private:
  Report report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// While it lives, the trace counts passes over some of the rows or columns as parts of one.
class PartialPasses {
 public:
  PartialPasses(Trace& trace, const Rows& whole, const Rows& part)
      : trace_(trace), part_(part), own_(whole.passes()) {
    const Shape all = whole.shape(), some = part.shape();
    trace.pass_size = 1.0 * some.rows / all.rows * some.columns / all.columns;
    trace.earlier_passes += own_ - trace.pass_size * part.passes();
  }
  PartialPasses(const PartialPasses&) = delete;
  ~PartialPasses() {
    trace_.earlier_passes += trace_.pass_size * part_.passes() - own_;
    trace_.pass_size = 1;
  }

 private:
  Trace& trace_;
  const Rows& part_;
  double own_;
};

struct Start {
  Vector b;
  // The first proximal width relative to the objective: about the relative error of b. From 1 on,
  // the start counts as cold and a rough uniform fit comes first.
  double relative_width;
  bool entropic = false;  // whether the proximal term on the weights is so from the first step
  double narrowing = 1;   // Newton's method takes this multiple of the width
};

struct Stopping {
  double tol;  // on the relative gap; 0 runs all iterations
  Index max_iter;
  bool polish = true;  // a cheap fit may go beyond `tol`
  // Newton's method gives way once more coefficients than this are off their breakpoints.
  double most_active = infinity;
};

// The rows are left at the coefficients, and hold the q that certifies them.
struct Solution {
  Vector coefficients;
  double objective = infinity, risk = infinity;
  double scale = infinity;  // what the gap is relative to
  Certificate certificate;
  // Directions of the free coefficients along which the objective does not rise, and those in which
  // they can run off because of separation.
  std::vector<Vector> flat{}, separating{};
  double relative_width = 1;  // where Newton's method left it
  // The coefficients grew as they would if the objective had no lower bound.
  bool ran_off = false;
  // If the constraints cannot be met, this is all that there is; see make_feasible().
  Vector conflict{};
};

// Under a linear loss, coefficients that no bound stops have run off at this distance.
inline double runaway_distance(const Objective& objective, const Vector& start) {
  constexpr double growth = 1e5;
  return growth * (objective.magnitudes.extent + norm(start));
}

inline bool has_run_off(const Objective& objective, const Vector& b, double distance) {
  for (Index j = 0; j < length(b) && objective.rows.loss().traits().linear; ++j) {
    if (std::abs(b[j]) > distance && std::isinf(objective.penalty.bound(j, b[j]))) return true;
  }
  return false;
}

}  // namespace lrisk

#endif
