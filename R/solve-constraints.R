#' Constrain a fit or a portfolio
#'
#' `linear_constraint()` limits weighted sums of the coefficients, and `risk_constraint()` caps an
#' L-risk of the losses. Pass one, or a list, as `constraints` to [lrisk_fit()], [lrisk_path()],
#' [lrisk_cv()], [lrisk_shortfall()] or [lrisk_portfolio()]. For bounds on single coefficients,
#' those take `lower` and `upper`.
#'
#' Bounds hold exactly. A linear constraint holds to about 1e-12 of the size of its terms, or to the
#' rounding of a much larger constraint beside it. A cap holds to 1e-10 of its size. The duality gap
#' is that of the constrained problem. Limits that cannot all hold are an error of class
#' `lrisk_infeasible`, which names them.
#'
#' A result's `binding` is a data frame of the limits that it is on. It has each one's `constraint`,
#' `side`, `limit` and `shadow_price`: the rate at which the objective changes as that limit is
#' raised. Where the objective has a kink, this is a value between the rates on either side.
#'
#' @section Details:
#' * A constrained column is never dropped as aliased, since that would change the problem. If the
#'   constraints do not settle its coefficient, the warning `lrisk_not_unique` says so.
#' * A cap is on the rows' losses without any penalty, or with `groups` on the groups' mean losses.
#'   One that binds takes about 10 to 20 solves.
#' * Multinomial coefficients are named `class:column`, and a bound on a column holds for each
#'   class. Unpenalised ones still sum to 0 over the classes, so `lower = 0` makes them all 0.
#' * A path's default penalties are those of the model without constraints.
#' * [lrisk_support] lists the solvers and estimators that take no constraints, or no caps.
#'
#' @section Inference:
#' Limits that do not bind leave standard errors as they are. A coefficient that binding limits fix
#' has none, and a warning of class `lrisk_binding` says so. The other coefficients get Wald's
#' tests. Those take an equality to hold in the population too, and likewise an inequality whose
#' multiplier is over two standard errors from 0. Any other inequality may bind only by chance, so
#' they are as wide as without it. Under a cap that binds, use [lrisk_boot()].
#'
#' @param a A numeric vector of multiples, named by coefficient; or a matrix with a row for each
#'   constraint and such column names. Coefficients that are not named count 0 times. Without names
#'   it needs a value for each coefficient, or for each but the intercept. Row names, or names in
#'   the list of constraints, label them in results.
#' @param lower,upper Numeric vectors, with one value or one for each row of `a`: the limits on the
#'   sums. Named ones are matched to the row names, and the other rows get no limit. Equal limits
#'   make an equality.
#' @param spectrum A [spectrum][spectra] whose density never decreases.
#' @param at_most A number, in the units of the loss: the cap. The squared loss is half the squared
#'   residual.
#' @param x A constraint.
#' @param ... Ignored.
#' @return A list of class `lrisk_constraint`.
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
