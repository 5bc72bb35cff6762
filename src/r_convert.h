// Between R's objects and the core's.
#ifndef LRISK_R_CONVERT_H
#define LRISK_R_CONVERT_H

#include <Rcpp/Lightest>

#include "risk/pooling.h"
#include "risk/spectrum.h"

namespace lrisk {

// NULL gives an empty array.
Vector as_vector(SEXP values);
// From R's indices, which start at 1.
Indices as_indices(SEXP places);
// The values of a double vector, or null for NULL. They may move once R code runs; see r_buffers.h.
const double* values_or_null(SEXP values);
// `spectrum` is what spectrum_core() returns.
Risk as_risk(const Rcpp::List& spectrum, double smoothing, const std::string& divergence);
// Unwinds the C++ stack if the user has interrupted, or a time limit has passed.
void check_interrupt();
// `control` is an lrisk_control().
Machine as_machine(const Rcpp::List& control);

// A double vector that is not filled.
Rcpp::NumericVector new_doubles(Index count);
Rcpp::NumericVector to_r(const Vector& values);
Rcpp::NumericMatrix to_r(const Matrix& matrix);
Rcpp::IntegerVector to_r(const Indices& places);

}  // namespace lrisk

#endif
