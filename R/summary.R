#' Summarise a fit
#'
#' Gives the coefficients with their [standard errors][lrisk_inference] and normal tests, and lists
#' the rows that carry most of the risk. Where the standard errors are missing or in doubt, a note
#' says why, in place of the warning that [vcov()] gives.
#'
#' @inheritParams lrisk_inference
#' @param rows A whole number: how many rows, or for a fit with `groups` how many groups, to list.
#' @param x A summary.
#' @param digits A whole number: the significant digits to show.
#' @param ... Must be empty in `summary()`. `print()` passes it to [printCoefmat()].
#' @return A list of class `summary.lrisk_fit`. Its fields include:
#'   * `coefficients`: a matrix of estimates, standard errors, z values and p-values, without the
#'     aliased coefficients.
#'   * `rows`: a data frame with each listed `row`'s name, `loss`, risk `weight` and `share` of the
#'     weighted sum of the losses.
#'   * `by_group`: the fit's table of all groups, or `NULL`.
#'   * `notes`: a character vector on the standard errors, named by the class of each warning.
#' @examples
#' summary(lrisk_fit(stations ~ mag + depth, quakes, spectrum = superquantile(0.9)))
#' @export
summary.lrisk_fit <- function(object, ..., vcov = NULL, rows = 5) {
  check_dots_empty(...)
  rows <- check_count(rows, "rows", 0L)
  inference <- fit_inference(object, vcov, parent.frame(), quiet = TRUE)
  b <- flat_coefficients(object)
  se <- coefficient_errors(inference, object)
  table <- cbind(
    Estimate = b, "Std. Error" = se, "z value" = b / se,
    "Pr(>|z|)" = 2 * stats::pnorm(-abs(b / se))
  )
  result <- list(
    call = object$call, description = describe_objective(object),
    coefficients = table[!is.na(b), , drop = FALSE], rows = riskiest_rows(object, rows),
    listed = rows,
    method = describe_errors(object, vcov), notes = c(character(), inference$problems),
    cautions = describe_cautions(object), ntrials = object[["ntrials"]]
  )
  fields <- c("risk", "objective", "lambda", "nobs", "na.action", "converged", "gap", "iterations")
  fields <- c(fields, "by_group", "group_weights", "shards")
  structure(c(result, unclass(object)[fields]), class = "summary.lrisk_fit")
}

describe_errors <- function(fit, vcov) {
  source <- if (inherits(vcov, "lrisk_boot")) {
    "bootstrap"
  } else if (!is.null(vcov)) {
    "from the given covariance"
  } else if (is_mean(fit$spectrum)) {
    "sandwich"
  } else {
    "sandwich with the rank term"
  }
  paste0(
    "Standard errors: ", source, if (is.null(vcov) && !is.null(fit$by_group)) ", by group", ".",
    if (fit$lambda > 0) " They leave out the bias that the penalty causes."
  )
}

riskiest_rows <- function(fit, count) {
  if (!has_rows(fit)) fit[c("losses", "risk_weights")] <- list(numeric())
  top <- riskiest_places(fit, count)
  parts <- risk_parts(fit)
  total <- sum(parts, na.rm = TRUE)
  # A custom loss can be negative, and the risk then has no shares. Rounding does not count.
  if (sum(abs(parts), na.rm = TRUE) > (1 + 1e-6) * total) total <- NA
  data.frame(
    row = row_labels(fit, top), loss = fit$losses[top], weight = fit$risk_weights[top],
    share = parts[top] / total
  )
}

# What each row adds to the weighted sum of the losses.
risk_parts <- function(fit) {
  if (is.null(fit[["counts"]])) {
    fit$risk_weights * fit$losses
  } else {
    weigh_outcome_losses(fit$loss, fit$outcome_weights, fit$linear_predictors)
  }
}

riskiest_places <- function(fit, count) {
  parts <- risk_parts(fit)
  places <- which(parts > 0)
  utils::head(places[order(parts[places], decreasing = TRUE)], count)
}

row_labels <- function(fit, places) {
  as.character(if (is.null(fit$row_names)) places else fit$row_names[places])
}

#' @rdname summary.lrisk_fit
#' @export
print.summary.lrisk_fit <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  print_heading(x$call, x$description)
  if (all(is.na(x$coefficients[, 2L]))) {
    print(x$coefficients[, 1L, drop = FALSE], digits = digits)
    writeLines(c("", strwrap(x$notes)))
  } else {
    stats::printCoefmat(x$coefficients, digits = digits, ...)
    writeLines(c("", strwrap(c(x$method, x$notes))))
  }
  if (!is.null(x$by_group)) {
    print_groups(x$by_group, x$listed, digits)
  } else if (nrow(x$rows) > 0L) {
    share <- sum(x$rows$share)
    share <- if (!is.na(share)) paste0(", with ", format_percent(share, 2L), " of the risk")
    cat("\nThe top ", count_of(nrow(x$rows), "row"), share, ":\n", sep = "")
    print(x$rows, digits = digits, row.names = FALSE)
  }
  writeLines(c("", strwrap(c(describe_result(x, digits), x$cautions))))
  invisible(x)
}
