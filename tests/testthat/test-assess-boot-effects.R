skip_if_not_installed("mgcv")

# `z` is constant within the levels of `g`, so their effects make most of its error.
levelled_rows <- function(levels, each) {
  set.seed(1)
  d <- data.frame(g = gl(levels, each), x = rnorm(levels * each))
  d$z <- rnorm(levels)[d$g]
  d$y <- d$z + 2 * rnorm(levels)[d$g] + rnorm(nrow(d))
  d
}

# In a balanced design, the mixed model is least squares on the levels' means.
between_errors <- function(d) {
  standard_errors(lm(y ~ z, aggregate(cbind(y, z) ~ g, d, mean)))
}

expect_errors_near <- function(boot, expected) {
  expect_lt(max(abs(log(standard_errors(boot)[names(expected)] / expected))), 0.2)
}

test_that("the bootstrap includes the variance of a random effect", {
  d <- levelled_rows(40, 6)
  fit <- lrisk_fit(y ~ z + s(g, bs = "re"), d, uniform())
  expect_errors_near(lrisk_boot(fit, 200), between_errors(d))
  expect_errors_near(lrisk_boot(fit, 200, groups = d$g), between_errors(d))
})

test_that("the mean of a given level keeps the error of that level's rows", {
  d <- levelled_rows(20, 25)
  fit <- lrisk_fit(y ~ s(g, bs = "re"), d, uniform())
  replicates <- lrisk_boot(fit, 100)$replicates
  means <- replicates[, 1] + replicates[, -1]
  expect_equal(unname(colMeans(means)), as.vector(tapply(d$y, d$g, mean)), tolerance = 0.05)
  expect_equal(mean(apply(means, 2, sd)), 1 / sqrt(25), tolerance = 0.15)
})

test_that("an effect's estimated variance is that of the analysis of variance", {
  d <- levelled_rows(40, 3)
  d$y <- d$y + rnorm(nrow(d), sd = 3)
  squares <- anova(lm(y ~ g, d))[["Mean Sq"]]
  fit <- lrisk_fit(y ~ s(g, bs = "re"), d, uniform())
  problem <- boot_problem(fit, list(is_default = TRUE), environment())
  expect_equal(problem$effects$spread, c(0, rep(sqrt(-diff(squares) / 3), 40)), tolerance = 0.02)
})

test_that("a level that is drawn twice counts as two levels", {
  d <- levelled_rows(12, 4)
  fit <- lrisk_fit(y ~ z + s(g, bs = "re", sp = 3), d, uniform())
  problem <- boot_problem(fit, list(groups = d$g, is_default = FALSE), environment())
  rows <- unlist(split(seq_len(48), d$g)[c(1, 1, 1, 2, 2, 3:9)])
  peer <- mgcv::gam(y ~ z + s(g, bs = "re", sp = 3), data = transform(d[rows, ], g = gl(12, 4)))
  replicate <- problem$solve(design_rows(problem$design, rows), problem)
  expect_equal(replicate[1:2], coef(peer)[1:2], tolerance = 1e-6, ignore_attr = TRUE)
})

test_that("an effect that crosses the resampled clusters keeps its variance", {
  d <- levelled_rows(40, 6)
  visit <- gl(6, 1, nrow(d))
  fit <- lrisk_fit(y ~ z + s(g, bs = "re"), d, uniform())
  expect_errors_near(lrisk_boot(fit, 200, groups = visit), between_errors(d))
})

test_that("sparse effects, tails, trials and classes have that variance too", {
  d <- levelled_rows(201, 3)
  wide <- lrisk_fit(y ~ z + s(g, bs = "re"), d, uniform())
  expect_errors_near(lrisk_boot(wide, 100), between_errors(d))

  d <- levelled_rows(20, 15)
  shortfall <- lrisk_shortfall(y ~ z + s(g, bs = "re"), d, c(0.5, 0.7))
  errors <- matrix(standard_errors(lrisk_boot(shortfall, 60)), ncol = 2)[1:2, ]
  expect_lt(max(abs(log(errors / between_errors(d)))), 0.3)

  d$events <- rbinom(nrow(d), 10, plogis(d$y / 4))
  counts <- lrisk_fit(cbind(events, 10 - events) ~ z + s(g, bs = "re"), d, uniform())
  expect_errors_near(lrisk_boot(counts, 100), between_errors(d) / 4)

  d$class <- cut(d$y + rlogis(nrow(d)), c(-Inf, -1, 1, Inf))
  classes <- lrisk_fit(class ~ z + s(g, bs = "re"), d, uniform())
  slopes <- grep(":z$", names(standard_errors(classes)), value = TRUE)[c(1, 3)]
  expect_errors_near(lrisk_boot(classes, 100), standard_errors(classes)[slopes])
})
