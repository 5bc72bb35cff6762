// Threads that share out numbered tasks. The caller works too, and never waits for a thread that
// has not begun a task. OpenMP's barriers do wait, spinning, which on a busy machine can be
// many times slower than one thread.
#ifndef LRISK_NUMERIC_THREAD_POOL_H
#define LRISK_NUMERIC_THREAD_POOL_H

#include <atomic>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

#include "numeric/arrays.h"

namespace lrisk {

class ThreadPool {
 public:
  // `size` counts the caller.
  explicit ThreadPool(int size) : size_(size) {}
  ~ThreadPool();

  // Runs task(0) ... task(count - 1), and rethrows the exception of one that failed.
  void run(Index count, const std::function<void(Index)>& task);

 private:
  void serve();
  void work(std::unique_lock<std::mutex>& lock);

  int size_;
  std::vector<std::thread> threads_;
  std::mutex mutex_;
  std::condition_variable posted_, finished_;
  const std::function<void(Index)>* task_ = nullptr;
  std::exception_ptr failure_;
  Index count_ = 0;
  // Written under the mutex.
  std::atomic<Index> unclaimed_{0}, unfinished_{0};
  std::atomic<bool> closing_{false};
};

}  // namespace lrisk

#endif
