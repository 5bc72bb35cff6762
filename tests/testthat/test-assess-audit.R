people <- function(n) {
  d <- data.frame(age = runif(n, 20, 80), sex = sample(c("f", "m"), n, TRUE), height = rnorm(n))
  cbind(d, expected = 1 + 3 * (d$age > 55 & d$sex == "f"))
}

linear <- function(by, losses) lm(losses ~ ., cbind(by, losses))

skip_without_learners <- function() {
  skip_if_not_installed("mgcv")
  skip_if_not_installed("rpart")
}

test_that("the default learner finds a corner, and says who is in it", {
  skip_without_learners()
  withr::local_seed(1)
  d <- people(2000)
  audit <- lrisk_audit(d$expected * rexp(2000), d[1:3])
  expect_true(audit$found)
  expect_lt(abs(audit$estimate - 4), 3 * audit$std.error)
  expect_gt(audit$raw_risk, audit$conf.high)
  expect_setequal(audit$profile$column[1:3], c("age", "sex"))
  expect_gt(sum(audit$rows$risk_weight[d$expected > 1]), 0.9)
  expect_match(printed(audit), "has a higher mean loss .* sex = f (9.|100)% ")
  expect_equal(audit$curve$estimate[audit$curve$size == 0.2], audit$estimate)
  expect_equal(audit$curve$estimate[audit$curve$size == 1], audit$mean_loss)
  withr::local_pdf(NULL)
  plot(audit)
  expect_gt(par("usr")[4], audit$conf.high)
})

test_that("losses without noise have their own risk, and the mean has its usual error", {
  withr::local_seed(1)
  x <- runif(2000)
  for (spectrum in list(superquantile(0.8), extremile(3))) {
    audit <- lrisk_audit(x, x, spectrum, learner = linear)
    expect_equal(audit$estimate, lrisk(x, spectrum), tolerance = 2e-3)
    expect_equal(audit$std.error, lrisk_ci(x, spectrum)$std.error, tolerance = 0.05)
  }
  losses <- x + rnorm(2000)
  mean <- lrisk_audit(losses, x, uniform(), learner = linear)
  expect_equal(mean$estimate, mean(losses))
  expect_equal(mean$std.error, sd(losses) / sqrt(2000), tolerance = 1e-3)
  expect_false(mean$found)
  weighted <- lrisk_audit(x, x, weights = x, learner = linear)
  expect_equal(weighted$estimate, 2 / 3 * (1 - 0.8^1.5) / 0.2, tolerance = 0.01)
})

test_that("a learner that memorises finds nothing in noise, nor in the noise of clusters", {
  withr::local_seed(1)
  nearest <- function(by, losses) function(new) losses[max.col(-abs(outer(new$by, by$by, "-")))]
  runs <- replicate(40, {
    audit <- lrisk_audit(rexp(150), runif(150), learner = nearest)
    c(audit$estimate, audit$found, audit$conf.low < 1 && audit$conf.high > 1)
  })
  expect_equal(mean(runs[1, ]), 1, tolerance = 0.1)
  expect_lte(sum(runs[2, ]), 3)
  expect_gte(sum(runs[3, ]), 34)
  id <- rep(1:100, each = 6)
  audit <- function(...) lrisk_audit(rexp(100)[id], runif(100)[id], learner = nearest, ...)
  expect_true(audit()$found)
  clustered <- audit(cluster = id)
  expect_false(clustered$found)
  expect_true(all(tapply(clustered$rows$fold, id, var) == 0))
  expect_identical(rle(audit(dependent = TRUE)$rows$fold)$lengths, rep(30L, 20))
})

test_that("columns of every kind are taken, and rows are matched by name", {
  skip_without_learners()
  withr::local_seed(1)
  n <- 300
  by <- data.frame(
    "in come" = replace(rlnorm(n), 1:90, NA), loss = 1, id = paste("person", 1:n), flag = 0:1,
    born = as.Date("1980-01-01") + sample(9000, n), rare = c("x", rep("y", n - 2), NA), empty = NA,
    check.names = FALSE, row.names = paste0("row", 1:n)
  )
  losses <- setNames(c(NA, rexp(n - 1) + 4 * is.na(by[-1, 1])), row.names(by))
  expect_warning(audit <- lrisk_audit(rev(losses), by, folds = 2), class = "lrisk_rows_dropped")
  expect_identical(unlist(audit$profile[1, 1:2]), c(column = "in come", level = "(missing)"))
  expect_identical(which(is.na(audit$rows$expected_loss)), 1L)
  flat <- lrisk_audit(rep(2, n), by)
  expect_equal(c(flat$estimate, flat$std.error, flat$found), c(2, 0, 0))
  expect_match(printed(flat), "No subpopulation")
})

test_that("bad arguments of an audit are named", {
  d <- withr::with_seed(1, people(100))
  audit <- function(losses = d$expected, by = d, ...) lrisk_audit(losses, by, ..., learner = linear)
  expect_bad_data(audit(1:3), "`losses` must have one value for each")
  expect_bad_data(audit(replace(d$expected, 2, Inf)), "`losses` is Inf in row 2")
  expect_bad_argument(audit(by = ~age), "data frame")
  expect_bad_argument(audit(spectrum = trimmed(0.5)), "never decreases")
  expect_bad_argument(audit(fold = 3), "`folds`")
  expect_bad_data(audit(folds = 20), "needs 200 rows")
  expect_bad_data(lrisk_audit(d$age, d, learner = function(...) stop("no")), "learner failed")
  expect_bad_data(lrisk_audit(d$age, d, learner = function(...) function(new) 1), "one value")
  expect_warning(audit(by = d$age, spectrum = superquantile(0.99)), class = "lrisk_thin_tail")
})
