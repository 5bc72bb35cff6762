# The frame for another formula, weights, subset or offset, made from a fit's stored frame alone.
# `call` holds only the arguments that change, and `changed` names constants with new values.
reuse_frame <- function(fit, formula, call, env, changed = character()) {
  stored <- fit$model
  terms <- model_terms(formula)
  variables <- as.list(attr(terms, "variables"))[-1L]
  old <- as.list(attr(fit$terms, "variables"))[-1L]
  index <- vapply(variables, function(variable) {
    stale <- any(all.names(variable) %in% changed)
    Position(function(x) !stale && identical(x, variable), old)
  }, 0L)
  reused <- !is.na(index)
  given <- row_expressions(call)
  reads <- expression_variables(as.call(c(quote(list), variables[!reused], given)))
  lost <- setdiff(intersect(reads, fit$inputs$columns), names(stored))
  if (length(lost) > 0L) abort_unavailable(paste("The fit did not store", enumerate(lost)))

  predvars <- variables
  predvars[reused] <- lapply(names(stored)[index[reused]], as.name)
  attr(terms, "predvars") <- as.call(c(quote(list), predvars))
  extras <- list(
    weights = stored[["(weights)"]], offset = stored[["(offset)"]], groups = stored[["(groups)"]]
  )
  extras[names(given)] <- frame_extras(given, stored, environment(formula), env)
  frame <- training_frame(terms, stored, extras, eval(call[["na.action"]], env))

  predvars[reused] <- as.list(attr(fit$terms, "predvars"))[-1L][index[reused]]
  made <- as.list(with_smooth_placeholders(attr(terms, "variables"), terms))[-1L]
  predvars[!reused] <- Map(function(variable, made) {
    stats::makepredictcall(eval(made, stored, environment(formula)), variable)
  }, variables[!reused], made[!reused])
  attr(attr(frame, "terms"), "predvars") <- as.call(c(quote(list), predvars))
  if (nrow(frame) == nrow(stored)) frame <- structure(frame, na.action = fit$na.action)
  offset <- if ("offset" %in% names(given)) given$offset else fit$inputs$offset
  # Variables that were stored only in transformed form are still variables of the rows.
  hidden <- setdiff(names(fit$inputs$prototypes), names(stored))
  for (name in hidden) {
    stored[[name]] <- take_rows(fit$inputs$prototypes[[name]], rep(1L, nrow(stored)))
  }
  frame <- describe_inputs(frame, stored, offset, env)
  attr(frame, "inputs")$columns <- union(fit$inputs$columns, attr(frame, "inputs")$columns)
  frame
}
