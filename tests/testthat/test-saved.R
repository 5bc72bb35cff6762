# The fixtures are objects as released versions saved them. They are never made again.
saved <- function(name) readRDS(testthat::test_path("fixtures", paste0(name, ".rds")))

expect_whole <- function(old, new) {
  testthat::expect_identical(class(old), class(new))
  testthat::expect_identical(setdiff(names(new), names(upgrade(old))), character())
  testthat::expect_output(print(old), "Call:")
}

test_that("a fit of format 1 predicts, gives standard errors and refits", {
  fit <- saved("fit-v1")
  fresh <- lrisk_fit(log(breaks) ~ wool + tension, warpbreaks, extremile(2))
  expect_whole(fit, fresh)
  new <- data.frame(wool = "B", tension = c("L", "H"))
  expect_equal(unname(predict(fit, new)), 3.5850471 - 0.1457379 - c(0, 0.4955944), tolerance = 1e-7)
  expect_equal(vcov(fit), vcov(fresh), tolerance = 1e-4)
  expect_equal(
    coef(update(fit, spectrum = uniform())), coef(lm(log(breaks) ~ wool + tension, warpbreaks))
  )
})

test_that("a path of format 1 predicts, and gives its points as fits", {
  path <- saved("path-v1")
  fresh <- lrisk_path(mpg ~ poly(wt, 2) + hp, mtcars, superquantile(0.5), c(1, 0.1), l1_ratio = 1)
  expect_whole(path, fresh)
  b <- c(23.90400740, -23.49801144, 7.08025527, -0.02415744)
  expected <- drop(model.matrix(~ poly(wt, 2) + hp, mtcars) %*% b)[1:3]
  expect_equal(predict(path, mtcars[1:3, ])[, 2], expected, tolerance = 1e-7)
  point <- lrisk_extract(path, lambda = 0.1)
  expect_equal(predict(point, mtcars[1:3, ]), expected, tolerance = 1e-5)
})

test_that("a cross-validation of format 1 predicts from its best point", {
  cv <- saved("cv-v1")
  expect_warning(fresh <- lrisk_cv(
    dist ~ speed, cars, superquantile(0.5), 10^(1:-2),
    measure = superquantile(0.8), folds = rep_len(1:5, 50)
  ), "smallest")
  expect_whole(cv, fresh)
  expect_equal(cv$points$estimate, fresh$points$estimate, tolerance = 1e-5)
  expect_equal(unname(predict(cv, data.frame(speed = 10))), 39.07998 - 16.03398, tolerance = 1e-6)
})

test_that("the other results of format 1 print, and answer their methods", {
  old <- saved("results-v1")
  for (result in old) expect_output(print(result), "[0-9]")
  fresh <- lrisk_shortfall(dist ~ speed, cars, p = 0.5)
  expect_whole(old$shortfall, fresh)
  new <- data.frame(speed = c(10, 20))
  limits <- function(fit) predict(fit, new, interval = "confidence")
  expect_equal(limits(old$shortfall), limits(fresh), tolerance = 1e-6)
  expect_equal(coef(summary(old$shortfall)), coef(summary(fresh)), tolerance = 1e-6)
  expect_equal(
    coef(summary(saved("fit-v1"), vcov = old$boot))[, 2L], apply(old$boot$replicates, 2L, sd)
  )
  expect_identical(dim(confint(old$boot)), c(4L, 2L))
  # Its groups stay sampled, though they are few and large.
  expect_match(printed(summary(old$grouped)), "no standard errors|by group")
  fresh <- lrisk_fit(breaks ~ wool, warpbreaks, extremile(2), "poisson", groups = tension)
  expect_equal(predict(old$grouped, warpbreaks), predict(fresh, warpbreaks), tolerance = 1e-4)
})

test_that("the results of format 2 give what they gave when they were saved", {
  old <- saved("results-v2")
  for (case in old) {
    expect_identical(case$result$format_version, 2L)
    expect_output(print(case$result), "Call:")
    expect_equal(predict(case$result, case$newdata), case$predicted)
    if (inherits(case$result, "lrisk_fit")) {
      refit <- update(case$result, control = lrisk_control(tol = 1e-10))
      expect_equal(predict(refit, case$newdata), case$predicted, tolerance = 1e-3)
      expect_true(all(is.finite(coef(summary(case$result)))))
    }
  }
  expect_true(old$fixed_groups$result$fixed_groups)
  expect_identical(old$counts$result$ntrials, 120)
})

