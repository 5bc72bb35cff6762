#include "r_buffers.h"

namespace lrisk {
namespace {

const void* address_of(SEXP x) {
  if (TYPEOF(x) == REALSXP) return REAL_RO(x);
  return INTEGER_RO(x);
}

// The ordinary vector, `x` or one that it holds, whose buffer is at `address`; or NULL.
SEXP owner_of(SEXP x, int type, const void* address) {
  if (TYPEOF(x) != type) return R_NilValue;
  if (ALTREP(x) == 0) return address_of(x) == address ? x : R_NilValue;
  SEXP owner = owner_of(R_altrep_data1(x), type, address);
  return Rf_isNull(owner) ? owner_of(R_altrep_data2(x), type, address) : owner;
}

SEXP ordinary_copy(SEXP x) {
  const R_xlen_t count = Rf_xlength(x);
  SEXP copy = PROTECT(Rf_allocVector(TYPEOF(x), count));
  if (TYPEOF(x) == REALSXP) {
    std::copy_n(REAL_RO(x), count, REAL(copy));
  } else {
    std::copy_n(INTEGER_RO(x), count, INTEGER(copy));
  }
  UNPROTECT(1);
  return copy;
}

}  // namespace

SEXP Buffers::keep(SEXP x) {
  // Expanding a compact sequence and copying both allocate, and a failure must unwind the stack.
  owners_.emplace_back(Rcpp::unwindProtect([&] {
    SEXP owner = owner_of(x, TYPEOF(x), address_of(x));
    return Rf_isNull(owner) ? ordinary_copy(x) : owner;
  }));
  return owners_.back();
}

}  // namespace lrisk
