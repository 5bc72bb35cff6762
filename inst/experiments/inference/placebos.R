# Adds to a model a random term that has nothing to do with the response, and tests it. Fails if the
# default test rejects more than 8.5% of such terms at the 5% level, or more than 2% at 0.5%; or
# if it rejects under 2% at the 5% level in more than a fifth of the cells.

source("real-data.R")

models <- list(
  visits = model.frame(visits ~ chronic, surveys$NMES1988),
  wage = model.frame(wage ~ education + experience, surveys$CPS1988[1:3000, ]),
  concrete = model.frame(strength ~ cement + water + age, read_data("concrete.csv")),
  quakes = model.frame(stations ~ mag, quakes)
)
placebos <- list(
  normal = rnorm,
  lognormal = rlnorm,
  spline = function(n) splines::ns(sample(surveys$NMES1988$income, n, replace = TRUE), 3),
  dummy = function(n) sample(rep(1:0, c(30, n - 30))),
  eight = function(n) matrix(rnorm(8 * n), n)
)
with_objective <- function(...) function(formula, data) lrisk_fit(formula, data, ...)
with_link <- function(link) function(formula, data) lrisk_shortfall(formula, data, 0.9, link = link)
objectives <- list(
  superquantile = with_objective(superquantile(0.9), "squared"),
  extremile = with_objective(extremile(2), "squared"),
  absolute = with_objective(superquantile(0.9), "absolute"),
  poisson = with_objective(superquantile(0.9), "poisson"),
  shortfall = with_link("identity"),
  log_shortfall = with_link("log")
)

# A missing p-value counts as a rejection, but for the plain sandwich.
rejections <- function(term, model, objective) {
  data <- models[[model]]
  formula <- update(formula(data), . ~ . + placebo)
  p <- replicate(replicates, {
    data$placebo <- placebos[[term]](nrow(data))
    fit <- objectives[[objective]](formula, data)
    vapply(c("auto", "plain"), function(method) {
      drop1(fit, "placebo", method = method)[["Pr(>Chisq)"]]
    }, 0)
  })
  p[is.na(p)] <- c(0, 1)[row(p)[is.na(p)]]
  c(at_5 = mean(p[1, ] < 0.05), at_0.5 = mean(p[1, ] < 0.005), plain_at_5 = mean(p[2, ] < 0.05))
}

cells <- expand.grid(
  term = names(placebos), model = names(models), objective = names(objectives),
  stringsAsFactors = FALSE
)
counts <- cells$model %in% c("visits", "quakes")
results <- run_cells(cells[cells$objective != "poisson" | counts, ], rejections)
is_liberal <- any(results$at_5 > 0.085 | results$at_0.5 > 0.02)
quit(status = as.integer(is_liberal || mean(results$at_5 >= 0.02) < 0.8))
