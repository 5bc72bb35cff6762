// The expected L-risk of a minibatch.
#include "r_convert.h"

namespace {

// E f[K], where K counts the marked items among m drawn without replacement from n. The terms come
// from the ratios of neighbouring probabilities, outward from the mode until they vanish.
double hypergeometric_mean(const double* f, double marked, double n, int m) {
  constexpr double negligible = 1e-18;
  const double spare = n - marked - m;
  const int mode = static_cast<int>((m + 1.0) * (marked + 1) / (n + 2));
  double total = 1;
  double sum = f[mode];
  double term = 1;
  for (int k = mode; k < m && term > negligible; ++k) {
    term *= (marked - k) * (m - k) / ((k + 1) * (spare + k + 1));
    total += term;
    sum += term * f[k + 1];
  }
  term = 1;
  for (int k = mode; k > 0 && term > negligible; --k) {
    term *= k * (spare + k) / ((marked - k + 1) * (m - k + 1));
    total += term;
    sum += term * f[k - 1];
  }
  return sum / total;
}

}  // namespace

// For i = 1 ... n - 1, the weight that a batch is expected to put on the i largest of n values.
// `top[k]` is the weight of the batch's own k largest, from k = 0.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_batch_weights(const Rcpp::NumericVector& top, int n) {
  const int m = static_cast<int>(top.size()) - 1;
  Rcpp::NumericVector weights(n - 1);
  for (int i = 1; i < n; ++i) {
    if (i % 4096 == 0) lrisk::check_interrupt();
    weights[i - 1] = hypergeometric_mean(top.begin(), i, n, m);
  }
  return weights;
}
