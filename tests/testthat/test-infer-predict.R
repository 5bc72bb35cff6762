test_that("one new row predicts the same however its levels are written", {
  fit <- lrisk_fit(breaks ~ wool * tension, warpbreaks, uniform())
  rows <- list(
    data.frame(wool = "B", tension = "H"),
    data.frame(tension = factor("H"), wool = factor("B")),
    data.frame(wool = ordered("B", c("B", "Z")), tension = factor("H", c("H", "X", "L"))),
    list(wool = "B", tension = "H")
  )
  for (row in rows) expect_equal(predict(fit, row), c("1" = 18.77778), tolerance = 1e-6)
  expect_error(
    predict(fit, data.frame(wool = "B", tension = "X")), "`tension` has the level \"X\"",
    class = "lrisk_new_level"
  )
  fit <- lrisk_fit(mpg ~ factor(cyl), mtcars, uniform())
  expect_error(predict(fit, data.frame(cyl = 5)), "cyl.*\"5\"", class = "lrisk_new_level")
})

test_that("terms that depend on the data mean the same on new rows", {
  skip_if_not_installed("splines")
  d <- transform(mtcars, gear = factor(gear))
  formula <- mpg ~ scale(wt) + poly(hp, 2) + splines::ns(qsec, 3) + as.integer(gear)
  fit <- lrisk_fit(formula, d, extremile(2))
  for (i in list(1, 30, c(9, 4))) expect_equal(predict(fit, droplevels(d[i, ])), fitted(fit)[i])
  for (name in c("wt", "hp", "qsec", "gear")) {
    new <- d[1:3, ]
    new[2, name] <- NA
    expect_equal(predict(fit, new), replace(fitted(fit)[1:3], 2, NA))
    new[[name]] <- NA
    expect_equal(predict(fit, new), fitted(fit)[1:3] * NA)
  }
  expect_length(predict(fit, d[0, ]), 0)
  fit <- lrisk_fit(mpg ~ poly(wt, hp, degree = 2), d, extremile(2))
  expect_equal(predict(fit, d[4, ]), fitted(fit)[4])
})

test_that("the contrasts are those of training", {
  skip_if_not_installed("withr")
  d <- transform(warpbreaks, late = 1:54 > 20)
  fit <- withr::with_options(
    list(contrasts = c("contr.sum", "contr.poly")),
    lrisk_fit(breaks ~ tension + late, d, uniform())
  )
  expect_equal(predict(fit, d), fitted(fit))
  expect_equal(coef(update(fit, solver = "auto")), coef(fit))
  contrasts(d$tension) <- contr.helmert(3)
  fit <- expect_as_lm(breaks ~ tension, d)
  expect_equal(expect_silent(predict(fit, d)), fitted(fit))
})

test_that("a column that the formula removes is not needed", {
  fit <- lrisk_fit(dist ~ . - id, cbind(cars, id = paste0("car", 1:50)))
  expect_equal(predict(fit, cars), fitted(fit))
  expect_length(predict(lrisk_fit(dist ~ 1, cars), cars[1:3, 0]), 3)
})

test_that("each type of prediction follows from the link", {
  fit <- lrisk_fit(I(am == 1) ~ wt, mtcars, uniform())
  new <- data.frame(wt = c(2, NA, 4), row.names = c("a", "b", "c"))
  link <- predict(glm(am ~ wt, binomial, mtcars), new)
  expect_equal(predict(fit, new, "link"), link, tolerance = 1e-4)
  expect_equal(predict(fit, new), plogis(link), tolerance = 1e-4)
  expect_identical(predict(fit, new, "class"), factor(link > 0))

  fit <- lrisk_fit(Species ~ ., iris, extremile(2), lambda = 0.01)
  new <- iris[c(1, 2, 60, 110), ]
  new[2, 1] <- NA
  odds <- exp(predict(fit, new, "link"))
  expect_equal(predict(fit, new), odds / rowSums(odds))
  expect_equal(predict(fit, new[3, ]), fitted(fit)[60, , drop = FALSE])
  expect_identical(unname(predict(fit, new, "class")), replace(new$Species, 2, NA))
  expect_bad_argument(predict(lrisk_fit(dist ~ speed, cars), type = "class"), "logistic")
})