test_that("the results of format 3 give what they gave when they were saved", {
  skip_if_not_installed("mgcv")
  old <- saved("results-v3")
  for (case in old) {
    version <- c(case$result[["format_version"]], attr(case$result, "format_version"))
    expect_identical(version, 3L)
    expect_output(print(case$result), "[0-9]")
    if (!is.null(case$newdata)) expect_equal(predict(case$result, case$newdata), case$predicted)
    if (is_model(case$result)) {
      set.seed(1)
      expect_equal(predict(update(case$result), case$newdata), case$predicted, tolerance = 1e-4)
    }
  }
})

test_that("the results of format 4 give what they gave when they were saved", {
  skip_if_not_installed("mgcv")
  for (case in saved("results-v4")) {
    expect_identical(case$result$format_version, 4L)
    expect_output(print(case$result), "[0-9]")
    expect_equal(predict(case$result, case$newdata), case$predicted)
  }
})

# The names of a result's fields, and of those of the results and smooths that it holds.
all_fields <- function(result) {
  parts <- c(
    result[intersect(names(result), c("path", "template", "inputs", "loss", "control"))],
    list(fit = result[["fits"]][[1L]], smooth = result[["smooths"]][[1L]])
  )
  parts <- Filter(is.list, parts)
  inner <- Map(function(part, name) paste(name, all_fields(unclass(part))), parts, names(parts))
  c(names(result), unlist(inner, use.names = FALSE))
}

test_that("after upgrade(), a result of any format has every field of a new one", {
  skip_if_not_installed("mgcv")
  withr::local_seed(1)
  withr::local_pdf(NULL)
  old <- c(
    lapply(c("fit-v1", "path-v1", "cv-v1"), saved), saved("results-v1")[c("shortfall", "grouped")],
    lapply(c(saved("results-v2"), saved("results-v3")), `[[`, "result")
  )
  old$backtest <- NULL
  data <- list(
    doses = data.frame(dose = 1:6, dead = c(1, 4, 9, 13, 18, 20)), chicks = ChickWeight,
    cosh_loss = old$custom$loss, sf = old$shortfall, r = diff(log(EuStockMarkets))
  )
  for (result in old) {
    fresh <- suppressWarnings(eval(result$call, data), "lrisk_warning")
    lacking <- setdiff(all_fields(unclass(fresh)), all_fields(unclass(upgrade(result))))
    expect_identical(lacking, character(), label = deparse1(result$call))
    suppressWarnings(expect_no_error(plot(result)), "lrisk_warning")
  }
  first <- saved("results-v1")
  fit <- lrisk_fit(dist ~ speed, cars)
  expect_setequal(names(upgrade(first$boot)), names(lrisk_boot(fit, 2)))
  expect_setequal(names(upgrade(first$summary)), names(summary(fit)))
  minimum <- lrisk_minimize(0, function(b) (cars$dist - b)^2, function(b) 2 * (b - cars$dist))
  expect_setequal(names(upgrade(first$minimum)), names(minimum))
})

test_that("studies saved without their replicates keep their figures, print and plot", {
  withr::local_seed(1)
  withr::local_pdf(NULL)
  old <- saved("studies-v3")
  fresh <- list(
    sample = lrisk_consistency(qexp, superquantile(0.9), 50, 2),
    fit = lrisk_fit_consistency(generate_line, y ~ x, extremile(2), 50, 2),
    batch = lrisk_batch_bias(rivers, superquantile(0.9), 4)
  )
  for (name in names(old)) {
    study <- upgrade(old[[name]])
    expect_setequal(names(study), names(fresh[[name]]))
    for (field in intersect(c("table", "coefficients"), names(study))) {
      expect_setequal(names(study[[field]]), names(fresh[[name]][[field]]))
      expect_identical(study[[field]][names(old[[name]][[field]])], old[[name]][[field]])
    }
    expect_identical(as.data.frame(old[[name]]), study$table)
    expect_silent(plot(old[[name]]))
  }
  expect_match(printed(old$sample), "50 0.04 \\(0.10\\) .* 50 0.825 \\(0.061\\) .* -1.06")
  expect_match(printed(old$fit), "extremile\\(2\\) fit.* 50 0.0432 \\(0.0082\\)")
  for (type in c("bias", "variance", "coverage")) expect_silent(plot(old$sample, type))
  for (type in c("excess_risk", "coverage")) expect_silent(plot(old$fit, type))
  expect_bad_argument(plot(old$sample, "qq"), "without its replicates")
})

test_that("a result of format 3 loses its private columns in update()", {
  old <- saved("private-v3")
  has_secret <- function(fit) length(grepRaw("SECRET", serialize(fit, NULL))) > 0L
  for (fit in old) {
    expect_true(has_secret(fit))
    clean <- update(fit)
    expect_false(has_secret(clean))
    expect_equal(predict(clean, cars), predict(fit, cars))
  }
})
