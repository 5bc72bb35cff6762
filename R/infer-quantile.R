# Standard errors for the quantile of a shortfall.

# The model that inference on a shortfall's `type` of coefficients applies to. `vcov` is the user's.
typed_model <- function(fit, type, env, vcov = NULL) {
  fit <- check_model(fit, "object")
  if (check_choice(type, "type", c("shortfall", "quantile")) == "shortfall") {
    return(fit)
  }
  if (!is.null(vcov)) {
    abort_argument("`vcov` is the covariance of the shortfall's coefficients, not the quantile's.")
  }
  if (has_spectrum(fit)) {
    abort_unsupported(
      "The quantiles of a model of a spectrum are only its first step, and have no standard ",
      "errors. For those, fit the levels that you want with `p`."
    )
  }
  quantile_model(with_rows(fit, env), env)
}

# A shortfall with its rows, as a model of its quantile. The first of two steps is a fit under the
# quantile loss, whose response under the log link is the logarithm.
quantile_model <- function(fit, env) {
  design <- fit_design(fit, env)
  fit$coefficients <- quantile_coefficients(fit)
  if (is.null(fit$quantile_coefficients)) {
    fit$linear_predictors <- fit$linear_predictors + fit$quantile_shift
    return(replace(fit, "of_quantile", TRUE))
  }
  first <- quantile_problem(design, fit_settings(fit))
  changes <- c(
    first$settings[c("loss", "lambda", "smooth_penalty", constraint_settings)],
    solution_at(fit$coefficients, first$design, first$settings)[-1L],
    list(y = first$design$y, binding = NULL, diagnostics = NULL)
  )
  fit[names(changes)] <- changes
  fit$gathered$design <- first$design
  structure(fit[!names(fit) %in% names(first$settings$target)], class = "lrisk_fit")
}

# As predict_rows(), for the quantile of a shortfall, whose quantile_model() is `model`. `infer` is
# a function of that.
predict_quantile <- function(fit, model, design, wanted, infer, env) {
  found <- predict_rows(
    model, design, "link", replace(wanted, "se", TRUE), function() infer(model), env
  )
  eta <- if (is.matrix(found$fit)) found$fit[, "fit"] else found$fit
  offset <- if (is.null(design)) stats::naresid(model$na.action, model$offset) else design$offset
  found$se.fit <- found$se.fit * loss_link(fit$loss)$derivative(eta)
  found$fit[] <- within_sign(linked_quantile(found$fit, offset, fit), fit$order)
  if (wanted$se) found else found$fit
}
