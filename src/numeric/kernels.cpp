#include "numeric/kernels.h"

#include "numeric/kernel_loops.h"

// MinGW misaligns the wide registers that it spills.
#if defined(__x86_64__) && !defined(_WIN32)
#define LRISK_WIDE_KERNELS
#endif

namespace lrisk {
namespace {

// Each of these compiles a loop for one instruction set. The loops are listed by a macro because
// taking the address of one would make a copy of it for the baseline instruction set.
// NOLINTBEGIN(bugprone-macro-parentheses): an attribute cannot stand in parentheses
#define LRISK_KERNELS(label, bytes, target)                                                    \
  namespace label {                                                                            \
  using Loops = KernelLoops<double __attribute__((vector_size(bytes)))>;                       \
  target double dot(const double* a, const double* b, Index n) { return Loops::dot(a, b, n); } \
  target void combine(const Centred* x, const double* b, Index d, Index begin, Index n,        \
                      double* out) {                                                           \
    Loops::combine(x, b, d, begin, n, out);                                                    \
  }                                                                                            \
  target void correlate(const Centred* x, Index d, Index begin, Index n, const double* r,      \
                        double* out) {                                                         \
    Loops::correlate(x, d, begin, n, r, out);                                                  \
  }                                                                                            \
  target void moments(Centred x, const double* w, Index n, double* out) {                      \
    Loops::moments(x, w, n, out);                                                              \
  }                                                                                            \
  target void pack(Centred x, double scale, const double* factors, Index n, double* out) {     \
    Loops::pack(x, scale, factors, n, out);                                                    \
  }                                                                                            \
  target void row_squares(Panel a, Index n, double* out) { Loops::row_squares(a, n, out); }    \
  target void cross(Panel a, Panel b, Index n, double sign, bool upper, double* out,           \
                    Index stride) {                                                            \
    Loops::cross(a, b, n, sign, upper, out, stride);                                           \
  }                                                                                            \
  target void product(Panel a, Panel b, Index n, double* out, Index stride) {                  \
    Loops::product(a, b, n, out, stride);                                                      \
  }                                                                                            \
  constexpr Kernels kernels = {                                                                \
      dot, combine, correlate, moments, pack, row_squares, cross, product};                    \
  }

LRISK_KERNELS(portable, 16, )
#ifdef LRISK_WIDE_KERNELS
LRISK_KERNELS(avx2, 32, __attribute__((target("avx2,fma"))))
LRISK_KERNELS(avx512, 64, __attribute__((target("avx512f,avx2,fma"))))
#endif
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace

const Kernels& choose_kernels([[maybe_unused]] Width widest) {
#ifdef LRISK_WIDE_KERNELS
  if (widest != Width::portable && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("fma")) {
    const bool wider = widest == Width::any && __builtin_cpu_supports("avx512f");
    return wider ? avx512::kernels : avx2::kernels;
  }
#endif
  return portable::kernels;
}

}  // namespace lrisk
