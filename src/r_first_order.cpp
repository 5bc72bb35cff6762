// A linear model's fit by a first-order solver.
#include "r_first_order.h"

#include <R_ext/Random.h>

#include "model/model_oracle.h"
#include "model/row_copy.h"
#include "r_model.h"

namespace lrisk {
namespace {

// R's own copy of the generator is current between blocks, so callbacks may draw from it too.
template <class Values, class Draw>
void draw_block(Values& values, Draw draw) {
  Rcpp::unwindProtect([&] {
    GetRNGstate();
    for (auto& value : values) value = draw(value);
    PutRNGstate();
    return R_NilValue;
  });
}

void draw_uniforms(Vector& values) {
  draw_block(values, [](const double& /*unset*/) { return unif_rand(); });
}

void draw_places(Indices& counts) {
  draw_block(counts, [](int count) { return static_cast<int>(R_unif_index(count)); });
}

double number_or_zero(SEXP value) { return Rf_isNull(value) ? 0 : Rcpp::as<double>(value); }

}  // namespace

RunOptions as_run_options(const Rcpp::List& control) {
  const auto decay = Rcpp::as<std::string>(control["decay"]);
  return {{control["tol"], Rcpp::as<int>(control["max_iter"])},
          number_or_zero(control["step"]),
          Rcpp::as<int>(control["batch_size"]),
          static_cast<Index>(number_or_zero(control["epoch_length"])),
          decay == "inverse" ? Decay::inverse
          : decay == "sqrt"  ? Decay::root
                             : Decay::none,
          Rcpp::as<bool>(control["average"]),
          Rcpp::as<std::string>(control["sampling"]) == "uniform",
          Rcpp::as<bool>(control["keep_iterates"]),
          {draw_uniforms, draw_places}};
}

}  // namespace lrisk

using namespace lrisk;

// `space` is a solver_space(). The result is that of core_newton(), or NULL if the step diverged.
// [[Rcpp::export(rng = false)]]
SEXP core_first_order(const Rcpp::List& problem, const Rcpp::List& space, const std::string& solver,
                      bool stochastic, const Rcpp::List& control, SEXP progress) {
  const Machine machine = as_machine(control);
  Trace trace = as_trace(progress);
  const auto source = as_source(machine, problem);
  const Risk risk = as_risk(problem);
  const Penalty penalty = as_penalty(problem);
  const Magnitudes magnitudes = as_magnitudes(problem);
  const Objective objective{machine, source->rows(), risk, penalty, magnitudes};
  const Coordinates coordinates{as_vector(space["origin"]), as_vector(space["scales"]),
                                as_vector(space["lift"]), as_matrix(space["head"])};
  const auto copy = stochastic ? copy_rows(source->local(), coordinates) : nullptr;
  ModelOracle oracle(objective, coordinates, as_penalty(space));
  Run run(machine, oracle, copy.get(), as_run_options(control), trace);
  const Outcome outcome = solve_first_order(solver, run, as_vector(space["start"]));
  if (outcome.diverged) return R_NilValue;
  const Solution solution{coordinates.to_model(outcome.coefficients),
                          outcome.objective,
                          outcome.risk,
                          run.scale(),
                          {outcome.gap, oracle.last_certificate().slopes_vanish}};
  Rcpp::List result = source->with_results(to_r(solution, trace));
  std::vector<Vector> iterates = run.iterates();
  for (Vector& own : iterates) own = coordinates.to_model(own);
  result.push_back(to_r(Machine::concatenate<Vector>(iterates)), "iterates");
  return result;
}
