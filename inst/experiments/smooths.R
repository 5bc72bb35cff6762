# Scores lm(), gam(), and the linear and the smooth superquantile(0.9) fit by five-fold
# cross-validation on real data: the mean of the worst 10% of the held-out squared errors. Fails if
# the smooth fit's is above 0.95 of gam()'s in the geometric mean. The smooth fit to the mean,
# with uniform(), tells the gain of the spectrum from that of the choice of smoothness.

source(
  file.path(dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))), "common.R")
)
library(mgcv)

surveys <- new.env()
data("NMES1988", "CPS1988", package = "AER", envir = surveys)
health <- c("visits", "chronic", "age", "income", "school", "health", "gender", "insurance")
energy <- read_data("energy.csv")

# Each is a response and its data, in which every other column is a predictor.
sets <- list(
  quakes = list("stations", quakes),
  yacht = list("resistance", read_data("yacht.csv")),
  energy = list("cooling_load", energy[names(energy) != "heating_load"]),
  concrete = list("strength", read_data("concrete.csv")),
  power = list("PE", read_data("power.csv")),
  kin8nm = list("y", read_data("kin8nm.csv")),
  protein = list("RMSD", read_data("protein.csv.gz")),
  NMES1988 = list("visits", surveys$NMES1988[health]),
  CPS1988 = list("wage", surveys$CPS1988),
  Boston = list("medv", MASS::Boston),
  airquality = list("Ozone", na.omit(airquality)),
  mcycle = list("accel", MASS::mcycle)
)
tail <- superquantile(0.9)
# A training set must have ten distinct values for a smooth of the default size.
least_distinct <- 12

held_out_tails <- function(response, data) {
  predictors <- setdiff(names(data), response)
  curved <- vapply(
    data[predictors], function(x) is.numeric(x) && length(unique(x)) >= least_distinct, NA
  )
  linear <- reformulate(predictors, response)
  smooth <- reformulate(ifelse(curved, paste0("s(", predictors, ")"), predictors), response)
  set.seed(1)
  folds <- sample(rep_len(1:5, nrow(data)))
  errors <- do.call(rbind, lapply(1:5, function(fold) {
    train <- data[folds != fold, ]
    test <- data[folds == fold, ]
    fits <- list(
      lm = lm(linear, train), gam = gam(smooth, data = train),
      mean = lrisk_fit(smooth, train, uniform()),
      linear = lrisk_fit(linear, train, tail), smooth = lrisk_fit(smooth, train, tail)
    )
    sapply(fits, function(fit) (test[[response]] - predict(fit, test))^2)
  }))
  c(rows = nrow(data), lrisk(errors, tail))
}

risks <- t(sapply(sets, function(set) suppressWarnings(held_out_tails(set[[1]], set[[2]]))))
ratios <- cbind(
  risks[, c("linear", "gam", "mean", "smooth")] / risks[, "lm"],
  "smooth / gam" = risks[, "smooth"] / risks[, "gam"]
)
cat("Held-out tail risk over that of lm()\n")
print(cbind(rows = risks[, "rows"], round(ratios, 3)))
overall <- exp(colMeans(log(ratios)))
cat("\nGeometric means\n")
print(round(overall, 3))
quit(status = as.integer(overall[["smooth / gam"]] > 0.95))
