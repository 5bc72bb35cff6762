test_that("groups are fixed by default where they are few and large", {
  chosen <- function(count, rows, ...) {
    n <- count * rows
    groups <- rep(seq_len(count), rows)
    lrisk_fit_xy(sin(seq_len(n)), cos(seq_len(n)), extremile(2), groups = groups, ...)$fixed_groups
  }
  expect_true(chosen(2, 24))
  expect_true(chosen(20, 20))
  expect_false(chosen(21, 20))
  expect_false(chosen(4, 19))
  expect_false(chosen(2, 24, weights = rep(0:1, c(20, 28))))
  expect_false(chosen(2, 24, fixed_groups = FALSE))
  expect_true(chosen(30, 3, fixed_groups = TRUE))
  expect_false(lrisk_fit(weight ~ Time, ChickWeight, groups = Chick)$fixed_groups)
  expect_null(lrisk_fit(dist ~ speed, cars, fixed_groups = FALSE)$fixed_groups)
  by_age <- lrisk_fit(cbind(ncases, ncontrols) ~ alcgp, esoph, extremile(2), groups = agegp)
  expect_true(by_age$fixed_groups)
})

test_that("print() says that the groups are fixed, and the coefficients are the same", {
  fit <- lrisk_fit(weight ~ Time, ChickWeight, groups = Diet)
  sampled <- update(fit, fixed_groups = FALSE)
  expect_identical(coef(fit), coef(sampled))
  expect_output(print(fit), "The groups are taken as fixed")
  expect_false(any(grepl("taken as fixed", capture.output(print(sampled)))))
})

test_that("the choice is kept until the groups change", {
  fit <- lrisk_fit(weight ~ Time, ChickWeight, extremile(2), groups = Diet)
  expect_true(has_fixed_groups(fit_design(fit)))
  expect_true(update(fit, subset = Time == 21 | Chick == 1)$fixed_groups)
  expect_false(update(fit, groups = Chick)$fixed_groups)
  expect_null(update(fit, groups = NULL)$fixed_groups)
  sampled <- update(fit, fixed_groups = FALSE)
  expect_false(update(sampled, . ~ . + I(Time^2))$fixed_groups)
  expect_false(update(sampled, groups = Time)$fixed_groups)
  expect_true(update(sampled, fixed_groups = NULL)$fixed_groups)
  path <- lrisk_path(weight ~ Time, ChickWeight, lambda = 1:2, groups = Chick, fixed_groups = TRUE)
  expect_true(lrisk_extract(path, lambda = 1.5)$fixed_groups)
  fit$fixed_groups <- NULL
  expect_false(has_fixed_groups(fit_design(fit)))
  expect_false(update(fit, lambda = 1)$fixed_groups)
})

test_that("`fixed_groups` must be a flag, and needs groups", {
  expect_error(
    lrisk_fit(dist ~ speed, cars, fixed_groups = TRUE), "needs `groups`",
    class = "lrisk_bad_argument"
  )
  expect_error(
    lrisk_fit(weight ~ Time, ChickWeight, groups = Diet, fixed_groups = "yes"), "`fixed_groups`",
    class = "lrisk_bad_argument"
  )
})

test_that("folds split fixed groups, and score the worst of them", {
  data <- as.data.frame(ChickWeight)
  set.seed(1)
  cv <- lrisk_cv(weight ~ poly(Time, 2), data, superquantile(0.75), 0, folds = 5, groups = Diet)
  expect_lte(max(apply(table(data$Diet, cv$folds), 1L, function(x) diff(range(x)))), 1L)
  losses <- unsplit(f = cv$folds, lapply(1:5, function(k) {
    test <- cv$folds == k
    fit <- lrisk_fit(weight ~ poly(Time, 2), data[!test, ], superquantile(0.75), groups = Diet)
    (data$weight[test] - predict(fit, data[test, ]))^2 / 2
  }))
  worst <- t.test(losses[data$Diet == which.max(tapply(losses, data$Diet, mean))])
  expect_equal(cv$points$estimate, worst$estimate[[1L]], tolerance = 1e-4)
  expect_equal(cv$points$std.error, worst$stderr, tolerance = 1e-4)
  expect_match(printed(cv), "group-mean losses. The groups are taken as fixed")
})

test_that("folds hold each class of each fixed group in equal shares", {
  set.seed(1)
  cv <- lrisk_cv(case > 0 ~ spontaneous, infert, extremile(2), 0, folds = 4, groups = parity > 2)
  shares <- table(interaction(infert$case, infert$parity > 2), cv$folds)
  expect_lte(max(apply(shares, 1L, function(x) diff(range(x)))), 1L)
})
