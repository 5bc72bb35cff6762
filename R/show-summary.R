#' Summarise a fit
#'
#' Gives the coefficients with their [standard errors and tests][lrisk_inference], compares the fit
#' with simpler ones, and lists the observations that contribute most to the risk. If the standard
#' errors are missing or unreliable, a note says why, in place of the warning that [vcov()] gives.
#'
#' The fit's in-sample risk and mean loss are compared with those of three baselines on the same
#' data: the best constant, the fit that minimises the mean loss (such as least squares), and that
#' fit with only its intercept re-estimated under the spectrum. On skewed data an L-risk fit moves
#' toward the long tail, so its mean residual is not 0, and shifting the intercept alone may achieve
#' most of its gain. For more than 200,000 rows without `groups`, the baselines are estimated from
#' 6,000 rows, which include those with the largest losses.
#'
#' @inheritParams lrisk_inference
#' @param rows A whole number: how many rows, or for a fit with `groups` how many groups, to list.
#' @param x A summary.
#' @param digits A whole number: the significant digits to show.
#' @param ... Must be empty in `summary()`. `print()` passes it to [printCoefmat()].
#' @return A list of class `summary.lrisk_fit`. Its fields include:
#'   * `coefficients`: a matrix of estimates, standard errors, z values and p-values, without the
#'     aliased coefficients.
#'   * `tests`: a character vector with each one's test, `"Wald"` or `"score"`.
#'   * `smooths`: `NULL`, or a matrix with each [smooth][smooths]'s effective degrees of freedom and
#'     its test. `coefficients` leaves those terms out.
#'   * `baselines`: a data frame of the `risk` and `mean_loss` of the `fit`, the `constant`, the fit
#'     to the `mean` and the `moved_mean`. It is `NULL` for a decreasing spectrum, and if the fit's
#'     rows cannot be had.
#'   * `mean_residual`: on the scale of the response. It is `NULL` for a multinomial fit too.
#'   * `rows`: a data frame with each listed `row`'s name, `loss`, risk `weight` and `share` of the
#'     weighted sum of the losses. Under a [decreasing spectrum][trimmed] it lists the rows with the
#'     least weight, worst first, and has no `share`.
#'   * `by_group`: the fit's table of all groups, or `NULL`.
#'   * `notes`: a character vector on the standard errors, named by the class of each warning.
#' @seealso [anova.lrisk_fit()], [plot.lrisk_fit()], [lrisk_tidiers] and
#'   `vignette("inference", package = "lrisk")`.
#' @examples
#' summary(lrisk_fit(stations ~ mag + depth, quakes, spectrum = superquantile(0.9)))
#' @export
summary.lrisk_fit <- function(object, ..., vcov = NULL, rows = 5, method = "auto", cluster = NULL) {
  check_dots_empty(...)
  rows <- check_count(rows, "rows", 0L)
  env <- parent.frame()
  object <- with_available_rows(object, env)
  inference <- fit_inference(object, vcov, env, method, cluster)
  result <- c(test_tables(object, vcov, inference), list(
    call = object$call, description = describe_objective(object),
    rows = listed_rows(object, rows),
    listed = rows, search = object[["search"]],
    cautions = describe_cautions(object), ntrials = object[["ntrials"]],
    binding = object[["binding"]], sp = object[["sp"]]
  ))
  result <- c(result, fit_gains(object, if (!is_searched(object)) inference$work, env))
  fields <- c("risk", "objective", "lambda", "nobs", "na.action", "converged", "gap", "iterations")
  fields <- c(
    fields, "by_group", "group_weights", "ngroups", "ndropped", "shards", "format_version"
  )
  structure(c(result, unclass(object)[fields]), class = "summary.lrisk_fit")
}

# The fields of a summary that give its tests.
test_tables <- function(fit, vcov, inference) {
  b <- flat_coefficients(fit)
  shown <- which(!is.na(b) & is_linear_coefficient(fit))
  tests <- test_coefficients(inference, fit, null = 0, places = shown)
  smooths <- summarise_smooths(fit, inference)
  choice <- describe_score_tests(c(tests$method, smooths$method), inference)
  notes <- c(character(), inference$problems, tests$problems, smooths$problems)
  list(
    coefficients = coefficient_table(b[shown], tests$se, tests$z), tests = tests$method,
    smooths = smooths$table,
    method = paste(c(describe_errors(fit, vcov, inference), choice), collapse = " "),
    notes = notes[!duplicated(notes)]
  )
}

coefficient_table <- function(b, se, z = b / se) {
  cbind(Estimate = b, "Std. Error" = se, "z value" = z, "Pr(>|z|)" = 2 * stats::pnorm(-abs(z)))
}

# Prints a summary's heading and test_tables().
print_tests <- function(x, digits, ...) {
  print_heading(x$call, x$description)
  tested <- !all(is.na(x$coefficients[, 2L]))
  if (!all(is.na(x$coefficients[, 3L]))) {
    stats::printCoefmat(x$coefficients, digits = digits, ...)
  } else {
    print(x$coefficients[, seq_len(1L + tested), drop = FALSE], digits = digits)
  }
  print_smooths(x[["smooths"]], digits)
  writeLines(c("", strwrap(c(if (tested) x$method, x$notes))))
}

