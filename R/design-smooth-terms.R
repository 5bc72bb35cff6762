#' Smooth terms
#'
#' The formulas of [lrisk_fit()], [lrisk_shortfall()], [lrisk_path()] and [lrisk_cv()] take mgcv's
#' `s()`, `te()` and `ti()`. Their arguments, such as `by`, `bs`, `k`, `sp`, `pc` and `xt`, mean
#' what they do in [mgcv::gam()], and so do `knots` when fitting and `exclude` when predicting.
#' `s(g, bs = "re")` is a random effect. mgcv must be installed, and need not be attached.
#'
#' The bases and their penalties are mgcv's. The objective gains \eqn{c \sum_j s_j b' S_j b / (2n)},
#' where \eqn{S_j} is a penalty, \eqn{s_j} its smoothing parameter and \eqn{n} the total weight. A
#' tail has fewer rows to learn from than the mean, so \eqn{c} is the number of rows over the
#' effective number in the tail, up to 100: it is 10 for `superquantile(0.9)`, and for a shortfall
#' at that level. The argument `smooth_penalty` multiplies it further, and [lrisk_cv()] can choose
#' that. `lambda` concerns only the linear terms, which include the part of each smooth that its own
#' penalty leaves free.
#'
#' A fit's `sp` has the \eqn{s_j}. With `uniform()` and the same parameters, the fit is that of
#' `gam()`. Each smooth's coefficients are those of mgcv's basis, turned so that its penalty is
#' diagonal. Look at `plot(fit, type = "terms")` rather than at them. `lower` and `upper` cannot
#' bound them.
#'
#' @section How the smoothness is picked:
#' A term without `sp` gets its parameters from a pilot fit to the mean of the model's own loss:
#' by generalised cross-validation (GCV) for a curve, and by restricted maximum likelihood for a
#' random effect. So there is nothing to tune.
#' * A model of a tail has `gamma = 2` in GCV, against rough curves. Other models have 1, as in
#'   `gam()`. The spectra of one path or cross-validation share a tail's choice.
#' * Under the absolute, quantile and Huber losses, GCV sees the pilot's slopes and not its
#'   residuals (Oh, Nychka and Lee 2007), so an outlier counts no more than it does in the fit.
#' * Under a falling spectrum such as [trimmed()], the rows that the pilot leaves out do not count.
#'   For classes all rows do, as the others can often be separated.
#' * The pilot of a shortfall is the shortfall of the outer fifth of the same tail.
#' * Whole-number `weights` count as repeated rows, as in a frequency table, if the least of them is
#'   1 or the loss is one of classes or counts. If yours are sampling weights, divide them by their
#'   mean. Other weights say only how much each row counts.
#'
#' @section Tests:
#' `summary()` gives a smooth one row, with its effective degrees of freedom and a test that it is
#' 0. The test spends a degree of freedom on each of its columns, so it holds whatever the smoothing
#' parameters are, at some cost in power. Standard errors and bands allow for the penalty's bias as
#' mgcv's do, and take the smoothing parameters as known. [lrisk_boot()] takes them as known too,
#' but allows neither for that bias nor for the variance of a random effect.
#'
#' A linear term that is correlated with a curve takes up some of what the penalty smooths away. So
#' its standard error is that of the fit with unpenalised curves, with the distance from that fit
#' added as a bias. Beside a random effect, its standard error includes that effect's variance.
#'
#' @section Limits:
#' * A smooth cannot be part of an interaction; use `by`. `t2()`, `id`, shards and lazy tables are
#'   refused.
#' * From more than 5,000 rows a basis is built on a sample of them, as by [mgcv::bam()]. Its curves
#'   are then close to those of `gam()`, but a value of `sp` does not mean quite the same.
#' * Random effects are sparse, unless they have `by` or `xt`. The widest may have any number of
#'   levels, and the rest of the model 4,000 columns. One of over 200 levels has no test. Past 1,500
#'   coefficients, there are no standard errors; fit without it, and give its factor as `cluster`.
#' * A level that no training row had is an error in `predict()`, unless its term is in `exclude`.
#' * A function of your own that is called `s` or `te` stays yours. Write `mgcv::s()` beside it.
#' @references
#' Oh, H.-S., Nychka, D. W. and Lee, T. C. M. (2007). The role of pseudo data for robust smoothing
#' with application to wavelet regression. *Biometrika*, 94, 893-904.
#'
#' Wood, S. N. (2017). *Generalized Additive Models: An Introduction with R*, second edition. CRC
#' Press.
#' @seealso `vignette("smooths", package = "lrisk")`
#' @examplesIf requireNamespace("mgcv", quietly = TRUE)
#' fit <- lrisk_fit(stations ~ s(mag) + s(depth), quakes, superquantile(0.8))
#' summary(fit)
#' plot(fit, type = "terms")
#' @name smooths
NULL

