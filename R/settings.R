# The arguments of a fit that say what to minimise and how.
setting_names <- c(
  "spectrum", "loss", "lambda", "l1_ratio", "penalty_factor", "standardize", "smoothing",
  "divergence", "solver", "start", "control"
)

# The values of those arguments in a function that has them all.
setting_arguments <- function(env) {
  lapply(stats::setNames(nm = setting_names), get, envir = env, inherits = FALSE)
}

# Checks what can be checked before the data is read. complete_settings() does the rest.
new_settings <- function(arguments) {
  list(
    spectrum = check_spectrum(arguments$spectrum, "A fit"),
    loss = check_loss(arguments$loss),
    lambda = check_number(arguments$lambda, "lambda", 0),
    l1_ratio = check_number(arguments$l1_ratio, "l1_ratio", 0, 1),
    penalty_factor = arguments$penalty_factor,
    standardize = check_flag(arguments$standardize, "standardize"),
    smoothing = check_number(arguments$smoothing, "smoothing", 0),
    divergence = check_divergence(arguments$divergence),
    solver = check_string(arguments$solver, "solver"),
    start = arguments$start,
    control = check_control(arguments$control)
  )
}

complete_settings <- function(settings, design) {
  settings[c("loss", "penalty_factor", "start")] <- list(
    design$loss,
    check_penalty_factor(settings$penalty_factor, design),
    check_start(settings$start, design)
  )
  settings
}

# One factor per coefficient, with 0 for the intercept.
check_penalty_factor <- function(factor, design) {
  if (is.null(factor)) {
    return(NULL)
  }
  if (!is.numeric(factor) || !all(is.finite(factor), factor >= 0)) {
    abort_argument("`penalty_factor` must hold finite, non-negative numbers.")
  }
  slopes <- seq_along(design$names) > (design$intercept != "none")
  result <- as.double(slopes)
  if (is.null(names(factor))) {
    if (length(factor) != sum(slopes)) {
      abort_argument(
        "`penalty_factor` must be named, or have one value for each column but the intercept: ",
        sum(slopes), ", not ", length(factor), "."
      )
    }
    result[slopes] <- factor
  } else {
    unknown <- setdiff(names(factor), c(design$names[slopes], design$terms[slopes]))
    if (length(unknown) > 0L) {
      abort_argument(
        "`penalty_factor` names ", enumerate(unknown), ", but the penalised coefficients are ",
        enumerate(design$names[slopes]), "."
      )
    }
    # A coefficient's own name overrides its term's.
    for (labels in list(design$terms, design$names)) {
      index <- match(labels, names(factor))
      result[!is.na(index)] <- factor[index[!is.na(index)]]
    }
  }
  stats::setNames(result, design$names)
}

check_start <- function(start, design) {
  if (is.null(start)) {
    return(NULL)
  }
  p <- length(design$names)
  k <- link_columns(design)
  if (!is.numeric(start) || !all(NROW(start) == p, length(start) == p * k, !is.infinite(start))) {
    abort_argument(
      "`start` must hold finite coefficients for ", enumerate(design$names), ": ",
      if (k > 1L) paste("a", p, "x", k, "matrix") else count_of(p, "number"), ", not ",
      describe_value(start), "."
    )
  }
  start <- as.matrix(start)
  rows <- name_order(rownames(start), design$names)
  start <- start[rows, if (k > 1L) name_order(colnames(start), design$classes) else 1L]
  start <- as.double(replace(start, is.na(start), 0))
  if (k > 1L) matrix(start, p, k) else start
}
