cars_x <- as.matrix(mtcars[c("wt", "hp", "qsec", "drat", "disp")])

test_that("bounds under uniform() are glmnet's limits", {
  skip_if_not_installed("glmnet")
  lower <- c(-2, -Inf, 0, 0, -0.005)
  upper <- c(Inf, -0.03, 0.1, 1, Inf)
  fit <- lrisk_fit_xy(
    cars_x, mtcars$mpg, uniform(), lambda = 0.2, l1_ratio = 1, lower = lower, upper = pmax(upper, 0)
  )
  peer <- glmnet::glmnet(
    cars_x, mtcars$mpg, lambda = 0.2, lower.limits = lower, upper.limits = pmax(upper, 0),
    thresh = 1e-20
  )
  expect_equal(unname(coef(fit)), as.vector(coef(peer)), tolerance = 1e-7)
  expect_identical(coef(fit)[["wt"]], -2)

  classes <- lrisk_fit_xy(
    cars_x, mtcars$am, uniform(), "logistic", 0.01, 0.5, lower = -1, upper = 1
  )
  peer <- glmnet::glmnet(
    cars_x, mtcars$am, "binomial", alpha = 0.5, lambda = 0.01, lower.limits = -1, upper.limits = 1,
    thresh = 1e-20
  )
  expect_equal(unname(coef(classes)), as.vector(coef(peer)), tolerance = 1e-6)

  flowers <- as.matrix(iris[1:4])
  classes <- lrisk_fit_xy(flowers, iris$Species, uniform(), lambda = 0.05, lower = 0)
  peer <- glmnet::glmnet(
    flowers, iris$Species, "multinomial", alpha = 0, lambda = 0.05, lower.limits = 0, thresh = 1e-20
  )
  expect_equal(unname(coef(classes)), unname(sapply(coef(peer), as.vector)), tolerance = 1e-5)
})

test_that("linear constraints under uniform() are quadprog's, and so are their prices", {
  skip_if_not_installed("quadprog")
  for (seed in 1:20) {
    set.seed(seed)
    x <- cbind(1, matrix(rnorm(240), 40) * rep(10^runif(6, -1, 1), each = 40) + 3)
    y <- drop(x %*% rnorm(7)) + rnorm(40)
    a <- matrix(rnorm(63), 9, dimnames = list(paste0("c", 1:9), NULL))
    least <- drop(a %*% rnorm(7)) - c(0, 0, rexp(7))
    limits <- linear_constraint(a, least, c(least[1:2], rep(Inf, 7)))
    fit <- lrisk_fit_xy(x[, -1], y, uniform(), constraints = limits)
    peer <- quadprog::solve.QP(crossprod(x) / 40, crossprod(x, y) / 40, t(a), least, meq = 2)
    # Coefficients that are 1e-8 apart have the same objective, to rounding.
    expect_equal(unname(coef(fit)), peer$solution, tolerance = 1e-7)
    expect_gte(min(a %*% coef(fit) - least), -1e-11)
    expect_identical(fit$binding$constraint, paste0("c", sort(peer$iact)))
    expect_equal(
      abs(fit$binding$shadow_price), abs(peer$Lagrangian[sort(peer$iact)]), tolerance = 1e-6
    )
  }
})

test_that("every loss meets ECOS's optimum under bounds, sums and caps", {
  skip_if_not_installed("ECOSolveR")
  for (seed in seq_along(c(basic_losses, further_losses))) {
    problem <- tame_problem(seed)
    fit <- fit_problem(problem)
    own <- judge_point(problem, fit, as.matrix(coef(fit)))
    expect_true(fit$converged && own$in_bounds)
    expect_lt(own$outside, 1e-10)
    expect_equal(fit$objective, own$objective, tolerance = 1e-12)
    expect_equal(fit$objective, cone_fit(problem, fit)$bound, tolerance = 1e-7)
  }
})

test_that("awkward random problems converge within their limits", {
  for (seed in 101:160) {
    problem <- constrained_problem(seed, sizes = c(8, 30, 100))
    fit <- fit_problem(problem)
    own <- judge_point(problem, fit, replace(as.matrix(coef(fit)), is.na(coef(fit)), 0))
    expect_true(fit$converged && own$in_bounds && own$outside < 1e-9, label = seed)
  }
})

