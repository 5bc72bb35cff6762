# The arguments of a fit that say what to minimise and how, each with the check that needs no data.
# complete_settings() does the rest. An entry here, with its argument in lrisk_fit() and
# lrisk_fit_xy(), is stored in the fit and reaches paths, cross-validation and every refit.
setting_checks <- list(
  spectrum = function(x) if (!is.null(x)) check_fit_spectrum(x),
  loss = function(x) check_loss(x),
  lambda = function(x) check_number(x, "lambda", 0),
  l1_ratio = function(x) check_number(x, "l1_ratio", 0, 1),
  penalty_factor = function(x) labelled_vector(x, "penalty_factor"),
  standardize = function(x) check_flag(x, "standardize"),
  smoothing = function(x) check_number(x, "smoothing", 0),
  divergence = function(x) check_divergence(x),
  solver = function(x) check_string(x, "solver"),
  start = identity,
  smooth_penalty = function(x) check_number(x, "smooth_penalty", 0),
  knots = function(x) check_knots(x),
  lower = function(x) check_limits(x, "lower"),
  upper = function(x) check_limits(x, "upper"),
  constraints = function(x) check_constraints(x),
  dependent = function(x) if (!is.null(x)) check_flag(x, "dependent"),
  control = function(x) check_control(x)
)

setting_names <- names(setting_checks)

# A setting that `arguments` lacks is checked as NULL.
new_settings <- function(arguments) {
  settings <- setting_checks
  for (name in setting_names) settings[name] <- list(setting_checks[[name]](arguments[[name]]))
  settings
}

complete_settings <- function(settings, design) {
  settings[c("loss", "penalty_factor", "start")] <- list(
    design$loss,
    check_penalty_factor(settings$penalty_factor, design),
    check_start(settings$start, design)
  )
  name_constraints(settings, design)
}

# One factor per coefficient, with 0 for the intercept. Inf holds a coefficient at 0, whatever
# `lambda` is.
check_penalty_factor <- function(factor, design) {
  if (is.null(factor)) {
    return(NULL)
  }
  if (!is_plain_numbers(factor) || any(factor < 0)) {
    abort_argument("`penalty_factor` must hold non-negative numbers, or Inf to leave a column out.")
  }
  slopes <- seq_along(design$names) > (design$intercept != "none")
  if (is.null(names(factor)) && length(factor) != sum(slopes)) {
    abort_argument(
      "`penalty_factor` must be named, or have one value for each column but the intercept: ",
      sum(slopes), ", not ", length(factor), "."
    )
  }
  # A fit's own factors have a 0 for the intercept.
  if (!is.null(names(factor))) {
    factor <- factor[!names(factor) %in% design$names[!slopes] | factor > 0]
  }
  items <- plain_items(design$names[slopes], "penalised coefficient")
  items$aliases <- list(design$terms[slopes])
  values <- align_values(if (length(factor) > 0L) factor, items, "penalty_factor", 1)
  stats::setNames(replace(numeric(length(slopes)), slopes, values), design$names)
}

# Coefficients in the order of the design's, with 0 for NA. `name` is the argument that has them.
check_start <- function(start, design, name = "start") {
  if (is.null(start)) {
    return(NULL)
  }
  p <- length(design$names)
  k <- predictor_width(design)
  start <- aligned_start(start, design, name)
  if (!is.numeric(start) || !identical(dim(start), c(p, k)) || any(is.infinite(start))) {
    abort_argument(
      "`", name, "` must hold finite coefficients for ", enumerate(design$names), ": ",
      if (k > 1L) paste("a", p, "x", k, "matrix") else count_of(p, "number"), ", not ",
      describe_value(drop(start)), "."
    )
  }
  start <- as.double(replace(start, is.na(start), 0))
  if (k > 1L) matrix(start, p, k) else start
}

# A matrix with the design's coefficients in its rows and its classes in its columns, if `start` can
# be read as one.
aligned_start <- function(start, design, name) {
  classes <- if (predictor_width(design) > 1L) design$classes
  if (is.null(classes)) start <- labelled_vector(start, name)
  if (is.data.frame(start)) start <- labelled_matrix(start, name)
  # nnet::multinom() has the classes in rows.
  if (is.matrix(start) && setequal(rownames(start), design$classes)) start <- t(start)
  if (!is.numeric(start) || length(dim(start)) > 2L) {
    return(start)
  }
  start <- as.matrix(start)
  rows <- label_order(rownames(start), design$names, "coefficient", name, nrow(start))
  start[rows, label_order(colnames(start), classes, "class", name, ncol(start)), drop = FALSE]
}
