# Whatever no model reads holds the text "SECRET" or the number `secret`.
secret <- 987654.321

holds <- function(result, value) {
  bytes <- if (is.character(value)) charToRaw(value) else writeBin(value, raw(), endian = "big")
  length(grepRaw(bytes, serialize(result, NULL), fixed = TRUE)) > 0L
}

private_rows <- function(n = 120) {
  withr::local_seed(1)
  d <- data.frame(
    x = runif(n, 1, 3), z = rnorm(n), w = runif(n, 1, 2), site = paste0("site", 1:30),
    f = factor(c("a", "b"), c("a", "SECRET level", "b")), kept = TRUE,
    name = paste("SECRET", seq_len(n)), email = factor(paste0("SECRET@", seq_len(n))),
    born = secret,
    "SECRET name" = 1, check.names = FALSE, row.names = paste0("person", seq_len(n))
  )
  d$y <- exp(d$x / 2 + rnorm(n) / 2)
  d[1L, c("y", "z", "w", "site", "f")] <- list(NA, secret, secret, "SECRET site", "SECRET level")
  d$x[1L] <- secret
  row.names(d)[1L] <- "SECRET row"
  d
}

# Results of every class, made in an environment that is full of secrets.
results_among_secrets <- function(calls, ...) {
  env <- list2env(list(..., secret = secret), parent = topenv())
  env$d <- private_rows()
  env$m <- as.matrix(env$d[-1L, c("x", "z")])
  eval(parse(keep.source = TRUE, text = c(
    "password <- 'SECRET in the source'",
    "cfg <- list(cutoff = 2, token = 'SECRET', inner = list(k = 2, token = secret))",
    "box <- list2env(cfg); creds <- c(power = '2', token = 'SECRET'); k1 <- 2",
    "log.in <- function() password",
    "computed <- function(x) x^get(paste0('k', 1))",
    "guarded <- function(x) { if (!is.numeric(x)) stop(glue::glue('{password}')); x^k1 }",
    "passed <- function(x, options = cfg) {",
    "  if (anyNA(x)) d <- 1 else d <- 2; x^options$inner$k * d }",
    "made <- (function(power, token) { force(token); function(x) x^power })(2, password)",
    "inline <- y ~ sapply(x, function(v) { v^2 })"
  )), env)
  withr::local_seed(1)
  stats::setNames(
    lapply(calls, function(call) suppressWarnings(eval(call, env), "lrisk_warning")),
    vapply(calls, deparse1, "")
  )
}

expect_no_secrets <- function(results) {
  leaking <- Filter(function(result) holds(result, "SECRET") || holds(result, secret), results)
  testthat::expect_identical(as.character(names(leaking)), character())
}

test_that("the search for secrets finds those that lm keeps", {
  kept <- results_among_secrets(alist(lm(y ~ x, d), d$x))
  expect_true(holds(kept[[1L]], "SECRET") && holds(kept[[2L]], secret))
})

