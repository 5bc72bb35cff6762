// The risk of a sample.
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
  return use(ranking, REAL_RO(x));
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
double core_first_nonfinite(const Rcpp::NumericVector& x) {
  const double* first =
      std::find_if(x.begin(), x.end(), [](double v) { return !std::isfinite(v); });
  return first == x.end() ? 0 : static_cast<double>(first - x.begin() + 1);
}
