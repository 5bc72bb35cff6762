# sandwich reads `cluster = ~id` with stats::expand.model.frame(). Neither function is generic. The
# latter evaluates the call's `data`, and a call to model.frame(), in the environment of formula().
# So it alone is given an environment in which those yield the fit's own rows. So is termplot(),
# which evaluates `data` there too.

# The formula of a fit or a shortfall, for the function `caller`.
formula_for <- function(fit, caller) {
  formula <- stats::formula(fit$terms)
  if (identical(caller, stats::expand.model.frame)) environment(formula) <- expansion_scope(fit)
  if (identical(caller, stats::termplot)) environment(formula) <- termplot_scope(fit)
  formula
}

# The name that the call's `data` begins with, or NULL.
first_data_name <- function(fit) {
  first <- fit$call[["data"]]
  while (is.call(first)) first <- first[[1L]]
  if (is.name(first)) as.character(first)
}

termplot_scope <- function(fit) {
  stored <- function() {
    fit <- with_rows(fit)
    rows <- by_row(fit, seq_along(fit$y))
    variables <- fit_variables(fit, names(fit$inputs$prototypes), "Give termplot() the `data`.")
    list2DF(lapply(variables, take_rows, rows))
  }
  scope <- new.env(parent = environment(fit$terms))
  name <- first_data_name(fit)
  if (is.name(fit$call[["data"]])) {
    delayedAssign(name, stored(), assign.env = scope)
  } else if (!is.null(name)) {
    scope[[name]] <- function(...) stored()
  }
  scope
}

expansion_scope <- function(fit) {
  scope <- new.env(parent = baseenv())
  # The value of `data` is not used, and with its first name bound to this, none of it is run.
  inert <- function(...) inert
  for (name in first_data_name(fit)) scope[[name]] <- inert
  # `formula` is response ~ terms + extras. A call without `subset` is the `data` itself.
  scope$model.frame <- function(formula, ..., subset) {
    if (!missing(subset)) expanded_frame(fit, formula[[3L]][[3L]])
  }
  scope
}
