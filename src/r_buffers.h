// Pointers into R's vectors that stay valid while R code runs.
//
// Protecting a vector is not enough. An ALTREP vector, such as the wrapper that `colnames<-` can
// make, may replace its buffer whenever R asks it for a writable pointer, and the old one is then
// collected. Only the buffer of an ordinary vector lives as long as the vector does.
#ifndef LRISK_R_BUFFERS_H
#define LRISK_R_BUFFERS_H

#include <Rcpp/Lightest>
#include <vector>

namespace lrisk {

// The pointers that it gives are valid until it is destroyed, which must be on R's thread.
class Buffers {
 public:
  const double* doubles(SEXP x) { return REAL_RO(keep(x)); }
  const int* integers(SEXP x) { return INTEGER_RO(keep(x)); }

 private:
  // An ordinary vector with the values of `x`.
  SEXP keep(SEXP x);

  std::vector<Rcpp::RObject> owners_;
};

}  // namespace lrisk

#endif
