# The share of held-out rows that 90% prediction intervals of the default fit cover, on real data,
# by ten-fold cross-validation. Fails outside 88% to 92%.

library(lrisk)

surveys <- new.env()
data("CPS1988", "NMES1988", package = "AER", envir = surveys)
data("concrete", "ames", package = "modeldata", envir = surveys)

models <- list(
  Boston = list(medv ~ ., MASS::Boston),
  quakes = list(stations ~ s(mag) + depth, quakes),
  concrete = list(compressive_strength ~ ., surveys$concrete),
  ames = list(Sale_Price ~ log(Gr_Liv_Area) + Year_Built + Bldg_Type, surveys$ames, loss = "gamma"),
  CPS1988 = list(wage ~ education + experience + ethnicity + parttime, surveys$CPS1988),
  NMES1988 = list(visits ~ chronic + health + age + insurance, surveys$NMES1988, loss = "poisson")
)

set.seed(1)
coverage <- vapply(models, function(model) {
  data <- as.data.frame(model[[2]])
  y <- data[[all.vars(model[[1]])[1]]]
  folds <- sample(rep_len(1:10, nrow(data)))
  mean(unlist(lapply(1:10, function(fold) {
    fit <- lrisk_fit(model[[1]], data[folds != fold, ], loss = model$loss)
    limits <- predict(fit, data[folds == fold, ], interval = "prediction", level = 0.9)
    y[folds == fold] >= limits[, "lwr"] & y[folds == fold] <= limits[, "upr"]
  })))
}, 0)
print(round(coverage, 3))
quit(status = as.integer(any(coverage < 0.88 | coverage > 0.92)))
