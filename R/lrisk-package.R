#' @details
#' An L-risk, or spectral risk measure, is a weighted sum of the order statistics of the losses. A
#' [spectrum][spectra] gives the weights, [lrisk()] computes the L-risk of a sample, and
#' [lrisk_fit()] finds the coefficients that minimise the L-risk of a model's losses. See also
#' [lrisk_shortfall()] for expected shortfall regression, [lrisk_portfolio()] for portfolio
#' optimisation, [trimmed()] for robust regression and [lrisk_study()] for simulation studies.
#'
#' Start with `vignette("lrisk", package = "lrisk")`.
#'
#' @section Limits on size:
#' A model that exceeds a limit is refused before its memory is allocated, with an error of class
#' `lrisk_too_large`.
#' * A model matrix, or a matrix of class probabilities, may take 8 GB, and
#'   `options(lrisk.max_matrix_gb = )` changes that limit. A sparse model matrix is exempt, and with
#'   [lrisk_shards()] the limit applies to each worker. It also applies to the points of a path, to
#'   replicates, and to the `gradients` of [lrisk_minimize()], but not to a `weighted_gradient`.
#' * At most 4,000 coefficients may be unpenalised, because their duality gap needs a dense matrix.
#'   That is also the limit on a portfolio's assets. There is no limit on penalised coefficients.
#' * A formula with interactions may have 50,000 terms, and one smooth may have 2,500 columns.
#'
#' In addition to the predictors, the default solver stores 10 to 20 numbers for each row and class.
#' It also copies the rows that can reach a narrow tail, and any nearly collinear predictors. The
#' stochastic solvers always copy the predictors.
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