test_that("no result holds what its model did not read", {
  skip_if_not_installed("mgcv")
  local_workspace("workspace_password", "SECRET")
  results <- results_among_secrets(alist(
    lrisk_fit(y ~ log(x) + z + f, d, weights = w, groups = site, offset = z / 9),
    lrisk_fit(y ~ as.integer(f) + factor(site), d, esrm(1), subset = !is.na(y), lambda = 1),
    lrisk_fit(y ~ . - name - email - born, d[c("y", "x", "name", "email", "born")]),
    lrisk_fit(y ~ s(x) + s(f, bs = "re"), d), lrisk_fit(d$y ~ d$x), lrisk_fit(inline, d),
    lrisk_fit(y ~ x, as.list(d)), with(d, lrisk_fit(y ~ log(x))), lrisk_fit(y ~ x, list2env(d)),
    lrisk_fit(y ~ computed(x), d), lrisk_fit(y ~ computed(x), d, model = FALSE),
    lrisk_fit(y ~ guarded(x), d), lrisk_fit(y ~ passed(x) + log(x), d), lrisk_fit(y ~ made(x), d),
    lrisk_fit(y ~ passed(x, cfg), d), lrisk_fit(y ~ I(x > cfg$cutoff) + I(x^box$inner$k), d),
    lrisk_fit(y ~ I(x^as.numeric(creds["power"])), d), lrisk_fit(y ~ I(x - median(d$x)), d),
    lrisk_fit(y ~ I(x > with(cfg, cutoff)), d, offset = cfg[["cutoff"]] * z),
    do.call(lrisk_fit, list(y ~ x, d, weights = d$w)),
    do.call(lrisk_cv, list(y ~ x, d, lambda = 1)),
    do.call(lrisk_shortfall, list(y ~ x, d, 0.8)), lrisk_engine(y ~ x, d, weights = d$w),
    do.call(update, list(lrisk_fit(y ~ x, d), data = d)), update(lrisk_fit(y ~ x, d), . ~ . + z),
    update(lrisk_fit(y ~ I(x - median(d$x)), d), lambda = 1),
    lrisk_fit(y ~ x, d, loss = custom_loss(
      function(eta, y) cfg$cutoff * (eta - y)^2 / 2, function(eta, y) cfg$cutoff * (eta - y),
      function(eta, y) cfg$cutoff
    )),
    lrisk_fit(y ~ x, d, custom_spectrum(cdf = function(t) t^cfg$cutoff)),
    lrisk_path(y ~ x + f, d, nlambda = 2), lrisk_cv(y ~ x + f, d, nlambda = 2, folds = 2),
    lrisk_shortfall(y ~ x + f, d, 0.8), lrisk_shortfall(y ~ x, d, c(0.5, 0.8)),
    lrisk_cv(lrisk_shortfall(y ~ x, d, 0.8), lambda = 1, folds = 2),
    summary(lrisk_fit(y ~ x, d)), summary(lrisk_shortfall(y ~ x, d, 0.8)),
    anova(lrisk_fit(y ~ x, d)), lrisk_boot(lrisk_fit(y ~ x, d), 3),
    lrisk_backtest(lrisk_shortfall(y ~ x, d, 0.8), d), lrisk_fit_xy(m, d$y[-1]),
    lrisk_compare(lrisk_fit(y ~ x, d), newdata = d, spectrum = uniform()),
    lrisk_portfolio(m - 2), summary(lrisk_portfolio(m - 2)), lrisk_frontier(m - 2, points = 2),
    lrisk_kmeans(m, 2), lrisk_minimize(0, function(w) (m[, 1] - w)^2, function(w) 2 * (w - m[, 1])),
    lrisk_consistency(function(t) cfg$cutoff * t, uniform(), 5, 2),
    lrisk_batch_bias(m[, 1], uniform(), 2), lrisk_allocate(m, esrm(1)), lrisk_ci(m[, 1], wang(0.5)),
    lrisk_shortfall(y ~ x, d, spectrum = custom_spectrum(cdf = function(t) t^(1 + cfg$cutoff))),
    lrisk_fit(y ~ s(x, k = 4 + cfg$inner$k), d),
    lrisk_roll(lrisk_fit(y ~ x + f, d, weights = w), d, 100, 10),
    do.call(lrisk_roll, list(lrisk_shortfall(y ~ x, d, 0.8), d, 100, 10)),
    lrisk_roll(lrisk_portfolio((m - 2) / 9), (m - 2) / 9, 100, 10),
    lrisk_roll(function(past) cfg$cutoff * c(1, 1) / 4, (m - 2) / 9, 100, 10),
    lrisk_audit(d$y, d[c("x", "f")], learner = function(by, y) function(new) cfg$cutoff * new$x),
    lrisk_study(function(n) d[1 + sample(119, n, TRUE), ], function(s) lm(y ~ x, s), 20, 2, 0),
    do.call(lrisk_study, list(function(n) cfg$cutoff * rnorm(n), function(x) box$cutoff, 5, 2)),
    lrisk_fit_consistency(function(n) d[1 + sample(119, n, TRUE), ], y ~ x, uniform(), 20, 2)
  ))
  expect_no_secrets(results)
  printable <- sub("^print[.]", "", grep("^print[.].*lrisk_", ls(topenv()), value = TRUE))
  settings <- paste0("lrisk_", c("spectrum", "loss", "constraint", "shards"))
  expect_identical(setdiff(printable, c(unlist(lapply(results, class)), settings)), character())
})

