# Methods for the package emmeans; see ?lrisk_interop.

# nolint start: object_name_linter.

# emmeans is given the rows and the formula themselves, so it looks nothing up by its name.
#' @exportS3Method emmeans::recover_data
recover_data.lrisk_fit <- function(object, ..., data = NULL, params = "pi") {
  object <- check_formula_fit(object)
  if (is.null(data) && !is_sharded(object)) object <- with_available_rows(object, globalenv())
  terms <- stats::delete.response(without_smooth_calls(object$terms))
  constants <- Filter(Negate(is.function), as.list(environment(terms)))
  params <- c(params, names(constants))
  call <- object$call
  call$formula <- with_constants(stats::formula(object$terms), constants)
  frame <- object$model
  weights <- object$weights
  own_rows <- is.null(data)
  if (own_rows) {
    data <- tryCatch(
      fit_variables(object, setdiff(all.vars(terms), params), "Give emmeans() the `data`."),
      # emmeans replaces an error by a guess at its cause, but reports a string as it is.
      lrisk_error = conditionMessage
    )
    if (is.character(data)) {
      return(data)
    }
    frame <- fit_frame(object, globalenv())
    data[["(offset)"]] <- frame[["(offset)"]]
    # A row of weight zero can have a level that the model lacks.
    known <- stats::complete.cases(object$linear_predictors)
    data <- droplevels(data[known, , drop = FALSE])
    frame <- frame[known, , drop = FALSE]
    weights <- weights[known]
  }
  data <- emmeans::recover_data(
    call, terms, object$na.action, ...,
    data = data, params = params, frame = frame, pwts = weights
  )
  # emmeans 1.8 has no `pwts`, and applies no prior weights to a user's `data`.
  weighted <- (own_rows || has_trials(object)) && is.data.frame(data)
  if (weighted && nrow(data) == length(weights)) data[["(weights)"]] <- weights
  data
}

# `vcov.` comes before `...` so that `vcov =` matches it, as it does for lm().
#' @exportS3Method emmeans::emm_basis
emm_basis.lrisk_fit <- function(object, trms, xlev, grid, vcov. = stats::vcov, ...,
                                mode = c("prob", "latent"), misc = NULL, options = NULL) {
  object <- check_model(object)
  covariance <- do.call(covariance_from, c(list(object, vcov.), arguments_for(vcov., ...)), TRUE)
  # emmeans adds offsets itself.
  object$inputs["offset"] <- list(NULL)
  b <- flat_coefficients(object)
  grid <- with_time_classes(grid, object$inputs$prototypes)
  basis <- list(
    X = as.matrix(newdata_design(without_auto_sparse(object), grid)$x),
    bhat = unname(b), nbasis = estimability::all.estble,
    V = covariance_part(covariance, object, !is.na(b)),
    dffun = function(k, dfargs) Inf, dfargs = list(),
    misc = link_labels(object)
  )
  if (anyNA(b)) {
    design <- active_design(local_design(object, globalenv()))
    basis$nbasis <- estimability::nonest.basis(as.matrix(design$x))
  }
  if (!is.matrix(object$coefficients)) {
    return(basis)
  }
  multinomial_basis(basis, object, check_choice(mode, "mode", c("prob", "latent")))
}

# nolint end

# The `terms` with each smooth's inputs in its place. Within the call of a smooth, emmeans would
# take a factor for a number, and a string such as `bs = "re"` for a variable.
without_smooth_calls <- function(terms) {
  smooths <- attr(terms, "smooths")
  if (is.null(smooths)) {
    return(terms)
  }
  with_inputs <- function(code) {
    place <- variable_place(code, lapply(smooths, `[[`, "call"))
    if (!is.na(place)) {
      Reduce(function(left, right) call("+", left, right), smooths[[place]]$inputs)
    } else if (called_name(code) %in% formula_operators) {
      as.call(lapply(code, with_inputs))
    } else {
      code
    }
  }
  formula <- stats::formula(terms)
  formula[[3L]] <- with_inputs(formula[[3L]])
  plain <- stats::terms(formula)
  places <- variable_places(as.list(attr(plain, "variables"))[-1L], terms)
  attr(plain, "predvars") <- attr(terms, "predvars")[c(1L, places + 1L)]
  plain
}

