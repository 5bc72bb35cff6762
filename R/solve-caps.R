# Caps on L-risks of the losses. The interior-point method takes mixtures of superquantiles of local
# rows in one solve. Other caps, those of a tall regression, and those that it cannot meet get
# Dantzig and Wolfe's decomposition.
#
# L-risks of the same losses add up to that of the mixed spectrum. So for multipliers mu, the
# objective plus sum mu_k (risk_k - cap_k) is an ordinary problem, and the solver's bound on it is
# one for the capped problem. By convexity, a weighted mean of such solutions is no worse than the
# means of their objectives and risks. A small linear programme picks the weights, and its dual
# solution is the next mu.
#
# A problem may have a `tilt`: a part of its basis's centres, which adds the same linear term to
# every loss. That term belongs to the objective, as a penalty does, and the caps do not count it.

# A cap is met within this share of the risks' size.
cap_resolution <- 1e-10
# Multipliers are held below a ceiling, which rises by this factor while the caps are not met. At
# the highest the objective no longer counts, and the caps cannot be met.
ceiling_growth <- 10
highest_ceiling <- 1e9
# For each cap. One takes about 15.
max_cap_solves <- 100L
# The solver's own gap may take this share of the tolerance, and cannot be asked to be smaller.
inner_gap_share <- 0.1
least_inner_gap <- 1e-13

cap_levels <- function(caps) {
  vapply(caps, `[[`, 0, "at_most", USE.NAMES = FALSE)
}

solve_capped <- function(problem, control) {
  caps <- problem$limits$given$caps
  free <- call_newton(problem, control)
  if (!is.finite(free$objective)) {
    return(free)
  }
  solves <- list(cap_solve(free, numeric(length(caps)), problem))
  if (all(solves[[1L]]$excess <= 0)) {
    return(free)
  }
  at_once <- run_with_caps(problem, list(control = control))
  if (is.null(at_once)) search_multipliers(solves, problem, control) else at_once
}

# As run_newton(), in one solve of the interior-point method. NULL if that method cannot take the
# problem, or has not converged.
run_with_caps <- function(problem, settings) {
  caps <- problem$limits$given$caps
  problem$caps <- list(
    spectra = lapply(caps, function(cap) spectrum_core(cap$spectrum)), levels = cap_levels(caps),
    tilt = problem[["tilt"]] * problem$basis$factors
  )
  control <- replace(settings$control, "max_iter", newton_limit(settings$control))
  result <- call_newton(problem, control)
  if (isTRUE(result$gap <= control$tol)) result
}

search_multipliers <- function(solves, problem, control) {
  caps <- problem$limits$given$caps
  allowed <- cap_resolution * pmax(abs(cap_levels(caps)), problem$floor)
  ceiling <- 1
  for (round in seq_len(max_cap_solves * length(caps))) {
    plan <- mix_solves(solves, ceiling)
    met <- all(plan$excess <= allowed)
    size <- max(abs(plan$objective), problem$floor)
    if (all(met, plan$objective - plan$bound <= control$tol * size / 2)) break
    paid <- ceiling * sum(pmax(plan$excess, 0))
    # The bound shows that multipliers under the ceiling cannot meet the caps.
    is_too_low <- !met && plan$bound >= plan$objective + paid / 2
    mu <- if (!is_too_low) untried_multipliers(plan, solves, met && round %% 2L == 0L)
    if (!is.null(mu)) {
      solves <- c(solves, list(try_multipliers(mu, solves, size, problem, control)))
    } else if (all(!met, ceiling < highest_ceiling)) {
      # That is also the remedy if every solve was unbounded, and so gave no bound.
      ceiling <- ceiling * ceiling_growth
    } else if (is_too_low) {
      abort_caps(plan, solves[[length(solves)]], problem)
    } else {
      break
    }
  }
  mixed_result(solves, mix_solves(solves, ceiling), allowed, problem, control)
}

