// Weak references. R saves one without its value, so a result can remember where its data was
// without holding that data when it is saved.
#include <Rcpp/Lightest>

// `value` is kept for as long as the environment `key` can be reached in some other way.
// [[Rcpp::export(rng = false)]]
SEXP core_weak_reference(SEXP key, SEXP value) {
  return R_MakeWeakRef(key, value, R_NilValue, FALSE);
}

// NULL for a reference that was saved and read back.
// [[Rcpp::export(rng = false)]]
SEXP core_weak_value(SEXP reference) { return R_WeakRefValue(reference); }
