# Limits as the core takes them, and what its answers mean for the user's.

#' Limits in working units
#'
#' @param limits A list from `new_limits()`.
#' @param basis A list from `working_basis()`. It has whitened no column that the limits concern.
#' @param shift A number: what was taken from the response.
#' @return A list of the bounds `lower` and `upper`, and of the `normals`, `least` and `most` of the
#'   linear constraints. For each of those limits in turn it has its place among the `given` ones
#'   (`sources`), and the user's `units` in a working one.
#' @noRd
working_limits <- function(limits, basis, shift) {
  p <- length(basis$shares)
  size <- ncol(limits$a)
  classes <- size / p
  kept <- basis$kept + rep(p * (seq_len(classes) - 1L), each = length(basis$kept))
  factors <- rep(c(if (basis$intercept) 1, basis$factors), classes)
  firsts <- if (basis$intercept) p * (seq_len(classes) - 1L) + 1L
  lower <- limits$lower[seq_len(size)]
  upper <- limits$upper[seq_len(size)]
  # A bound on an intercept is one on a sum of working coefficients. A column left out stays at 0.
  summed <- c(
    firsts[lower[firsts] > -Inf | upper[firsts] < Inf], setdiff(which(lower > 0 | upper < 0), kept)
  )
  a <- rbind(limits$a, outer(summed, seq_len(size), "==") + 0)
  sums <- c(size + seq_len(nrow(limits$a)), summed)
  normals <- t(a[, kept, drop = FALSE]) * factors
  moved <- 0
  if (basis$intercept) {
    normals <- normals - (diag(classes) %x% c(0, basis$centres * basis$factors)) %*%
      t(a[, firsts, drop = FALSE])
    moved <- shift * a[, 1L]
  }
  units <- vapply(seq_along(sums), function(r) max(abs(normals[, r]), 0), 0)
  units[units == 0] <- 1
  lower <- replace(lower, firsts, -Inf)[kept] / factors
  upper <- replace(upper, firsts, Inf)[kept] / factors
  bounded <- any(lower > -Inf, upper < Inf)
  list(
    lower = if (bounded) lower, upper = if (bounded) upper,
    normals = normals / rep(units, each = nrow(normals)),
    least = (limits$lower[sums] - moved) / units, most = (limits$upper[sums] - moved) / units,
    given = limits, sources = c(kept, sums), units = c(factors, units)
  )
}

# A sum within this share of its terms' sizes from a limit is on it. The core's share is a tenth.
binding_share <- 1e-11
# As in the core, no size is below this share of the largest.
least_size_share <- 1e-3
# A sum may be off by this share through rounding alone.
sum_rounding_share <- 1e-14

# For each working limit at the coefficients `b`: -1 if they are on the lower one, 1 if on the
# upper, and else 0.
binding_sides <- function(b, working, share = binding_share) {
  sums <- drop(b %*% working$normals)
  sizes <- drop(abs(b) %*% abs(working$normals))
  slack <- share * (sizes + least_size_share * max(sizes, 0))
  c(
    if (is.null(working$lower)) 0 * b else ifelse(b <= working$lower, -1, b >= working$upper),
    ifelse(sums <= working$least + slack, -1, sums >= working$most - slack)
  )
}

# The user's `coefficients`, exactly on the bounds that the working ones `b` are on. Moving an
# intercept moves every loss, and the gap allows for that only if its bound has one of the `prices`.
put_on_bounds <- function(coefficients, b, working, prices) {
  given <- working$given
  sides <- binding_sides(b, working, sum_rounding_share)
  priced <- which(prices != 0)
  sides[priced] <- binding_sides(b, working)[priced]
  on <- sides != 0 & working$sources <= length(coefficients)
  places <- working$sources[on]
  coefficients[places] <- ifelse(sides[on] < 0, given$lower[places], given$upper[places])
  all <- seq_along(coefficients)
  replace(coefficients, all, pmin(pmax(coefficients, given$lower[all]), given$upper[all]))
}

