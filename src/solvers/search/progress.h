// How far a search has come. Any thread may note a step, and one thread reports.
#ifndef LRISK_SOLVERS_SEARCH_PROGRESS_H
#define LRISK_SOLVERS_SEARCH_PROGRESS_H

#include <chrono>
#include <functional>
#include <mutex>

#include "numeric/arrays.h"

namespace lrisk {

class SearchProgress {
 public:
  // It is given the steps of all descents, and the least objective on the rows now searched.
  using Report = std::function<void(Index steps, double objective, double seconds)>;

  explicit SearchProgress(Report report) : report_(std::move(report)) {}

  // Objectives on different samples cannot be compared, so the next one replaces the least.
  void change_rows() {
    const std::lock_guard<std::mutex> lock(mutex_);
    are_rows_new_ = true;
  }

  void note_step(double objective) {
    if (!report_) return;
    const std::lock_guard<std::mutex> lock(mutex_);
    least_ = are_rows_new_ ? objective : std::min(least_, objective);
    are_rows_new_ = false;
    ++steps_;
  }

  void show() {
    if (!report_) return;
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    std::unique_lock<std::mutex> lock(mutex_);
    const Index steps = steps_;
    const double least = least_;
    lock.unlock();
    if (steps == 0 || elapsed.count() < due_) return;
    due_ = elapsed.count() + report_seconds;
    report_(steps, least, elapsed.count());
  }

 private:
  // A report may cost more than a step on a few rows, so reports are at least this far apart.
  static constexpr double report_seconds = 0.1;

  Report report_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double due_ = 0;
  std::mutex mutex_;
  Index steps_ = 0;
  double least_ = infinity;
  bool are_rows_new_ = true;
};

}  // namespace lrisk

#endif
