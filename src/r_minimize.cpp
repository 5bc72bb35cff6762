// The minimum of the risk of the user's own losses.
#include "model/user_oracle.h"
#include "r_first_order.h"
#include "r_model.h"

using namespace lrisk;

namespace {

// The functions of user_oracle(), which check what the user's own return.
UserFunctions as_functions(const Rcpp::List& functions) {
  const auto numbers = [](const Rcpp::NumericVector& values) { return as_vector(values); };
  const Rcpp::Function losses = functions["losses"], gradient = functions["gradient"],
                       change = functions["change"], curvatures = functions["curvatures"],
                       excess = functions["excess"];
  return {
      [=](const Vector& b, const Indices& rows) { return numbers(losses(to_r(b), to_r(rows))); },
      [=](const Vector& b, const Indices& rows, const Vector& factors) {
        return numbers(gradient(to_r(b), to_r(rows), to_r(factors)));
      },
      [=](const Vector& b, int row, const Vector& checkpoint) {
        return numbers(change(to_r(b), row + 1, to_r(checkpoint)));
      },
      [=](const Vector& b) { return numbers(curvatures(to_r(b))); },
      [=](const Vector& b, const Vector& q, double scale) {
        return numbers(excess(to_r(b), to_r(q), scale))[0];
      }};
}

}  // namespace

// The result is NULL if the step diverged.
// [[Rcpp::export(rng = false)]]
SEXP core_minimize(const Rcpp::List& problem, const Rcpp::List& functions,
                   const std::string& solver, const Rcpp::List& control, SEXP progress) {
  const Machine machine = as_machine(control);
  Trace trace = as_trace(progress);
  const Index count = Rcpp::as<int>(problem["count"]);
  UserOracle oracle(machine, as_functions(functions), count,
                    masses_of(values_or_null(problem["weights"]), count), as_risk(problem),
                    as_penalty(problem), problem["floor"], Rcpp::as<int>(problem["gap_cost"]));
  Run run(machine, oracle, &oracle, as_run_options(control), trace);
  const Rcpp::Function give_up = functions["give_up"];
  run.give_up_if([&](const Vector& b) { return Rcpp::as<bool>(give_up(to_r(b))); });
  const Outcome outcome = solve_first_order(solver, run, as_vector(problem["start"]));
  if (outcome.diverged) return R_NilValue;
  Rcpp::List result;
  result["coefficients"] = to_r(outcome.coefficients);
  result["objective"] = outcome.objective;
  result["risk"] = outcome.risk;
  result["gap"] = outcome.gap;
  result["risk_weights"] = to_r(oracle.held());
  result["iterates"] = to_r(Machine::concatenate<Vector>(run.iterates()));
  result["passes"] = to_r(trace.passes);
  result["objectives"] = to_r(trace.objective);
  result["seconds"] = to_r(trace.seconds);
  return result;
}
