data <- sorted_rows(400)

# The superquantile of the groups' mean squared losses is the least t + sum_g m_g u_g / (1 - p) with
# u >= 0 and loss_g <= t + u_g, which is a rotated cone. The variables are b, t and u.
cone_optimum <- function(x, y, groups, masses, weights, p) {
  count <- length(masses)
  d <- ncol(x)
  blocks <- lapply(seq_len(count), function(g) {
    rows <- which(groups == g)
    root <- sqrt(2 * weights[rows] / sum(weights[rows]))
    bound <- c(numeric(d), 1, seq_len(count) == g)
    list(
      g = rbind(
        -bound, -bound, cbind(root * x[rows, , drop = FALSE], matrix(0, length(rows), count + 1))
      ),
      h = c(1, -1, root * y[rows])
    )
  })
  field <- function(name) lapply(blocks, `[[`, name)
  solved <- ECOSolveR::ECOS_csolve(
    c(numeric(d), 1, masses / (1 - p)),
    do.call(rbind, c(list(cbind(matrix(0, count, d + 1), -diag(count))), field("g"))),
    c(numeric(count), unlist(field("h"))), list(l = count, q = lengths(field("h"))),
    control = ECOSolveR::ecos.control(reltol = 1e-10, abstol = 1e-10, feastol = 1e-10)
  )
  list(objective = solved$summary[["pcost"]], coefficients = solved$x[seq_len(d)])
}

test_that("groups of either weighting match a cone programme", {
  skip_if_not_installed("ECOSolveR")
  codes <- as.integer(factor(data$site))
  for (group_weights in c("equal", "size")) {
    masses <- if (group_weights == "size") tapply(data$w, codes, sum) else rep(1, max(codes))
    for (p in c(0.5, 0.8, 0.97)) {
      fit <- lrisk_fit(
        y ~ a + b, data, superquantile(p), weights = w, groups = site, group_weights = group_weights
      )
      cone <- cone_optimum(cbind(1, data$a, data$b), data$y, codes, masses / sum(masses), data$w, p)
      expect_equal(fit$objective, cone$objective, tolerance = 1e-8)
      expect_equal(unname(coef(fit)), cone$coefficients, tolerance = 1e-4)
    }
  }
})

test_that("one row a group gives the ordinary fit", {
  for (formula in c(y ~ a + b, event ~ a, class ~ a)) {
    for (spectrum in list(superquantile(0.2), extremile(2))) {
      plain <- lrisk_fit(formula, data, spectrum, weights = w)
      grouped <- update(plain, groups = sample(400), group_weights = "size")
      expect_equal(grouped$objective, plain$objective, tolerance = 1e-10)
      expect_equal(coef(grouped), coef(plain), tolerance = 1e-5)
    }
  }
  plain <- lrisk_fit(y ~ a + b, data, superquantile(0.8))
  grouped <- update(plain, groups = seq_len(400))
  expect_equal(coef(grouped), coef(plain), tolerance = 1e-7)
  expect_equal(vcov(grouped), vcov(plain), tolerance = 1e-5)
})

test_that("every loss reports the risk of its groups, and weights that attain it", {
  for (seed in 1:30) {
    problem <- random_problem(seed, c(30, 100))
    problem$groups <- sample(letters[1:9], length(problem$y), replace = TRUE)
    problem$group_weights <- one_of("equal", "size")
    fit <- fit_problem(problem)
    expect_true(fit$converged, label = seed)
    weights <- if (is.null(problem$weights)) rep(1, length(problem$y)) else problem$weights
    rows <- weights > 0
    sums <- rowsum(
      cbind(weights, weights * fit$losses, fit$risk_weights)[rows, ], problem$groups[rows]
    )
    masses <- if (problem$group_weights == "size") sums[, 1L] else 1 + 0 * sums[, 1L]
    losses <- unname(sums[, 2L] / sums[, 1L])
    expect_identical(fit$by_group$group, rownames(sums))
    expect_equal(fit$by_group$loss, losses)
    expect_equal(
      fit$risk, lrisk(losses, fit$spectrum, masses, fit$smoothing, fit$divergence), tolerance = 1e-6
    )
    expect_lt(reference_excess(sums[, 3L], fit$spectrum, masses / sum(masses)), 1e-10)
  }
})

