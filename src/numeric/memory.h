// Storage for long vectors. Touching a fresh page costs more than the arithmetic done on it, so
// long vectors ask for huge pages and are not filled before use.
#ifndef LRISK_NUMERIC_MEMORY_H
#define LRISK_NUMERIC_MEMORY_H

#include <cstddef>
#include <new>
#include <utility>

namespace lrisk {

void* allocate_bytes(std::size_t bytes);
void release_bytes(void* memory, std::size_t bytes) noexcept;
// A hint for memory that has not been written yet.
void prefer_huge_pages(void* memory, std::size_t bytes);
// Gives freed blocks back to the system, where the C library would keep them.
void trim_heap();

// A loop that jumps about a long vector asks for what it will need this many turns later, so that
// it waits for many lines of memory at once.
constexpr std::ptrdiff_t prefetch_distance = 32;
inline void prefetch(const void* place) { __builtin_prefetch(place); }

template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U>
  explicit Allocator(const Allocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bytes(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept {
    release_bytes(memory, count * sizeof(T));
  }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  template <class U, class Value>
  void construct(U* place, Value&& value) {
    ::new (static_cast<void*>(place)) U(std::forward<Value>(value));
  }
  bool operator==(const Allocator& /*other*/) const { return true; }
  bool operator!=(const Allocator& /*other*/) const { return false; }
};

}  // namespace lrisk

#endif
