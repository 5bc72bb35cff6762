# The rows that predict() is asked about, and the terms that it is asked to leave out.

#' The design to predict for
#'
#' @param fit A fit or a shortfall.
#' @param newdata,offset,exclude As for `predict.lrisk_fit()`.
#' @param env An environment: where to look for rows that the fit did not store.
#' @return A design with zeros in the excluded columns, or `NULL` for the fit's own predictions.
#' @noRd
prediction_design <- function(fit, newdata, offset, exclude, env) {
  if (!is.null(offset)) check_offset_wanted(fit, newdata)
  excluded <- excluded_columns(fit, exclude)
  if (length(excluded) == 0L) {
    return(if (!is.null(newdata)) newdata_design(fit, newdata, offset = offset))
  }
  if (is.null(newdata)) {
    fit <- with_rows(fit, env)
    rows <- by_row(fit, seq_along(fit$y))
    newdata <- fit_variables(fit, names(fit$inputs$prototypes), "Pass `newdata`.", env)
    newdata <- `row.names<-`(take_rows(newdata, rows), names(rows))
    if (identical(fit$inputs$offset, NA)) offset <- fit_frame(fit, env)[["(offset)"]][rows]
  }
  design <- newdata_design(fit, with_idle_variables(fit, newdata, excluded), offset = offset)
  design$x[, excluded] <- 0
  design
}

check_offset_wanted <- function(fit, newdata) {
  if (is.null(newdata) || !takes_offset(fit)) {
    abort_argument("`offset` needs `newdata`, and a fit that was given an `offset` argument.")
  }
}

takes_offset <- function(fit) {
  if (is_xy_fit(fit)) fit$has_offset else !is.null(fit$inputs$offset)
}

# The places of the coefficients of the terms that `exclude` names. A smooth goes by its term, or by
# its label in summary(), which is mgcv's.
excluded_columns <- function(fit, exclude) {
  if (length(exclude) == 0L) {
    return(integer())
  }
  check_formula_fit(fit)
  if (!is.character(exclude)) {
    abort_argument(
      "`exclude` must name terms, such as \"s(id)\", not be ", describe_value(exclude), "."
    )
  }
  labels <- fit$coefficient_terms
  for (smooth in fit$smooths) labels[smooth$columns] <- smooth$label
  known <- list(names = unique(labels), aliases = list(fit$coefficient_terms), noun = "term")
  check_labels_known(unique(exclude), known, "exclude")
  which(labels %in% exclude | fit$coefficient_terms %in% exclude)
}

# `newdata`, with a training value for each variable that only the `excluded` columns read. Such a
# variable may thus be absent or missing, or have a new level.
with_idle_variables <- function(fit, newdata, excluded) {
  terms <- fit$terms
  kept <- attr(terms, "term.labels") %in% fit$coefficient_terms[-excluded]
  read <- rowSums(attr(terms, "factors")[, kept, drop = FALSE]) > 0
  read[attr(terms, "offset")] <- TRUE
  calls <- c(as.list(attr(terms, "variables"))[-1L][read], fit$inputs$offset)
  needed <- c(expression_variables(as.call(c(quote(list), calls))), unlist(fit$inputs$indirect))
  prototypes <- fit$inputs$prototypes
  newdata <- as.data.frame(check_data(newdata, "newdata"), optional = TRUE)
  for (name in setdiff(names(Filter(is.atomic, prototypes)), needed)) {
    newdata[[name]] <- take_rows(prototypes[[name]], rep(1L, nrow(newdata)))
  }
  newdata
}
