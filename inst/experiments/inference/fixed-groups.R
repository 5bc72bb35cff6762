# The coverage of confint()'s default 95% intervals for the fit that protects the worst of four
# fixed groups, with 1,000 replicates a case. Every fit counts, whether it warned or not, and a
# missing interval is a miss. Fails if a coefficient's coverage is outside its range.
#
#   Rscript fixed-groups.R [CASE...]

library(lrisk)

sizes <- c(200, 150, 300, 150)
reps <- 1000
allowed <- c(0.92, 0.98)
worst_of_four <- superquantile(0.75)

# In each group y = shift + x + sd * error, with x and the error standard normal. A line with slope
# 1 and intercept a has the mean loss ((shift - a)^2 + sd^2) / 2 there, and `truth` has the
# coefficients that make the largest of those least.
cases <- list(
  # The first group is the worst even at its own best line.
  one_worst = list(shift = c(1, 0, 0.5, 0), sd = c(2, 1, 1, 1), truth = c(1, 1)),
  # The first two pull apart, and the best line gives them the same loss.
  two_opposed = list(shift = c(1, -1, 0, 0), sd = c(1, 1, 1, 1), truth = c(0, 1)),
  # The first two have the same distribution, so they tie at every line.
  two_alike = list(shift = c(1, 1, 0.5, 0), sd = c(2, 2, 1, 1), truth = c(1, 1))
)

covers <- function(case) {
  group <- rep(seq_along(sizes), sizes)
  data <- data.frame(group, x = rnorm(length(group)))
  data$y <- data$x + rnorm(length(group), case$shift[group], case$sd[group])
  fit <- lrisk_fit(y ~ x, data, worst_of_four, groups = group)
  stopifnot(fit$fixed_groups)
  limits <- confint(fit)
  covered <- limits[, 1] <= case$truth & case$truth <= limits[, 2]
  covered & !is.na(covered)
}

run_case <- function(case) {
  set.seed(1)
  rowMeans(replicate(reps, suppressWarnings(covers(case), "lrisk_warning")))
}

chosen <- commandArgs(trailingOnly = TRUE)
if (length(chosen) > 0) cases <- cases[match.arg(chosen, names(cases), several.ok = TRUE)]
results <- do.call(rbind, lapply(cases, run_case))
print(results, digits = 3)
quit(status = as.integer(any(results < allowed[1] | results > allowed[2])))
