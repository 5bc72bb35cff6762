# Picks the smoothing parameters from a pilot fit of the model's own loss, weights and rows.
#
# Each round replaces the loss by a least-squares problem with the same slopes at the pilot's linear
# predictor, and search_smoothness() picks the parameters of that (Gu 1992; Oh, Nychka and Lee
# 2007). What a round has *found* is a list of those parameters `sp`, the new predictor `eta`, and
# the `curvature` of the loss where least squares has 1.

# The pilot settles within this many rounds, to this change in the linear predictor: on the scale of
# a link, or else as a share of the working residuals.
max_pilot_rounds <- 10L
pilot_tolerance <- 0.02

# GCV now and then leaves a curve far too rough, which a tail's fit then bends to its few rows. So
# there each degree of freedom costs twice, as with `gamma = 2` in mgcv. On 20 real data sets that
# gave a smaller held-out tail than 1 or 1.4, and the same as 3. A fit to the mean keeps gam()'s 1.
tail_edf_cost <- 2

edf_cost <- function(settings, loss) {
  is_tail <- !is_mean(settings$spectrum) || !is.null(settings[["target"]]) || aims_at_tail(loss)
  if (is_tail) tail_edf_cost else 1
}

#' A design with its smoothness picked
#'
#' @param design A design.
#' @param settings A list from `new_settings()`, with its spectrum.
#' @param rows A design with the same columns, whose rows decide.
#' @noRd
pick_smoothness <- function(design, settings, rows = design) {
  if (!has_smooths(design)) {
    return(design)
  }
  pilot <- new_pilot(active_design(outcome_design(rows)), settings)
  found <- if (!is.null(settings[["target"]])) {
    shortfall_pilot(pilot)
  } else if (predictor_width(design) > 1L) {
    class_pilot(pilot)
  } else if (is_falling(settings$spectrum) && !is_class_loss(design$loss)) {
    pilot_rounds(pilot, median_pilot(pilot)$eta, settings$spectrum)
  } else {
    pilot_rounds(pilot)
  }
  groups <- pilot$design[["groups"]]
  if (!is.null(groups)) {
    design$smooths <- with_group_inflation(design$smooths, c(rowsum(pilot$counts, groups)))
  }
  with_smoothness(design, found$sp, found$curvature / sum(pilot$design$weights))
}

# A pilot has the rows' `design`, with weights and an offset; the `counts` of observations that they
# stand for; their search_columns(); GCV's `cost`; and the `settings` of a fit to the mean loss.
new_pilot <- function(design, settings) {
  n <- length(design$y)
  if (is.null(design$weights)) design$weights <- rep(1, n)
  if (is.null(design$offset)) design$offset <- numeric(n)
  plain <- changed_settings(
    without_constraints(settings),
    spectrum = uniform(), smoothing = 0, lambda = 0, penalty_factor = NULL, smooth_penalty = 1
  )
  list(
    design = design, columns = search_columns(design), settings = plain,
    cost = edf_cost(settings, design$loss),
    counts = if (is_frequency_table(design)) design$weights else frequencies_of(design, n)
  )
}

# Whole weights may also be populations or survey weights. A table of a continuous response has some
# value that occurred once.
is_frequency_table <- function(design) {
  is_whole <- function(x) all(x == round(x))
  is_discrete <- design$loss$link != "identity" && design$loss$name != "gamma" && is_whole(design$y)
  is.null(design[["frequencies"]]) && is_whole(design$weights) &&
    (is_discrete || min(design$weights) == 1)
}

# The same rows with another response and loss.
with_pilot_response <- function(pilot, y, loss) {
  pilot$design[c("y", "loss")] <- list(y, loss)
  pilot$settings$loss <- loss
  pilot
}

# The geometric mean of the parameters for each class against the others.
class_pilot <- function(pilot) {
  y <- pilot$design$y
  pilot$design$offset <- numeric(length(y))
  each <- lapply(unique(y), function(class) {
    pilot_rounds(with_pilot_response(pilot, as.double(y == class), check_loss("logistic")))$sp
  })
  list(sp = exp(Reduce(`+`, lapply(each, log)) / length(each)), curvature = 1)
}

# Every shortfall picks its smoothness for a tail with this share of the rows, which has enough of
# them for GCV. Its own penalties then grow as its tail is smaller.
pilot_tail_share <- 0.2
# The second step does not depend on the first to first order, so more rounds change little.
shortfall_pilot_rounds <- 2L

