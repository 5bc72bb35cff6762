#' @details
#' An L-risk is a weighted sum of sorted losses. A [spectrum][spectra] says how much each rank
#' weighs, [lrisk()] gives the L-risk of a sample, and [lrisk_fit()] finds the coefficients that
#' minimise the L-risk of a model's losses.
#'
#' @section Options:
#' * `lrisk.threads`: the default number of threads in [lrisk_control()]; 2 when unset.
#' * `lrisk.max_matrix_gb`: the size, in gigabytes, of the largest model matrix (or matrix of class
#'   probabilities) that the package builds; 8 when unset. A larger one is refused before it is
#'   allocated.
#'
#' @section Conditions:
#' Errors inherit from `lrisk_error` and warnings from `lrisk_warning`. Input is refused with one of
#' the classes `lrisk_bad_argument`, `lrisk_bad_data`, `lrisk_new_level`, `lrisk_too_large` and
#' `lrisk_data_unavailable`. [lrisk_fit()] lists the warnings.
#'
#' @keywords internal
#' @useDynLib lrisk, .registration = TRUE
#' @importFrom Rcpp sourceCpp
"_PACKAGE"
