# Solves seeded random fits and portfolios under constraints with the installed lrisk, and the same
# problems with ECOS and GLPK.
#   Rscript tools/stress-constraints.R [first seed] [last seed] [kind]
# The kinds are tame, fit, portfolio, extended (own expected returns, caps on turnover and gross
# exposure, the greatest ratio), many (the same with over 100 assets) and budget (risk budgets).
# It lists what did not pass, and fails on any wrong answer or error, or if more than one solve in
# 500 says that it has not converged. It uses two cores, or as many as MC_CORES says.

library(lrisk)
options(lrisk.threads = 1)
pattern <- "^helper-(cones|constraints|random|reference)"
for (helper in list.files("tests/testthat", pattern, full.names = TRUE)) source(helper)

given <- commandArgs(trailingOnly = TRUE)
seeds <- if (length(given) >= 2) as.integer(given[1]):as.integer(given[2]) else 1:500
kinds <- c("tame", "fit", "portfolio", "extended", "many", "budget")
if (length(given) > 2) kinds <- given[3]
accuracy <- 1e-7
share_accuracy <- 1e-6
tolerated_share <- 1 / 500

verdict <- function(kind, ...) c(kind = kind, text = paste(...))

concluded <- function(result, confirmed) {
  kind <- if (!result$converged) "unconverged" else if (confirmed) "matched" else "unconfirmed"
  verdict(kind, "gap", signif(result$gap, 2), "after", result$iterations, "steps")
}

# ECOS often stalls on badly scaled problems. Its point still refutes a bound if it is feasible.
judge_fit <- function(seed, problem = constrained_problem(seed)) {
  fit <- fit_problem(problem)
  own <- judge_point(problem, fit, replace(as.matrix(coef(fit)), is.na(coef(fit)), 0))
  if (any(!own$in_bounds, own$outside > 1e-9 & fit$converged)) {
    return(verdict("wrong", "outside the limits by", own$outside))
  }
  too_large <- length(fit$losses) > 30 && !all(fit$spectrum$kind == "superquantile")
  # No point is below an objective of 0, and ECOS may never return from such a problem.
  if (too_large || own$objective == 0) {
    return(concluded(fit, FALSE))
  }
  cone <- cone_fit(problem, fit)
  if (anyNA(cone$coefficients)) {
    return(concluded(fit, FALSE))
  }
  other <- judge_point(problem, fit, cone$coefficients)
  # A perfect fit's gap is relative to a floor.
  size <- max(own$objective, 1e-6 * mean(problem_losses(problem, fit, 0 * cone$coefficients)))
  lower <- (own$objective - other$objective) / size
  if (isTRUE(other$outside < 1e-11 && lower > fit$gap + accuracy)) {
    return(verdict("wrong", "ECOS is lower by", lower))
  }
  concluded(fit, isTRUE(abs(own$objective - cone$bound) < accuracy * size))
}

judge_tame <- function(seed) {
  judge_fit(seed, tame_problem(seed))
}

judge_portfolio <- function(seed, given = random_portfolio(seed)) {
  optimum <- simplex_portfolio(given)
  found <- tryCatch(
    suppressWarnings(do.call(lrisk_portfolio, given), classes = "lrisk_not_converged"),
    lrisk_unbounded = function(error) NULL
  )
  if (is.nan(optimum)) {
    return(verdict(if (isFALSE(found$converged)) "unconverged" else "unconfirmed", "GLPK gave up"))
  }
  if (is.null(found) || is.na(optimum)) {
    return(verdict(if (is.null(found) && is.na(optimum)) "matched" else "wrong", "unbounded?"))
  }
  own <- judge_holdings(given, coef(found))
  floor <- if (isTRUE(given$max_ratio)) 0 else 1e-3 * stats::sd(given$returns)
  error <- abs(own$objective - optimum) / max(abs(optimum), floor)
  if (any(!own$in_bounds, own$outside > 1e-9, error > accuracy + found$gap)) {
    return(verdict("wrong", "outside by", own$outside, "and off by", error))
  }
  concluded(found, TRUE)
}

judge_extended <- function(seed) {
  judge_portfolio(seed, extended_portfolio(seed))
}

judge_many <- function(seed) {
  judge_portfolio(seed, many_portfolio(seed))
}

# Budgets can be met just where every long-only portfolio has some risk.
judge_budget <- function(seed) {
  given <- budgeted_problem(seed)
  found <- tryCatch(
    suppressWarnings(do.call(lrisk_portfolio, given), classes = "lrisk_not_converged"),
    lrisk_infeasible = function(error) NULL
  )
  if (is.null(found)) {
    least <- simplex_portfolio(c(given, lower = 0, upper = 1))
    return(verdict(if (least < 1e-9) "matched" else "wrong", "the least risk is", least))
  }
  own <- judge_budgets(given, found)
  # GLPK may fail where the shares are a million times apart.
  is_beaten <- isTRUE(own$excess > accuracy)
  if (found$converged && any(own$shares > share_accuracy, !own$admissible, is_beaten)) {
    return(verdict("wrong", "the shares are off by", own$shares, "and GLPK by", own$excess))
  }
  concluded(found, !is.na(own$excess))
}

failed <- FALSE
for (kind in kinds) {
  outcomes <- do.call(rbind, parallel::mclapply(seeds, function(seed) {
    tryCatch(
      get(paste0("judge_", kind))(seed),
      error = function(error) verdict("error", conditionMessage(error))
    )
  }))
  listed <- !outcomes[, "kind"] %in% c("matched", "unconfirmed")
  cat(
    sprintf("%s %d: %s, %s\n", kind, seeds, outcomes[, "kind"], outcomes[, "text"])[listed],
    sep = ""
  )
  counts <- table(outcomes[, "kind"])
  cat(kind, "s: ", toString(paste(counts, names(counts))), "\n", sep = "")
  failed <- failed || any(names(counts) %in% c("wrong", "error")) ||
    mean(outcomes[, "kind"] == "unconverged") > tolerated_share
}
quit(status = as.integer(failed))
