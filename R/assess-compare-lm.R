# Fits from lm(), glm() and mgcv's gam() and bam(), as lrisk_compare() reads them.

check_lm <- function(fit) {
  if (inherits(fit, "gam")) loadNamespace("mgcv")
  if (inherits(fit, "mlm")) {
    abort_unsupported("lrisk_compare() takes fits of one response. Fit each column on its own.")
  }
  fit
}

lm_family <- function(fit) {
  if (inherits(fit, "glm")) fit$family else stats::gaussian()
}

# Half the fit's unit deviance as a loss, or NULL if there is no such loss.
lm_loss <- function(fit) {
  family <- lm_family(fit)
  if (!inherits(family, "extended.family")) {
    return(check_loss(variance_loss(family)))
  }
  switch(sub("[(].*", "", family$family),
    "Negative Binomial" = loss_negbin(family$getTheta(TRUE)),
    Tweedie = loss_tweedie(family$getTheta(TRUE)),
    abort_unsupported(
      "lrisk_compare() cannot score the family ", family$family, ". Of mgcv's own families, it ",
      "takes nb() and tw()."
    )
  )
}

# The new rows' `y`, `counts`, `classes` and `eta`, as `loss` reads them.
lm_predictions <- function(fit, name, newdata, loss, offset) {
  data <- as.data.frame(check_data(newdata, "newdata"))
  terms <- stats::terms(fit)
  check_lm_columns(fit, data)
  variables <- attr(terms, if (is.null(attr(terms, "predvars"))) "variables" else "predvars")
  label <- deparse1(terms[[2L]])
  y <- with_context(eval(variables[[2L]], data, environment(terms)), "The response failed")
  classes <- lm_classes(fit, name, loss)
  y <- check_length(y, label, nrow(data))
  coded <- encode_new_response(y, label, list(classes = classes, loss = loss), proportions = TRUE)
  eta <- relink(lm_predictor(fit, name, data, offset), lm_family(fit), name, loss)
  list(y = coded$y, counts = coded$counts, classes = classes, eta = eta)
}

# predict() would take a missing column from the workspace. Only constants may come from there.
check_lm_columns <- function(fit, data) {
  terms <- stats::terms(fit)
  sizes <- c(length(fit$residuals) + length(fit$na.action), if (nrow(data) > 1L) nrow(data))
  columns <- Filter(function(name) {
    value <- get0(name, environment(terms))
    is.null(value) || NROW(value) %in% sizes
  }, expression_variables(attr(terms, "variables")))
  check_columns_present(columns, names(data))
}

# The classes that a fit of this package would have, or NULL.
lm_classes <- function(fit, name, loss) {
  y <- with_context(stats::model.frame(fit)[[1L]], paste(enumerate(name), "has lost its data"))
  classes <- if (is.factor(y) || (is_class_loss(loss) && is.logical(y))) {
    as.character(observed_levels(y))
  } else if (is_class_loss(loss)) {
    trial_classes
  }
  if (loss_support(loss) == "classes" || length(classes) > 2L) {
    abort_unsupported(
      enumerate(name), " has one linear predictor, so it can be scored only for two classes, and ",
      "not by the multinomial loss."
    )
  }
  classes
}

# The linear predictor. An `offset` argument is added here: mgcv's predict() leaves it out, and that
# of lm() would recycle the training rows' values.
lm_predictor <- function(fit, name, data, offset) {
  expr <- fit$call[["offset"]]
  fit$call$offset <- NULL
  type <- if (inherits(fit, "glm")) "link" else "response"
  eta <- as.vector(with_context(
    stats::predict(fit, data, type = type, na.action = stats::na.pass),
    paste(enumerate(name), "could not predict `newdata`")
  ))
  if (is.null(expr)) {
    return(eta)
  }
  if (is.null(offset)) offset <- new_row_values(expr, data, environment(stats::terms(fit)))
  if (is.null(offset)) abort_offset_needed()
  check_missing_or_finite(offset, "offset")
  eta + check_offset(offset, length(eta), 1L)
}

# The linear predictor that gives the family's mean under the link of `loss`.
relink <- function(eta, family, name, loss) {
  if (identical(family$link, loss$link)) {
    return(eta)
  }
  if (is_custom_loss(loss)) {
    abort_argument(
      enumerate(name), " has the link ", enumerate(family$link, "\""), " and the custom loss has ",
      enumerate(loss$link, "\""), ", so they read predictions on different scales."
    )
  }
  mean <- family$linkinv(eta)
  allowed <- switch(loss$link, log = c(0, Inf), logit = c(0, 1), c(-Inf, Inf))
  outside <- which(is.nan(mean) | mean <= allowed[1L] | mean >= allowed[2L])
  if (length(outside) > 0L) {
    advice <- paste0("The ", format(loss), " loss cannot score that mean. Choose another `loss`.")
    abort_value(mean, outside[1L], paste("The prediction of", name), NULL, advice)
  }
  stats::make.link(loss$link)$linkfun(mean)
}