test_that("a column in huge units does not loosen a constraint on small ones", {
  # The columns' spreads run from 5e-6 to 4e5, and the ridge penalty is not standardised.
  problem <- constrained_problem(96)
  fit <- fit_problem(problem)
  expect_true(fit$converged)
  expect_lt(judge_point(problem, fit, as.matrix(coef(fit)))$outside, 1e-11)
})

test_that("a fit that is cut short still has a true bound, and keeps its limits", {
  arguments <- list(
    mpg ~ ., mtcars, lower = -0.5, constraints = linear_constraint(c(am = 1, vs = 1), upper = 1)
  )
  optimum <- do.call(lrisk_fit, arguments)$objective
  for (steps in c(0, 2, 5, 9)) {
    control <- list(control = lrisk_control(max_iter = steps))
    expect_warning(fit <- do.call(lrisk_fit, c(arguments, control)), class = "lrisk_not_converged")
    expect_lte(fit$objective * (1 - fit$gap), optimum * (1 + 1e-12))
    expect_gte(min(coef(fit)[-1]), -0.5)
    expect_lte(sum(coef(fit)[c("am", "vs")]), 1 + 1e-12)
  }
})

test_that("shadow prices are the objective's derivatives", {
  objective <- function(limits) {
    lrisk_fit(
      mpg ~ wt + hp + qsec + drat, mtcars, extremile(2), lower = c(wt = limits[1]),
      upper = c("(Intercept)" = limits[2]),
      constraints = list(
        sum = linear_constraint(c(qsec = 2, drat = 1), limits[3], limits[3]),
        tail = risk_constraint(superquantile(0.9), limits[4])
      ),
      control = lrisk_control(tol = 1e-10)
    )
  }
  limits <- c(-2, 10, 4, 15.5)
  fit <- objective(limits)
  expect_identical(fit$binding$constraint, c("(Intercept)", "wt", "sum", "tail"))
  expect_identical(fit$binding$side, c("upper", "lower", "equal", "upper"))
  expect_identical(unname(coef(fit)[1:2]), c(10, -2))
  slopes <- vapply(c(2, 1, 3, 4), function(k) {
    step <- 1e-4 * (1:4 == k)
    (objective(limits + step)$objective - objective(limits - step)$objective) / 2e-4
  }, 0)
  expect_equal(fit$binding$shadow_price, slopes, tolerance = 1e-3)
  expect_output(print(fit), "Binding, with shadow prices: `\\(Intercept\\)` <= 10")
})

test_that("limits that do not bind change nothing", {
  free <- lrisk_fit(stations ~ mag + depth, quakes)
  fit <- update(free, lower = -100, constraints = risk_constraint(uniform(), 1e4))
  expect_equal(coef(fit), coef(free), tolerance = 1e-6)
  expect_identical(nrow(fit$binding), 0L)
  expect_null(free$binding)
  expect_output(print(fit), "No constraint binds")
  expect_equal(confint(fit), confint(free), tolerance = 1e-4)
})

test_that("limits are in the data's units, however those are scaled or shifted", {
  base <- lrisk_fit(
    mpg ~ wt + hp, mtcars, lower = c(wt = -2),
    constraints = linear_constraint(c(wt = 1, hp = 10), -2.3)
  )
  moved <- transform(mtcars, wt = 1e8 * wt + 1e9, hp = 1e-8 * hp, mpg = mpg + 1e6)
  fit <- lrisk_fit(
    mpg ~ wt + hp, moved, lower = c(wt = -2e-8),
    constraints = linear_constraint(c(wt = 1e8, hp = 1e-7), -2.3)
  )
  expect_equal(coef(fit)[-1] * c(1e8, 1e-8), coef(base)[-1], tolerance = 1e-7)
  # Nearly collinear free columns are whitened beside a bounded one.
  held <- lrisk_fit(Employed ~ ., longley, uniform(), lower = c(Unemployed = 0))
  expect_equal(coef(held)[-4], coef(lm(Employed ~ . - Unemployed, longley)), tolerance = 1e-7)
})

