#include "numeric/machine.h"

#include "numeric/thread_pool.h"

namespace lrisk {

// The threads start with the first large piece of work and end with the machine, so none is left
// when R forks.
Machine::Machine(int threads, Width widest, std::function<void()> poll)
    : kernels_(&choose_kernels(widest)), poll_(std::move(poll)) {
  static const int cores = std::max(2, static_cast<int>(std::thread::hardware_concurrency()));
  if (threads > 1) pool_ = std::make_shared<ThreadPool>(std::min(threads, cores));
}

void Machine::run(Index count, double work, const std::function<void(Index)>& task) const {
  if (work > 1e7) poll_();
  if (pool_ && count > 1 && work >= 4e5) return pool_->run(count, task);
  for (Index i = 0; i < count; ++i) task(i);
}

}  // namespace lrisk
