# Methods for the packages insight and marginaleffects; see ?lrisk_reporting.

# The names that stats and mgcv give to the families of these losses.
family_names <- c(
  squared = "gaussian", logistic = "binomial", multinomial = "multinomial", poisson = "poisson",
  gamma = "Gamma", tweedie = "Tweedie", negbin = "Negative Binomial"
)

# insight tells the kind of a model by its family. A loss with none goes by its link.
#' @importFrom stats family
#' @export
family.lrisk_fit <- function(object, ...) {
  object <- upgrade(object)
  link <- loss_link(object$loss)
  name <- unname(family_names[object$loss$name])
  if (is.na(name)) name <- if (link$name == "identity") "gaussian" else "quasi"
  forward <- if (link$name == "softmax") log else stats::make.link(link$name)$linkfun
  structure(
    list(
      family = name, link = link$name, linkfun = forward, linkinv = link$inverse,
      mu.eta = link$derivative
    ),
    class = "family"
  )
}

# marginaleffects' own names for some of sandwich's covariances.
marginaleffects_covariances <- c(stata = "HC2", robust = "HC3", "outer-product" = "OPG")

# nolint start: object_name_linter, object_length_linter.

# The default method would read whatever now has the data's name.
#' @exportS3Method insight::get_data
get_data.lrisk_fit <- function(x, ..., additional_variables = FALSE) {
  x <- with_rows(check_formula_fit(x))
  stored <- names(stored_variables(x))
  others <- if (!isFALSE(additional_variables)) data_variables(x)
  further <- unique(c(stored, names(others)))
  if (!isTRUE(additional_variables)) further <- intersect(additional_variables, further)
  weights <- intersect(all.vars(x$call[["weights"]]), stored)
  wanted <- unique(c(names(x$inputs$prototypes), weights, further))
  data <- fit_variables(x, wanted, "Pass `newdata`.")
  # A row of weight zero can have a level that the model lacks.
  droplevels(data[stats::complete.cases(x$linear_predictors), , drop = FALSE])
}

#' @exportS3Method insight::get_weights
get_weights.lrisk_fit <- function(x, ..., null_as_ones = FALSE) {
  x <- with_rows(x)
  known <- stats::complete.cases(x$linear_predictors)
  if (!is.null(x$weights)) x$weights[known] else if (null_as_ones) rep(1, sum(known))
}

# The package's own tests are normal, so only a type that asks for a count gives a finite one.
#' @exportS3Method insight::get_df
get_df.lrisk_fit <- function(x, type = "residual", ...) {
  switch(type,
    residual = , analytical = stats::df.residual(x), model = x$nobs - stats::df.residual(x), Inf
  )
}

#' @exportS3Method insight::get_parameters
get_parameters.lrisk_fit <- function(x, ...) {
  parameter_frame(x, Estimate = c(x$coefficients))
}

#' @exportS3Method insight::find_parameters
find_parameters.lrisk_fit <- function(x, flatten = FALSE, ...) {
  names <- unique(term_columns(x, "Response")$term)
  if (flatten) names else list(conditional = names)
}

#' @exportS3Method insight::get_statistic
get_statistic.lrisk_fit <- function(x, ...) {
  tests <- tidy.lrisk_fit(x)
  statistics <- rep(NA_real_, length(x$coefficients))
  statistics[is_linear_coefficient(x)] <- tests$statistic[!startsWith(tests$term, edf_prefix)]
  statistics <- parameter_frame(x, Statistic = statistics)
  structure(statistics, statistic = "z-statistic")
}

