# Reads what an estimator returned.

#' The figures of one estimate
#'
#' @param value What an estimator returned; see `?lrisk_study`.
#' @param level A number: the level of the intervals. `NULL` asks for the estimate alone.
#' @return A list of `estimate`, a numeric vector, and `spread`. That is `NULL`, or a matrix with a
#'   column for each term: its standard error, and its lower and upper limit.
#' @noRd
read_estimate <- function(value, level) {
  if (is.data.frame(value)) {
    return(frame_estimate(value))
  }
  if (is_estimate(value)) {
    return(list(estimate = flat_estimate(value)))
  }
  coefficients <- if (is.object(value)) stats::coef(value)
  if (!is_estimate(coefficients)) abort_estimate(describe_value(value))
  # Unlike other models, nnet's has a row for each class.
  if (inherits(value, "multinom") && is.matrix(coefficients)) coefficients <- t(coefficients)
  estimate <- flat_estimate(coefficients)
  if (is.null(level)) {
    return(list(estimate = estimate))
  }
  spread <- if (inherits(value, "rq")) rq_spread else model_spread
  list(estimate = estimate, spread = spread(value, estimate, level))
}

is_estimate <- function(x) {
  (is.numeric(x) || is.logical(x)) && length(x) > 0L
}

abort_estimate <- function(given) {
  abort_argument(
    "An estimator must return numbers, a data frame with a numeric column `estimate`, or a model ",
    "with numeric coef(), not ", given, "."
  )
}

# A named vector. The terms of a matrix are "column:row", as in the covariance of such a model.
flat_estimate <- function(x) {
  labels <- if (!is.matrix(x)) {
    names(x)
  } else if (!is.null(rownames(x)) && !is.null(colnames(x))) {
    names(flat_coefficients(list(coefficients = x)))
  } else {
    names(drop(x))
  }
  stats::setNames(as.double(x), labels)
}

frame_estimate <- function(frame) {
  count <- nrow(frame)
  # Row names that are only the rows' numbers are not text.
  labels <- attr(frame, "row.names")
  frame <- unclass(frame)
  if (!is_estimate(frame[["estimate"]])) abort_estimate("a data frame without one")
  if (!is.null(frame[["term"]])) labels <- as.character(frame[["term"]])
  column <- function(name) {
    if (is.null(frame[[name]])) rep(NA_real_, count) else as.double(frame[[name]])
  }
  list(
    estimate = stats::setNames(column("estimate"), if (is.character(labels)) labels),
    spread = rbind(column("std.error"), column("conf.low"), column("conf.high"))
  )
}

# Where a model has no standard errors or intervals, its estimate still stands.
model_spread <- function(model, estimate, level) {
  errors <- try_or(
    term_rows(cbind(sqrt(diag(as.matrix(stats::vcov(model))))), estimate, 1L),
    otherwise = rep(NA_real_, length(estimate)),
    warning = if (has_method("vcov", model)) "No standard errors, since vcov() failed"
  )
  ends <- try_or(
    # glm's confint() announces that it profiles.
    term_rows(suppressMessages(stats::confint(model, level = level)), estimate, 2L),
    otherwise = risk_ends(estimate, c(errors), 0, level, "normal"),
    warning = if (has_method("confint", model)) {
      paste(if (all(is.na(errors))) "No" else "Wald's", "intervals, since confint() failed")
    }
  )
  rbind(c(errors), t(ends))
}

has_method <- function(generic, model) {
  found <- lapply(class(model), utils::getS3method, f = generic, optional = TRUE)
  isS4(model) || !all(vapply(found, is.null, NA))
}

# The rows of `figures`, which has so many `columns`, for the terms of `estimate`.
term_rows <- function(figures, estimate, columns) {
  # glm's confint() gives a vector for one coefficient.
  if (is.null(dim(figures)) && is.numeric(figures)) figures <- matrix(figures, ncol = columns)
  if (!is.matrix(figures) || ncol(figures) != columns) {
    abort("it gave no matrix with a row for each coefficient.")
  }
  rows <- if (is.null(rownames(figures)) || is.null(names(estimate))) {
    if (nrow(figures) == length(estimate)) seq_along(estimate)
  } else {
    match(names(estimate), rownames(figures))
  }
  if (all(is.na(rows))) abort("its rows are not named as the coefficients are.")
  figures[rows, , drop = FALSE]
}

# rq() has neither confint() nor vcov(). "nid" is the sandwich that its summary() gives for large
# samples, with t as there.
rq_spread <- function(model, estimate, level) {
  summary <- summary(model, se = "nid")
  errors <- summary$coefficients[, "Std. Error"]
  margin <- stats::qt((1 + level) / 2, summary$rdf) * errors
  rbind(errors, estimate - margin, estimate + margin)
}
