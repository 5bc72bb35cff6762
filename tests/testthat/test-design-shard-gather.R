cluster <- local_mirai()
data <- sorted_rows(500)
data$a[c(7, 300)] <- NA
data$w[c(9, 401)] <- 0
data$trials <- rep_len(2:5, nrow(data))
data$hits <- pmin(data$count %/% 2, data$trials)
data$near <- data$b + 1e-5 * sin(seq_len(nrow(data)))
shards <- as_shards(cluster, data)

# `code` uses `rows`, which are the shards and then the same rows here.
expect_same_on_shards <- function(code, tolerance = 1e-4, sources = shards, local = data) {
  code <- substitute(code)
  env <- parent.frame()
  run <- function(rows) {
    set.seed(1)
    suppressWarnings(eval(code, list(rows = rows), env), "lrisk_warning")
  }
  expect_equal(run(sources), run(local), tolerance = tolerance, label = deparse1(code))
}

test_that("standard errors on shards are the local ones, for every kind of model", {
  expect_same_on_shards(vcov(lrisk_fit(y ~ a + b + f, rows, weights = w)))
  expect_same_on_shards(vcov(lrisk_fit(y ~ a + near + b + I(2 * b), rows, extremile(2))))
  expect_same_on_shards(
    vcov(lrisk_fit(y ~ a + f, rows, esrm(2), lambda = 0.1, sparse = has_matrix()))
  )
  expect_same_on_shards(vcov(lrisk_fit(y ~ a, rows, superquantile(0.5), "absolute")))
  expect_same_on_shards(vcov(lrisk_fit(count ~ a + offset(b), rows, extremile(2), "poisson")))
  expect_same_on_shards(vcov(lrisk_fit(class ~ a, rows, extremile(1.2), subset = b < 0.9)))
  expect_same_on_shards(vcov(lrisk_fit(cbind(hits, trials - hits) ~ a, rows, esrm(1), weights = w)))
  expect_same_on_shards(vcov(lrisk_fit(y ~ a + b, rows, extremile(2), groups = site)))
  expect_same_on_shards(vcov(lrisk_fit(y ~ a, rows, extremile(2), groups = f, fixed_groups = TRUE)))
  expect_same_on_shards(vcov(lrisk_fit(y ~ a + b, rows, upper = c(a = 0.5))))
})

test_that("for the mean they are the sandwich of lm()", {
  skip_if_not_installed("sandwich")
  fit <- lrisk_fit(y ~ a + f, shards, uniform())
  peer <- lm(y ~ a + f, data)
  expect_equal(vcov(fit), sandwich::sandwich(peer), tolerance = 1e-6)
  clustered <- sandwich::vcovCL(peer, data$site[-peer$na.action], "HC0")
  expect_equal(vcov(fit, cluster = ~site), clustered, tolerance = 1e-6)
  expect_equal(vcov(fit, cluster = data$site), clustered, tolerance = 1e-6)
  expect_error(vcov(fit, cluster = ~absent), "absent", class = "lrisk_error")
})

test_that("score tests, intervals and baselines on shards are the local ones", {
  expect_same_on_shards(
    summary(lrisk_fit(y ~ a + b, rows), method = "score")[c("coefficients", "baselines")], 1e-3
  )
  expect_same_on_shards(confint(lrisk_fit(y ~ b, rows, esrm(2)), "b", method = "score"), 1e-3)
  expect_same_on_shards(anova(lrisk_fit(y ~ b, rows), lrisk_fit(y ~ b + f, rows))$Chisq, 1e-3)
  expect_same_on_shards(
    predict(lrisk_fit(y ~ b, rows, esrm(2)), data[1, ], interval = "confidence", method = "score"),
    1e-3
  )
  expect_bad_argument(
    anova(lrisk_fit(y ~ b, shards), lrisk_fit(log(count + 1) ~ b + f, shards)), "responses"
  )
})

test_that("a path on shards is the local one, and holds no rows", {
  points <- function(path) list(path$lambda, coef(path), path$points[c("objective", "mean_loss")])
  expect_same_on_shards(points(lrisk_path(y ~ a + b + f, rows, l1_ratio = 1, nlambda = 4)))
  expect_same_on_shards(points(
    lrisk_path(event ~ a + b, rows, list(uniform(), esrm(1)), c(0.1, 0), weights = w, groups = site)
  ))
  path <- lrisk_path(y ~ a + b, shards, lambda = c(1, 0.1))
  expect_lt(length(serialize(path, NULL)), 2e4)
  fit <- lrisk_fit(y ~ a + b, data, lambda = 0.5)
  expect_equal(coef(path, lambda = 0.5), coef(fit), tolerance = 1e-4)
  covariance <- function(fit) vcov(fit, method = "corrected")
  expect_equal(covariance(lrisk_extract(path, lambda = 0.5)), covariance(fit), tolerance = 1e-3)
})

test_that("cross-validation on shards is the local one", {
  scores <- function(cv) cv[c("points", "best", "one_se", "folds")]
  lambda <- 0.01
  expect_same_on_shards(scores(lrisk_cv(y ~ a + f, rows, lambda = c(1, 0.01), folds = 2)))
  expect_same_on_shards(scores(lrisk_cv(class ~ a, rows, esrm(1), lambda, folds = 2)))
  expect_same_on_shards(
    scores(lrisk_cv(cbind(hits, trials - hits) ~ a, rows, esrm(1), lambda, folds = 2))
  )
  expect_same_on_shards(
    scores(lrisk_cv(lrisk_fit(y ~ a, rows, esrm(2), groups = site), lambda = lambda, folds = 2))
  )
  # Only the last source has the level "z".
  by_source <- rep(1:4, shards$sources$rows)
  expect_same_on_shards(scores(lrisk_cv(y ~ a + f, rows, lambda = 0.1, folds = by_source)))
  expect_warning(
    lrisk_cv(y ~ f, shards, lambda = 0.1, folds = by_source), "\"z\"", class = "lrisk_rare_level"
  )
})

test_that("real, skewed data gives on shards what it gives here", {
  skip_if_not_installed("MASS")
  boston <- MASS::Boston
  expect_same_on_shards(
    coef(summary(lrisk_fit(medv ~ crim + rm + lstat + chas, rows, superquantile(0.8)))), 1e-3,
    as_shards(cluster, boston), boston
  )
})

test_that("the plot of groups has the fit to the mean on shards too", {
  expect_same_on_shards(mean_fit_losses(lrisk_fit(y ~ a, rows, groups = site), environment()))
})

test_that("what cannot run on shards is refused by name", {
  refuses <- function(code, pattern) expect_error(code, pattern, class = "lrisk_unsupported")
  refuses(lrisk_cv(y ~ a, shards, cluster = cluster), "`cluster`")
  refuses(lrisk_cv(y ~ a, shards, trimmed(0.8), 0.1), "shard")
  refuses(lrisk_path(y ~ a, shards, solver = "sgd"), "shard")
  refuses(lrisk_path(y ~ s(a), shards), "smooth terms")
  refuses(lrisk_shortfall(y ~ a, shards, 0.9, "rockafellar"), "shard")
  refuses(lrisk_portfolio(shards), "shards")
  refuses(lrisk_kmeans(shards, 2), "shards")
})

test_that("a fit whose shards were released says why it has no standard errors", {
  own <- as_shards(cluster, data)
  fit <- lrisk_fit(y ~ a, own)
  lrisk_release(own)
  expect_warning(vcov(fit), "no longer loaded", class = "lrisk_sharded")
})
