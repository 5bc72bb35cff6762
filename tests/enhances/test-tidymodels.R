engine <- function(model, ...) parsnip::set_engine(model, "lrisk", ...)
boston <- transform(MASS::Boston, town = factor(rad), weights = -1)

test_that("linear_reg() predicts as lrisk_fit() does, and as lm() at the level 0", {
  formula <- medv ~ lstat + rm + town
  model <- engine(parsnip::linear_reg(penalty = 0.3, mixture = 0.5), level = 0.7)
  own <- lrisk_fit(formula, boston, superquantile(0.7), lambda = 0.3, l1_ratio = 0.5)
  expect_equal(predict(parsnip::fit(model, formula, boston), boston)$.pred, unname(predict(own)))
  by_columns <- parsnip::fit_xy(model, boston[c("lstat", "rm", "town")], boston$medv)
  expect_equal(predict(by_columns, boston)$.pred, unname(predict(own)))

  weighted <- parsnip::fit(
    engine(parsnip::linear_reg(), level = 0), formula, boston,
    case_weights = parsnip::importance_weights(boston$dis)
  )
  expect_equal(coef(weighted$fit), coef(lm(formula, boston, weights = dis)))
  expect_equal(
    as.matrix(predict(weighted, boston[1:3, ], "conf_int", level = 0.9)),
    predict(weighted$fit, boston[1:3, ], interval = "confidence", level = 0.9)[, -1],
    ignore_attr = TRUE
  )
})

test_that("the engine takes another spectrum and loss", {
  model <- engine(parsnip::linear_reg(), spectrum = extremile(2), loss = "absolute")
  expect_equal(
    coef(parsnip::fit(model, dist ~ speed, cars)$fit),
    coef(lrisk_fit(dist ~ speed, cars, extremile(2), "absolute"))
  )
  both <- engine(parsnip::linear_reg(), spectrum = extremile(2), level = 0.5)
  expect_error(parsnip::fit(both, dist ~ speed, cars), "not both")
})

test_that("the classifiers give the probabilities of glm() and of predict()", {
  pima <- MASS::Pima.tr
  fitted <- parsnip::fit(engine(parsnip::logistic_reg(), level = 0), type ~ glu + bmi, pima)
  yes <- unname(fitted(glm(type ~ glu + bmi, binomial, pima)))
  expect_equal(c(predict(fitted, pima, "prob")), list(.pred_No = 1 - yes, .pred_Yes = yes),
               tolerance = 1e-6)
  expect_equal(predict(fitted, pima)$.pred_class, factor(yes > 0.5, labels = c("No", "Yes")))

  model <- engine(parsnip::multinom_reg(penalty = 0.01), level = 0.3)
  own <- lrisk_fit(Species ~ ., iris, superquantile(0.3), lambda = 0.01)
  fitted <- parsnip::fit(model, Species ~ ., iris)
  expect_equal(as.matrix(predict(fitted, iris, "prob")), predict(own), ignore_attr = TRUE)
  expect_equal(predict(fitted, iris)$.pred_class, unname(predict(own, type = "class")))
  # A resample may lack a class.
  lacking <- predict(parsnip::fit(model, Species ~ ., iris[51:150, ]), iris[51, ], "prob")
  expect_equal(c(lacking$.pred_setosa, sum(lacking)), c(0, 1))
})

test_that("the metrics are means of the worst rows, and yardstick's own under uniform()", {
  rows <- data.frame(y = quakes$stations, e = 40 * quakes$mag - 150, w = quakes$depth)
  worst <- sort((rows$y - rows$e)^2, decreasing = TRUE)[1:100]
  expect_equal(tail_rmse(rows, y, e)$.estimate, sqrt(mean(worst)))
  rows$e[1] <- NA
  expect_equal(tail_rmse(rows, y, e, na_rm = FALSE)$.estimate, NA_real_)
  plain <- yardstick::metric_tweak("plain", tail_rmse, spectrum = uniform())
  both <- yardstick::metric_set(plain, yardstick::rmse)(rows, y, e, case_weights = w)
  expect_equal(both$.estimate[1], both$.estimate[2])

  plain <- yardstick::metric_tweak("plain", tail_log_loss, spectrum = uniform())
  metrics <- yardstick::metric_set(plain, yardstick::mn_log_loss)
  two <- yardstick::two_class_example
  for (both in list(
    metrics(two, truth, Class1), metrics(two, truth, Class2, event_level = "second"),
    metrics(yardstick::hpc_cv, obs, VF:L)
  )) {
    expect_equal(both$.estimate[1], both$.estimate[2])
  }
  losses <- -log(ifelse(two$truth == "Class1", two$Class1, two$Class2))
  expect_equal(tail_log_loss(two, truth, Class1)$.estimate, mean(tail(sort(losses), 50)))
})

