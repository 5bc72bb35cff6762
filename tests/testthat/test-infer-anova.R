data <- simulated_rows(500)
p_values <- function(table) table[["Pr(>Chisq)"]]

test_that("Wald's test of a term is the quadratic form in its coefficients", {
  fit <- lrisk_fit(y ~ b + class + poly(a, 2), data, superquantile(0.5))
  wald <- function(i) drop(coef(fit)[i] %*% solve(vcov(fit)[i, i], coef(fit)[i]))
  table <- allow_thin(anova(fit, method = "corrected"))
  expect_identical(rownames(table), c("b", "class", "poly(a, 2)"))
  expect_equal(table$Chisq, c(wald(2L), wald(3:4), wald(5:6)))
  expect_equal(p_values(table), pchisq(table$Chisq, c(1, 2, 2), lower.tail = FALSE))
  expect_match(printed(table), "Wald tests of each term")
  expect_identical(nrow(anova(update(fit, . ~ 1))), 0L)
  expect_bad_argument(anova(fit, test = "F"), "`test`")
})

test_that("a term of one column has the test of its coefficient", {
  fit <- lrisk_fit(y ~ b + exp(a), data)
  for (method in c("auto", "score")) {
    z <- coef(summary(fit, method = method))[-1L, "z value"]
    expect_equal(anova(fit, method = method)$Chisq, unname(z^2))
  }
})

test_that("drop1 tests the terms that drop1 of lm does", {
  formula <- y ~ w + b * class
  fit <- lrisk_fit(formula, data, extremile(2))
  table <- drop1(fit)
  expect_identical(rownames(table), rownames(drop1(lm(formula, data)))[-1L])
  expect_equal(table$Chisq, anova(fit)[rownames(table), "Chisq"])
  expect_identical(rownames(drop1(fit, ~w)), "w")
  expect_identical(rownames(drop1(fit, "b")), "b")
  expect_bad_argument(drop1(fit, "a"), "`scope`")
})

test_that("nested fits get the test of what the larger adds, in either order", {
  smaller <- lrisk_fit(y ~ a, data, superquantile(0.8))
  larger <- update(smaller, . ~ . + poly(b, 2))
  table <- anova(smaller, larger)
  expect_equal(table$Risk, c(smaller$risk, larger$risk))
  expect_equal(table$Chisq, c(NA, anova(larger)$Chisq[2L]))
  expect_equal(anova(larger, smaller)$Chisq, table$Chisq)
  expect_identical(anova(update(smaller, . ~ 1), smaller, larger)$Df, c(NA, 1, 2))
})

test_that("a model may lie in the span of another that has none of its columns", {
  line <- lrisk_fit(y ~ b + a, data, superquantile(0.8))
  curve <- update(line, . ~ b + poly(a, 3))
  added <- update(line, . ~ . + cbind(a^2, a^3))
  for (method in c("plain", "score")) {
    test <- function(larger) suppressWarnings(anova(line, larger, method = method))$Chisq[2L]
    expect_lt(abs(sqrt(test(curve)) - sqrt(test(added))), 0.1)
  }
  classes <- lrisk_fit(class ~ a, data, uniform())
  expect_equal(
    anova(classes, update(classes, . ~ poly(a, 2)))$Chisq,
    anova(classes, update(classes, . ~ . + I(a^2)))$Chisq,
    tolerance = 1e-4
  )
})

test_that("with lm's covariance, nested least squares fits have its F test", {
  formulas <- c(y ~ a, y ~ poly(a, 2) + class)
  fits <- lapply(formulas, lrisk_fit, data, uniform())
  models <- lapply(formulas, lm, data)
  table <- anova(fits[[1L]], fits[[2L]], vcov = vcov(models[[2L]]))
  expect_equal(table$Chisq / table$Df, anova(models[[1L]], models[[2L]])$F)
})

test_that("fits that are not nested are refused", {
  fit <- lrisk_fit(y ~ a, data, extremile(2))
  expect_bad_argument(anova(fit, update(fit, . ~ b + w)), "not nested.*lrisk_compare")
  expect_bad_argument(anova(fit, update(fit, log(y + 5) ~ a + b)), "different responses")
  expect_bad_argument(anova(fit, update(fit, . ~ . + b, subset = -1)), "different rows")
  expect_bad_argument(anova(fit, update(fit, . ~ . + b, spectrum = esrm(1))), "different spectra")
  expect_bad_argument(anova(fit, update(fit, . ~ . + b, weights = w)), "different weights")
  other <- lrisk_fit(y ~ a + b, transform(data, a = rev(a)), extremile(2))
  expect_bad_argument(anova(fit, other), "not nested")
})