test_that("a constrained column is not dropped as aliased", {
  d <- transform(mtcars, gap = qsec - wt, flat = 1)
  fit <- lrisk_fit(mpg ~ qsec + wt + gap + flat, d, uniform(), lower = 0)
  expect_identical(coef(fit)[["flat"]], NA_real_)
  expect_equal(fitted(fit), fitted(lm(mpg ~ gap, d)), tolerance = 1e-7)

  # A sum of zero settles a full set of dummies.
  dummies <- model.matrix(~ tension - 1, warpbreaks)
  zero <- linear_constraint(c(1, 1, 1), 0, 0)
  effects <- expect_silent(lrisk_fit_xy(dummies, warpbreaks$breaks, uniform(), constraints = zero))
  reference <- lm(breaks ~ tension, warpbreaks, contrasts = list(tension = "contr.sum"))
  expect_equal(unname(coef(effects)[1:3]), unname(coef(reference)))
  expect_warning(
    lrisk_fit_xy(dummies, warpbreaks$breaks, uniform(), lower = -50), class = "lrisk_not_unique"
  )
})

test_that("bounds go by term, and separation is reported only where no bound stops it", {
  fit <- lrisk_fit(
    breaks ~ wool + tension, warpbreaks, uniform(), lower = c(tension = -5, tensionH = -8)
  )
  expect_identical(unname(coef(fit)[3:4]), c(-5, -8))
  d <- data.frame(x = 1:10, y = 1:10 > 5)
  expect_warning(lrisk_fit(y ~ x, d, uniform(), lower = 0), class = "lrisk_separation")
  expect_identical(coef(expect_silent(lrisk_fit(y ~ x, d, uniform(), upper = 2)))[["x"]], 2)
  # Zero is out of bounds, so the classifier cannot collapse to it.
  tilted <- lrisk_fit(case ~ spontaneous, infert, superquantile(0.9), "logistic", lower = 0.1)
  expect_identical(coef(tilted)[["spontaneous"]], 0.1)
})

test_that("limits in conflict are named", {
  conflict <- function(...) {
    expect_error(lrisk_fit(mpg ~ wt + hp + qsec, mtcars, ...), class = "lrisk_infeasible")
  }
  error <- conflict(lower = 0, constraints = list(
    harmless = linear_constraint(c(qsec = 1), upper = 5),
    total = linear_constraint(c(wt = 1, hp = 1), upper = -1)
  ))
  expect_setequal(error$constraints, c("total", "wt", "hp"))
  expect_match(conditionMessage(error), "`total` <= -1; `wt` and `hp` >= 0", fixed = TRUE)
  expect_identical(conflict(lower = c(hp = 1), upper = 0)$constraints, "hp")
  expect_identical(conflict(lower = c(hp = 1), penalty_factor = c(hp = Inf))$constraints, "hp")
  expect_error(lrisk_fit(Species ~ Sepal.Width, iris, lower = 1), "sum to 0 over the classes")

  least <- lrisk_fit(mpg ~ wt + hp + qsec, mtcars, lower = c(wt = -1))$risk
  error <- conflict(
    uniform(), lower = c(wt = -1), constraints = risk_constraint(superquantile(0.9), 10)
  )
  expect_identical(error$constraints, c("superquantile(0.9)", "wt"))
  expect_match(conditionMessage(error), paste("at least", substr(least, 1, 6)))
  # Either cap can be met alone.
  ends <- lapply(list(uniform(), superquantile(1)), function(spectrum) {
    risk_constraint(spectrum, 1.001 * lrisk_fit(mpg ~ wt + hp + qsec, mtcars, spectrum)$risk)
  })
  expect_identical(conflict(constraints = ends)$constraints, c("uniform()", "superquantile(1)"))
})

test_that("a cap on groups is on their mean losses", {
  fit <- lrisk_fit(
    weight ~ Time, ChickWeight, uniform(), groups = Diet,
    constraints = risk_constraint(superquantile(1), 930)
  )
  worst <- max(tapply(residuals(fit)^2 / 2, ChickWeight$Diet, mean))
  expect_equal(worst, 930, tolerance = 1e-7)
  expect_lte(worst, 930 * (1 + 1e-10))
})