smooth_makers <- c("s", "te", "ti", "t2")

#' The terms of a formula
#'
#' A smooth's own column of a model frame holds zeros, and with_smooth_columns() makes its basis
#' from its covariates. Those are added as variables that no term uses.
#'
#' @param formula A formula.
#' @param data A data frame, list or environment, or `NULL`.
#' @return A terms object. With smooths it has the attribute "smooths", a list with each one's
#'   `call`, its `inputs` as expressions, and mgcv's `spec`, which knows them by their names there.
#' @noRd
model_terms <- function(formula, data = NULL) {
  terms <- checked_terms(formula, data)
  calls <- smooth_calls(terms)
  if (length(calls) == 0L) {
    return(terms)
  }
  written <- extended <- stats::formula(terms)
  known <- as.list(attr(terms, "variables"))[-1L]
  for (input in unique(unlist(lapply(calls, smooth_inputs)))) {
    if (is.na(variable_place(input, known))) {
      extended[[3L]] <- call("-", call("+", extended[[3L]], input), input)
    }
  }
  terms <- stats::terms(extended)
  terms[[3L]] <- written[[3L]]
  attr(terms, "smooths") <- lapply(calls, describe_smooth, terms)
  terms
}

variable_place <- function(variable, variables) {
  Position(function(x) identical(x, variable), variables)
}

# The places of some `variables` among those of `terms`, which are the columns of their frame.
variable_places <- function(variables, terms) {
  vapply(variables, variable_place, 0L, as.list(attr(terms, "variables"))[-1L])
}

smooth_calls <- function(terms) {
  variables <- attr(terms, "variables")
  if (any(smooth_makers %in% all.names(variables))) {
    Filter(function(x) !is.na(smooth_maker(x, environment(terms))), as.list(variables)[-1L])
  }
}

has_smooth_terms <- function(formula) {
  length(smooth_calls(stats::terms(formula, allowDotAsName = TRUE))) > 0L
}

# The name of mgcv's function that a `variable` calls, or NA.
smooth_maker <- function(variable, env) {
  head <- if (is.call(variable)) variable[[1L]]
  qualified <- called_name(head) == "::" && identical(head[[2L]], quote(mgcv))
  name <- if (qualified) as.character(head[[3L]]) else if (is.name(head)) as.character(head) else ""
  own <- if (!qualified && name %in% smooth_makers) get0(name, env, mode = "function")
  is_mgcv <- is.null(own) || identical(environmentName(environment(own)), "mgcv")
  if (name %in% smooth_makers && is_mgcv) name else NA
}

# The places in a smooth's `call` of its covariates, and of `by`.
input_places <- function(call) {
  names <- if (is.null(names(call))) character(length(call)) else names(call)
  places <- which(names %in% c("", "by"))[-1L]
  places[vapply(as.list(call)[places], is.language, NA)]
}

formula_operators <- c("+", "-", "*", "/", "^", ":", "(", "%in%", "|")

smooth_inputs <- function(call) {
  lapply(unname(as.list(call)[input_places(call)]), function(input) {
    if (called_name(input) %in% formula_operators) call("I", input) else input
  })
}

