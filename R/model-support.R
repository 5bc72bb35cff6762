#' Unsupported combinations of features
#'
#' Every estimator works with every source of data, every setting and every method, except for the
#' combinations below. Those are refused before any fitting, with an error of class
#' `lrisk_unsupported`, also when they arise through [update()], a path or cross-validation.
#'
#' @eval describe_support()
#' @seealso [lrisk_fit()], [lrisk_shortfall()], [trimmed()], [solvers], [lrisk_shards()],
#'   [lrisk_tables] and `vignette("tables", package = "lrisk")`.
#' @examples
#' try(lrisk_path(dist ~ speed, cars, trimmed(0.9)))
#' @name lrisk_support
NULL

# The one table of what does not work with what. It is named by feature. Each entry has the `label`
# that begins a sentence on that feature, and the end of one for each other feature that it
# `refuses`. model_features() says which features a model has, and methods add their own.
# With `features`, it has only their entries.
support_table <- function(features = NULL) {
  wanted <- function(entries) entries[is.null(features) | names(entries) %in% features]
  c(
    lapply(wanted(estimators()), function(estimator) estimator()[c("label", "refuses")]),
    wanted(feature_refusals), solver_support(wanted(first_order_solvers))
  )
}

feature_refusals <- list(
  caps = list(label = "A risk_constraint()", refuses = c(
    smoothing = "cannot be used with `smoothing`.", shards = "cannot be used with sharded data."
  )),
  log_link = list(label = "The log link", refuses = c(
    lower_tail = "is for the upper tail. For the lower one, model log(y) with the identity link."
  )),
  shards = list(label = "A fit on shards", refuses = c(
    smooths = "cannot have smooth terms. Use splines::ns() with given knots.",
    predictors = paste(
      "cannot give its predictors, which stay on the workers, nor what is computed from them here.",
      "Pass rows as `newdata`."
    ),
    other_workers = "is refitted on its own workers. Leave out `cluster`.",
    other_draws = "is resampled by its own units. Leave out `groups` and `block`."
  )),
  table = list(label = "A fit to a lazy table", refuses = c(
    grid = "has no path or cross-validation. Fit each penalty, or use lrisk_shards().",
    groups = "cannot have `groups`. Use dplyr::collect() or lrisk_shards().",
    multinomial = "cannot have the multinomial loss. Use dplyr::collect() or lrisk_shards().",
    trials = "cannot take binomial counts. Give each outcome a row, with its count as `weights`.",
    custom_loss = "cannot have a custom_loss(), which SQL cannot compute.",
    trimmed = "cannot have a decreasing spectrum, which is not convex.",
    rockafellar = "cannot use the method \"rockafellar\". Use \"two_step\".",
    target_spectrum = "takes a shortfall's levels `p`, and not a `spectrum`.",
    caps = "cannot have a risk_constraint().",
    first_order = "cannot use a first-order `solver`.",
    dependent = "cannot be `dependent`, as its rows have no order."
  )),
  groups = list(label = "A fit with `groups`", refuses = c(
    row_scores = "has no scores by row. Its vcov() allows for the groups.",
    row_resampling = "cannot be resampled by vcovBS(). Use lrisk_boot()."
  )),
  trials = list(label = "A fit to binomial counts", refuses = c(
    leverage = "has no leverages by row. Use the type \"HC0\" or \"HC1\"."
  )),
  multinomial = list(label = "A multinomial fit", refuses = c(
    partial_residuals = "has no partial residuals.",
    insight_intervals = "has no intervals in insight. Use predict() with `interval`."
  ))
)

# Why a first-order solver may refuse each feature; see `first_order_solvers` for which do.
solver_refusals <- c(
  constraints = "cannot enforce `lower`, `upper` or `constraints`.",
  groups = "ranks the rows that it draws, so it cannot take `groups`.",
  non_smooth = "needs a differentiable loss, which the absolute and quantile losses are not.",
  custom_loss = "would call R once for each row, so it cannot take a custom_loss().",
  lasso = "needs a differentiable penalty, which the lasso (`l1_ratio` > 0) is not.",
  sparse = "keeps a dense copy of the rows, so it cannot take sparse predictors.",
  shards = "draws one row after another, so it cannot take sharded data.",
  own_groups = "draws single rows, so with your own losses it cannot take `groups`.",
  no_row_indices = "draws rows, so `losses` and the gradients' function must take row indices.",
  no_row_gradients = "picks its steps from each row's gradient, so it needs `gradients`."
)

