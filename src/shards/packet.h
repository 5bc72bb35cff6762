// What the driver and its workers say to each other. A request is a run of commands, each followed
// by the part of the rows that it is for and its arguments. The reply is their results, in order.
#ifndef LRISK_SHARDS_PACKET_H
#define LRISK_SHARDS_PACKET_H

#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "numeric/arrays.h"

namespace lrisk {

// Those that are not explained are the methods of Rows with that name.
enum class Command {
  describe,  // gives an Extent
  masses,    // gives each unit's mass
  set_risk,
  move_to,
  set_direction,
  advance,
  evaluate,     // sets the keys at a probe; if a loss overflows, the rest of the request is void
  unround,      // sets the keys to the exact losses, and gives the sums that compare them with q
  keys,         // gives each unit's key
  weights,      // gives each unit's q
  histogram,    // gives the keys' cells
  split,        // gives the cells that replace those in the brackets
  try_weights,  // gives the smoothed risk under a threshold's weights, and leaves q alone
  apply,        // sets q from a threshold
  impose,       // sets q to the given weights
  measure,      // gives the probe's sums under q
  clamp_pool,   // pools the units that a threshold does not clamp
  set_pools,
  pool_sums,  // gives each pool's stiffness and sum of gradients, and the gradients of some units
  gradient,
  recentre,
  hold,
  hessian,
  hessian_times,
  hessian_diagonal,
  hessian_block,
  median_loss,
  blend,
  begin_dual,
  dual_gram,
  dual_step,
  dual_gradient,
  dual_magnitudes,
  dual_gap,
  mark_receding,
  resting_gram,
  test_recession,
  active_gram,
  sample,
  find_tail,  // gives the count and mass of the rows above a cut
  keep_tail,
  adopt,
  drop,  // frees a sample or a tail
  held   // gives each unit's held weight
};

// The size of a worker's part. `each` is every unit's mass, or 0 if they differ.
struct Extent {
  double rows, units, lightest, each;
};

// Everything travels as doubles, whose byte order R looks after. So a struct that is put in a
// packet must hold doubles only.
class Packet {
 public:
  Packet() = default;
  explicit Packet(Vector values) : values_(std::move(values)) {}

  const Vector& values() const { return values_; }
  bool done() const { return at_ == length(values_); }

  template <class... Values>
  void put(const Values&... values) {
    (write(values), ...);
  }

  template <class T = double>
  T take() {
    T value;
    read(value);
    return value;
  }

  // Takes `count` doubles where they are.
  const double* next(Index count) {
    if (count < 0 || count > length(values_) - at_) {
      throw std::length_error("A message between the driver and a worker is cut short.");
    }
    at_ += count;
    return values_.data() + at_ - count;
  }

 private:
  template <class T>
  static constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

  template <class T>
  void write(const T& value) {
    if constexpr (is_number<T>) {
      values_.push_back(static_cast<double>(value));
    } else {
      static_assert(std::is_trivially_copyable_v<T> && sizeof(T) % sizeof(double) == 0);
      values_.resize(values_.size() + sizeof(T) / sizeof(double));
      std::memcpy(&*(values_.end() - sizeof(T) / sizeof(double)), &value, sizeof(T));
    }
  }
  template <class T, class Allocator>
  void write(const std::vector<T, Allocator>& values) {
    write(length(values));
    if constexpr (is_number<T>) {
      // The room for further commands saves a long vector from being moved.
      values_.reserve(values_.size() + values.size() + 64);
      values_.insert(values_.end(), values.begin(), values.end());
    } else {
      for (const T& value : values) write(value);
    }
  }
  // A symmetric matrix travels as its upper triangle.
  void write(const Matrix& matrix) {
    write(matrix.columns);
    for (Index j = 0; j < matrix.columns; ++j) {
      values_.insert(values_.end(), matrix.column(j), matrix.column(j) + j + 1);
    }
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(take<int>());
    } else if constexpr (is_number<T>) {
      value = static_cast<T>(*next(1));
    } else {
      std::memcpy(static_cast<void*>(&value), next(sizeof(T) / sizeof(double)), sizeof(T));
    }
  }
  template <class T, class Allocator>
  void read(std::vector<T, Allocator>& values) {
    const auto count = take<Index>();
    if constexpr (is_number<T>) {
      const double* first = next(count);
      values.assign(first, first + count);
    } else {
      values.resize(count);
      for (T& value : values) read(value);
    }
  }
  void read(Matrix& matrix) {
    const auto size = take<Index>();
    matrix = Matrix(size, size);
    for (Index j = 0; j < size; ++j) std::copy_n(next(j + 1), j + 1, matrix.column(j));
    mirror_upper(matrix);
  }

  Vector values_;
  Index at_ = 0;
};

}  // namespace lrisk

#endif