# emmeans reads the `k` of a response such as log(y + k) from the workspace, so it is written out.
with_constants <- function(formula, constants) {
  numbers <- Filter(function(x) is.numeric(x) && length(x) == 1L, constants)
  formula[[2L]] <- do.call(substitute, list(formula[[2L]], numbers))
  formula
}

# emmeans() hands these to every method, although they are meant for its summary.
summary_arguments <- c(
  "infer", "level", "df", "null", "delta", "side", "bias.adjust", "calc", "cross.adjust"
)

# Those of `...` that `vcov` can take. emmeans mixes its own arguments with that function's.
arguments_for <- function(vcov, ...) {
  if (!is.function(vcov) || identical(vcov, stats::vcov)) {
    return(list())
  }
  arguments <- list(...)
  arguments[summary_arguments] <- NULL
  # A string is the adjustment of p-values, not sandwich's for the size of the sample.
  if (is.character(arguments[["adjust"]])) arguments[["adjust"]] <- NULL
  taken <- names(formals(vcov))
  if ("..." %in% taken) arguments else arguments[names(arguments) %in% taken]
}

# emmeans averages dates, times and durations as plain numbers.
with_time_classes <- function(grid, prototypes) {
  for (name in intersect(names(grid), names(prototypes))) {
    prototype <- unname(prototypes[[name]])
    if (inherits(prototype, c("Date", "POSIXct", "difftime")) && !is.object(grid[[name]])) {
      attributes(grid[[name]]) <- attributes(prototype)
    }
  }
  grid
}

# What emmeans needs to take results back to the scale of the response.
link_labels <- function(fit) {
  loss <- fit$loss
  link <- loss_link(loss)$name
  if (link %in% c("identity", "softmax")) {
    return(list())
  }
  family <- if (loss_support(loss) == "binary") "binomial" else loss$name
  labels <- emmeans::.std.link.labels(list(link = link, family = family), list())
  if (is_mean(fit$spectrum)) labels else replace(labels, "inv.lbl", "response")
}

# The grid's rows once for each class. emmeans averages over nuisance factors on this linear scale,
# so probabilities are taken only afterwards, by its hook.
multinomial_basis <- function(basis, fit, mode) {
  if (fit$has_offset) abort_argument("emmeans() takes no multinomial fit with an offset.")
  k <- length(fit$classes)
  if (!anyNA(basis$nbasis)) basis$nbasis <- diag(k) %x% basis$nbasis
  basis$misc <- list(ylevs = stats::setNames(list(fit$classes), all.vars(fit$terms)[1L]))
  if (mode == "latent") {
    basis$X <- (diag(k) - 1 / k) %x% basis$X
    basis$misc[c("tran", "inv.lbl")] <- list("log", "e^y")
  } else {
    basis$X <- diag(k) %x% basis$X
    basis$misc[c("postGridHook", "lrisk_classes")] <- list(probability_grid, k)
  }
  basis
}

# Takes the probability at each row of a reference grid as a parameter, by the delta method. A row
# has its predictors in the block of its class, and `at` may have left out the other classes' rows.
probability_grid <- function(object, ...) {
  k <- object@misc$lrisk_classes
  b <- matrix(object@bhat, ncol = k)
  kept <- !is.na(b[, 1L])
  blocks <- lapply(seq_len(k), function(j) object@linfct[, col(b) == j, drop = FALSE])
  x <- Reduce(`+`, blocks)[, kept, drop = FALSE]
  own <- max.col(do.call(cbind, lapply(blocks, function(block) rowSums(abs(block)))), "first")
  p <- softmax(x %*% b[kept, , drop = FALSE])
  estimate <- p[cbind(seq_along(own), own)]
  jacobian <- do.call(cbind, lapply(seq_len(k), function(j) estimate * ((own == j) - p[, j]) * x))
  known <- estimability::is.estble(object@linfct, object@nbasis)
  jacobian <- jacobian[known, , drop = FALSE]
  object@V <- jacobian %*% tcrossprod(object@V, jacobian)
  object@bhat <- replace(estimate, !known, NA)
  object@linfct <- diag(length(known))
  if (!all(known)) object@nbasis <- object@linfct[, !known, drop = FALSE]
  if (all(known)) object@nbasis <- estimability::all.estble
  object@misc[c("postGridHook", "lrisk_classes", "tran", "inv.lbl")] <- NULL
  object
}
