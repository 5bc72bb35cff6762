// A search can be interrupted within a step, and while its caller waits for another thread.
#include "expect.h"
#include "solvers/search/clusters.h"

using namespace lrisk;

namespace {

struct Interrupt {};

template <class Work>
bool is_interrupted(Work&& work) {
  try {
    work();
  } catch (const Interrupt&) {
    return true;
  }
  return false;
}

// The caller's task ends once the other has begun, and that one polls until it is stopped.
bool stops_while_waiting() {
  // Far more polls than pass before the caller's next one. They end the test if none comes.
  constexpr Index patience = 10000;
  std::atomic<bool> other_began{false}, own_ended{false}, other_ended{false};
  const Machine machine(2, Width::portable, [&] {
    if (own_ended && !other_ended) throw Interrupt{};
  });
  TaskRunner runner(machine, true);
  const std::thread::id caller = std::this_thread::get_id();
  return is_interrupted([&] {
    runner.run(2, [&](Index /*task*/) {
      if (std::this_thread::get_id() == caller) {
        while (!other_began) std::this_thread::yield();
        own_ended = true;
        return;
      }
      other_began = true;
      for (Index k = 0; k < patience; ++k) {
        runner.machine().poll();
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
      other_ended = true;
    });
  });
}

}  // namespace

void test_search_polls() {
  const Machine machine(1, Width::portable, [] { throw Interrupt{}; });
  const Matrix rows(100, 1000);
  const Vector centres(rows.rows * 100, 0.0);
  expect(is_interrupted([&] { assign_rows(machine, rows, centres); }),
         "1e7 terms of distances are interrupted");
  expect(stops_while_waiting(), "a caller without a task is interrupted");
}
