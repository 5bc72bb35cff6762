# Methods for the package lmtest; see ?lrisk_interop.

# nolint start: object_name_linter.

# These give the package's own tests and limits, in the tables of the default methods. Those need
# the coefficients as a vector, and `df = 0` asks them for normal tests.
#' @exportS3Method lmtest::coeftest
coeftest.lrisk_fit <- function(x, vcov. = NULL, df = NULL, ..., save = FALSE) {
  x <- check_model(x, "x")
  inference <- lmtest_inference(x, vcov., parent.frame(), ...)
  tests <- test_coefficients(inference, x, null = 0, places = lmtest_places(x, vcov.))
  warn_problems(c(inference$problems, tests$problems))
  df <- if (is.null(df)) 0 else df
  table <- lmtest::coeftest(flat_view(x), named_diagonal(tests$se^2), df)
  table[, 3:4] <- c(tests$z, 2 * stats::pt(-abs(tests$z), if (df > 0) df else Inf))
  if (check_flag(save, "save")) attr(table, "object") <- x
  table
}

#' @exportS3Method lmtest::coefci
coefci.lrisk_fit <- function(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...) {
  if (!is.function(vcov.)) check_foreign_dots(...)
  x <- check_model(x, "x")
  level <- check_level(level)
  # Student's limits are the normal ones of a higher level.
  own <- if (isTRUE(df > 0)) 2 * stats::pnorm(stats::qt((1 + level) / 2, df)) - 1 else level
  inference <- lmtest_inference(x, vcov., parent.frame(), ..., for_limits = TRUE)
  places <- lmtest_places(x, vcov.)
  places <- places[sort(chosen_places(names(flat_coefficients(x))[places], parm))]
  tests <- test_coefficients(inference, x, own, places = places)
  warn_problems(c(inference$problems, tests$problems))
  label_ends(tests$ends, names(tests$se), level)
}

# The default method drops aliased coefficients but not their rows of the covariance, and refits on
# whatever now has the data's name.
#' @exportS3Method lmtest::waldtest
waldtest.lrisk_fit <- function(object, ..., vcov = NULL, test = c("Chisq", "F"), name = NULL) {
  env <- parent.frame()
  models <- list(object, ...)
  if (!is.null(names(models))) {
    strays <- !vapply(models, inherits, NA, c(class(object), "formula")) & nzchar(names(models))
    if (any(strays)) abort_unknown(names(models)[strays], c("vcov", "test", "name"))
  }
  if (length(models) == 1L) models[[2L]] <- if (object$intercept == "none") . ~ 0 else . ~ 1
  if (length(models) > 2L && !is.null(vcov) && !is.function(vcov)) {
    abort_argument("To compare more than two models, `vcov` must be a function.")
  }
  views <- lapply(unname(models), function(x) {
    if (inherits(x, class(object))) wald_view(x, env) else x
  })
  do.call(lmtest::waldtest, c(views, list(
    vcov = function(view) {
      covariance_part(covariance_from(view$fit, vcov), view$fit, is_free_coefficient(view$fit))
    },
    test = check_choice(test, "test", c("Chisq", "F")),
    name = if (!is.null(name)) function(view) name(view$fit)
  )))
}

# nolint end

# `...` goes to a function `vcov`.
lmtest_inference <- function(fit, vcov, env, ..., for_limits = FALSE) {
  given <- if (is.function(vcov)) function(fit) vcov(fit, ...) else vcov
  fit_inference(fit, given, env, for_limits = for_limits)
}

# The coefficients to show. As for lm(), a given covariance leaves out those that are aliased.
lmtest_places <- function(fit, vcov) {
  which(is.null(vcov) | !is.na(c(fit$coefficients)))
}

named_diagonal <- function(values) {
  `dimnames<-`(diag(values, length(values)), list(names(values), names(values)))
}

flat_view <- function(fit) {
  new_view(coefficients = flat_coefficients(fit), nobs = fit$nobs)
}

# `env` is where update() looks for what the fit did not store.
wald_view <- function(fit, env) {
  new_view(
    coefficients = flat_coefficients(fit)[is_free_coefficient(fit)], nobs = fit$nobs,
    df.residual = stats::df.residual(fit), terms = fit$terms, call = fit$call, fit = fit,
    refit = function(change) wald_refit(fit, change, env)
  )
}

wald_refit <- function(fit, change, env) {
  fit <- check_formula_fit(fit)
  formula <- stats::update(fit_formula(fit, env), change)
  if (identical(formula[[3L]], 0) || identical(formula[[3L]], quote(1 - 1))) {
    return(empty_view(fit, formula))
  }
  stored <- if (!is.null(fit$model)) stored_variables(fit)
  known <- c(names(stored), names(environment(fit$terms)))
  refit <- if (!is.null(fit$model) && all(expression_variables(formula) %in% known)) {
    refit_stored(fit, formula, stored, env)
  } else {
    eval(as.call(list(stats::update, fit, change)), env)
  }
  if (refit$nobs != fit$nobs) {
    abort_data(
      "The model ", enumerate(deparse1(formula)), " has ", count_of(refit$nobs, "row"), ", not ",
      format_count(fit$nobs), ". Fit the larger model first, and test the smaller against it."
    )
  }
  wald_view(refit, env)
}

# A model without coefficients cannot be fitted, and a Wald test does not need it to be.
empty_view <- function(fit, formula) {
  new_view(
    coefficients = numeric(), nobs = fit$nobs, df.residual = fit$nobs,
    terms = stats::terms(formula)
  )
}

# The fit with another formula, on exactly its own rows. `stored` holds their variables.
refit_stored <- function(fit, formula, stored, env) {
  factors <- as.character(attr(stats::terms(formula), "variables"))[-1L]
  arguments <- list(
    data = stored, weights = fit$model[["(weights)"]], offset = fit$model[["(offset)"]],
    contrasts = fit$contrasts[names(fit$contrasts) %in% factors]
  )
  rows <- list(subset = NULL, na.action = NULL)
  rows$groups <- fit$model[["(groups)"]]
  do.call(stats::update, c(list(fit, formula), arguments, rows), envir = env)
}
