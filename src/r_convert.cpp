#include "r_convert.h"

namespace lrisk {
namespace {

Spectrum::Kind as_kind(const std::string& name) {
  if (name == "superquantile") return Spectrum::Kind::superquantile;
  if (name == "extremile") return Spectrum::Kind::extremile;
  if (name == "esrm") return Spectrum::Kind::esrm;
  throw std::invalid_argument("Unknown kind of spectrum: " + name);
}

}  // namespace

Vector as_vector(SEXP values) {
  if (Rf_isNull(values)) return {};
  const Rcpp::RObject doubles(Rcpp::r_cast<REALSXP>(values));
  const double* begin = REAL_RO(doubles);
  return {begin, begin + Rf_xlength(doubles)};
}

Indices as_indices(SEXP places) {
  if (Rf_isNull(places)) return {};
  const Rcpp::IntegerVector integers(places);
  Indices result(integers.begin(), integers.end());
  for (int& place : result) --place;
  return result;
}

const double* values_or_null(SEXP values) { return Rf_isNull(values) ? nullptr : REAL_RO(values); }

Risk as_risk(const Rcpp::List& spectrum, double smoothing, const std::string& divergence) {
  Risk risk;
  risk.smoothing = smoothing;
  risk.divergence = divergence == "kl" ? Divergence::kl : Divergence::chi2;
  risk.spectrum.parts.clear();
  const auto kinds = Rcpp::as<std::vector<std::string>>(spectrum["kind"]);
  const Vector parameters = as_vector(spectrum["parameter"]);
  const Vector weights = as_vector(spectrum["weight"]);
  for (Index i = 0; i < length(kinds); ++i) {
    risk.spectrum.parts.push_back({as_kind(kinds[i]), parameters[i], weights[i]});
  }
  if (!Rf_isNull(spectrum["tail"])) {
    risk.spectrum.custom = [tail = Rcpp::Function(spectrum["tail"])](Vector& fractions) {
      fractions = as_vector(Rcpp::NumericVector(tail(to_r(fractions))));
    };
  }
  return risk;
}

// Rcpp::checkUserInterrupt() would turn the error of setTimeLimit() into an interrupt.
void check_interrupt() {
  Rcpp::unwindProtect([] {
    R_CheckUserInterrupt();
    return R_NilValue;
  });
}

Machine as_machine(const Rcpp::List& control) {
  const auto kernels = Rcpp::as<std::string>(control["kernels"]);
  const Width width = kernels == "portable" ? Width::portable
                      : kernels == "avx2"   ? Width::avx2
                                            : Width::any;
  return {Rcpp::as<int>(control["threads"]), width, check_interrupt};
}

Rcpp::NumericVector new_doubles(Index count) {
  // A failed allocation must unwind the C++ stack, not jump over it.
  Rcpp::NumericVector result(Rcpp::unwindProtect([&] { return Rf_allocVector(REALSXP, count); }));
  prefer_huge_pages(result.begin(), count * sizeof(double));
  return result;
}

Rcpp::NumericVector to_r(const Vector& values) {
  Rcpp::NumericVector result = new_doubles(length(values));
  std::copy(values.begin(), values.end(), result.begin());
  return result;
}

Rcpp::NumericMatrix to_r(const Matrix& matrix) {
  return {static_cast<int>(matrix.rows), static_cast<int>(matrix.columns), matrix.values.begin()};
}

Rcpp::IntegerVector to_r(const Indices& places) {
  Rcpp::IntegerVector result(places.begin(), places.end());
  for (int& place : result) ++place;
  return result;
}

}  // namespace lrisk
