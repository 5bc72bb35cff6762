cluster <- local_cluster()
data <- sorted_rows(600)
shards <- as_shards(cluster, data)

test_that("sorted shards with weights and a level of their own give the local fit", {
  for (spectrum in list(superquantile(0.3), superquantile(0.9), extremile(2))) {
    fit <- expect_as_local(y ~ a + b + f, shards, data, spectrum, weights = w)
    losses <- (data$y - predict(fit, data))^2 / 2
    expect_equal(
      fit$objective, reference_risk(losses, spectrum, data$w / sum(data$w)), tolerance = 1e-11
    )
    expect_as_local(event ~ a + b + f, shards, data, spectrum, weights = w)
  }
  expect_equal(coef(lrisk_fit(y ~ a * f, shards, uniform())), coef(lm(y ~ a * f, data)))
})

test_that("smoothing, penalties, other losses and other solvers give the local fit", {
  expect_as_local(y ~ a + b, shards, data, smoothing = 0.5)
  expect_as_local(y ~ a + b, shards, data, smoothing = 0.5, divergence = "kl")
  expect_as_local(y ~ a + b, shards, data, mix_spectra(superquantile(0.9), uniform()), "absolute")
  expect_as_local(count ~ a + offset(b), shards, data, superquantile(1), "poisson")
  expect_as_local(
    y ~ a + b + I(a + b) + I(0 * a + 0.1), shards, data, custom_spectrum(function(t) t)
  )
  expect_as_local(y ~ a + b, shards, data, extremile(2), solver = "lbfgs")
  expect_error(lrisk_fit(y ~ a, shards, solver = "sgd"), class = "lrisk_unsupported")
  skip_if_not_installed("Matrix")
  expect_as_local(
    class ~ a + f, shards, data, esrm(1), lambda = 0.01, l1_ratio = 0.5, sparse = TRUE
  )
})

test_that("groups may span shards, lie within one, or be the shards", {
  for (spectrum in list(superquantile(0.8), extremile(3))) {
    fit <- expect_as_local(y ~ a + b, shards, data, spectrum, weights = w, groups = site)
    expect_equal(fit$by_group, update(fit, data = data)$by_group, tolerance = 1e-4)
    expect_as_local(y ~ a, shards, data, spectrum, groups = round(2 * y), group_weights = "size")
  }
  by_shard <- lrisk_fit(y ~ a, shards, superquantile(1), groups = .source)
  local <- lrisk_fit(y ~ a, data, superquantile(1), groups = rep(1:4, each = 150))
  expect_equal(by_shard$by_group, local$by_group, tolerance = 1e-6)
  expect_equal(lrisk_fit(y ~ a, shards, groups = y)$objective, lrisk_fit(y ~ a, data)$objective)
})

test_that("random problems give the local fit", {
  for (seed in 1:12) {
    problem <- random_problem(seed, c(8, 100))
    rows <- data.frame(problem$x, y = problem$y)
    rows$w <- if (is.null(problem$weights)) 1 else problem$weights
    settings <- problem[setdiff(names(problem), c("x", "y", "weights", "offset", "intercept"))]
    fits <- lapply(list(rows, as_shards(cluster, rows[order(rows$y), ])), function(data) {
      suppressWarnings(do.call(lrisk_fit, c(list(y ~ . - w, data, weights = quote(w)), settings)))
    })
    expect_true(fits[[2L]]$converged, label = seed)
    allowed <- 2e-8 * fits[[1L]]$objective + 1e-12 * fits[[1L]]$trace$objective[1L]
    expect_lt(abs(fits[[2L]]$objective - fits[[1L]]$objective), allowed)
  }
})

test_that("on many rows the superquantile takes its shortcuts, and sends nothing per row", {
  large <- sorted_rows(1e5)
  # The second worker has the middle half, and so no row of the tail.
  shards <- load_shards(cluster, split(large, rep(1:3, c(25e3, 5e4, 25e3))))
  longest <- new.env()
  longest$size <- 0
  note <- function(...) longest$size <- max(longest$size, length(unlist(list(...))))
  where <- asNamespace("lrisk")
  exit <- bquote(.(note)(list(...), each, returnValue()))
  suppressMessages(trace("ask_workers", exit = exit, print = FALSE, where = where))
  on.exit(suppressMessages(untrace("ask_workers", where = where)))
  fit <- expect_as_local(y ~ b, shards, large, superquantile(0.95), weights = w)
  expect_gt(longest$size, 100)
  expect_lt(longest$size, 1e4)
  expect_lt(
    max(fit$trace$passes), max(update(fit, control = lrisk_control(shortcuts = FALSE))$trace$passes)
  )
  expect_as_local(y ~ a + b, shards, large, mix_spectra(superquantile(0.9), superquantile(0.95)))
  expect_as_local(y ~ a + b, shards, large, extremile(2))
})

test_that("the bootstrap on shards has the spread of the sandwich", {
  set.seed(1)
  fit <- lrisk_fit(y ~ a, shards, uniform(), weights = w)
  boot <- lrisk_boot(fit, 50)
  expect_equal(standard_errors(boot), standard_errors(update(fit, data = data)), tolerance = 0.25)
  expect_match(printed(summary(fit, vcov = boot)), "Standard errors: bootstrap")
  grouped <- update(fit, groups = site)
  expect_equal(
    standard_errors(lrisk_boot(grouped, 50)), standard_errors(update(grouped, data = data)),
    tolerance = 0.3
  )
  expect_error(lrisk_boot(fit, cluster = cluster), class = "lrisk_unsupported")
})

test_that("shards keep bounds and linear constraints, and refuse a cap by name", {
  limit <- linear_constraint(c(a = 1, b = 1), 0.1, 0.1)
  expect_identical(
    expect_as_local(
      y ~ a + b + f, shards, data, upper = c(f = 0.2), constraints = limit
    )$binding$side,
    lrisk_fit(y ~ a + b + f, data, upper = c(f = 0.2), constraints = limit)$binding$side
  )
  cap <- risk_constraint(uniform(), 100)
  expect_error(
    lrisk_fit(y ~ a, shards, constraints = cap), "sharded data", class = "lrisk_unsupported"
  )
})
