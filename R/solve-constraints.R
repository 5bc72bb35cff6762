#' Linear constraints and risk constraints
#'
#' `linear_constraint()` bounds linear combinations of the coefficients, and `risk_constraint()`
#' puts an upper bound (a *cap*) on an L-risk of the losses, such as a CVaR constraint. Pass one
#' constraint, or a list of them, as `constraints` to [lrisk_fit()], [lrisk_path()], [lrisk_cv()],
#' [lrisk_shortfall()] or [lrisk_portfolio()]. For bounds on single coefficients, those functions
#' take `lower` and `upper`.
#'
#' Bounds hold exactly. A linear constraint holds to about 1e-12 of the size of its terms, or to the
#' rounding error of a much larger constraint in the same problem. A cap holds to a relative 1e-10.
#' The duality gap is that of the constrained problem. Infeasible constraints give an error of class
#' `lrisk_infeasible`, which names the ones that conflict.
#'
#' The field `binding` of a result is a data frame of the active constraints. It has each one's
#' `constraint`, `side`, `limit` and `shadow_price` (Lagrange multiplier), which is the rate at
#' which the objective changes as the limit is raised. Where the objective is not differentiable in
#' the limit, the price lies between the left and right derivatives.
#'
#' @section Special cases:
#' * A constrained column is never dropped as aliased, since that would change the problem. If the
#'   constraints do not determine its coefficient, there is a warning of class `lrisk_not_unique`.
#' * A cap applies to the losses without any penalty or, with `groups`, to the groups' mean losses.
#'   If the fit's spectrum and the cap's are superquantiles or mixtures of them, including
#'   [uniform()], one solve meets all the caps. Otherwise an active cap takes about fifteen, as it
#'   does in a regression with many rows for each coefficient, where those are faster.
#' * Multinomial coefficients are named `class:column`, and a bound on a column applies to each
#'   class. Unpenalised coefficients still sum to 0 over the classes, so `lower = 0` makes them
#'   all 0.
#' * The default penalties of a path are those of the unconstrained model.
#' * [lrisk_support] lists the solvers and estimators that do not accept constraints or caps.
#'
#' @section Inference:
#' Inactive constraints do not change the standard errors. A coefficient that is fixed by active
#' constraints has no standard error, and a warning of class `lrisk_binding` says so. The other
#' coefficients get Wald tests. These assume that an equality also holds in the population, and so
#' does an inequality whose multiplier is more than two standard errors from 0. Any other inequality
#' may be active only by chance, so the intervals are as wide as they would be without it. Under an
#' active cap, use [lrisk_boot()].
#'
#' @param a A numeric vector of multipliers, named by coefficient; or a matrix with a row for each
#'   constraint and such column names. Coefficients that are not named have the multiplier 0.
#'   Without names, it needs a value for each coefficient, or for each but the intercept. Row names,
#'   or names in the list of constraints, label the constraints in results.
#' @param lower,upper Numeric vectors, with one value or one for each row of `a`: the limits on the
#'   sums. Named ones are matched to the row names, and the other rows get no limit. Equal limits
#'   make an equality.
#' @param spectrum A non-decreasing [spectrum][spectra].
#' @param at_most A number, in the units of the loss: the cap. The squared loss is half the squared
#'   residual.
#' @param x A constraint.
#' @param ... Ignored.
#' @return A list of class `lrisk_constraint`.
#' @seealso [lrisk_fit()], [lrisk_portfolio()] and `vignette("portfolios", package = "lrisk")`.
#' @examples
#' # No negative effects, and equal ones for two terms
#' same <- linear_constraint(c(learning = 1, raises = -1), lower = 0, upper = 0)
#' fit <- lrisk_fit(rating ~ ., attitude, extremile(2), lower = 0, constraints = same)
#' fit$binding
#'
#' # Least squares, with the mean of the worst 10% of losses capped
#' lrisk_fit(dist ~ speed, cars, uniform(), constraints = risk_constraint(superquantile(0.9), 550))
#' @name constraints
NULL

#' @rdname constraints
#' @export
linear_constraint <- function(a, lower = -Inf, upper = Inf) {
  a <- check_multiples(a)
  constraint <- list(
    a = a, lower = check_row_limits(lower, "lower", a),
    upper = check_row_limits(upper, "upper", a)
  )
  if (all(constraint$lower == -Inf, constraint$upper == Inf)) {
    abort_argument("A linear constraint needs a finite `lower` or `upper`.")
  }
  structure(constraint, class = c("lrisk_linear_constraint", "lrisk_constraint"))
}

#' @rdname constraints
#' @export
risk_constraint <- function(spectrum, at_most) {
  if (missing(spectrum) || missing(at_most)) {
    abort_argument("A cap needs a `spectrum`, such as superquantile(0.95), and a number `at_most`.")
  }
  constraint <- list(
    spectrum = check_spectrum(spectrum, "A cap"), at_most = check_number(at_most, "at_most")
  )
  structure(constraint, class = c("lrisk_risk_constraint", "lrisk_constraint"))
}

is_cap <- function(constraint) {
  inherits(constraint, "lrisk_risk_constraint")
}

