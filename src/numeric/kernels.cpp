#include "numeric/kernels.h"

#include "numeric/kernel_loops.h"

#ifdef __x86_64__
#define LRISK_AVX2_KERNELS
#ifndef _WIN32
// Not on Windows, where older GCCs cannot describe its 32 registers to the unwinder.
#define LRISK_AVX512_KERNELS
#elif !defined(__clang__)
// On Windows, GCC spills wide registers by aligned moves to a stack that it does not align (GCC bug
// 54412). These macros make the assembler write the unaligned moves, which are as fast. No other
// AVX instruction that GCC spills with needs alignment. tools/check-platforms.sh tests this.
asm(".macro vmovapd operands:vararg\n vmovupd \\operands\n .endm\n"
    ".macro vmovaps operands:vararg\n vmovups \\operands\n .endm\n"
    ".macro vmovdqa operands:vararg\n vmovdqu \\operands\n .endm");
#endif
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
  target void add_rows(const double* const* rows, const double* multiples, Index n, Index d,   \
                       double* out, Index stride) {                                            \
    Loops::add_rows(rows, multiples, n, d, out, stride);                                       \
  }                                                                                            \
  target void row_squares(Panel a, Index n, double* out) { Loops::row_squares(a, n, out); }    \
  target void cross(Panel a, Panel b, Index n, double sign, bool upper, double* out,           \
                    Index stride) {                                                            \
    Loops::cross(a, b, n, sign, upper, out, stride);                                           \
  }                                                                                            \
  target void product(Panel a, Panel b, Index n, double* out, Index stride) {                  \
    Loops::product(a, b, n, out, stride);                                                      \
  }                                                                                            \
  target void to_sliver(Panel a, Index n, double* out) { Loops::to_sliver(a, n, out); }        \
  target void outer(Sliver a, Sliver b, Index n, double sign, double* out, Index stride) {     \
    Loops::outer(a, b, n, sign, out, stride);                                                  \
  }                                                                                            \
  target void substitute(Panel upper, const double* reciprocals, double* sliver) {             \
    Loops::substitute(upper, reciprocals, sliver);                                             \
  }                                                                                            \
  constexpr Kernels kernels = {dot,         combine, correlate, moments,   pack,  add_rows,    \
                               row_squares, cross,   product,   to_sliver, outer, substitute}; \
  }

LRISK_KERNELS(portable, 16, )
#ifdef LRISK_AVX2_KERNELS
LRISK_KERNELS(avx2, 32, __attribute__((target("avx2,fma"))))
#endif
#ifdef LRISK_AVX512_KERNELS
LRISK_KERNELS(avx512, 64, __attribute__((target("avx512f,avx2,fma"))))
#endif
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace

const Kernels& choose_kernels([[maybe_unused]] Width widest) {
#ifdef LRISK_AVX2_KERNELS
  if (widest != Width::portable && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("fma")) {
#ifdef LRISK_AVX512_KERNELS
    if (widest == Width::any && __builtin_cpu_supports("avx512f")) return avx512::kernels;
#endif
    return avx2::kernels;
  }
#endif
  return portable::kernels;
}

}  // namespace lrisk
