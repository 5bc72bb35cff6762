#include "numeric/machine.h"

#include <unistd.h>

#include <exception>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace lrisk {
namespace {

// A forked child hangs if it starts OpenMP threads after its parent did.
const auto loading_process = getpid();

int usable_threads([[maybe_unused]] int wanted) {
#ifdef _OPENMP
  if (getpid() == loading_process) return std::min(wanted, std::max(2, omp_get_num_procs()));
#endif
  return 1;
}

}  // namespace

Machine::Machine(int threads, Width widest, std::function<void()> poll)
    : threads_(usable_threads(threads)),
      kernels_(&choose_kernels(widest)),
      poll_(std::move(poll)) {}

void Machine::run(Index count, double work, const std::function<void(Index)>& task) const {
  if (work > 1e7) poll_();
  if (threads_ == 1 || count < 2 || work < 4e5) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  std::exception_ptr failure;
#ifdef _OPENMP
#pragma omp parallel for schedule(guided) num_threads(threads_)
#endif
  for (Index i = 0; i < count; ++i) {
    try {
      task(i);
    } catch (...) {
#ifdef _OPENMP
#pragma omp critical
#endif
      failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace lrisk
