# An estimator is all that is particular to one kind of model, as a family is for glm(). The rest of
# the package asks estimator_of() for it, and never which kind it has.

# Each is registered by the name that a target's `method` gives it. A model without a target has
# one of the first two.
estimators <- function() {
  list(
    exact = exact_estimator, trimmed = trimmed_estimator, two_step = two_step_estimator,
    rockafellar = rockafellar_estimator
  )
}

# `model` is a fit, its settings, or a solution joined with those.
estimator_of <- function(model) {
  estimator <- estimators()[[estimator_name(model)]]()
  levels <- target_of(model)[["p"]]
  if (is.numeric(levels) && length(levels) > 1L) levels_estimator(estimator) else estimator
}

estimator_name <- function(model) {
  method <- target_of(model)[["method"]]
  if (!is.null(method)) method else if (is_falling(model$spectrum)) "trimmed" else "exact"
}

#' An estimator
#'
#' The defaults are those of a fit that minimises a convex L-risk. A *target* is a list in the
#' settings that says what is estimated, such as a shortfall's level; a result has its fields.
#'
#' @param label A string: what to call it at the start of a sentence.
#' @param class A string: the class of its results. Those get the `shared_generics`.
#' @param refuses A character vector for `support_table()`: why it cannot have each named feature.
#' @param target A named list: the fields of its target, with their defaults.
#' @param with_target A `function(settings, target)` that checks a target and adds it.
#' @param arguments A character vector: those of `lrisk_fit()` that it takes. `NULL` is all.
#' @param solve A `function(design, settings)` that gives a solution, as `solve_design()` does.
#' @param gathers A logical value: does that need the responses of shards in this process?
#' @param build A `function(design, settings, solution, origin)` that gives a result of that
#'   class.
#' @param describe A `function(fit)` that says in a sentence what was estimated.
#' @param equations A `function(design, fit)` that gives the design whose L-risk the coefficients
#'   minimise, for the sandwich.
#' @param influence `NULL`, or a `function(design, fit)` to use in place of that sandwich. It gives
#'   each row's share of the coefficients' `errors`, and the `coordinates` of those.
#' @param reweight `NULL`, or a function like `reweighted_fit()`, whose fit lends its sandwich.
#' @param obstacle `NULL`, or a string that says why there is no sandwich of its own, named by the
#'   class of its warning.
#' @param tail_rows `NULL`, or a `function(fit)`: the rows that its estimate rests on, where the
#'   spectrum does not show that. Its scores are then taken to be skewed.
#' @param has_path A logical value: can one solution start the next of a grid of penalties?
#' @param penalties A `function(design, settings, grid)`: the default grid, where there is no path.
#' @param forecast A `function(solution, design)` that gives a named list of vectors by row. The
#'   solution is a result, or has the `target`. The design has its response.
#' @param score A `function(forecast, y, weights, target)` that gives each row's loss.
#' @param score_name `NULL` if the user's spectrum sums up those losses. Otherwise a string that
#'   names their mean.
#' @param baseline `NULL`, or a `function(training, design, settings)`: the forecast to beat.
#' @param diagnostics `NULL`, or a `function(forecast, y, target)` that gives a named list of
#'   further values by row, whose means `lrisk_compare()` shows.
#' @param statistics `NULL`, or a `function(fit, env)` that gives the named numbers to show beneath
#'   a table, in place of the risk.
#' @noRd
new_estimator <- function(label, class = "lrisk_fit", refuses = NULL, target = NULL,
                          with_target = function(settings, target) settings, arguments = NULL,
                          solve = solve_design, gathers = FALSE, build = new_fit,
                          describe = describe_risk, equations = function(design, fit) design,
                          influence = NULL, reweight = NULL, obstacle = NULL, tail_rows = NULL,
                          has_path = FALSE, penalties = mean_fit_penalties,
                          forecast = loss_forecast,
                          score = function(forecast, ...) forecast$loss, score_name = NULL,
                          baseline = NULL, diagnostics = NULL, statistics = NULL) {
  as.list(environment())
}

exact_estimator <- function() {
  new_estimator("A fit", has_path = TRUE)
}