shortfall_pilot <- function(pilot) {
  design <- pilot$design
  target <- pilot$settings$target[c("tail", "link")]
  target$p <- if (target$tail == "upper") 1 - pilot_tail_share else pilot_tail_share
  settings <- replace(pilot$settings, "target", list(target))
  is_open <- given_parameters(pilot$columns$penalties) < 0
  found <- clipped_pilot(pilot)
  for (round in seq_len(shortfall_pilot_rounds)) {
    penalised <- with_smoothness(design, found$sp, 1 / sum(design$weights))
    first <- suppressWarnings(quantile_step(penalised, settings), "lrisk_warning")
    adjusted <- adjusted_design(penalised, first, target)$y
    found <- pilot_rounds(with_pilot_response(pilot, adjusted, design$loss))
    found$sp <- ifelse(is_open, pilot_tail_share * found$sp, found$sp)
  }
  found
}

# The response on the scale of the link. Half a typical value keeps the logarithm of 0 in range.
linked_response <- function(design) {
  y <- design$y
  if (design$loss$link == "log") log(y + weighted_distance(y, design$weights) / 2) else y
}

# The weighted median of the `distances` that are not 0, or 1 if all are.
weighted_distance <- function(distances, weights) {
  counted <- distances > 0
  if (any(counted)) value_at_risk(distances[counted], 0.5, weights[counted]) else 1
}

# A start clips the responses at this many median distances from their median.
clipped_distances <- 5

# A start that no outlier moves far.
clipped_pilot <- function(pilot) {
  design <- pilot$design
  y <- linked_response(design) - design$offset
  centre <- value_at_risk(y, 0.5, design$weights)
  limit <- clipped_distances * weighted_distance(abs(y - centre), design$weights)
  working_fit(pilot, design$offset + pmin(pmax(y, centre - limit), centre + limit), design$weights)
}

# The median of the response on the scale of the link, from which outliers can be told.
median_pilot <- function(pilot) {
  pilot_rounds(with_pilot_response(pilot, linked_response(pilot$design), check_loss("absolute")))
}

# The rounds from the linear predictor `eta`, or from a start for the loss. Under a falling
# `spectrum`, each round counts a row as far as the spectrum does at the last round's losses.
pilot_rounds <- function(pilot, eta = NULL, spectrum = NULL) {
  design <- pilot$design
  take_round <- round_for(design$loss)
  if (is.null(eta)) eta <- pilot_start(pilot)
  kept <- pilot
  for (round in seq_len(max_pilot_rounds)) {
    if (!is.null(spectrum)) {
      shares <- kept_shares(design, eta, spectrum)
      kept$design$weights <- shares * design$weights
      kept$counts <- shares * pilot$counts
    }
    found <- take_round(kept, eta)
    change <- weighted_size(found$eta - eta, kept$design$weights)
    eta <- found$eta
    is_exact <- is_squared_loss(design$loss) && is.null(spectrum)
    if (is_exact || !isTRUE(change > pilot_tolerance * found$scale)) break
  }
  found
}

is_squared_loss <- function(loss) {
  loss$name == "squared" && !is_custom_loss(loss)
}

round_for <- function(loss) {
  if (loss$link != "identity") {
    return(scoring_round)
  }
  if (is_squared_loss(loss)) squares_round else pseudo_round
}

pilot_start <- function(pilot) {
  design <- pilot$design
  if (design$loss$link != "identity") {
    centre <- max(stats::weighted.mean(design$y, design$weights), 1e-300)
    return(stats::make.link(design$loss$link)$linkfun((design$y + centre) / 2))
  }
  if (is_squared_loss(design$loss)) design$y else clipped_pilot(pilot)$eta
}

# Each row's risk weight over its mass, as a share of the largest.
kept_shares <- function(design, eta, spectrum) {
  losses <- pmin(row_losses(design$loss, design$y, eta), .Machine$double.xmax / length(eta))
  units <- design_units(design, losses)
  ratios <- lrisk_weights(units$losses, spectrum, units$weights) / unit_masses(units)
  (if (is.null(units$index)) ratios else ratios[units$index$codes]) / max(ratios)
}

weighted_size <- function(x, weights) {
  sqrt(stats::weighted.mean(x^2, weights))
}