test_that("the mean over groups is weighted least squares, with errors clustered by group", {
  sized <- lrisk_fit(y ~ a, data, uniform(), groups = site, group_weights = "size")
  expect_equal(coef(sized), coef(lm(y ~ a, data)))
  equal <- update(sized, group_weights = "equal")
  reference <- lm(y ~ a, data, weights = 1 / ave(y, site, FUN = length))
  expect_equal(coef(equal), coef(reference))
  skip_if_not_installed("sandwich")
  expect_equal(vcov(equal), sandwich::vcovCL(reference, data$site, "HC0", cadjust = FALSE))
  expect_error(sandwich::estfun(equal), class = "lrisk_unsupported")
})

test_that("the sandwich by group agrees with the bootstrap by group", {
  many <- simulated_rows(1500)
  many$g <- rep(1:300, 5)
  many$y <- many$y + rnorm(300)[many$g] * (1 + many$a)
  fit <- lrisk_fit(y ~ a, many, superquantile(0.5), groups = g)
  boot <- lrisk_boot(fit, 150)
  expect_identical(boot$units, 300L)
  expect_equal(standard_errors(fit), standard_errors(boot), tolerance = 0.2)
  few <- update(fit, groups = g %% 10, fixed_groups = FALSE)
  expect_match(summary(few)$notes[["lrisk_thin_tail"]], "5 groups")
})

test_that("labels of any type give the same fit, and follow the rows that are kept", {
  fit <- lrisk_fit(y ~ a, data, superquantile(0.8), groups = site)
  codes <- as.integer(factor(data$site))
  kinds <- list(factor(codes, 40:1), codes * 1e5, as.Date("2020-01-01") + codes, 1e15 + codes)
  for (labels in kinds) {
    other <- lrisk_fit_xy(cbind(a = data$a), data$y, superquantile(0.8), groups = labels)
    expect_equal(coef(other), coef(fit))
    expect_equal(coef(update(other, spectrum = uniform())), coef(update(fit, spectrum = uniform())))
  }
  holes <- transform(data, site = replace(site, 1:5, NA), w = 1 * (site != "site 20"))
  kept <- holes[!is.na(holes$site) & holes$w > 0, ]
  dropped <- lrisk_fit(y ~ a, holes, superquantile(0.8), weights = w, groups = site)
  expect_equal(dropped$by_group, update(fit, data = kept)$by_group)
  rm(holes)
  expect_identical(update(dropped, . ~ 1)$by_group$rows, dropped$by_group$rows)
  expect_equal(coef(update(fit, groups = NULL)), coef(lrisk_fit(y ~ a, data, superquantile(0.8))))
  expect_equal(coef(update(fit, groups = rep(1, 400))), coef(lm(y ~ a, data)))
})

test_that("a path with groups has the fits of its points", {
  path <- lrisk_path(
    y ~ a + b, data, superquantile(0.8), c(1, 0.01), groups = site, group_weights = "size"
  )
  fit <- lrisk_fit(
    y ~ a + b, data, superquantile(0.8), lambda = 0.01, groups = site, group_weights = "size"
  )
  expect_equal(path$points$objective[2L], fit$objective)
  expect_equal(lrisk_extract(path, 0.01)$by_group, fit$by_group, tolerance = 1e-5)
})

test_that("bad groups are refused", {
  expect_bad_data(lrisk_fit(y ~ a, data, groups = data[c("f", "site")]), "interaction")
  expect_bad_data(lrisk_fit(y ~ a, data, groups = "site"), "groups")
  expect_bad_data(lrisk_fit_xy(data$a, data$y, groups = 1:3), "400 rows")
  expect_bad_data(
    lrisk_fit_xy(data$a, data$y, groups = c(NA, data$site[-1L])), "`groups` is NA in row 1"
  )
  expect_bad_argument(lrisk_fit(y ~ a, data, group_weights = "size"), "needs `groups`")
  expect_bad_argument(lrisk_fit(y ~ a, data, groups = site, group_weights = "big"), "\"equal\"")
})
