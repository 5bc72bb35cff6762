# Takes a data set as the population and its superquantile(0.9) fit as the truth, and draws samples
# from it. Fails if the mean coverage of the default 95% intervals is outside 93% to 97.5%, or if a
# coefficient's is under 88%.

source("real-data.R")

populations <- list(
  log_wage = list(
    log(wage) ~ education + experience + I(experience^2) + ethnicity + parttime, surveys$CPS1988
  ),
  wage = list(wage ~ education + experience + ethnicity + smsa, surveys$CPS1988),
  visits = list(visits ~ chronic + age + income + school, surveys$NMES1988),
  protein = list(RMSD ~ F1 + F3 + F4 + F7 + F8, read_data("protein.csv.gz")),
  power = list(PE ~ AT + V + AP + RH, read_data("power.csv"))
)

# A missing interval does not cover.
coverage <- function(n, population) {
  formula <- populations[[population]][[1]]
  data <- populations[[population]][[2]][all.vars(formula)]
  truth <- coef(lrisk_fit(formula, data, superquantile(0.9)))
  covered <- replicate(replicates, {
    drawn <- data[sample(nrow(data), n, replace = TRUE), ]
    fit <- lrisk_fit(formula, drawn, superquantile(0.9))
    vapply(c("auto", "plain"), function(method) {
      limits <- confint(fit, method = method)
      (limits[, 1] <= truth & truth <= limits[, 2]) %in% TRUE
    }, logical(length(truth)))
  })
  shares <- rowMeans(covered, dims = 2)
  c(
    mean = mean(shares[, "auto"]), lowest = min(shares[, "auto"]),
    plain_mean = mean(shares[, "plain"]), plain_lowest = min(shares[, "plain"])
  )
}

cells <- expand.grid(n = c(600, 2000), population = names(populations), stringsAsFactors = FALSE)
results <- run_cells(cells, coverage)
quit(status = as.integer(any(results$mean < 0.93 | results$mean > 0.975 | results$lowest < 0.88)))
