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
  const Objective objective{machine, rows, risk, penalty, problem["floor"]};
  rows.set_risk(risk);
  if (!Rf_isNull(problem["start_weights"]))
    source->local()->ranking().centre_on(as_vector(problem["start_weights"]));
  const ExactOptions options{as_vector(problem["cold_start"]), as_vector(problem["start"]),
                             problem["start_error"], control["shortcuts"], last};
  const Stopping stopping{control["tol"], Rcpp::as<int>(control["max_iter"])};
  const Solution solution = solve_exactly(objective, options, stopping, trace);
  last.point = solution.coefficients;
  own.last = {};  // makes room for the results
  return source->with_results(to_r(objective, solution, trace));
}

// Each row's loss at the linear predictors `eta`, a vector or a matrix with a column a class.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_losses(const Rcpp::List& loss, const Rcpp::NumericVector& y,
                                const Rcpp::NumericVector& eta) {
  const Index n = y.size();
  if (n == 0) return {};
  const auto own = as_loss(loss, eta.size() / n);
  // A missing class must not be used as an index.
  Vector known = as_vector(y), values(n), slopes(eta.size());
  for (double& value : known) value = std::isnan(value) ? 0 : value;
  const Point point{eta.begin(), known.data(), own->traits().of_residual ? -1.0 : 0.0};
  own->evaluate({0, n, n, known.data()}, point, values.data(), slopes.data());
  for (Index i = 0; i < eta.size(); ++i) {
    if (std::isnan(y[i % n]) || std::isnan(eta[i])) values[i % n] = NA_REAL;
  }
  return to_r(values);
}
