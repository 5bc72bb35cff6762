#' Smooth terms and random effects
#'
#' The formulas of [lrisk_fit()], [lrisk_shortfall()], [lrisk_path()] and [lrisk_cv()] take mgcv's
#' `s()`, `te()` and `ti()`, which makes the model a generalised additive model (GAM). Their
#' arguments, such as `by`, `bs`, `k`, `sp`, `pc` and `xt`, mean what they do in [mgcv::gam()], and
#' so do `knots` when fitting and `exclude` when predicting. `s(g, bs = "re")` is a random effect.
#' mgcv must be installed, but need not be attached.
#'
#' The bases and their penalties are those of mgcv. The term
#' \deqn{\frac{c}{2n} \sum_j s_j b' S_j b}{c / (2 n) * sum(s[j] * b' S[j] b)}
#' is added to the objective, where \eqn{S_j}{S[j]} is a penalty matrix, \eqn{s_j}{s[j]} its
#' smoothing parameter and \eqn{n} the total weight. A tail has fewer observations to learn from
#' than the whole sample, so \eqn{c} is the sample size divided by the effective size of the tail,
#' up to 100. It is 10 for `superquantile(0.9)`, and for an expected shortfall at that level. With
#' `groups`, the tail is taken to hold at least the two smallest groups, so with \eqn{G} groups of
#' equal size \eqn{c} is at most \eqn{G / 2}. The argument `smooth_penalty` is a further multiplier,
#' which [lrisk_cv()] can choose. `lambda` penalises only the linear terms, including the null space
#' of each smooth's penalty.
#'
#' The field `sp` of a fit has the smoothing parameters. With `uniform()` and the same parameters,
#' the fit equals that of `gam()`. The coefficients of a smooth refer to mgcv's basis after a
#' rotation that makes its penalty diagonal, so interpret the smooth through
#' `plot(fit, type = "terms")`. `lower` and `upper` cannot bound these coefficients.
#'
#' @section Smoothing parameter selection:
#' A term without `sp` gets its parameters from a pilot fit that minimises the mean of the model's
#' own loss. The criterion is generalised cross-validation (GCV) for a curve, and restricted maximum
#' likelihood (REML) for a random effect.
#' * For a model of a tail, GCV uses `gamma = 2`, which favours smoother curves. Other models use 1,
#'   as `gam()` does. All spectra of one path or cross-validation share the choice for a tail.
#' * Under the absolute, quantile and Huber losses, GCV is applied to pseudo-data built from the
#'   derivatives of the loss (Oh, Nychka and Lee 2007), so an outlier has no more influence on the
#'   smoothness than it has on the fit.
#' * Under a decreasing spectrum such as [trimmed()], the observations that the pilot fit trims are
#'   ignored. A classifier uses all observations, because the untrimmed ones are often separable.
#' * For [lrisk_shortfall()], the pilot fit is the expected shortfall of the outer 20% in the same
#'   tail.
#' * Whole-number `weights` are treated as frequencies if the smallest is 1, or if the response is a
#'   class or a count. If yours are sampling weights, divide them by their mean. Other weights
#'   affect only the relative importance of the observations.
#'
#' @section Tests:
#' `summary()` gives each smooth one row, with its effective degrees of freedom and a test that it
#' is zero. The test uses one degree of freedom for each basis function, so it is valid whatever the
#' smoothing parameters are, at some cost in power. Standard errors and confidence bands allow for
#' smoothing bias as those of mgcv do. For a model of a tail, whose curves are smoother, they allow
#' for twice that squared bias. They treat the smoothing parameters as known, so they undercover
#' when a slightly curved effect is estimated as a straight line; the vignette gives their coverage.
#' [lrisk_boot()] also treats the parameters as known. It includes the variance of random effects,
#' but not the smoothing bias of curves.
#'
#' A linear term that is correlated with a smooth absorbs some of the smoothing bias. Its standard
#' error is therefore that of the fit with unpenalised smooths, with the distance between the two
#' fits added as a bias. In a model with a random effect, it includes the variance of that effect.
#'
#' @section Limitations:
#' * A smooth cannot be part of an interaction; use `by`. `t2()`, `id`, shards and lazy tables are
#'   not supported.
#' * With more than 5,000 rows, a basis is built on a subsample, as in [mgcv::bam()]. The curves are
#'   then close to those of `gam()`, but values of `sp` are not exactly comparable.
#' * Random effects are stored as sparse matrices, unless they have `by` or `xt`. The largest may
#'   have any number of levels, and the rest of the model may have 4,000 columns. A random effect
#'   with over 200 levels is not tested. With more than 1,500 coefficients there are no standard
#'   errors; in that case fit without the effect, and pass its factor as `cluster`.
#' * A level that did not occur in the training data is an error in `predict()`, unless its term is
#'   in `exclude`.
#' * If you have defined your own function `s` or `te`, the formula uses that one. Write `mgcv::s()`
#'   to get a smooth.
#'
#' @references
#' Oh, H.-S., Nychka, D. W. and Lee, T. C. M. (2007). The role of pseudo data for robust smoothing
#' with application to wavelet regression. *Biometrika*, 94, 893-904.
#'
#' Wood, S. N. (2017). *Generalized Additive Models: An Introduction with R*, second edition. CRC
#' Press.
#' @seealso `vignette("smooths", package = "lrisk")`, [plot.lrisk_fit()] and [predict.lrisk_fit()].
#' @concept generalized additive model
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
