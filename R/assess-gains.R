# What a fit has bought, beside simpler fits to the same rows.

# The fields of a summary on that, which are NULL without the fit's rows or after a search.
# `work` is its working_rows(), or NULL if they have not been made.
fit_gains <- function(fit, work, env) {
  if (is.null(work) && has_rows(fit) && !is_searched(fit)) {
    work <- tryCatch(
      bare_rows(fit_design(fit, env), fit),
      lrisk_data_unavailable = function(error) NULL
    )
  }
  # The `work` of a fit to a table is only a sample.
  if (is.null(work) || is_table_fit(fit)) {
    return(list(baselines = NULL, baseline_rows = NULL, mean_residual = NULL))
  }
  sampled <- needs_baseline_sample(work)
  row_mean <- function(x) if (has_equal_masses(work)) sum(x) / length(x) else sum(work$masses * x)
  own <- c(fit$risk, row_mean(work$point$losses))
  if (sampled) {
    design <- telling_sample(work)
    point <- solve_to(sample_tolerance, design, work$settings, start = work$point$coefficients)
    scores <- baseline_scores(design, work$settings, point, sample_tolerance)
    scores <- scores + (own - scores[, "fit"])
  } else {
    scores <- baseline_scores(work$design, work$settings, work$point, lrisk_control()$tol)
  }
  scores[, "fit"] <- own
  list(
    baselines = data.frame(risk = scores[1L, ], mean_loss = scores[2L, ]),
    baseline_rows = if (sampled) length(design$y),
    mean_residual = if (!is.matrix(fit$coefficients)) {
      row_mean(work$design$y) - row_mean(inverse_link(work$design$loss, work$point$eta))
    }
  )
}

# The baselines take three more fits. Past this many rows, they are estimated from a sample.
max_baseline_rows <- 2e5
# It has the rows with the largest losses, which a plain sample would miss or overweigh.
kept_baseline_rows <- 1000
drawn_baseline_rows <- 5000
# Well under the error that the sample brings.
sample_tolerance <- 1e-4

# A sample of the rows may not meet a cap.
needs_baseline_sample <- function(work) {
  length(work$masses) > max_baseline_rows && is.null(work$groups) && !has_caps(work$settings)
}

# A weighted design that stands for all of the working rows. It uses no random numbers.
telling_sample <- function(work) {
  n <- length(work$masses)
  # One from each stretch, at places that multiples of the golden ratio keep from being periodic.
  stretch <- seq_len(drawn_baseline_rows)
  drawn <- ceiling((stretch - (stretch * (1 + sqrt(5)) / 2) %% 1) * n / drawn_baseline_rows)
  kept <- core_largest(work$point$losses, kept_baseline_rows)
  drawn <- setdiff(drawn, kept)
  rows <- c(kept, drawn)
  design <- design_rows(work$design, rows)
  stands_for <- rep(c(1, (n - length(kept)) / length(drawn)), c(length(kept), length(drawn)))
  replace(design, "weights", list(work$masses[rows] * stands_for))
}

# A column with the risk and the mean loss of the fit at `point`, and one for each baseline.
baseline_scores <- function(design, settings, point, tol) {
  averaged <- replace(without_caps(settings), c("spectrum", "smoothing"), list(uniform(), 0))
  is_mean_fit <- is_mean(settings$spectrum) && !has_caps(settings)
  mean_fit <- if (is_mean_fit) point else solve_to(tol, design, averaged)
  settings <- without_constraints(settings)
  settings["penalty_factor"] <- list(NULL)
  moved <- mean_fit
  if (design$intercept != "none" && !is_mean(settings$spectrum) && !is.null(mean_fit)) {
    moved <- solve_to(tol, constant_design(design, mean_fit$eta), settings)
  }
  constant <- solve_to(tol, constant_design(design, design$offset), settings)
  score <- function(point) {
    if (is.null(point)) {
      return(c(NA_real_, NA_real_))
    }
    units <- design_units(design, point$losses)
    risk <- lrisk(
      units$losses, settings$spectrum, units$weights, settings$smoothing, settings$divergence
    )
    c(risk, mean_loss(units))
  }
  points <- list(fit = point, constant = constant, mean = mean_fit, moved_mean = moved)
  vapply(points, score, numeric(2L))
}