test_that("no result holds what the workers have besides", {
  cluster <- local_cluster()
  shards <- load_shards(cluster, split(private_rows(), 1:2))
  results <- results_among_secrets(shards = shards, alist(
    lrisk_fit(y ~ x + f, shards, weights = w * cfg$cutoff, subset = x > cfg$inner$k),
    lrisk_fit(y ~ I(x > cfg$cutoff) + as.integer(f), shards, groups = site),
    do.call(lrisk_fit, list(y ~ x, shards)), summary(lrisk_fit(y ~ x, shards)),
    lrisk_path(y ~ x + f, shards, nlambda = 2), lrisk_cv(y ~ x, shards, lambda = 1, folds = 2),
    lrisk_shortfall(y ~ x, shards, 0.8), lrisk_boot(lrisk_fit(y ~ x, shards), 2)
  ))
  expect_no_secrets(results)
  expect_false(holds(shards, "SECRET@") || holds(shards, "SECRET level"))
})

test_that("with `model = FALSE`, every fitting function keeps nothing by row", {
  calls <- alist(
    lrisk_fit(y ~ log(x) + f, d, weights = w, groups = site, offset = z / 9),
    lrisk_fit(y ~ computed(x), d), lrisk_fit(cbind(round(y), 2) ~ x, d, esrm(1)),
    lrisk_fit_xy(m, d$y[-1], weights = d$w[-1], offset = d$z[-1], groups = d$site[-1]),
    lrisk_shortfall(y ~ x, d, 0.8), lrisk_shortfall(y ~ x, d, c(0.5, 0.8), weights = w),
    lrisk_path(y ~ x, d, nlambda = 2), lrisk_path_xy(m, d$y[-1], nlambda = 2),
    lrisk_cv(y ~ x, d, nlambda = 2, folds = d$site), lrisk_cv_xy(m, d$y[-1], nlambda = 2),
    lrisk_portfolio(m - 2, weights = d$w[-1], benchmark = d$z[-1]),
    lrisk_frontier(m - 2, points = 2, benchmark = d$z[-1]), lrisk_kmeans(m, 2, weights = d$w[-1]),
    lrisk_minimize(0, function(w) (m[, 1] - w)^2, function(w) 2 * (w - m[, 1]), groups = d$site[-1])
  )
  results <- results_among_secrets(c(lapply(calls, replace, "model", FALSE), alist(
    lrisk_extract(lrisk_cv(lrisk_shortfall(y ~ x, d, 0.8, model = FALSE), lambda = 1, folds = 2)),
    lrisk_extract(lrisk_path(y ~ x, d, nlambda = 2, model = FALSE), 0.1),
    update(lrisk_fit(y ~ x, d), model = FALSE)
  )))
  d <- private_rows()
  longest <- function(x) max(NROW(x), if (is.list(x)) vapply(x, longest, 0))
  for (name in names(results)) {
    result <- results[[name]]
    values <- as.list(unlist(d[c(2, 3, 120), c("x", "y", "z", "w")]))
    expect_false(
      any(vapply(c(values, "person", "site1"), holds, NA, result = result)), label = name
    )
    expect_output(print(result), "[0-9]")
    if (is.null(result$trace)) expect_lt(longest(result), 100)
  }
  expect_error(predict(results[[11L]]), "`model = FALSE`", class = "lrisk_data_unavailable")
})

test_that("a kept matrix has none of its other attributes", {
  x <- matrix(sin(1:400) / 100, 200, dimnames = list(c("SECRET", 2:200), c("a", "b")))
  x[1L, 1L] <- NA
  x <- na.omit(x)
  y <- cos(3 * 1:199)
  results <- list(
    lrisk_fit_xy(x, y), lrisk_shortfall_xy(x, y, 0.5), lrisk_portfolio(x), lrisk_kmeans(x, 2)
  )
  for (result in results) {
    expect_length(grepRaw("SECRET", serialize(result, NULL)), 0L)
  }
})

test_that("a matrix fit keeps no note that is attached to its response", {
  y <- structure(cars$dist, note = "confidential")
  fit <- lrisk_fit_xy(cars["speed"], y)
  expect_length(grepRaw("confidential", serialize(fit, NULL)), 0L)
  expect_equal(coef(update(fit)), coef(fit))
})
