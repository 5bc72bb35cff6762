#include "solvers/search/search.h"

#include <condition_variable>

namespace lrisk {
namespace {

// Two steps tell the starts that lead somewhere from the others.
constexpr Index trial_steps = 2;
// A descent on a sample need not end, as the next one has other minima.
constexpr Index sample_steps = 30;
constexpr Index sample_growth = 5;
// A round follows as many candidates as take these flops for one step each, and at least two.
constexpr double round_work = 2e7;
constexpr Index least_followed = 2;
// A generation of neighbours has one for this many starts, if a round can afford a useful number.
// Generations go on while they gain, up to a limit.
constexpr Index starts_a_neighbour = 5, least_neighbours = 8, max_generations = 10;
// Objectives that agree to this are those of one minimum.
constexpr double same_minimum = 1e-6;
// How often a thread that waits for the others checks for an interrupt.
constexpr std::chrono::milliseconds waiting_poll{50};

// The best `count` of them, the best first.
void keep_best(std::vector<Candidate>& candidates, Index count) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.value < b.value; });
  std::vector<Candidate> kept;
  for (Candidate& own : candidates) {
    if (!kept.empty() && own.value - kept.back().value <= same_minimum * std::abs(own.value)) {
      kept.back().starts += own.starts;
    } else if (length(kept) < count) {
      kept.push_back(std::move(own));
    }
  }
  candidates = std::move(kept);
}

class Race {
 public:
  Race(TaskRunner& runner, const SearchOptions& options)
      : runner_(runner), options_(options), seed_(options.seed << 32U) {}

  void begin(const Landscape& rows) {
    field_ = descend(rows, options_.starts, trial_steps,
                     [&](Index k, Descent& descent) { return rows.start(k, descent); });
    for (Candidate& own : field_) own.starts = 1;
  }

  void follow(const Landscape& rows, Index steps) {
    keep_best(field_, std::max(least_followed, affordable(rows)));
    auto ends = descend(rows, length(field_), steps,
                        [&](Index k, Descent& /*descent*/) { return field_[k].point; });
    for (Index k = 0; k < length(ends); ++k) ends[k].starts = field_[k].starts;
    field_ = std::move(ends);
    keep_best(field_, length(field_));
  }

  void explore(const Landscape& rows, Index steps) {
    const Index count = std::min(options_.starts / starts_a_neighbour, affordable(rows));
    for (Index generation = 0; generation < max_generations && count >= least_neighbours;
         ++generation) {
      auto near = descend(rows, count, steps, [&](Index k, Descent& descent) {
        return rows.neighbour(best().point, k, descent);
      });
      keep_best(near, 1);
      if (best().value - near[0].value <= same_minimum * std::abs(near[0].value)) return;
      // One of the starts has led there.
      near[0].starts = 1;
      field_[0].starts = std::max<Index>(0, field_[0].starts - 1);
      field_.insert(field_.begin(), std::move(near[0]));
    }
  }

  const Candidate& best() const { return field_[0]; }

 private:
  static Index affordable(const Landscape& rows) {
    return static_cast<Index>(round_work / rows.step_work());
  }

  template <class Start>
  std::vector<Candidate> descend(const Landscape& rows, Index count, Index steps, Start&& start) {
    std::vector<Candidate> ends(count);
    runner_.run(count, [&](Index k) {
      Descent descent(runner_.machine(), runner_.progress(), rows.units(), rows.masses(),
                      options_.reversed, steps, seed_ + k);
      rows.descend(start(k, descent), descent);
      ends[k] = descent.best();
    });
    seed_ += count;
    return ends;
  }

  TaskRunner& runner_;
  const SearchOptions& options_;
  std::uint64_t seed_;
  std::vector<Candidate> field_;
};

}  // namespace

TaskRunner::TaskRunner(const Machine& whole, bool threaded, SearchProgress::Report report)
    : whole_(whole),
      threaded_(threaded),
      progress_(std::move(report)),
      single_(whole.one_thread([this] { poll(); })) {}

void TaskRunner::poll() {
  if (stopped_) throw Stopped{};
  if (!is_caller()) return;
  whole_.poll();
  progress_.show();
}

// Each thread takes tasks until none is left. The caller would not poll while the pool waits for
// the others, so it waits for them here.
void TaskRunner::run(Index count, const std::function<void(Index)>& task) {
  std::atomic<Index> next{0};
  Index unfinished = count;
  std::mutex mutex;
  std::condition_variable finished;
  const auto have_all_finished = [&] {
    std::unique_lock<std::mutex> lock(mutex);
    return finished.wait_for(lock, waiting_poll, [&] { return unfinished == 0; });
  };
  whole_.run(count, threaded_ ? infinity : 0, [&](Index /*turn*/) {
    try {
      for (Index k = next++; k < count; k = next++) {
        poll();
        task(k);
        const std::lock_guard<std::mutex> lock(mutex);
        if (--unfinished == 0) finished.notify_one();
      }
      while (is_caller() && !stopped_ && !have_all_finished()) poll();
    } catch (const Stopped&) {
      return;  // the first failure is the one to report
    } catch (...) {
      stopped_ = true;
      throw;
    }
  });
}

Candidate search(TaskRunner& runner, const Landscape& landscape, const SearchOptions& options) {
  Race race(runner, options);
  const Index n = landscape.units();
  bool is_whole = false;
  for (Index size = landscape.least_sample(); !is_whole; size *= sample_growth) {
    is_whole = 2 * size > n;
    const auto sample =
        is_whole ? nullptr : landscape.sample(runner.machine(), spaced_sample(n, size));
    const Landscape& rows = is_whole ? landscape : *sample;
    const bool is_first = size == landscape.least_sample();
    const Index steps = is_whole ? max_descent_steps : sample_steps;
    runner.progress().change_rows();
    if (is_first) race.begin(rows);
    race.follow(rows, steps);
    if (is_first || is_whole) race.explore(rows, steps);
  }
  return race.best();
}

}  // namespace lrisk