# Where the risks change smoothly, the mean of the solves' multipliers is the better guess.
untried_multipliers <- function(plan, solves, mean_first) {
  is_new <- function(mu) {
    !any(vapply(solves, function(solved) all(abs(solved$mu - mu) <= 1e-14 * mu), NA))
  }
  Find(is_new, c(if (mean_first) list(plan$mean_mu), list(plan$mu)))
}

# What the solution for the multipliers `mu` shows.
cap_solve <- function(result, mu, problem) {
  caps <- problem$limits$given$caps
  whole <- 1 + sum(mu)
  excess <- cap_risks(untilted_losses(result, problem, whole), problem) - cap_levels(caps)
  lagrangian <- whole * result$objective - sum(mu * cap_levels(caps))
  c(result[c("coefficients", "passes", "seconds", "slopes_vanish", "separating")], list(
    mu = mu, excess = excess, objective = lagrangian - sum(mu * excess),
    bound = lagrangian - whole * result$gap * max(abs(result$objective), problem$floor),
    prices = if (!is.null(result$prices)) whole * result$prices
  ))
}

# The losses of a `result` that was solved with the problem's tilt divided by `whole`.
untilted_losses <- function(result, problem, whole = 1) {
  if (is.null(problem[["tilt"]])) {
    return(result$losses)
  }
  result$losses - sum(problem$tilt * problem$basis$factors * result$coefficients) / whole
}

cap_risks <- function(losses, problem) {
  weights <- problem$weights
  if (!is.null(problem$groups)) {
    if (is.null(weights)) weights <- rep(1, length(losses))
    losses <- group_sums(weights * losses, problem$groups) / group_sums(weights, problem$groups)
    weights <- problem$group_weights
  }
  risk <- function(cap) lrisk(losses, cap$spectrum, weights)
  vapply(problem$limits$given$caps, risk, 0, USE.NAMES = FALSE)
}

# `size` is that of the objective.
try_multipliers <- function(mu, solves, size, problem, control) {
  spectra <- c(list(problem$given_spectrum), lapply(problem$limits$given$caps, `[[`, "spectrum"))
  last <- solves[[length(solves)]]
  whole <- 1 + sum(mu)
  # A solve without a bound may have run far off, and is no place to start from.
  start <- Find(function(solved) solved$bound > -Inf, solves, right = TRUE)$coefficients
  inner <- problem
  inner[c("spectrum", "l1", "l2", "start", "start_weights", "start_error")] <- list(
    spectrum_core(mix_spectra(unname(spectra), weights = c(1, mu))), problem$l1 / whole,
    problem$l2 / whole, start, NULL, 0.05
  )
  if (!is.null(problem[["tilt"]])) {
    inner$basis$centres <- problem$basis$centres - problem$tilt * (1 - 1 / whole)
  }
  levels <- cap_levels(problem$limits$given$caps)
  share <- inner_gap_share * size / (size + sum(mu * pmax(abs(levels), abs(levels + last$excess))))
  control$tol <- max(share * control$tol, least_inner_gap)
  cap_solve(call_newton(inner, control), mu, problem)
}

# The best weighted mean of the solves, where a unit of excess over a cap costs `ceiling`: its
# `weights`, `objective` and `excess`, and the multipliers `mu`. The best `bound` is a solve's.
mix_solves <- function(solves, ceiling) {
  gather <- function(field) do.call(cbind, lapply(solves, `[[`, field))
  excess <- gather("excess")
  objectives <- c(gather("objective"))
  k <- nrow(excess)
  m <- length(solves)
  # The columns are the solves' weights, then each cap's slack, then its excess.
  columns <- rbind(cbind(excess, diag(k), -diag(k)), rep(c(1, 0), c(m, 2L * k)))
  costs <- c(objectives - objectives[m], numeric(k), rep(ceiling, k))
  solved <- simplex(costs, columns, c(numeric(k), 1), c(m + seq_len(k) + k * (excess[, m] > 0), m))
  weights <- solved$x[seq_len(m)] / sum(solved$x[seq_len(m)])
  bounds <- c(gather("bound"))
  list(
    weights = weights, objective = sum(weights * objectives), excess = drop(excess %*% weights),
    mu = pmin(pmax(-solved$duals[seq_len(k)], 0), ceiling),
    mean_mu = drop(gather("mu") %*% weights),
    bound = max(bounds), best = max(which(bounds == max(bounds)))
  )
}