trimmed_estimator <- function() {
  no_search <- function(what) paste0("is not convex, and its search cannot take ", what, ".")
  new_estimator(
    "A decreasing spectrum such as trimmed()",
    refuses = c(
      smoothing = no_search("`smoothing`"), caps = no_search("a risk_constraint()"),
      shards = no_search("sharded data"), first_order = no_search("a first-order `solver`"),
      path = "has many local minima, and no path. Use lrisk_cv() to choose `lambda`."
    ),
    reweight = reweighted_fit,
    obstacle = c(lrisk_not_convex = paste(
      "The sandwich covariance is not valid under a decreasing spectrum. For standard errors,",
      "leave out the rows or groups that are outliers, and fit the rest with uniform()."
    ))
  )
}

loss_forecast <- function(solution, design) {
  list(loss = design_losses(design, solution$coefficients))
}

# A grid without a path has no more penalties than this by default, as each is a fit from the start.
refit_penalties <- 15L

mean_fit_penalties <- function(design, settings, grid) {
  grid[c("spectra", "count")] <- list(list(uniform()), min(grid$count, refit_penalties))
  default_penalties(active_design(outcome_design(design)), settings, grid)$lambda
}

has_own_score <- function(model) {
  is_model(model) && !is.null(estimator_of(model)$score_name)
}

solve_model <- function(design, settings) {
  estimator_of(settings)$solve(design, settings)
}

# `parts` comes from read_spec().
fit_model <- function(parts) {
  is_table <- inherits(parts$design, "table_design")
  if (is_table) fit_table(parts) else fit_with(estimator_of(parts$settings), parts)
}

fit_with <- function(estimator, parts) {
  held <- parts$design
  on.exit(release_design(held))
  is_gathered <- estimator$gathers && is_sharded_design(held)
  design <- if (is_gathered) gather_parts(parts)$design else held
  settings <- complete_settings(parts$settings, design)
  solution <- withCallingHandlers(
    estimator$solve(design, settings),
    lrisk_collapsed = function(warning) refuse_default_collapse(design, settings)
  )
  estimator$build(design, settings, solution, parts$origin)
}

# A constant is no answer to give by default, unless the model or its lasso asks for one.
refuse_default_collapse <- function(design, settings) {
  if (is.null(settings[["spectrum_reason"]])) {
    return()
  }
  has_slopes <- length(design$names) > (design$intercept != "none")
  if (!has_slopes || settings$lambda * settings$l1_ratio > 0) {
    invokeRestart("muffleWarning")
  }
  abort(
    paste0(
      "Under the default spectrum, ", format(settings$spectrum),
      ", the best fit is a constant: the predictors are too weak to reduce the largest losses. ",
      "Use `spectrum = uniform()`, which minimises the mean loss, or a less risk-averse one such ",
      "as esrm(0.2).",
      if (is_nonsmooth(design$loss)) {
        " If most responses tie, so do their quantiles: use the squared or the Poisson loss."
      }
    ),
    "lrisk_collapsed"
  )
}

model_classes <- function() {
  unique(vapply(estimators(), function(estimator) estimator()$class, "", USE.NAMES = FALSE))
}

is_model <- function(x) {
  inherits(x, "lrisk_fit") || inherits(x, model_classes())
}

# A fit's methods for these serve every estimator whose class has none of its own.
shared_generics <- c(
  "anova", "coef", "confint", "df.residual", "drop1", "fitted", "formula", "model.frame",
  "model.matrix", "nobs", "plot", "predict", "print", "residuals", "summary", "terms", "update",
  "vcov", "weights", "stats::family", "emmeans::emm_basis", "emmeans::recover_data",
  paste0("generics::", c("augment", "glance", "tidy")),
  paste0("insight::get_", c("data", "df", "predicted", "statistic", "weights")),
  paste0("lmtest::", c("coefci", "coeftest", "waldtest")),
  paste0("marginaleffects::", c("get_coef", "get_predict", "get_vcov", "set_coef")),
  paste0("sandwich::", c("bread", "estfun", "vcovBS", "vcovHAC", "vcovHC")),
  "parameters::model_parameters", "performance::model_performance"
)

#' The lines of NAMESPACE that say so
#'
#' @evalNamespace shared_method_directives()
#' @noRd
shared_method_directives <- function() {
  pairs <- expand.grid(
    generic = shared_generics, class = setdiff(model_classes(), "lrisk_fit"),
    stringsAsFactors = FALSE
  )
  name <- sub(".*::", "", pairs$generic)
  own <- paste(name, pairs$class, sep = ".") %in% ls(environment(shared_method_directives))
  sprintf("S3method(%s,%s,%s.lrisk_fit)", pairs$generic, pairs$class, name)[!own]
}
