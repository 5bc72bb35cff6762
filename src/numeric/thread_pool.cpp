#include "numeric/thread_pool.h"

#include <chrono>
#include <utility>

namespace lrisk {
namespace {

// Waking a thread takes longer than most waits, so it looks for a moment before it sleeps.
template <class Ready>
void await(std::unique_lock<std::mutex>& lock, std::condition_variable& signal, Ready&& ready) {
  lock.unlock();
  const auto until = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
  while (!ready() && std::chrono::steady_clock::now() < until) continue;
  lock.lock();
  signal.wait(lock, ready);
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard<std::mutex> lock(mutex_);
    closing_ = true;
  }
  posted_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::run(Index count, const std::function<void(Index)>& task) {
  while (length(threads_) + 1 < size_) threads_.emplace_back([this] { serve(); });
  std::unique_lock<std::mutex> lock(mutex_);
  task_ = &task;
  unclaimed_ = unfinished_ = count_ = count;
  posted_.notify_all();
  work(lock);
  await(lock, finished_, [&] { return unfinished_ == 0; });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::serve() {
  std::unique_lock<std::mutex> lock(mutex_);
  while (!closing_) {
    work(lock);
    await(lock, posted_, [&] { return unclaimed_ > 0 || closing_; });
  }
}

// Shares shrink as the tasks run out, so that the threads finish together.
void ThreadPool::work(std::unique_lock<std::mutex>& lock) {
  while (unclaimed_ > 0) {
    const Index first = count_ - unclaimed_, share = std::max<Index>(1, unclaimed_ / (2 * size_));
    unclaimed_ -= share;
    lock.unlock();
    std::exception_ptr failure;
    try {
      for (Index i = first; i < first + share; ++i) (*task_)(i);
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    if (failure) failure_ = failure;
    if ((unfinished_ -= share) == 0) finished_.notify_one();
  }
}

}  // namespace lrisk
