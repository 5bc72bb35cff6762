# Why a fit has no standard errors, or why they may mislead.

describe_tail_size <- function(model, count = free_coefficients(model)) {
  paste(
    "The risk is determined by about",
    count_of(round(tail_rows(model), 1L), sampled_units(model)$noun),
    "for", count_of(count, "coefficient")
  )
}

# The worst of a few fixed groups is a mean over many rows, unlike the worst row.
has_point_mass <- function(model) {
  model$smoothing == 0 && !has_fixed_groups(model) && nrow(spectrum_atoms(model$spectrum)) > 0L
}

# Why there are no standard errors at all.
inference_obstacles <- function(model) {
  obstacle <- estimator_of(model)$obstacle
  if (!is.null(obstacle)) {
    return(obstacle)
  }
  if (is_sharded(model) && !has_rows(model) && length(model$diagnostics$separation) == 0L) {
    return(c(lrisk_sharded = paste(
      "Standard errors need the rows, and the shards are no longer loaded. Keep the result of",
      "vcov() or lrisk_boot() while they are, and pass it as `vcov`."
    )))
  }
  found <- model$diagnostics
  problems <- c(
    lrisk_l1_penalty = if (model$lambda * model$l1_ratio > 0) {
      paste(
        "An L1 penalty selects coefficients, so the estimates are not normally distributed and",
        "have no standard errors. Refit the selected terms on new data, or see how stable the",
        "selection is with lrisk_boot()."
      )
    },
    lrisk_separation = if (length(found$separation) > 0L) {
      paste0(
        "There are no standard errors, because of separation in ", enumerate(found$separation),
        ". Add a ridge penalty with `lambda`, or merge the levels concerned."
      )
    },
    lrisk_collapsed = if (isTRUE(found$collapsed)) {
      "There are no standard errors, as the fit is a constant. Use a less risk-averse spectrum."
    },
    lrisk_not_converged = if (!is_solved(model$gap, model$control)) {
      paste(
        "There are no standard errors, as the fit has not converged. Refit with the default",
        "`solver`, or raise `max_iter` in lrisk_control()."
      )
    },
    lrisk_binding = binding_obstacle(model),
    lrisk_thin_tail = thin_tail_obstacle(model), wide_effect_obstacle(model)
  )
  utils::head(problems, 1L)
}

thin_tail_obstacle <- function(model) {
  if (has_point_mass(model)) {
    paste(
      "There are no standard errors, as the spectrum puts a point mass on the largest loss.",
      "Use one with a density, such as superquantile(0.9)."
    )
  } else if (is_penalised(model) || !has_rows(model)) {
    NULL
  } else if (has_skewed_scores(model)) {
    describe_thin_tail(model, free_coefficients(model), 1 + 1e-6, "missing")
  } else if (tail_rows(model) <= free_coefficients(model)) {
    paste0(
      describe_tail_size(model), ", so there are no standard errors. Use a less risk-averse ",
      "spectrum, fewer terms or more ", sampled_units(model)$noun, "s."
    )
  }
}

# For each coefficient.
reliable_tail_rows <- 10

# For an estimator that counts its own tail: what has become of the standard errors of `count`
# coefficients, or NULL if it has more than `needed` rows for each.
describe_thin_tail <- function(model, count, needed, fate) {
  rows <- estimator_of(model)$tail_rows(model)
  if (rows <= needed * count) {
    paste0(
      "The tail holds about ", count_of(round(rows, 1L), "row"), " for ",
      count_of(count, "coefficient"), ", so the standard errors are ", fate,
      ". Use a wider tail, fewer terms or more rows."
    )
  }
}

thin_tail_caveat <- function(model, count) {
  if (has_skewed_scores(model)) {
    c(lrisk_thin_tail = describe_thin_tail(model, count, reliable_tail_rows - 1e-6, "unreliable"))
  }
}

# Why any test or interval may mislead.
inference_caveats <- function(model, inference) {
  free <- ncol(inference$free) > 0L
  count <- if (has_smooths(model)) {
    round(sum(effective_shares(inference)))
  } else {
    free_coefficients(model)
  }
  thin <- inference$work$tail_units < reliable_tail_rows * count &&
    (!is_mean(model$spectrum) || has_sampled_groups(inference$work$design))
  c(
    thin_tail_caveat(model, count),
    lrisk_thin_tail = if (thin) {
      paste0(
        describe_tail_size(model, count), ". Standard errors need ", reliable_tail_rows, " ",
        sampled_units(model)$noun,
        "s per coefficient to be reliable. Use a less risk-averse spectrum, or fewer terms."
      )
    },
    lrisk_not_unique = if (free || length(model$diagnostics$not_unique) > 0L) {
      paste0(
        "The coefficients are not unique",
        if (free) ", and those that the tail does not determine have no standard error",
        ". Use a spectrum that weighs every row, such as extremile(2)."
      )
    },
    lrisk_binding = binding_caveat(model)
  )
}