#' @exportS3Method insight::get_predicted
get_predicted.lrisk_fit <- function(x, data = NULL, predict = "expectation", ci = NULL, ...,
                                    newdata = data, type = NULL, vcov = NULL) {
  types <- c(
    expectation = "response", response = "response", link = "link", classification = "class"
  )
  if (is.null(type)) type <- types[[check_choice(predict, "predict", names(types))]]
  if (is.null(newdata)) newdata <- get_data.lrisk_fit(x)
  if (is.null(ci)) {
    return(structure(stats::predict(x, newdata, type), data = newdata, predict = predict))
  }
  check_supports(check_model(x), "insight_intervals")
  found <- stats::predict(
    x, newdata, type, se.fit = TRUE, interval = "confidence", level = ci, vcov = vcov
  )
  ends <- data.frame(SE = found$se.fit, CI_low = found$fit[, 2L], CI_high = found$fit[, 3L])
  structure(
    found$fit[, 1L], class = c("get_predicted", "numeric"), ci_data = ends, ci = ci,
    data = newdata, predict = predict
  )
}

#' @exportS3Method marginaleffects::get_coef
get_coef.lrisk_fit <- function(model, ...) {
  b <- flat_coefficients(model)
  b[!is.na(b)] / difference_units(model)
}

#' @exportS3Method marginaleffects::set_coef
set_coef.lrisk_fit <- function(model, coefs, ...) {
  model$coefficients[!is.na(model$coefficients)] <- coefs * difference_units(model)
  model
}

# A string, such as "HC1", or a formula of clusters asks for a covariance of the package sandwich.
#' @exportS3Method marginaleffects::get_vcov
get_vcov.lrisk_fit <- function(model, vcov = NULL, ...) {
  if (isFALSE(vcov)) {
    return(NULL)
  }
  covariance <- if (is.null(vcov) || isTRUE(vcov)) {
    stats::vcov(model)
  } else if (inherits(vcov, "formula")) {
    is_one_way <- length(attr(stats::terms(vcov), "term.labels")) == 1L
    if (is_one_way) stats::vcov(model, cluster = vcov) else sandwich::vcovCL(model, vcov)
  } else if (is.character(vcov)) {
    alias <- marginaleffects_covariances[tolower(vcov)]
    insight::get_varcov(model, vcov = if (is.na(alias)) vcov else unname(alias))
  } else {
    covariance_from(model, vcov)
  }
  covariance <- covariance_part(covariance, model, !is.na(flat_coefficients(model)))
  covariance / tcrossprod(difference_units(model))
}

# A shortfall's quantile is left out: it does not move with the coefficients, so the delta method
# would give it no error.
#' @exportS3Method marginaleffects::get_predict
get_predict.lrisk_fit <- function(model, newdata = get_data.lrisk_fit(model), type = "response",
                                  ..., exclude = NULL) {
  type <- check_choice(type, "type", c("response", "link"))
  model <- check_formula_fit(model)
  values <- stats::predict(model, as.data.frame(newdata), type, exclude = exclude)
  rows <- if (is.null(newdata[["rowid"]])) seq_len(NROW(values)) else newdata[["rowid"]]
  predictions <- data.frame(rowid = rows, estimate = as.vector(values))
  if (is.matrix(values)) predictions$group <- factor(model$classes[col(values)], model$classes)
  predictions
}

# nolint end

# insight's table of one value, in `...`, for each coefficient.
parameter_frame <- function(fit, ...) {
  columns <- term_columns(fit, "Response")
  data.frame(c(list(Parameter = columns$term, ...), columns[-length(columns)]), row.names = NULL)
}

# marginaleffects differentiates by a step that is relative to each coefficient, or at least 1e-10.
# A smooth's coefficients can be nearly 0, and beside a large intercept such a step is lost to
# rounding. Their units are arbitrary, so it is shown them in units of this many intercepts.
intercepts_a_unit <- 1e4

# That unit for each coefficient that is not aliased. A power of 2 stays the same when it takes a
# step in the intercept.
difference_units <- function(fit) {
  level <- if (fit$intercept != "none") max(abs(as.matrix(fit$coefficients)[1L, ])) else 0
  unit <- 2^round(log2(max(intercepts_a_unit * level, 1)))
  ifelse(is_linear_coefficient(fit), 1, unit)[!is.na(fit$coefficients)]
}
