# Frames for a refit, made from a fit's own rows alone.

# The frame for another formula, weights, subset or offset. `stored` is the fit_frame(), `call`
# holds only the arguments that change, and `changed` names constants with new values.
reuse_frame <- function(fit, stored, formula, call, env, changed = character()) {
  terms <- model_terms(formula)
  variables <- as.list(attr(terms, "variables"))[-1L]
  old <- as.list(without_unused(attr(fit$terms, "variables"), fit$terms))[-1L]
  index <- vapply(variables, function(variable) {
    stale <- any(all.names(variable) %in% changed)
    Position(function(x) !stale && identical(x, variable), old)
  }, 0L)
  reused <- !is.na(index)
  computed <- !reused & is_used(terms)
  given <- row_expressions(call)
  data <- stored_data(stored)
  reads <- expression_variables(as.call(c(quote(list), variables[computed], given)))
  lost <- setdiff(reads[is_data_column(fit, reads)], names(data))
  if (length(lost) > 0L) abort_unavailable(paste("The fit did not store", enumerate(lost)))
  predvars <- variables
  predvars[reused] <- lapply(names(stored)[index[reused]], as.name)
  predvars[!reused & !computed] <- list(call("numeric", nrow(data)))
  attr(terms, "predvars") <- as.call(c(quote(list), predvars))
  extras <- list(
    weights = stored[["(weights)"]], offset = stored[["(offset)"]], groups = stored[["(groups)"]]
  )
  extras[names(given)] <- frame_extras(given, data, environment(formula), env)
  frame <- training_frame(terms, data, extras, eval(call[["na.action"]], env))
  predvars <- variables
  predvars[reused] <- as.list(attr(fit$terms, "predvars"))[-1L][index[reused]]
  made <- as.list(with_smooth_placeholders(attr(terms, "variables"), terms))[-1L]
  predvars[computed] <- Map(function(variable, made) {
    stats::makepredictcall(eval(made, data, environment(formula)), variable)
  }, variables[computed], made[computed])
  attr(attr(frame, "terms"), "predvars") <- as.call(c(quote(list), predvars))
  if (nrow(frame) == nrow(stored)) {
    attr(frame, "na.action") <- attr(stored, "na.action") # nolint: object_name_linter.
  }
  redescribe_inputs(frame, fit, data, attr(frame, "source")$rows, given, env)
}

# The frame of a refit on the same rows. What it keeps is decided afresh, as for any other fit.
same_frame <- function(fit, stored, env) {
  attr(stored, "terms") <- fit_terms(fit)
  redescribe_inputs(stored, fit, stored_data(stored), seq_len(nrow(stored)), list(), env)
}

# The columns that a fit's frame has a use for, with its other variables.
stored_data <- function(frame) {
  columns <- used_columns(frame)
  columns[names(attr(frame, "variables"))] <- attr(frame, "variables")
  structure(columns, class = "data.frame", row.names = .row_names_info(frame, 0L))
}

# describe_inputs() of a `frame` that has these `rows` of the fit's stored_data(). `given` has the
# row arguments that change.
redescribe_inputs <- function(frame, fit, data, rows, given, env) {
  prototypes <- fit$inputs$prototypes
  # Variables that were stored only in transformed form are still variables of the rows.
  hidden <- setdiff(names(prototypes), names(data))
  source <- list(
    data = as.list(data), count = nrow(data), rows = rows, summarised = fit$inputs$summarised
  )
  source$data[hidden] <- lapply(prototypes[hidden], take_rows, rep(1L, nrow(data)))
  expressions <- replace(row_expressions(fit$call), "offset", list(fit$inputs$offset))
  expressions[names(given)] <- given
  frame <- describe_inputs(frame, source, expressions, env)
  attr(frame, "variables")[hidden] <- NULL
  inputs <- attr(frame, "inputs")
  known <- intersect(names(inputs$prototypes), names(Filter(is.factor, prototypes)))
  # The stored column of a factor lacks the unused levels, which an ordered one is to keep.
  ordered <- known[vapply(prototypes[known], is.ordered, NA)]
  inputs$prototypes[ordered] <- prototypes[ordered]
  inputs$data_columns <- union(fit$inputs$data_columns, inputs$data_columns)
  inputs$summarised <- union(fit$inputs$summarised, inputs$summarised)
  inputs$cut <- union(fit$inputs$cut, inputs$cut)
  structure(frame, inputs = inputs, source = NULL)
}
