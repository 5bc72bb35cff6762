# A specification says which model to fit, and to which rows. Every fitting function makes one, from
# its arguments or from an earlier fit, and read_spec() turns it into a design.

#' A model's specification
#'
#' @param kind A string that says how the rows are given: `"matrix"`, `"frame"`, `"shards"` or
#'   `"table"`.
#' @param settings A list from `new_settings()`: the spectrum, loss, penalty and control.
#' @param rows A named list of the arguments that give the rows and code them.
#'   * Always `fixed_groups` and `model`.
#'   * For a matrix, those of `xy_design()` but `loss`.
#'   * Otherwise `formula`, `data`, `extras`, `na.action`, `contrasts`, `sparse` and
#'     `group_weights`. `extras` has the `row_arguments` unevaluated: as expressions for a frame,
#'     and for shards as one-sided formulas, which can travel.
#'   * A model `frame` that is already built stands for the first four of those.
#' @param call A call to `lrisk_fit()` or `lrisk_fit_xy()`, for the fit to keep.
#' @param env An environment: where the call was made.
#' @param envs A list of the environments in which that call may be evaluated later.
#' @noRd
new_spec <- function(kind, settings, rows, call, env, envs = list(env)) {
  # A call without `sparse` shows that the storage was left open; see is_auto_sparse().
  if (kind != "matrix" && is.null(rows$sparse)) {
    call$sparse <- NULL
    if (needs_dense(settings)) rows$sparse <- FALSE
  }
  list(kind = kind, settings = settings, rows = rows, call = call, env = env, envs = envs)
}

# First-order solvers refuse a sparse matrix or take other steps on it, and the search under a
# falling spectrum can be led to another local minimum by rounding.
needs_dense <- function(settings) {
  is_first_order <- pmatch(settings$solver, names(first_order_solvers), 0L) > 0L
  is_first_order || !is.null(settings$spectrum) && is_falling(settings$spectrum)
}

#' The specification that a call's arguments make
#'
#' @inheritParams new_spec
#' @param given A function from the name of an argument to its value; see `own_arguments()`.
#' @noRd
call_spec <- function(kind, given, call, env) {
  arguments <- setting_checks
  for (name in setting_names) {
    is_absent <- kind == "matrix" && name %in% names(no_smooths)
    arguments[name] <- if (is_absent) no_smooths[name] else list(given(name))
  }
  settings <- new_settings(arguments)
  rows <- if (kind == "matrix") matrix_arguments(given) else formula_arguments(given, call)
  if (kind == "shards") {
    rows$formula <- check_formula(rows$formula, env)
    rows$extras <- shard_extras(rows$extras, rows$data, environment(rows$formula), env)
  }
  new_spec(kind, settings, rows, call, env)
}

# The settings that concern smooth terms, for a matrix, which has none.
no_smooths <- list(smooth_penalty = 1, knots = NULL)

# The kind of a specification with a formula and this argument, which may be missing.
data_kind <- function(data) {
  if (missing(data)) {
    return("frame")
  }
  if (is_shards(data)) "shards" else if (is_lazy_table(data)) "table" else "frame"
}

# Arguments can draw random numbers, so a seeded result depends on this order.
matrix_arguments <- function(given) {
  list(
    y = given("y"), x = given("x"), weights = given("weights"),
    intercept = check_flag(given("intercept"), "intercept"), offset = given("offset"),
    groups = given("groups"), group_weights = given("group_weights"),
    fixed_groups = check_fixed_groups(given("fixed_groups")),
    model = check_flag(given("model"), "model")
  )
}

formula_arguments <- function(given, call) {
  list(
    model = check_flag(given("model"), "model"), sparse = check_sparse(given("sparse")),
    formula = given("formula"), data = given("data"), extras = row_expressions(call),
    na.action = given("na.action"),
    contrasts = with_context(given("contrasts"), "The model matrix could not be built"),
    group_weights = given("group_weights"),
    fixed_groups = check_fixed_groups(given("fixed_groups"))
  )
}

#' Read the rows of a specification
#'
#' @param spec A list from `new_spec()`.
#' @return A list of the `design`, the `settings` and the `origin`. For a data frame it also has the
#'   model `frame`, and its `source`: the `count` of rows in the data, and the frame's `rows` there.
#'   `is_series` says whether they came as a time series.
#' @noRd
read_spec <- function(spec) {
  # Smooths are refused before the workers would fail to build them.
  if (spec$kind == "shards" && has_smooth_terms(spec$rows$formula)) {
    check_supported(c("shards", "smooths"))
  }
  if (spec$kind == "table") {
    used <- c(grid = isTRUE(spec$has_grid), groups = !is.null(spec$rows$extras$groups))
    check_supported(c("table", names(which(used))))
  }
  parts <- switch(spec$kind,
    matrix = read_matrix(spec),
    frame = read_frame(spec),
    shards = read_shards(spec),
    table = read_table(spec)
  )
  parts$design <- with_fixed_groups(parts$design, spec$rows$fixed_groups)
  parts$settings <- with_default_spectrum(spec$settings, parts$design)
  if (is.null(spec$settings$dependent)) parts$settings$dependent <- isTRUE(parts$is_series)
  withCallingHandlers(
    check_supported(c(model_features(parts$settings, parts$design), intersect(spec$kind, "table"))),
    lrisk_unsupported = function(error) release_design(parts$design)
  )
  parts$design <- pick_smoothness(parts$design, parts$settings)
  parts
}

read_matrix <- function(spec) {
  series <- holds_series(spec$rows$x) || is_series(spec$rows$y)
  # The fit keeps its response in the order of the rows of `x`.
  spec$rows["y"] <- paired_with(spec$rows$x, "x", spec$rows["y"])
  rows <- spec$rows
  design <- xy_design(
    rows$x, rows$y, spec$settings$loss, rows$weights, rows$offset, rows$intercept, rows$groups,
    rows$group_weights
  )
  warn_of_xy(rows)
  list(design = design, origin = matrix_origin(design, spec), is_series = series)
}

read_frame <- function(spec) {
  rows <- spec$rows
  frame <- rows$frame
  if (is.null(frame)) {
    frame <- formula_frame(rows$formula, rows$data, rows$extras, rows$na.action, spec$env)
  }
  source <- attr(frame, "source")
  attr(frame, "source") <- NULL
  if (is_unpenalised(spec)) check_free_terms(frame, rows$contrasts)
  check_knot_names(spec$settings$knots, attr(frame, "terms"))
  design <- frame_design(
    frame, spec$settings$loss, rows$contrasts, rows$sparse, rows$group_weights,
    knots = spec$settings$knots
  )
  list(
    design = design, origin = frame_origin(frame, design, spec), frame = frame,
    source = source[c("count", "rows")], is_series = source$is_series
  )
}
