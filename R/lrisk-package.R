#' @details
#' An L-risk is a weighted sum of sorted losses. A [spectrum][spectra] says how much each rank
#' weighs, [lrisk()] gives the L-risk of a sample, and [lrisk_fit()] finds the coefficients that
#' minimise the L-risk of a model's losses. See also [lrisk_shortfall()] for the tail of a response,
#' [lrisk_portfolio()] for holdings, and [trimmed()] for fits that ignore outliers.
#'
#' @section Limits on size:
#' A model past a limit is refused before it is allocated, with an error of class `lrisk_too_large`.
#' * A model matrix, or a matrix of class probabilities, may take 8 GB;
#'   `options(lrisk.max_matrix_gb = )` moves that limit. A sparse model matrix is exempt, and with
#'   [lrisk_shards()] the limit holds for each worker.
#'   The same limit holds for the points of a path and for replicates.
#' * At most 4,000 coefficients may be unpenalised, as their certificate needs a dense matrix.
#'   That is also the limit on a portfolio's assets. Penalised ones have no limit: past 1,200,
#'   conjugate gradients replace the Hessian, unless there are linear constraints.
#' * A formula with interactions may have 50,000 terms, and one smooth 2,500 columns.
#' * The limit on a matrix holds for the `gradients` of [lrisk_minimize()]. A `weighted_gradient`
#'   has none.
#'
#' Beside the predictors, the default solver holds 10 to 20 numbers a row, for each class, and a
#' copy of the rows that can reach a thin tail. It also copies nearly collinear predictors. The
#' stochastic solvers always make a copy.
#'
#' @section Threads:
#' `options(lrisk.threads = )` sets the default number of threads in [lrisk_control()]. It is 2 when
#' unset.
#'
#' @section Conditions:
#' Errors inherit from `lrisk_error` and warnings from `lrisk_warning`. Input is refused with one of
#' the classes `lrisk_bad_argument`, `lrisk_bad_data`, `lrisk_new_level`, `lrisk_too_large` and
#' `lrisk_data_unavailable`. [lrisk_fit()] lists the warnings.
#'
#' @aliases lrisk-package
#' @keywords internal
#' @useDynLib lrisk, .registration = TRUE
#' @importFrom Rcpp sourceCpp
"_PACKAGE"

# The format of the results that this version makes.
format_version <- 4L

# Takes a saved result of any format to today's; see model-upgrade.R. Each method calls it before it
# reads a field that an older format lacks.
upgrade <- function(result) {
  if (identical(.subset2(result, "format_version"), format_version)) result else migrate(result)
}

migrate <- function(result) {
  UseMethod("migrate")
}
