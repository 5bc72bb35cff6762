// Threads, kernels and the interrupt check. Work is cut into pieces that depend on its size alone
// and partial sums are added in order, so the number of threads changes no bit of a result.
#ifndef LRISK_NUMERIC_MACHINE_H
#define LRISK_NUMERIC_MACHINE_H

#include <array>
#include <functional>
#include <memory>

#include "numeric/arrays.h"
#include "numeric/kernels.h"

namespace lrisk {

// Rows in a piece of work that costs a few operations a row.
constexpr Index chunk_rows = 4096;
// The flops between two checks for an interrupt.
constexpr double wave_work = 4e9;

inline Index pieces(Index count, Index size) { return (count + size - 1) / size; }

class ThreadPool;

class Machine {
 public:
  // `poll` may throw to abandon the work. It is called on the calling thread only.
  Machine(int threads, Width widest, std::function<void()> poll);

  // The same kernels, with no other thread.
  Machine one_thread(std::function<void()> poll) const {
    Machine result = *this;
    result.pool_ = nullptr;
    result.poll_ = std::move(poll);
    return result;
  }

  const Kernels& kernels() const { return *kernels_; }
  void poll() const { poll_(); }

  // Runs task(0) ... task(count - 1), on threads if `work` (in flops) repays waking them.
  // A task must not call run().
  void run(Index count, double work, const std::function<void(Index)>& task) const;

  // Calls body(begin, end) on pieces of 0 ... n, where a row costs `weight` simple rows.
  template <class Body>
  void for_rows(Index n, Index weight, Body&& body) const {
    const Index size = piece_rows(weight);
    run(pieces(n, size), 20.0 * n * weight,
        [&](Index piece) { body(piece * size, std::min(n, (piece + 1) * size)); });
  }

  // The same for a body that returns N partial sums.
  template <std::size_t N, class Body>
  std::array<double, N> sum_rows(Index n, Index weight, Body&& body) const {
    std::array<double, N> sums{};
    for (const auto& part : map_rows(n, weight, body)) {
      for (std::size_t k = 0; k < N; ++k) sums[k] += part[k];
    }
    return sums;
  }

  // What the body returns for each piece, in order.
  template <class Body>
  auto map_rows(Index n, Index weight, Body&& body) const {
    const Index size = piece_rows(weight);
    std::vector<decltype(body(n, n))> parts(pieces(n, size));
    for_rows(n, weight, [&](Index begin, Index end) { parts[begin / size] = body(begin, end); });
    return parts;
  }

  // The i in 0 ... n for which keep(i), in order.
  template <class Keep>
  Indices which(Index n, Keep&& keep) const {
    const auto parts = map_rows(n, 1, [&](Index begin, Index end) {
      std::array<int, chunk_rows> kept;
      Index count = 0;
      for (Index i = begin; i < end; ++i) {
        kept[count] = static_cast<int>(i);
        count += keep(i) ? 1 : 0;
      }
      return std::vector<int>(kept.begin(), kept.begin() + count);
    });
    return concatenate<Indices>(parts);
  }

  template <class Result, class Parts>
  static Result concatenate(const Parts& parts) {
    Index count = 0;
    for (const auto& part : parts) count += length(part);
    Result result(count);
    auto place = result.begin();
    for (const auto& part : parts) place = std::copy(part.begin(), part.end(), place);
    return result;
  }

 private:
  static Index piece_rows(Index weight) { return std::max<Index>(128, chunk_rows / weight); }

  std::shared_ptr<ThreadPool> pool_;  // null for one thread
  const Kernels* kernels_;
  std::function<void()> poll_;
};

}  // namespace lrisk

#endif
