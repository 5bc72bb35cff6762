#include "numeric/memory.h"

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace lrisk {
namespace {

constexpr std::size_t huge_page = std::size_t{1} << 21;
constexpr std::size_t cache_line = 64;
// Below this, aligning costs more than it saves.
constexpr std::size_t small = 32768;

std::size_t alignment(std::size_t bytes) { return bytes >= huge_page ? huge_page : cache_line; }

}  // namespace

void* allocate_bytes(std::size_t bytes) {
  if (bytes < small) return ::operator new(bytes);
  void* memory = ::operator new(bytes, static_cast<std::align_val_t>(alignment(bytes)));
  prefer_huge_pages(memory, bytes);
  return memory;
}

void release_bytes(void* memory, std::size_t bytes) noexcept {
  if (bytes < small) {
    ::operator delete(memory);
  } else {
    ::operator delete(memory, static_cast<std::align_val_t>(alignment(bytes)));
  }
}

void trim_heap() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(huge_page, huge_page, memory, bytes) != nullptr) {
    madvise(memory, bytes - bytes % huge_page, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace lrisk
