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

Caps as_caps(const Rcpp::List& problem) {
  Caps caps;
  if (!problem.containsElementNamed("caps")) return caps;
  const Rcpp::List given = problem["caps"], spectra = given["spectra"];
  for (const Rcpp::List spectrum : spectra)
    caps.spectra.push_back(as_risk(spectrum, 0, "chi2").spectrum);
  caps.levels = as_vector(given["levels"]);
  caps.tilt = as_vector(given["tilt"]);
  return caps;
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
  const Objective objective{machine, rows, risk, penalty, magnitudes, control["shortcuts"]};
  rows.set_risk(risk);
  if (!Rf_isNull(problem["start_weights"]))
    source->suggest_weights(as_vector(problem["start_weights"]));
  const ExactOptions options{as_vector(problem["cold_start"]), as_vector(problem["start"]),
                             problem["start_error"], as_caps(problem), last};
  const Stopping stopping{control["tol"], Rcpp::as<int>(control["max_iter"])};
  const Solution solution = solve_exactly(objective, options, stopping, trace);
  if (!solution.conflict.empty()) return conflict_result(solution.conflict);
  if (options.caps.count() > 0 && solution.certificate.cap_multipliers.empty()) return {};
  last.point = solution.coefficients;
  own.last = {};  // makes room for the results
  return source->with_results(with_prices(to_r(solution, trace), penalty, solution));
}