# mgcv parses the names of its covariates, so it is given plain ones.
describe_smooth <- function(call, terms) {
  subject <- enumerate(deparse1(call))
  maker <- smooth_maker(call, environment(terms))
  if (maker == "t2" || "id" %in% names(call)) {
    abort_unsupported(subject, " has t2() or `id`, which are not supported. Use s(), te() or ti().")
  }
  uses <- attr(terms, "factors")[variable_places(list(call), terms), ] > 0L
  if (any(attr(terms, "order")[uses] > 1L)) {
    abort_unsupported(subject, " is in an interaction. Use its argument `by`, or te().")
  }
  inputs <- smooth_inputs(call)
  names(inputs) <- paste0("v", variable_places(inputs, terms))
  plain <- call
  plain[input_places(call)] <- lapply(names(inputs), as.name)
  plain[[1L]] <- getExportedValue("mgcv", maker)
  spec <- with_context(
    with_point_constraint(eval(plain, environment(terms)), inputs, environment(terms)),
    paste(subject, "is not valid"), "lrisk_bad_argument"
  )
  shown <- vapply(inputs[spec$term], deparse1, "")
  list(
    call = call, inputs = inputs, spec = spec,
    label = paste0(maker, "(", paste(shown, collapse = ","), ")")
  )
}

# `pc` gives the values of the variables, so s(log(p), pc = 2) is 0 where p is 2. mgcv needs those
# of the covariates, under their plain names.
with_point_constraint <- function(spec, inputs, env) {
  point <- spec$point.con
  if (is.null(point)) {
    return(spec)
  }
  covariates <- inputs[spec$term]
  variables <- unlist(lapply(covariates, all.vars), use.names = FALSE)
  if (identical(names(point), spec$term)) names(point) <- variables[seq_along(point)]
  check_labels_known(names(point), list(names = unique(variables), noun = "variable"), "pc")
  spec$point.con <- lapply(covariates, function(covariate) c(unclass(eval(covariate, point, env))))
  spec
}

# The places in the attribute "smooths" of those that the model uses.
used_smooths <- function(terms) {
  which(in_terms(terms)[variable_places(lapply(attr(terms, "smooths"), `[[`, "call"), terms)])
}

# The arguments of the smooths among these `calls` that are not inputs, such as `k` and `xt`. As in
# gam(), they are looked up where the formula was written, and not in the data.
smooth_settings <- function(calls, terms) {
  places <- variable_places(lapply(attr(terms, "smooths"), `[[`, "call"), terms)
  arguments <- lapply(as.list(calls)[places + 1L], function(call) {
    unname(as.list(call)[-c(1L, input_places(call))])
  })
  Filter(is.language, do.call(c, arguments))
}

check_knots <- function(knots) {
  if (length(knots) == 0L) {
    return(NULL)
  }
  if (!is.list(knots) || is.null(names(knots))) {
    abort_argument(
      "`knots` must be a list named by covariates, such as list(month = c(0.5, 12.5)), not ",
      describe_value(knots), "."
    )
  }
  Map(function(x, name) {
    if (is_categorical(x)) x else check_finite(as.double(read_column(x, name)), name)
  }, as.list(knots), paste0("knots$", names(knots)))
}

# What `knots` may be named after: the covariates of the smooths, as they were written.
knot_names <- function(terms) {
  as.character(unlist(lapply(smooth_calls(terms), function(call) {
    vapply(as.list(call)[input_places(call)], deparse1, "")
  })))
}

check_knot_names <- function(knots, terms) {
  if (is.null(knots)) {
    return()
  }
  if (length(knot_names(terms)) == 0L) abort_argument("`knots` needs a model with smooth terms.")
  covariates <- list(names = unique(knot_names(terms)), noun = "covariate")
  check_labels_known(names(knots), covariates, "knots")
}

# The `knots` of a `described` smooth, under mgcv's names for its covariates.
smooth_knots <- function(described, knots) {
  written <- vapply(as.list(described$call)[input_places(described$call)], deparse1, "")
  given <- written %in% names(knots)
  if (any(given)) stats::setNames(knots[written[given]], names(described$inputs)[given])
}

# The `calls` that make the columns of a frame, with zeros in place of each smooth.
with_smooth_placeholders <- function(calls, terms) {
  for (smooth in attr(terms, "smooths")) {
    first <- calls[[variable_places(smooth$inputs[1L], terms) + 1L]]
    zeros <- as.call(list(numeric, as.call(list(NROW, first))))
    calls[[variable_places(list(smooth$call), terms) + 1L]] <- zeros
  }
  calls
}

# For each variable of `terms`: does a smooth read it?
in_smooths <- function(terms) {
  inputs <- unlist(lapply(attr(terms, "smooths"), `[[`, "inputs"))
  seq_len(length(attr(terms, "variables")) - 1L) %in% variable_places(inputs, terms)
}