test_that("an offset that new rows cannot give must be passed", {
  fit <- lrisk_fit(dist ~ speed, cars, offset = 1:50)
  expect_bad_argument(predict(fit, cars), "pass `offset`")
  expect_equal(predict(fit, cars[3:4, ], offset = 3:4), fitted(fit)[3:4])
  expect_bad_argument(predict(lrisk_fit(dist ~ speed, cars), cars, offset = 1:50), "`offset`")
  expect_bad_data(predict(fit, data.frame(speed = Inf), offset = 1), "`speed` is Inf")
})

test_that("standard errors and intervals are those of lm and glm under their covariance", {
  data <- simulated_rows(100)
  data$a[3L] <- NA
  cases <- list(
    squared = glm(y ~ a + offset(b), gaussian, data, na.action = na.exclude),
    logistic = glm(event ~ a + b, binomial, data, na.action = na.exclude),
    poisson = glm(count ~ poly(b, 2) + a, poisson, data, na.action = na.exclude)
  )
  for (loss in names(cases)) {
    reference <- cases[[loss]]
    fit <- lrisk_fit(formula(reference), data, uniform(), loss, na.action = na.exclude)
    for (newdata in list(NULL, data[1:4, ])) {
      ours <- predict(fit, newdata, se.fit = TRUE, interval = "confidence", vcov = vcov(reference))
      theirs <- function(type) {
        predict(reference, if (is.null(newdata)) data else newdata, type, se.fit = TRUE)
      }
      expect_equal(ours$se.fit, theirs("response")$se.fit, tolerance = 1e-5)
      link <- theirs("link")
      limits <- link$fit + link$se.fit %o% c(fit = 0, lwr = -1, upr = 1) * qnorm(0.975)
      expect_equal(ours$fit, family(reference)$linkinv(limits), tolerance = 1e-5)
    }
  }
})

test_that("multinomial standard errors follow the delta method", {
  data <- simulated_rows(300)
  fit <- lrisk_fit(class ~ a, data, esrm(1))
  for (type in c("link", "response")) {
    at <- function(b) c(predict(replace(fit, "coefficients", list(b)), data[1:2, ], type))
    b <- coef(fit)
    slopes <- sapply(1:6, function(j) (at(replace(b, j, b[j] + 1e-6)) - at(b)) / 1e-6)
    result <- predict(
      fit, data[1:2, ], type, se.fit = TRUE, interval = "confidence", method = "corrected"
    )
    expect_equal(c(result$se.fit), sqrt(diag(slopes %*% vcov(fit) %*% t(slopes))), tolerance = 1e-4)
  }
  p <- result$fit[, , "fit"]
  upper <- plogis(qlogis(p) + qnorm(0.975) * result$se.fit / p / (1 - p))
  expect_equal(result$fit[, , "upr"], upper)
  missing <- predict(fit, data.frame(a = c(NA, 0)), interval = "confidence")
  expect_identical(unname(apply(is.na(missing), 1L, mean)), c(1, 0))
})

test_that("intervals need a number to bound, and take any number of rows", {
  fit <- lrisk_fit(event ~ a, simulated_rows(100), uniform())
  expect_bad_argument(predict(fit, type = "class", se.fit = TRUE), "no standard error")
  expect_bad_argument(predict(fit, interval = "prediction"), "\"confidence\"")
  for (n in 0:1) {
    expect_identical(dim(predict(fit, data.frame(a = numeric(n)), interval = "conf")), c(n, 3L))
  }
})

test_that("an object that is an environment is not taken for new rows", {
  dataset <- structure(list2env(list(speed = NULL)), class = c("Dataset", "R6"))
  expect_bad_argument(predict(lrisk_fit(dist ~ speed, cars), dataset), "`Dataset`.*as.data.frame")
})
