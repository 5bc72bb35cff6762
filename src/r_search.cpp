// Fits and clusters under a spectrum that never rises.
#include "model/feasibility.h"
#include "r_model.h"
#include "solvers/search/clusters.h"
#include "solvers/search/trimmed.h"

using namespace lrisk;

namespace {

// `plan` is a search_plan().
SearchOptions as_search_options(const Rcpp::List& plan) {
  return {as_risk(plan["reversed"], 0, "chi2"), Rcpp::as<int>(plan["starts"]),
          static_cast<std::uint64_t>(Rcpp::as<int>(plan["seed"]))};
}

int reached(const Candidate& best) { return std::max(1, static_cast<int>(best.starts)); }

// `progress` is as for as_trace().
SearchProgress::Report as_search_report(SEXP progress) {
  if (Rf_isNull(progress)) return nullptr;
  return [report = Rcpp::Function(progress)](Index steps, double objective, double seconds) {
    report(static_cast<double>(steps), objective, seconds);
  };
}

Descent last_descent(TaskRunner& runner, const Landscape& landscape, const SearchOptions& options) {
  return {runner.machine(), runner.progress(), landscape.units(), landscape.masses(),
          options.reversed, max_descent_steps, options.seed};
}

Matrix rows_of(const Machine& machine, SEXP x, const Indices& rows) {
  Buffers buffers;
  return rows_as_columns(machine, buffers.doubles(x), Rf_nrows(x), Rf_ncols(x), rows);
}

}  // namespace

// The result is that of core_newton(), with the count of the starts that `reached` it.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_trimmed(const Rcpp::List& problem, const Rcpp::List& plan,
                        const Rcpp::List& control, SEXP progress) {
  const Machine machine = as_machine(control);
  const SearchOptions options = as_search_options(plan);
  TaskRunner runner(machine,
                    !options.reversed.spectrum.custom && !as_loss(problem)->traits().calls_back,
                    as_search_report(progress));
  TrimmedSettings settings{as_penalty(problem), as_magnitudes(problem),
                           as_vector(problem["cold_start"]), as_vector(problem["start"])};
  const Vector conflict = make_feasible(machine, settings.penalty, settings.cold_start);
  if (!conflict.empty()) return conflict_result(conflict);
  if (!settings.start.empty() &&
      !make_feasible(machine, settings.penalty, settings.start).empty()) {
    settings.start.clear();
  }
  TrimmedModel model(runner.machine(), as_observations(runner.machine(), problem),
                     as_masses(problem), settings);
  Trace trace;
  const Candidate best = search(runner, model, options);
  Descent descent = last_descent(runner, model, options);
  Vector q;
  const Solution solution = model.settle(
      best.point, descent, {control["tol"], Rcpp::as<int>(control["max_iter"])}, trace, q);
  LinearRows rows(runner.machine(), model.release(), as_masses(problem));
  rows.move_to(solution.coefficients);
  Rcpp::List result = with_row_results(to_r(solution, trace), rows, problem);
  result.push_back(to_r(q), "risk_weights");
  result.push_back(reached(best), "reached");
  return with_prices(result, settings.penalty, solution);
}

// Clusters these `rows` of `x`, which have the `weights`. The `given` centres come one after
// another, as those found do.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_kmeans(SEXP x, SEXP rows, SEXP weights, int count, SEXP given,
                       const Rcpp::List& plan, const Rcpp::List& control, SEXP progress) {
  const Machine machine = as_machine(control);
  const SearchOptions options = as_search_options(plan);
  TaskRunner runner(machine, !options.reversed.spectrum.custom, as_search_report(progress));
  const Clusters clusters(rows_of(machine, x, as_indices(rows)),
                          masses_of(values_or_null(weights), Rf_xlength(rows)), count,
                          as_vector(given));
  const Candidate best = search(runner, clusters, options);
  Descent descent = last_descent(runner, clusters, options);
  clusters.descend(best.point, descent);
  return Rcpp::List::create(Rcpp::Named("centres") = to_r(descent.best().point),
                            Rcpp::Named("steps") = static_cast<int>(best.steps + 1),
                            Rcpp::Named("converged") = !descent.is_out_of_steps(),
                            Rcpp::Named("reached") = reached(best));
}

// For each row of `x`, the nearest of the `centres`, which come one after another.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_nearest(SEXP x, SEXP centres) {
  const Machine machine(1, Width::portable, check_interrupt);
  const Assignment found =
      assign_rows(machine, rows_of(machine, x, sequence(Rf_nrows(x))), as_vector(centres));
  return Rcpp::List::create(Rcpp::Named("nearest") = to_r(found.nearest),
                            Rcpp::Named("losses") = to_r(found.losses));
}
