# The units of risk are what a spectrum ranks: rows, the trials of binomial counts, or groups.

#' Units of risk
#'
#' Values by unit are `NULL` where a model did not keep them.
#'
#' @param noun A string: `"row"`, `"trial"` or `"group"`.
#' @param count A number: how many have weight.
#' @param losses A numeric vector with a value for each, or a matrix with a column for each model.
#' @param weights A numeric vector of their masses on any scale, or `NULL` for equal ones.
#' @param weighted A logical value: may those differ?
#' @param risk_weights A numeric vector of their worst-case weights.
#' @param frequencies `NULL`, or a numeric vector: how many trials each outcome stands for.
#' @param labels A vector of their names, or `NULL`.
#' @param index For groups of rows that are at hand, their `index_groups()`.
#' @noRd
new_units <- function(noun, count, losses, weights, weighted = !is.null(weights),
                      risk_weights = NULL, frequencies = NULL, labels = NULL, index = NULL) {
  as.list(environment())
}

# The units of a fitted `model`: the first of the kinds `by` that it has, or else its rows.
risk_units <- function(model, by = c("group", "trial")) {
  if ("group" %in% by && has_groups(model)) {
    groups <- model$by_group
    return(new_units(
      "group", model$ngroups, groups$loss, groups$mass, model$group_weights == "size",
      groups$weight, labels = groups$group
    ))
  }
  is_counted <- "trial" %in% by && has_trials(model)
  if (is_counted) model <- outcome_fit(model)
  new_units(
    if (is_counted) "trial" else "row", model[[if (is_counted) "ntrials" else "nobs"]],
    model[["losses"]], model[["weights"]], isTRUE(model[["weighted"]]), model[["risk_weights"]],
    model[["frequencies"]], if (!is_counted) model[["row_names"]]
  )
}

# Whether the rows of a fit, or of a design with these `settings`, are dependent in time. Sampled
# groups are independent, whatever the order of their rows.
is_time_series <- function(rows, settings = rows) {
  settings$dependent && !has_sampled_groups(rows)
}

# The units that were drawn at random, which fixed groups were not.
sampled_units <- function(model) {
  risk_units(model, c(if (!has_fixed_groups(model)) "group", "trial"))
}

# The units of a design's rows, which have these `losses`. Rows without weight may have any.
design_units <- function(design, losses) {
  weights <- design$weights
  if (is.null(design$groups)) {
    if (!is.null(active_rows(weights))) losses[weights == 0] <- 0
    frequencies <- design[["frequencies"]]
    noun <- if (is.null(frequencies)) "row" else "trial"
    return(new_units(noun, NROW(losses), losses, weights, frequencies = frequencies))
  }
  rows <- if (is.null(weights)) seq_len(NROW(losses)) else which(weights > 0)
  index <- index_groups(design$groups[rows], weights[rows], design$group_weights)
  means <- unname(rowsum(index$shares * take_rows(losses, rows), index$codes))
  new_units(
    "group", length(index$mass), if (is.matrix(losses)) means else as.vector(means), index$mass,
    labels = design$groups[rows[index$first]], index = index
  )
}

unit_masses <- function(units) {
  masses_of(units$weights, NROW(units$losses))
}

mean_loss <- function(units) {
  if (is.null(units$weights)) mean(units$losses) else sum(unit_masses(units) * units$losses)
}

# How many units a risk rests on, if it ranks `count` of equal mass.
tail_size <- function(spectrum, count) {
  if (count <= max_listed_ranks) {
    return(effective_rows(spectrum_weights(spectrum, count)))
  }
  # Runs of ranks that shorten towards the top, where a spectrum changes fastest.
  above <- unique(c(0, round(count^seq(0, 1, length.out = max_listed_ranks))))
  effective_rows(diff(spectrum_cdf(spectrum, 1 - above / count)), diff(above))
}

# This many runs of ranks give the size of a tail to three digits, in about a millisecond.
max_listed_ranks <- 20000L

# How many rows, trials or groups the risk rests on.
tail_rows <- function(model) {
  units <- sampled_units(model)
  if (model$smoothing > 0 || has_fixed_groups(model)) {
    return(effective_rows(units$risk_weights, units$frequencies))
  }
  count <- if (is.null(units$weights)) {
    length(units$risk_weights)
  } else {
    max(round(effective_rows(unit_masses(units), units$frequencies)), 1)
  }
  tail_size(model$spectrum, count)
}