solver_support <- function(solvers) {
  for (name in names(solvers)) {
    solvers[[name]] <- list(
      label = paste0("The solver \"", name, "\""),
      refuses = solver_refusals[solvers[[name]]$refuses]
    )
  }
  solvers
}

#' The features of a model
#'
#' @param settings A list from `new_settings()`, or a fit.
#' @param rows A design, or the same fit.
#' @param storage A logical vector: are those rows `sparse`, and are they on `shards`?
#' @return A character vector.
#' @noRd
model_features <- function(settings, rows, storage = design_storage(rows)) {
  target <- target_of(settings)
  solver <- names(first_order_solvers)[pmatch(settings$solver, names(first_order_solvers), 0L)]
  has <- c(
    first_order = length(solver) > 0L, smoothing = settings$smoothing > 0,
    penalty = settings$lambda > 0 || any(settings$penalty_factor == Inf),
    lasso = settings$lambda * settings$l1_ratio > 0, constraints = is_constrained(settings),
    caps = has_caps(settings), log_link = identical(target[["link"]], "log"),
    lower_tail = identical(target[["tail"]], "lower"), non_smooth = is_nonsmooth(rows$loss),
    custom_loss = is_custom_loss(rows$loss), multinomial = predictor_width(rows) > 1L,
    groups = has_groups(rows), trials = has_trials(rows) || !is.null(rows[["counts"]]),
    smooths = has_smooths(rows), no_intercept = rows$intercept == "none",
    dependent = isTRUE(settings$dependent),
    target_spectrum = inherits(target[["p"]], "lrisk_spectrum"),
    storage
  )
  c(estimator_name(settings), solver, names(has)[has])
}

# A fit, if it can be used for the feature `use`.
check_supports <- function(fit, use) {
  storage <- c(sparse = fit$sparse, shards = is_sharded(fit))
  check_supported(c(model_features(fit, fit, storage), use), use)
  fit
}

# Refuses the first pair of these `features` that the table lists, among those with one of `uses`.
# `solvers` are those that the caller could have taken.
check_supported <- function(features, uses = features,
                            solvers = c("newton", names(first_order_solvers))) {
  table <- if (length(features) > 1L) support_table(features)
  for (subject in names(table)) {
    refused <- names(table[[subject]]$refuses)
    refused <- refused[refused %in% uses]
    if (length(refused) > 0L) {
      is_able <- function(name) !any(first_order_solvers[[name]]$refuses %in% features)
      able <- Filter(is_able, solvers)
      abort(
        paste0(
          table[[subject]]$label, " ", table[[subject]]$refuses[[refused[1L]]],
          if (subject %in% solvers) paste0(" Use ", enumerate(able, "\"", "or", 10L), ".")
        ),
        c("lrisk_unsupported", "lrisk_bad_argument"),
        features = c(subject, refused[1L])
      )
    }
  }
}

# The table as the sections of its help page.
describe_support <- function() {
  bullets <- function(table) {
    unlist(lapply(table, function(entry) sprintf("* %s %s", entry$label, entry$refuses)))
  }
  table <- support_table()
  solvers <- vapply(names(solver_refusals), function(feature) {
    refusing <- Filter(function(solver) feature %in% solver$refuses, first_order_solvers)
    quoted <- paste0("`\"", names(refusing), "\"`", collapse = ", ")
    paste(if (length(refusing) > 1L) "Each of" else "The solver", quoted)
  }, "")
  unname(c(
    "@section Estimators:", bullets(table[names(estimators())]),
    "@section Rows and settings:", bullets(feature_refusals),
    "@section Solvers:", sprintf("* %s %s", solvers, solver_refusals)
  ))
}
