// The risk of a sample.
#include "r_buffers.h"
#include "r_convert.h"
#include "risk/ranking.h"

namespace {

using lrisk::Index;

template <class Use>
auto with_ranking(SEXP x, const lrisk::Risk& risk, SEXP weights, Use&& use) {
  const Index n = Rf_xlength(x);
  if (n > INT_MAX) Rcpp::stop("A sample can have at most 2^31 - 1 values.");
  const lrisk::Machine machine(1, lrisk::Width::any, lrisk::check_interrupt);
  lrisk::Ranking ranking(machine, n, lrisk::masses_of(lrisk::values_or_null(weights), n));
  ranking.set_risk(risk);
  lrisk::Buffers buffers;  // a custom spectrum calls R
  return use(ranking, buffers.doubles(x));
}

}  // namespace

// [[Rcpp::export(rng = false)]]
double core_risk(SEXP x, const Rcpp::List& spectrum, SEXP weights, double smoothing,
                 const std::string& divergence) {
  return with_ranking(
      x, lrisk::as_risk(spectrum, smoothing, divergence), weights,
      [](lrisk::Ranking& ranking, const double* losses) { return ranking.evaluate(losses).value; });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_risk_weights(SEXP x, const Rcpp::List& spectrum, SEXP weights,
                                      double smoothing, const std::string& divergence) {
  return with_ranking(x, lrisk::as_risk(spectrum, smoothing, divergence), weights,
                      [](lrisk::Ranking& ranking, const double* losses) {
                        ranking.weigh(losses, 0);
                        return lrisk::to_r(ranking.weights());
                      });
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_spectrum_weights(const Rcpp::List& spectrum, int n) {
  return lrisk::to_r(lrisk::spectrum_weights(lrisk::as_risk(spectrum, 0, "chi2").spectrum, n));
}

// The place of the first value that is NA, NaN or infinite, or 0.
// [[Rcpp::export(rng = false)]]
double core_first_nonfinite(SEXP x) {
  // Rcpp's vectors ask for a writable pointer, which would make a wrapper copy its values.
  const Rcpp::RObject doubles(Rcpp::r_cast<REALSXP>(x));
  const double *begin = REAL_RO(doubles), *end = begin + Rf_xlength(doubles);
  const double* first = std::find_if(begin, end, [](double v) { return !std::isfinite(v); });
  return first == end ? 0 : static_cast<double>(first - begin + 1);
}

// The value that about `fraction` of the others lie below, without interpolation.
// [[Rcpp::export(rng = false)]]
double core_quantile(SEXP x, double fraction) {
  return lrisk::quantile_of(lrisk::as_vector(x), fraction);
}

// The places of the `count` largest positive values, largest first. Ties keep their order.
// [[Rcpp::export(rng = false)]]
Rcpp::IntegerVector core_largest(SEXP x, int count) {
  const double* values = REAL_RO(x);
  const auto before = [&](int i, int j) {
    return values[i] > values[j] || (values[i] == values[j] && i < j);
  };
  // A heap with the last of the chosen on top.
  lrisk::Indices chosen;
  double least = 0;
  for (int i = 0, n = count > 0 ? Rf_length(x) : 0; i < n; ++i) {
    if (!(values[i] > least)) continue;
    if (lrisk::length(chosen) == count) {
      std::pop_heap(chosen.begin(), chosen.end(), before);
      chosen.pop_back();
    }
    chosen.push_back(i);
    std::push_heap(chosen.begin(), chosen.end(), before);
    if (lrisk::length(chosen) == count) least = values[chosen.front()];
  }
  std::sort_heap(chosen.begin(), chosen.end(), before);
  return lrisk::to_r(chosen);
}
