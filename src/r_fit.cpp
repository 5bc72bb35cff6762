// The exact fit of a linear model.
#include "r_model.h"
#include "solvers/exact/exact.h"

using namespace lrisk;

namespace {

// What fits of the same rows in the same basis can share.
struct Workspace {
  Machine machine;
  std::unique_ptr<Source> source;
  WarmState last;
};

// The objective's derivative in the limit that each coefficient, and then each constraint, is on.
Vector shadow_prices(const Penalty& penalty, const Solution& solution) {
  const Certificate& certificate = solution.certificate;
  const Vector& b = solution.coefficients;
  Vector prices(length(b) + penalty.constraints().count(), NAN);
  if (certificate.gradient.empty()) return prices;
  for (Index j = 0; j < length(b); ++j) {
    const double slope = penalty.unbounded_slope(j, b[j], certificate.gradient[j]);
    prices[j] = b[j] == penalty.bound(j, -slope) ? slope : 0;
  }
  for (Index r = 0; r < length(certificate.multipliers); ++r) {
    prices[length(b) + r] = -certificate.multipliers[r];
  }
  return prices;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_workspace(const Rcpp::List& control) {
  return Rcpp::XPtr<Workspace>(new Workspace{as_machine(control), nullptr, {}});
}

// [[Rcpp::export(rng = false)]]
void core_workspace_close(SEXP workspace) { Rcpp::XPtr<Workspace>(workspace).release(); }

// [[Rcpp::export(rng = false)]]
Rcpp::List core_newton(const Rcpp::List& problem, const Rcpp::List& control, SEXP progress,
                       SEXP workspace) {
  Workspace own{as_machine(control), nullptr, {}};
  auto& [machine, source, last] = Rf_isNull(workspace) ? own : *Rcpp::XPtr<Workspace>(workspace);
  Trace trace = as_trace(progress);
  if (!source) source = as_source(machine, problem);
  Rows& rows = source->rows();
  trace.earlier_passes = -rows.passes();
  const Risk risk = as_risk(problem);
  const Penalty penalty = as_penalty(problem);
  const Magnitudes magnitudes = as_magnitudes(problem);
  const Objective objective{machine, rows, risk, penalty, magnitudes};
  rows.set_risk(risk);
  if (!Rf_isNull(problem["start_weights"]))
    source->suggest_weights(as_vector(problem["start_weights"]));
  const ExactOptions options{as_vector(problem["cold_start"]), as_vector(problem["start"]),
                             problem["start_error"], control["shortcuts"], last};
  const Stopping stopping{control["tol"], Rcpp::as<int>(control["max_iter"])};
  const Solution solution = solve_exactly(objective, options, stopping, trace);
  if (!solution.conflict.empty()) {
    return Rcpp::List::create(Rcpp::Named("conflict") = to_r(solution.conflict));
  }
  last.point = solution.coefficients;
  own.last = {};  // makes room for the results
  Rcpp::List result = to_r(solution, trace);
  if (penalty.is_constrained()) result.push_back(to_r(shadow_prices(penalty, solution)), "prices");
  return source->with_results(result);
}