# A matrix of doubles with a row for each constraint.
check_multiples <- function(a) {
  if (is.data.frame(a)) a <- labelled_matrix(a, "a")
  if (is_matrix_object(a)) a <- as.matrix(a)
  # A single column whose rows have names is one constraint, as cbind() of a named vector is.
  is_column <- NCOL(a) == 1L && NROW(a) > 1L && !is.null(rownames(a))
  if (!is.matrix(a) || is_column) a <- labelled_vector(a, "a")
  if (any(!(is.numeric(a) || is.logical(a)), length(a) == 0L, length(dim(a)) > 2L)) {
    abort_argument(
      "`a` must be a numeric vector, such as c(x1 = 1, x2 = -1), or a matrix, not ",
      describe_value(a), "."
    )
  }
  if (!is.matrix(a)) a <- matrix(a, 1L, dimnames = list(NULL, names(a)))
  a <- matrix(as.double(a), nrow(a), dimnames = dimnames(a))
  if (!all(is.finite(a))) abort_argument("`a` must hold finite numbers.")
  check_distinct_labels(colnames(a), "a")
  a
}

# A limit for each row of `a`. The rows that named `limits` leave out have none.
check_row_limits <- function(limits, name, a) {
  open <- if (name == "lower") -Inf else Inf
  if (is_in_row_order(limits, a)) names(limits) <- NULL
  limits <- check_limits(limits, name)
  if (is.null(rownames(a)) && length(limits) == 1L && nrow(a) == 1L) names(limits) <- NULL
  if (is.null(rownames(a)) && !is.null(names(limits))) {
    abort_argument(
      "`", name, "` names ", enumerate(names(limits)), ", but the rows of `a` have no names. Name ",
      "them, or use unname()."
    )
  }
  rows <- if (is.null(rownames(a))) character(nrow(a)) else rownames(a)
  align_values(limits, plain_items(rows, "constraint"), name, open)
}

# c() can name some of the `limits`, by the rows of `a` that they stand at anyway.
is_in_row_order <- function(limits, a) {
  is.numeric(limits) && length(limits) == length(rownames(a)) &&
    all(names(limits) == rownames(a) | !nzchar(names(limits)))
}

# `name` is "lower" or "upper".
check_limits <- function(limits, name) {
  if (is.null(limits)) {
    return(NULL)
  }
  open <- if (name == "lower") -Inf else Inf
  limits <- labelled_vector(limits, name)
  if (!is_plain_numbers(limits) || any(limits == -open)) {
    abort_argument(
      "`", name, "` must hold numbers, with ", open, " for no limit, not ", describe_value(limits),
      "."
    )
  }
  check_distinct_labels(names(limits), name)
  stats::setNames(as.double(limits), names(limits))
}

# NULL, or a list of constraints.
check_constraints <- function(constraints) {
  if (!identical(class(constraints), "list") && !is.null(constraints)) {
    constraints <- list(constraints)
  }
  other <- Position(function(x) !inherits(x, "lrisk_constraint"), constraints)
  if (!is.na(other)) {
    abort_argument(
      "`constraints` must come from linear_constraint() or risk_constraint(), alone or in a ",
      "list(), not be ", describe_value(constraints[[other]]), "."
    )
  }
  if (length(constraints) > 0L) constraints
}

# The settings that constrain a fit.
constraint_settings <- c("lower", "upper", "constraints")

# `model` is a fit or its settings.
is_constrained <- function(model) {
  !is.null(model[["lower"]]) || !is.null(model[["upper"]]) || !is.null(model[["constraints"]])
}

has_caps <- function(settings) {
  !is.null(settings[["constraints"]]) && any(vapply(settings$constraints, is_cap, NA))
}

without_constraints <- function(settings) {
  replace(settings, constraint_settings, list(NULL))
}

without_caps <- function(settings) {
  others <- check_constraints(Filter(Negate(is_cap), settings$constraints))
  replace(settings, "constraints", list(others))
}

#' @rdname constraints
#' @export
format.lrisk_constraint <- function(x, ...) {
  if (is_cap(x)) {
    return(paste(format(x$spectrum), "of the losses <=", format(x$at_most)))
  }
  number <- function(values) vapply(values, format, "")
  sums <- sum_labels(x$a)
  ranged <- paste0(
    ifelse(x$lower > -Inf, paste(number(x$lower), "<= "), ""), sums,
    ifelse(x$upper < Inf, paste(" <=", number(x$upper)), "")
  )
  ifelse(x$lower == x$upper, paste(sums, "=", number(x$lower)), ranged)
}

#' @rdname constraints
#' @export
print.lrisk_constraint <- function(x, ...) {
  writeLines(paste("Constraint:", format(x)))
  invisible(x)
}

# A label shows at most this many terms of a sum.
labelled_terms <- 4L

# For each row of `a`, its name or else its sum written out.
sum_labels <- function(a) {
  names <- if (is.null(colnames(a))) paste0("b", seq_len(ncol(a))) else colnames(a)
  labels <- if (is.null(rownames(a))) character(nrow(a)) else rownames(a)
  unnamed <- which(is.na(labels) | !nzchar(labels))
  labels[unnamed] <- vapply(unnamed, function(i) {
    used <- which(a[i, ] != 0)
    shown <- utils::head(used, labelled_terms)
    sizes <- ifelse(abs(a[i, shown]) == 1, "", paste0(signif(abs(a[i, shown]), 4L), " "))
    terms <- paste0(ifelse(a[i, shown] < 0, "- ", "+ "), sizes, names[shown], collapse = " ")
    if (length(used) > length(shown)) terms <- paste(terms, "+ ...")
    if (length(used) == 0L) "0" else sub("^- ", "-", sub("^[+] ", "", terms))
  }, "")
  labels
}