test_that("paths, folds, replicates, refits and sparse columns keep the limits", {
  sum_limit <- linear_constraint(c(learning = 1, raises = 1), lower = 0.4)
  path <- lrisk_path(
    rating ~ ., attitude, l1_ratio = 1, nlambda = 8, lower = 0, constraints = sum_limit
  )
  b <- coef(path)
  expect_true(path$converged && min(b[-1, ]) == 0)
  expect_gte(min(b["learning", ] + b["raises", ]), 0.4 - 1e-12)
  alone <- lrisk_fit(
    rating ~ ., attitude, lambda = path$lambda[5], l1_ratio = 1, lower = 0, constraints = sum_limit
  )
  expect_equal(path$points$objective[5], alone$objective, tolerance = 1e-8)
  expect_equal(update(alone, sparse = has_matrix())$objective, alone$objective, tolerance = 1e-8)

  folds <- rep(1:3, 10)
  cv <- lrisk_cv(rating ~ ., attitude, uniform(), 0, folds = folds, lower = 0)
  held_out <- unlist(lapply(1:3, function(k) {
    fit <- lrisk_fit(rating ~ ., attitude[folds != k, ], uniform(), lower = 0)
    attitude$rating[folds == k] - predict(fit, attitude[folds == k, ])
  }))
  expect_equal(cv$points$estimate, mean(held_out^2) / 2)

  set.seed(1)
  boot <- lrisk_boot(lrisk_fit(rating ~ ., attitude, uniform(), lower = 0), 20)
  expect_identical(min(boot$replicates[, -1]), 0)
  expect_output(print(boot), "A constraint binds")

  by_place <- lrisk_fit(mpg ~ wt + hp, mtcars, lower = c(-2, -Inf))
  expect_identical(coef(update(by_place, . ~ qsec + hp + wt))[["wt"]], -2)
  expect_equal(coef(update(by_place, . ~ hp)), coef(lrisk_fit(mpg ~ hp, mtcars)), tolerance = 1e-6)
  expect_null(update(by_place, lower = NULL)$binding)
})

test_that("the shortcuts for many rows and many columns keep the limits", {
  set.seed(1)
  x <- matrix(rnorm(4e5), 4e4)
  y <- drop(x %*% rnorm(10)) + rt(4e4, 4)
  tall <- function(...) {
    lrisk_fit_xy(
      x, y, lower = 0, constraints = linear_constraint(rep(1, 10), 1, 1),
      control = lrisk_control(...)
    )
  }
  expect_equal(tall()$objective, tall(shortcuts = FALSE)$objective, tolerance = 2e-8)
  expect_identical(coef(tall(threads = 1)), coef(tall(threads = 2)))
  wide <- function(...) {
    lrisk_fit_xy(
      matrix(x[1:24000], 60), y[1:60], lambda = 0.1, l1_ratio = 1, lower = 0, upper = 0.5,
      control = lrisk_control(...)
    )
  }
  expect_equal(wide()$objective, wide(shortcuts = FALSE)$objective, tolerance = 2e-8)
  expect_equal(wide()$binding, wide(shortcuts = FALSE)$binding, tolerance = 1e-2)
})

test_that("what is not supported or not understood is refused by name", {
  refused <- function(pattern, ...) {
    expect_error(lrisk_fit(mpg ~ wt + hp, mtcars, ...), pattern, class = "lrisk_bad_argument")
  }
  refused("\"lbfgs\" cannot enforce `lower`", lower = 0, solver = "lbfgs")
  refused("`smoothing`", constraints = risk_constraint(uniform(), 9), smoothing = 1)
  refused("names `weight`, but the coefficients", lower = c(weight = 0))
  refused("each coefficient but the intercept: 2, not 3", upper = 1:3)
  refused("with -Inf for no limit", lower = c(0, NA))
  refused("names `wt` twice", lower = c(wt = 0, wt = 1))
  refused("must come from linear_constraint", constraints = list(a = 1))
  refused("a value for each: 3, not 4", constraints = linear_constraint(1:4, 0))
  expect_error(linear_constraint(c(a = 1)), "finite `lower` or `upper`")
  expect_error(linear_constraint(c(a = 1, 2), 0), "all of its values")
  expect_error(linear_constraint("a + b", 0), "numeric vector")
  expect_error(risk_constraint(0.95, 1), "superquantile\\(0.95\\)")
  expect_identical(
    format(linear_constraint(c(a = -1, "b c" = 2.5), 0, 3)), "0 <= -a + 2.5 b c <= 3"
  )
})

test_that("an intercept that is just inside its bound is not moved from a perfect fit", {
  problem <- constrained_problem(255)
  fit <- fit_problem(problem)
  own <- judge_point(problem, fit, as.matrix(coef(fit)))
  expect_true(own$in_bounds)
  expect_lt(own$objective, 1e-13 * mean(abs(problem$y)))
})