test_that("a workflow tunes the level on resamples, and the metric decides which wins", {
  set.seed(1)
  houses <- modeldata::ames[c("Sale_Price", "Gr_Liv_Area", "Year_Built")]
  folds <- rsample::vfold_cv(houses, 3)
  flow <- workflows::workflow(Sale_Price ~ ., engine(parsnip::linear_reg(), level = tune::tune()))
  tuned <- tune::tune_grid(
    flow, folds, grid = data.frame(level = c(0, 0.8)),
    metrics = yardstick::metric_set(tail_rmse, yardstick::rmse)
  )
  expect_equal(tune::select_best(tuned, metric = "tail_rmse")$level, 0.8)
  expect_equal(tune::select_best(tuned, metric = "rmse")$level, 0)
  by_hand <- vapply(folds$splits, function(split) {
    fit <- lrisk_fit(Sale_Price ~ ., rsample::analysis(split), superquantile(0.8))
    held_out <- rsample::assessment(split)
    sqrt(lrisk((held_out$Sale_Price - predict(fit, held_out))^2, superquantile(0.9)))
  }, 0)
  expect_equal(tune::show_best(tuned, metric = "tail_rmse", n = 1)$mean, mean(by_hand))
})

test_that("dials proposes the penalty, the mixture and the level", {
  set.seed(1)
  model <- engine(parsnip::logistic_reg(penalty = tune::tune(), mixture = tune::tune()),
                  level = tune::tune())
  parameters <- tune::extract_parameter_set_dials(model)
  expect_equal(parameters$id, c("penalty", "mixture", "level"))
  tuned <- tune::tune_grid(
    model, type ~ glu + bmi, rsample::vfold_cv(MASS::Pima.tr, 2), grid = 3,
    param_info = update(parameters, level = tail_level(c(0, 0.1)),
                        penalty = dials::penalty(c(-4, -2))),
    metrics = yardstick::metric_set(tail_log_loss, yardstick::accuracy)
  )
  expect_true(all(is.finite(tune::collect_metrics(tuned)$mean)))
  expect_length(unique(tune::collect_metrics(tuned)$level), 3)
})

test_that("the engine gives standard errors, reads groups in the data, and takes interactions", {
  model <- engine(parsnip::linear_reg(), level = 0)
  fitted <- parsnip::fit(model, dist ~ speed, cars)
  expect_equal(
    predict(fitted, cars[1:3, ], "conf_int", std_error = TRUE)$.std_error,
    unname(predict(fitted$fit, cars[1:3, ], se.fit = TRUE)$se.fit)
  )
  pima <- MASS::Pima.tr
  fitted <- parsnip::fit(engine(parsnip::logistic_reg(), level = 0), type ~ glu, pima)
  limits <- predict(fitted, pima[1:3, ], "conf_int")
  own <- unname(predict(fitted$fit, pima[1:3, ], interval = "confidence"))
  expect_equal(cbind(limits$.pred_lower_Yes, 1 - limits$.pred_lower_No), own[, 2:3])

  by_chick <- parsnip::fit(
    engine(parsnip::linear_reg(), groups = Chick), weight ~ Time, ChickWeight
  )
  expect_equal(coef(by_chick$fit), coef(lrisk_fit(weight ~ Time, ChickWeight, groups = Chick)))

  crossed <- parsnip::fit(workflows::workflow(breaks ~ wool * tension, model), warpbreaks)
  expect_equal(
    predict(crossed, warpbreaks)$.pred, unname(fitted(lm(breaks ~ wool * tension, warpbreaks)))
  )
})

test_that("an Arrow dataset is refused as new data", {
  skip_if_not_installed("arrow")
  folder <- withr::local_tempdir()
  arrow::write_dataset(cars, folder)
  fit <- lrisk_fit(dist ~ speed, cars)
  expect_error(predict(fit, arrow::open_dataset(folder)), "to_duckdb", class = "lrisk_unsupported")
})

test_that("parsnip gives prediction intervals", {
  fitted <- parsnip::fit(
    parsnip::set_engine(parsnip::linear_reg(), "lrisk"), stations ~ mag, quakes
  )
  limits <- predict(fitted, quakes, type = "pred_int", level = 0.8)
  covered <- quakes$stations >= limits$.pred_lower & quakes$stations <= limits$.pred_upper
  expect_equal(mean(covered), 0.8, tolerance = 0.02)
})
