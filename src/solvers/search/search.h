// The best local minimum of many starts. They race on growing samples of the rows, and only the
// best go on to the next. Neighbours of the best are tried too. A start's result depends on its
// number and the seed, not on its thread.
#ifndef LRISK_SOLVERS_SEARCH_SEARCH_H
#define LRISK_SOLVERS_SEARCH_SEARCH_H

#include <atomic>
#include <thread>

#include "solvers/search/descent.h"

namespace lrisk {

// A model on some rows. Several threads may use it at once.
class Landscape {
 public:
  virtual ~Landscape() = default;

  virtual Index units() const = 0;
  virtual const Masses& masses() const = 0;
  // The fewest units on which starts can be told apart.
  virtual Index least_sample() const = 0;
  virtual std::unique_ptr<Landscape> sample(const Machine& machine, const Indices& units) const = 0;
  // About the flops of one step.
  virtual double step_work() const = 0;

  virtual Vector start(Index number, Descent& descent) const = 0;
  // A start that is a random change of a good point.
  virtual Vector neighbour(const Vector& point, Index number, Descent& descent) const = 0;
  // Takes steps while the descent goes on.
  virtual void descend(Vector point, Descent& descent) const = 0;
};

// Shares whole tasks among the threads of a machine, and stops them all if one fails. The thread
// that made it checks for interrupts and reports progress, also once it has no task left.
class TaskRunner {
 public:
  // Tasks that call back to R are not `threaded`.
  TaskRunner(const Machine& whole, bool threaded, SearchProgress::Report report = nullptr);
  TaskRunner(const TaskRunner&) = delete;

  // The machine that a task must use. It has one thread, and any thread may poll it.
  const Machine& machine() const { return single_; }
  SearchProgress& progress() { return progress_; }
  void run(Index count, const std::function<void(Index)>& task);

 private:
  struct Stopped {};

  bool is_caller() const { return std::this_thread::get_id() == caller_; }
  void poll();

  const Machine& whole_;
  bool threaded_;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> stopped_{false};
  SearchProgress progress_;
  Machine single_;
};

struct SearchOptions {
  Risk reversed;
  Index starts;
  std::uint64_t seed;
};

// A descent that has not ended after this many steps is left where it is.
constexpr Index max_descent_steps = 1000;

Candidate search(TaskRunner& runner, const Landscape& landscape, const SearchOptions& options);

}  // namespace lrisk

#endif
