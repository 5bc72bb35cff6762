chicks <- as.data.frame(ChickWeight)
train <- chicks[chicks$Time %% 4 == 0, ]
test <- chicks[chicks$Time %% 4 != 0, ]
plain <- lm(weight ~ Time, train)
by_diet <- lrisk_fit(weight ~ Time, train, extremile(3), groups = Diet)
by_chick <- update(by_diet, groups = Chick)
losses_of <- function(fit) (test$weight - predict(fit, test))^2 / 2
compare <- function(..., spectrum = uniform(), newdata = test) {
  lrisk_compare(..., newdata = newdata, spectrum = spectrum)
}

test_that("sampled groups are scored, and paired, by their mean losses", {
  means <- sapply(list(plain, by_chick), function(fit) {
    tapply(losses_of(fit), droplevels(test$Chick), mean)
  })
  result <- compare(plain, by_chick)
  expect_equal(result$risk, colMeans(means))
  expect_equal(result$std.error[2L], t.test(means[, 2L] - means[, 1L])$stderr)
  tail <- compare(plain, by_chick, spectrum = superquantile(0.8))
  expect_equal(tail$risk, apply(means, 2L, function(x) mean(sort(x)[41:50])))
})

test_that("fixed groups are paired within each", {
  change <- split(losses_of(by_diet) - losses_of(plain), test$Diet)
  variances <- vapply(change, function(x) var(x) / length(x), 0)
  result <- compare(plain, by_diet)
  expect_equal(result$difference[2L], mean(vapply(change, mean, 0)))
  expect_equal(result$std.error[2L], sqrt(sum(variances)) / 4)
  sized <- compare(plain, by_diet, group_weights = "size")
  expect_equal(sized$std.error[2L], sqrt(sum(variances * (lengths(change) / nrow(test))^2)))
})

test_that("scoring by group can reverse the verdict by row", {
  set.seed(1)
  draw <- function() {
    data <- data.frame(x = rnorm(1000), kind = rep(c("common", "rare"), c(950, 50)))
    data$y <- data$x + 2 * (data$kind == "rare") + rnorm(1000)
    data
  }
  data <- draw()
  fits <- list(lm(y ~ x, data), lrisk_fit(y ~ x, data, superquantile(0.5), groups = kind))
  new <- draw()
  expect_lt(compare(fits, newdata = new, spectrum = superquantile(0.5))$conf.high[2L], 0)
  by_row <- compare(fits, newdata = new, spectrum = superquantile(0.5), groups = FALSE)
  expect_gt(by_row$conf.low[2L], 0)
})

test_that("groups can be an argument, and take the settings only of fits that have them", {
  expected <- compare(plain, by_diet)
  expect_identical(compare(plain, by_diet, groups = Diet), expected)
  expect_identical(compare(plain, by_diet, groups = test$Diet), expected)
  expect_equal(compare(plain, by_diet, by_chick, groups = Diet)[1:2, ], expected)
  expect_equal(compare(by_chick, plain, groups = Diet)$risk[2L], expected$risk[1L])
  xy <- lrisk_fit_xy(train["Time"], train$weight, extremile(3), groups = train$Diet)
  expect_equal(compare(plain, by_diet = xy, y = test$weight, groups = Diet), expected)
  expect_warning(compare(xy, y = test$weight), "Pass the new rows' labels")
})

test_that("where the groups are unclear, rows are scored with a warning", {
  expect_by_row <- function(pattern, fit, ...) {
    expect_warning(result <- compare(fit, ...), pattern, class = "lrisk_other_groups")
    expect_equal(result$risk[1L], mean(losses_of(fit)))
  }
  expect_by_row("different `groups`", by_diet, by_chick)
  expect_by_row("does not give", by_diet, newdata = test[1:2])
  expect_by_row("does not give", update(by_diet, groups = train$Diet))
  split_at <- function(day) lrisk_fit(weight ~ Time, train, groups = Time > day)
  day <- 3
  expect_warning(lrisk_compare(split_at(10), newdata = test, spectrum = uniform()), "does not give")
})

test_that("groups that do not match the fits' are refused or named", {
  expect_warning(
    result <- compare(by_diet, update(by_diet, group_weights = "size")), "`group_weights`",
    class = "lrisk_other_groups"
  )
  expect_equal(result$risk[1L], mean(tapply(losses_of(by_diet), test$Diet, mean)))
  expect_bad_data(compare(by_diet, groups = 1:3), "one value for each")
  expect_bad_argument(compare(plain, fixed_groups = TRUE), "needs `groups`")
  expect_warning(
    compare(by_diet, newdata = test[test$Diet != 2, ]), "lack \"2\"", class = "lrisk_other_groups"
  )
  test$Diet[1L] <- NA
  expect_warning(compare(by_diet, newdata = test), "1 row", class = "lrisk_rows_dropped")
})

test_that("counts in fixed groups are scored as their trials", {
  counts <- data.frame(x = 1:6, site = c("a", "b"), yes = c(3, 9, 8, 14, 12, 20), no = 12)
  trials <- counts[rep(rep(1:6, 2), c(counts$yes, counts$no)), ]
  trials$y <- rep(1:0, c(sum(counts$yes), sum(counts$no)))
  score <- function(formula, data) {
    fits <- list(glm(update(formula, . ~ 1), binomial, data), glm(formula, binomial, data))
    compare(fits, newdata = data, spectrum = extremile(2), groups = site)
  }
  expect_equal(score(cbind(yes, no) ~ x, counts), score(y ~ x, trials), tolerance = 1e-6)
})