describe_errors <- function(fit, vcov, inference) {
  source <- if (inherits(vcov, "lrisk_boot")) {
    "bootstrap"
  } else if (!is.null(vcov)) {
    "from the given covariance"
  } else if (!is.null(inference[["outliers"]])) {
    paste0(
      "sandwich of the mean-loss fit without ", count_of(inference$outliers, "outlier"),
      ", plus this fit's distance from it"
    )
  } else {
    paste0(
      if (inference$method != "plain") "corrected ", "sandwich",
      if (!is_mean(fit$spectrum)) " with the rank term",
      if (has_groups(fit)) if (has_fixed_groups(fit)) ", within groups" else ", by group"
    )
  }
  paste0(
    "Standard errors: ", source,
    if (!is.null(inference$clusters)) paste(", in", count_of(max(inference$clusters), "cluster")),
    if (isTRUE(inference[["in_time"]])) ", allowing for autocorrelation", ".",
    if (!is.null(inference$work$held)) " They hold the binding constraints fixed.",
    if (fit$lambda > 0) " They leave out the bias that the penalty causes."
  )
}

listed_rows <- function(fit, count) {
  if (!has_rows(fit)) fit[c("losses", "risk_weights")] <- list(numeric())
  if (is_searched(fit)) left_out_rows(fit, count) else riskiest_rows(fit, count)
}

riskiest_rows <- function(fit, count) {
  parts <- risk_parts(fit)
  top <- core_largest(parts, count)
  total <- sum(parts, na.rm = TRUE)
  # A custom loss can be negative, and the risk then has no shares. Rounding does not count.
  if (is_custom_loss(fit$loss) && sum(abs(parts), na.rm = TRUE) > (1 + 1e-6) * total) total <- NA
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

row_labels <- function(fit, places) {
  as.character(if (is.null(fit$row_names)) places else fit$row_names[places])
}

#' @rdname summary.lrisk_fit
#' @export
print.summary.lrisk_fit <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  x <- upgrade(x)
  print_tests(x, digits, ...)
  if (!is.null(x[["baselines"]])) print_gains(x, digits)
  if (!is.null(x$by_group)) {
    print_groups(x$by_group, x$listed, digits)
  } else if (is_searched(x)) {
    print_left_out(x$rows, digits)
  } else if (nrow(x$rows) > 0L) {
    share <- sum(x$rows$share)
    share <- if (!is.na(share)) paste0(", with ", format_percent(share, 2L), " of the risk")
    cat("\nThe top ", count_of(nrow(x$rows), "row"), share, ":\n", sep = "")
    print(x$rows, digits = digits, row.names = FALSE)
  }
  binding <- describe_binding(x[["binding"]], digits)
  writeLines(c("", strwrap(c(describe_result(x, digits), binding, x$cautions))))
  invisible(x)
}

print_groups <- function(groups, count, digits) {
  shown <- utils::head(groups[order(groups$loss, decreasing = TRUE), ], count)
  if (nrow(shown) > 0L) {
    cat(
      "\nLoss by group", if (nrow(shown) < nrow(groups)) paste(", the worst", nrow(shown)), ":\n",
      sep = ""
    )
    print(shown, digits = digits, row.names = FALSE)
  }
  numbers <- signif(c(range(groups$loss), sum(groups$mass * groups$loss)), digits)
  cat(
    "Group losses run from ", numbers[1L], " to ", numbers[2L], ", with mean ", numbers[3L], ".\n",
    sep = ""
  )
}

# The `count` worst of those rows.
left_out_rows <- function(fit, count) {
  q <- fit$risk_weights
  discounted <- is_discounted(q, masses_of(fit$weights, length(q)))
  top <- core_largest(ifelse(discounted, fit$losses, 0), count)
  data.frame(row = row_labels(fit, top), loss = fit$losses[top], weight = q[top])
}

print_left_out <- function(rows, digits) {
  if (nrow(rows) > 0L) {
    fate <- if (all(rows$weight == 0)) "left out" else "given little weight"
    cat("\nThe worst ", count_of(nrow(rows), "row"), " ", fate, ":\n", sep = "")
    print(rows, digits = digits, row.names = FALSE)
  }
}

print_gains <- function(x, digits) {
  table <- x$baselines
  shown <- !duplicated(table) | row.names(table) == "constant"
  price <- table["fit", "mean_loss"] / table["mean", "mean_loss"] - 1
  dimnames(table) <- list(baseline_labels[row.names(table)], c("risk", "mean loss"))
  cat("\n")
  print(table[shown, ], digits = digits)
  writeLines(strwrap(paste(c(
    if (shown[[3L]] && isTRUE(price >= 0 && is.finite(price))) {
      paste("This fit's mean loss is", format_percent(price, 2L), "above the minimum.")
    },
    if (!is.null(x$baseline_rows)) {
      paste0("The simpler fits are estimated from ", count_of(x$baseline_rows, "row"), ".")
    },
    if (!is.null(x$mean_residual)) {
      paste0("The mean residual is ", format(x$mean_residual, digits = digits), ".")
    }
  ), collapse = " ")))
}

baseline_labels <- c(
  fit = "This fit", constant = "The best constant", mean = "The mean-loss fit",
  moved_mean = "  with its intercept refitted"
)
