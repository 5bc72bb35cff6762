// From the list that engine_problem() makes to the core's model, and from a solution back to R.
#ifndef LRISK_R_MODEL_H
#define LRISK_R_MODEL_H

#include "model/linear_rows.h"
#include "r_buffers.h"
#include "r_convert.h"
#include "solvers/solver.h"

namespace lrisk {

// `x` is a double matrix or a dgCMatrix, whose values the design keeps without a copy. `basis` is a
// working_basis().
std::unique_ptr<Design> as_design(const Machine& machine, SEXP x, const Rcpp::List& basis);
// The same without the basis's transform, which needs a copy.
std::unique_ptr<Design> as_scaled_design(const Machine& machine, SEXP x, const Rcpp::List& basis);
SparseColumns as_sparse(SEXP x, Buffers& buffers);
Matrix as_matrix(SEXP x);
// The loss of a problem, which has the `loss`, its `width` and, for a custom one, its `span`.
std::shared_ptr<const Loss> as_loss(const Rcpp::List& problem);

Observations as_observations(const Machine& machine, const Rcpp::List& problem);
Masses as_masses(const Rcpp::List& problem);
Risk as_risk(const Rcpp::List& problem);
Penalty as_penalty(const Rcpp::List& problem);
Magnitudes as_magnitudes(const Rcpp::List& problem);
// `progress` is NULL or a function of the iteration, the objective and the seconds.
Trace as_trace(SEXP progress);

// The fields that need no rows.
Rcpp::List to_r(const Solution& solution, const Trace& trace);
// Adds the objective's derivative in the limit that each coefficient, and then each constraint, is
// on.
Rcpp::List with_prices(Rcpp::List result, const Penalty& penalty, const Solution& solution);
// What a solver gives in place of a solution where the limits cannot all hold.
Rcpp::List conflict_result(const Vector& conflict);
// Adds the linear predictors, losses and weights of rows that are at the solution.
Rcpp::List with_row_results(Rcpp::List result, LinearRows& rows, const Rcpp::List& problem);

// A problem's rows, in this process or on workers.
class Source {
 public:
  virtual ~Source() = default;

  virtual Rows& rows() = 0;
  // For the work that needs the rows themselves. It throws if they are on workers.
  virtual LinearRows& local() = 0;
  // Risk weights to start from. They are a hint, which rows on workers do without.
  virtual void suggest_weights(const Vector& /*q*/) {}
  // Adds what is known of the rows or groups, which are at the solution.
  virtual Rcpp::List with_results(Rcpp::List result) = 0;
};

std::unique_ptr<Source> as_source(const Machine& machine, const Rcpp::List& problem);
std::unique_ptr<Source> sharded_source(const Machine& machine, const Rcpp::List& problem);

}  // namespace lrisk

#endif