allows_zero <- function(working) {
  is.null(working) ||
    all(working$given$lower <= 0, working$given$upper >= 0) && length(working$given$caps) == 0L
}

# The limits that the solver's `result` is on, with their shadow prices.
binding_table <- function(result, problem) {
  working <- problem$limits
  given <- working$given
  b <- result$coefficients
  prices <- if (is.null(result$prices)) 0 * working$units else result$prices / working$units
  sides <- binding_sides(b, working)
  priced <- which(prices != 0)
  sides[priced] <- -sign(prices[priced])
  # A lasso holds a coefficient at 0 by itself, unless the bound there has a price.
  sides[setdiff(which(b == 0 & problem$l1 > 0), priced)] <- 0
  on <- which(sides != 0)
  on <- on[order(working$sources[on])]
  places <- working$sources[on]
  limit <- given$stated[cbind(places, 1L + (sides[on] > 0))]
  side <- c("lower", "upper")[1L + (sides[on] > 0)]
  side[given$lower[places] == given$upper[places]] <- "equal"
  shown <- !is.na(limit)
  capped <- which(result$cap_prices != 0)
  list2DF(list(
    constraint = c(given$labels[places][shown], names(given$caps)[capped]),
    side = c(side[shown], rep("upper", length(capped))),
    limit = c(limit[shown], cap_levels(given$caps[capped])),
    shadow_price = c(prices[on][shown], result$cap_prices[capped])
  ))
}

abort_infeasible <- function(constraints, ...) {
  abort(paste0(...), c("lrisk_infeasible", "lrisk_bad_argument"), constraints = constraints)
}

# `sides` marks the working limits that cannot all hold.
abort_conflict <- function(sides, working) {
  given <- working$given
  places <- working$sources[sides != 0]
  sides <- sides[sides != 0]
  limit <- given$stated[cbind(places, 1L + (sides > 0))]
  kinds <- ifelse(given$lower[places] == given$upper[places], "=", ifelse(sides > 0, "<=", ">="))
  wanted <- paste(kinds, vapply(limit, format, "", digits = 7L))
  # Sums come first, and coefficients with the same limit go together.
  shown <- order(places <= ncol(given$a))
  shown <- shown[!is.na(limit[shown])]
  labels <- given$labels[places[shown]]
  keys <- paste(pmax(places[shown], ncol(given$a)), wanted[shown])
  parts <- paste(
    vapply(split(labels, factor(keys, unique(keys))), enumerate, ""),
    wanted[shown][!duplicated(keys)]
  )
  if (length(parts) > max_named_limits) {
    parts <- c(parts[seq_len(max_named_limits)], paste(length(parts) - max_named_limits, "more"))
  }
  abort_infeasible(
    labels,
    if (length(labels) > 1L) "These constraints cannot all hold: " else "This cannot hold: ",
    paste(parts, collapse = "; "), ". Relax ", if (length(labels) > 1L) "one of them." else "it.",
    if (anyNA(limit) && !is.null(given$rule)) paste("", given$rule)
  )
}

max_named_limits <- 8L

# Sentences on the limits that bind, from a result's `binding`.
describe_binding <- function(binding, digits) {
  if (is.null(binding)) {
    return(NULL)
  }
  if (nrow(binding) == 0L) {
    return("No constraint binds.")
  }
  number <- function(x) vapply(x, format, "", digits = digits)
  shown <- utils::head(binding, max_named_limits)
  signs <- c(lower = ">=", upper = "<=", equal = "=")
  parts <- paste0(
    encodeString(shown$constraint, quote = "`"), " ", signs[shown$side], " ", number(shown$limit),
    " (", number(shown$shadow_price), ")"
  )
  left <- nrow(binding) - nrow(shown)
  if (left > 0L) parts <- c(parts, paste(left, "more in `$binding`"))
  paste0("Binding, with shadow prices: ", paste(parts, collapse = "; "), ".")
}