# Minimises costs'x over x >= 0 with columns %*% x = right, from feasible `basic` columns.
simplex <- function(costs, columns, right, basic) {
  for (pivot in seq_len(10L * length(costs))) {
    inverse <- solve(columns[, basic], tol = 0)
    values <- pmax(drop(inverse %*% right), 0)
    duals <- drop(costs[basic] %*% inverse)
    found <- list(x = replace(0 * costs, basic, values), duals = duals)
    rounding <- 1e-13 * (abs(costs) + drop(abs(duals) %*% abs(columns)))
    reduced <- replace(costs - drop(duals %*% columns) + rounding, basic, 0)
    entering <- which.max(reduced < 0)
    rates <- drop(inverse %*% columns[, entering])
    rising <- which(rates > 1e-11 * drop(abs(inverse) %*% abs(columns[, entering])))
    if (reduced[entering] >= 0 || length(rising) == 0L) break
    basic[rising[which.min(values[rising] / rates[rising])]] <- entering
  }
  found
}

# The core's result at the weighted mean of the solves, with the gap and prices of the whole search.
mixed_result <- function(solves, plan, allowed, problem, control) {
  # What the solves agree on, such as a zero or a bound, stays exact.
  b <- heaviest <- solves[[which.max(plan$weights)]]$coefficients
  for (i in which(plan$weights > 0)) {
    b <- b + plan$weights[i] * (solves[[i]]$coefficients - heaviest)
  }
  problem[c("start", "start_weights", "start_error")] <- list(b, NULL, 0)
  result <- call_newton(problem, replace(control, "max_iter", 0L))
  best <- solves[[plan$best]]
  risks <- cap_risks(untilted_losses(result, problem), problem)
  met <- all(risks - cap_levels(problem$limits$given$caps) <= allowed)
  gap <- max(result$objective - plan$bound, 0) / max(abs(result$objective), problem$floor)
  # The trace has a row for each solve.
  total <- function(field) cumsum(vapply(solves, function(solved) max(solved[[field]]), 0))
  objectives <- c(vapply(solves, `[[`, 0, "objective")[-length(solves)], result$objective)
  changed <- c(best[c("prices", "slopes_vanish", "separating")], list(
    gap = if (met) gap else Inf, cap_prices = -best$mu, flat = matrix(0, length(b), 0L),
    passes = total("passes"), seconds = total("seconds"), objectives = objectives
  ))
  replace(result, names(changed), changed)
}

# `last` is the solve that came nearest to meeting the caps.
abort_caps <- function(plan, last, problem) {
  caps <- problem$limits$given$caps
  failed <- which(last$mu > 1e-3 * max(last$mu))
  others <- binding_table(last, problem)
  others <- others$constraint[which(others$shadow_price != 0)]
  abort_infeasible(
    c(names(caps)[failed], others),
    if (length(failed) == 1L) {
      paste0(
        "The cap of ", format(caps[[failed]]$at_most), " on ", enumerate(names(caps)[failed]),
        " cannot be met: that risk is at least ",
        format_rounded_up(caps[[failed]]$at_most + plan$excess[failed])
      )
    } else {
      paste("The caps on", enumerate(names(caps)[failed]), "cannot all be met")
    },
    if (length(others) > 0L) paste(" within the limits on", enumerate(others)), "."
  )
}

# So that the number can be given as the cap.
format_rounded_up <- function(x, digits = 7L) {
  unit <- 10^(floor(log10(max(abs(x), .Machine$double.xmin))) + 1 - digits)
  format(unit * ceiling(x / unit), digits = digits)
}
