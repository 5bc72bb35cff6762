budworm <- data.frame(dose = 1:6, dead = c(1, 4, 9, 13, 18, 19), n = 20)
budworm$alive <- budworm$n - budworm$dead

# Rows of 0 to 12 trials, among them some of one outcome alone.
simulated_counts <- function(rows = 60L, seed = 1) {
  set.seed(seed)
  data <- data.frame(
    a = rnorm(rows), f = sample(c("p", "q", "r"), rows, TRUE), o = runif(rows, -0.3, 0.3),
    w = runif(rows, 0.5, 2), site = rep_len(1:15, rows), n = c(0, sample(12L, rows - 1L, TRUE))
  )
  data$dead <- rbinom(rows, data$n, plogis(2.5 * data$a + (data$f == "q")))
  data$alive <- data$n - data$dead
  data
}

# A 0/1 row for each trial. `row` says where it came from.
expanded <- function(data) {
  row <- rep(seq_len(nrow(data)), data$dead + data$alive)
  y <- unlist(Map(function(dead, alive) rep(1:0, c(dead, alive)), data$dead, data$alive))
  cbind(data[row, ], y = y, row = row)
}

tight <- lrisk_control(tol = 1e-12, progress = FALSE)

# The same call on `counts` and on their `trials`.
both <- function(fitter, terms, data, ...) {
  call <- match.call()
  call$fitter <- call$terms <- NULL
  call[[1L]] <- substitute(fitter)
  call[c("loss", "control")] <- list("logistic", tight)
  env <- parent.frame()
  run <- function(response, data) {
    call[c("formula", "data")] <- list(update(terms, response), data)
    suppressWarnings(eval(call, env), "lrisk_grid_edge")
  }
  list(counts = run(cbind(dead, alive) ~ ., data), trials = run(y ~ ., expanded(data)))
}

expect_same <- function(pair, part, tolerance = 1e-4) {
  value <- function(fit) suppressWarnings(part(fit), "lrisk_inference")
  testthat::expect_equal(value(pair$counts), value(pair$trials), tolerance = tolerance)
}

test_that("every way to give counts is glm's fit", {
  reference <- glm(cbind(dead, alive) ~ dose, binomial, budworm)
  expect_equal(unname(coef(reference)), c(-3.774134, 1.148072), tolerance = 1e-6)
  with_counts <- function(y, ...) lrisk_fit_xy(budworm["dose"], y, uniform(), control = tight, ...)
  fits <- expect_silent(list(
    lrisk_fit(cbind(dead, alive) ~ dose, budworm, uniform(), control = tight),
    lrisk_fit(dead / n ~ dose, budworm, uniform(), "logistic", weights = n, control = tight),
    lrisk_fit(dead / n ~ dose, budworm, uniform(), binomial(), weights = n, control = tight),
    with_counts(cbind(budworm$dead, budworm$alive)), with_counts(budworm[c("dead", "alive")]),
    with_counts(budworm$dead / 20, loss = "logistic", weights = budworm$n)
  ))
  for (fit in fits) {
    expect_equal(coef(fit), coef(reference), tolerance = 1e-6)
    expect_equal(unname(fitted(fit)), unname(fitted(reference)), tolerance = 1e-6)
    expect_equal(unname(residuals(fit)), unname(residuals(reference, "response")), tolerance = 1e-5)
    expect_equal(unname(weights(fit)), unname(weights(reference)))
    expect_identical(c(nobs(fit), fit$ntrials), c(6, 120))
    expect_equal(vcov(fit), vcov(fits[[1L]]), tolerance = 1e-6)
    expect_equal(coef(update(fit, lambda = 0.1)), coef(update(fits[[1L]], lambda = 0.1)))
  }
})

test_that("a proportion without a loss, and 0/1 with weights, keep their meanings", {
  fit <- lrisk_fit(dead / n ~ dose, budworm, uniform(), weights = n)
  expect_equal(coef(fit), coef(lm(dead / n ~ dose, budworm)))
  fit <- lrisk_fit(am ~ wt, mtcars, uniform(), "logistic", weights = carb)
  expect_null(fit$ntrials)
  expect_equal(vcov(update(fit, weights = 10 * carb)), vcov(fit), tolerance = 1e-5)
})

test_that("real counts give glm's coefficients, and the sandwich of their trials", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("sandwich")
  admissions <- as.data.frame(UCBAdmissions["Admitted", , ], responseName = "dead")
  admissions$alive <- c(UCBAdmissions["Rejected", , ])
  cases <- list(
    list(~Age, transform(MASS::menarche, dead = Menarche, alive = Total - Menarche)),
    list(~ agegp + alcgp, transform(esoph, dead = ncases, alive = ncontrols)),
    list(~ Gender + Dept, admissions)
  )
  for (case in cases) {
    fit <- both(lrisk_fit, case[[1L]], case[[2L]], spectrum = uniform())$counts
    reference <- glm(update(case[[1L]], y ~ .), binomial, expanded(case[[2L]]), epsilon = 1e-14)
    expect_equal(coef(fit), coef(reference), tolerance = 1e-5)
    expect_equal(vcov(fit), sandwich::sandwich(reference), tolerance = 1e-5)
    pair <- both(lrisk_fit, case[[1L]], case[[2L]], spectrum = extremile(1.3))
    expect_same(pair, coef)
    expect_same(pair, vcov, 1e-3)
  }
})

test_that("fits and standard errors are those of the expanded rows", {
  data <- simulated_counts()
  pairs <- list(
    both(lrisk_fit, ~ a + f, data, spectrum = superquantile(0.4)),
    both(lrisk_fit, ~ a + f + offset(o), data, spectrum = extremile(2), weights = w),
    both(lrisk_fit, ~ a + f, data, spectrum = esrm(1), lambda = 0.05, sparse = has_matrix()),
    both(lrisk_fit, ~a, data, spectrum = superquantile(0.7), smoothing = 0.3),
    both(lrisk_fit, ~a, data, spectrum = superquantile(0.7), smoothing = 0.3, divergence = "kl"),
    both(lrisk_fit, ~a, data, spectrum = extremile(2), groups = site, weights = w),
    both(lrisk_fit, ~a, data, spectrum = extremile(2), groups = site, group_weights = "size"),
    both(lrisk_fit, ~dose, budworm, spectrum = superquantile(0.3)),
    both(lrisk_fit, ~dose, budworm, spectrum = extremile(2))
  )
  new <- data.frame(a = 0:1, f = "q", o = 0.1, dose = 2:3)
  for (pair in pairs) {
    expect_same(pair, function(fit) fit$objective, 1e-9)
    expect_same(pair, coef)
    expect_same(pair, vcov)
    expect_same(pair, confint)
    expect_same(pair, function(fit) anova(fit)$Chisq)
    expect_same(pair, function(fit) names(summary(fit)$notes))
    expect_same(pair, function(fit) predict(fit, new, interval = "confidence"))
    expect_same(pair, function(fit) fit$by_group[c("group", "mass", "loss", "weight")])
    expect_same(pair, tail_rows)
  }
})

test_that("results by row fold the trials' back", {
  data <- simulated_counts()
  pair <- both(lrisk_fit, ~a, data, spectrum = extremile(2), weights = w)
  row <- factor(expanded(data)$row, seq_len(nrow(data)))
  fold <- function(values, f, ...) as.vector(tapply(values, row, f, ...))
  fit <- pair$counts
  q <- weights(pair$trials, "risk")
  losses <- residuals(pair$trials, "loss")
  expect_equal(unname(weights(fit, "risk")), fold(q, sum, default = 0), tolerance = 1e-4)
  expect_equal(unname(residuals(fit, "loss")), fold(losses, mean), tolerance = 1e-4)
  expect_equal(unname(residuals(fit)), fold(residuals(pair$trials), mean), tolerance = 1e-4)
  expect_equal(unname(weights(fit)), data$n * data$w)
  expect_equal(fitted(fit), predict(fit, data))
  shares <- sort(fold(q * losses, sum), decreasing = TRUE) / fit$risk
  expect_equal(summary(fit)$rows$share, shares[1:5], tolerance = 1e-4)
  matrix_fit <- lrisk_fit_xy(data["a"], data[c("dead", "alive")], extremile(2), weights = data$w)
  expect_equal(vcov(update(matrix_fit, control = tight)), vcov(fit), tolerance = 1e-4)
})

test_that("a billion trials a row need no more than twenty", {
  for (spectrum in list(uniform(), superquantile(0.3), extremile(2))) {
    few <- lrisk_fit(cbind(dead, alive) ~ dose, budworm, spectrum, control = tight)
    many <- update(few, cbind(5e7 * dead, 5e7 * alive) ~ .)
    expect_equal(coef(many), coef(few), tolerance = 1e-5)
    expect_equal(tail_rows(many) / 5e7, tail_rows(few), tolerance = 1e-3)
    expect_true(all(is.finite(summary(many)$coefficients)))
    expect_match(printed(many), "6,000,000,000 trials")
  }
  many <- update(many, spectrum = uniform())
  expect_equal(vcov(many) * 5e7, vcov(update(few, spectrum = uniform())), tolerance = 1e-5)
  set.seed(1)
  ratio <- diag(vcov(lrisk_boot(many, 200))) / diag(vcov(many))
  expect_lt(max(abs(log(ratio))), 0.3)
})

test_that("missing values and rows without trials are treated as in glm", {
  data <- budworm[c(1:6, 1:3), ]
  data$dead[7] <- NA
  data[8, c("dead", "alive", "n")] <- 0
  data$dose[9] <- NA
  fit <- lrisk_fit(cbind(dead, alive) ~ dose, data, uniform(), na.action = na.exclude)
  reference <- glm(cbind(dead, alive) ~ dose, binomial, data, na.action = na.exclude)
  expect_equal(fitted(fit), fitted(reference), tolerance = 1e-4)
  expect_equal(weights(fit), weights(reference))
  expect_identical(unname(which(is.na(residuals(fit)))), 7:9)
  expect_identical(nobs(fit), nobs(reference))
  proportion <- update(fit, dead / n ~ ., weights = n, loss = "logistic")
  expect_equal(vcov(proportion), vcov(fit), tolerance = 1e-4)
  kept <- data[c(1:6, 8), ]
  by_matrix <- lrisk_fit_xy(kept$dose, kept$dead / kept$n, uniform(), "logistic", weights = kept$n)
  expect_equal(unname(coef(by_matrix)), unname(coef(fit)), tolerance = 1e-4)
  data$f <- c(rep(c("a", "b"), 3), "a", "empty", "a")
  expect_named(coef(update(fit, . ~ . + f, data = data)), c("(Intercept)", "dose", "fb"))
})

test_that("bad counts are named", {
  fit <- function(formula, ...) lrisk_fit(formula, budworm, uniform(), ...)
  expect_bad_data(fit(cbind(dead, alive = alive - 2) ~ dose), "`alive` is -1 in row 6")
  expect_bad_data(fit(cbind(dead, alive / (dose - 2)^2) ~ dose), "is Inf in row 2")
  expect_bad_data(fit(cbind(dead, alive, n) ~ dose), "two columns")
  expect_bad_data(fit(cbind(dead, alive) ~ dose, "poisson"), "two classes")
  expect_bad_data(fit(cbind(0 * dead, alive) ~ dose), "no successes")
  expect_bad_data(fit(cbind(0 * dead, 0) ~ dose), "no trials")
  expect_bad_data(fit(dead / n ~ dose, "logistic"), "number of trials is not given")
  expect_bad_data(fit(dead ~ dose, "logistic", weights = budworm$n), "cbind")
  expect_bad_data(
    fit(dead / 10 ~ dose, "logistic", weights = budworm$n), "`dead/10` is 1.3 in row 4"
  )
  y <- cbind(budworm$dead, budworm$alive)
  expect_bad_data(lrisk_fit_xy(1:6, replace(y, 9, NA)), "`y` is NA in row 3")
  expect_bad_data(lrisk_fit_xy(c(1:4, Inf, 6), y), "Inf in row 5")
  skip_if_not_installed("survival")
  expect_bad_data(lrisk_fit_xy(1:6, survival::Surv(1:6, rep(1, 6))), "one vector")
  expect_bad_data(lrisk_fit(survival::Surv(dist, dist > 20) ~ speed, cars), "one vector")
})

test_that("fractional counts warn once, and are used as glm uses them", {
  formula <- cbind(half = dead / 2, alive) ~ dose
  expect_warning(
    fit <- lrisk_fit(formula, budworm, uniform()), "`half` is 0.5 in row 1",
    class = "lrisk_fractional_counts"
  )
  expect_equal(coef(fit), coef(glm(formula, quasibinomial, budworm)), tolerance = 1e-4)
  expect_silent(vcov(fit))
})

test_that("the first-order solvers reach the same optimum", {
  fit <- lrisk_fit(cbind(dead, alive) ~ a, simulated_counts(), extremile(2), lambda = 0.01)
  for (solver in names(first_order_solvers)) {
    set.seed(1)
    other <- suppressWarnings(update(fit, solver = solver), "lrisk_not_converged")
    expect_equal(other$objective, fit$objective, tolerance = 5e-3)
    expect_length(fitted(other), 60L)
  }
})

test_that("a minibatch has its full size, though the counts have few rows", {
  set.seed(1)
  fit <- lrisk_fit(cbind(dead, alive) ~ dose, budworm, extremile(2))
  sgd <- suppressWarnings(update(fit, solver = "sgd"), "lrisk_not_converged")
  expect_equal(coef(sgd), coef(fit), tolerance = 0.06)
  expect_equal(sum(weights(sgd, "risk")), 1)
  path <- lrisk_path(cbind(dead, alive) ~ dose, budworm, extremile(2), 1:0, solver = "lsvrg_prox")
  expect_equal(path$points$objective[2L], fit$objective, tolerance = 1e-7)
})

test_that("paths and cross-validation are those of the expanded rows", {
  data <- simulated_counts()
  spectra <- list(uniform(), superquantile(0.4))
  paths <- both(lrisk_path, ~ a + f, data, spectrum = spectra, l1_ratio = 1, nlambda = 4)
  expect_same(paths, function(path) path$points[c("lambda", "risk", "mean_loss")])
  expect_same(paths, function(path) coef(lrisk_extract(path, 0.02, spectra[[2L]])))
  expect_identical(dim(predict(paths$counts)), c(60L, 8L))
  trials <- expanded(data)
  scores <- function(formula, data, ...) {
    cv <- suppressWarnings(classes = c("lrisk_grid_edge", "lrisk_thin_tail"), lrisk_cv(
      formula, data, spectra, c(0.1, 0.01), extremile(3), data$site %% 3, ...,
      loss = "logistic", control = tight
    ))
    cv$points[c("estimate", "std.error", "excess.se", "mean_loss")]
  }
  expect_equal(
    scores(cbind(dead, alive) ~ a + offset(o), data, weights = w),
    scores(y ~ a + offset(o), trials, weights = w), tolerance = 1e-4
  )
  expect_equal(
    scores(dead / n ~ a, data, weights = n, groups = site),
    scores(y ~ a, trials, groups = site), tolerance = 1e-4
  )
  set.seed(1)
  cv <- lrisk_cv(cbind(dead, alive) ~ poly(a, 2), data, uniform(), 0, folds = 4, control = tight)
  expect_identical(is.na(cv$folds), data$n == 0)
  expect_lte(diff(range(table(cv$folds))), 1L)
})

test_that("a comparison scores the trials", {
  pair <- both(lrisk_fit, ~a, simulated_counts(), spectrum = uniform())
  new <- simulated_counts(seed = 2)
  compare <- function(fit, newdata, ...) {
    other <- update(fit, spectrum = extremile(2))
    lrisk_compare(fit, other, newdata = newdata, spectrum = superquantile(0.8), ...)
  }
  trials <- expanded(new)
  expect_equal(
    compare(pair$counts, new, weights = new$w), compare(pair$trials, trials, weights = trials$w),
    tolerance = 1e-4
  )
  proportion <- update(pair$counts, dead / n ~ ., weights = n)
  new <- new[new$n > 0, ]
  expect_equal(
    compare(proportion, new, weights = new$n), compare(pair$trials, trials), tolerance = 1e-4
  )
  expect_equal(compare(proportion, new), compare(proportion, new, weights = new$n))
  expect_bad_data(compare(proportion, new, weights = FALSE), "number of trials")
})

test_that("the bootstrap draws trials, or groups of rows", {
  set.seed(1)
  frequencies <- c(5, 1, 30, 4, 10)
  draws <- replicate(4000, redraw_frequencies(frequencies))
  expect_true(all(colSums(draws) == 50))
  expect_equal(rowMeans(draws), frequencies, tolerance = 0.02)
  expect_equal(cov(t(draws)), diag(frequencies) - tcrossprod(frequencies) / 50, tolerance = 0.1)

  data <- simulated_counts()
  pair <- both(lrisk_fit, ~a, data, spectrum = uniform(), weights = w)
  boot <- lrisk_boot(pair$counts, 300)
  expect_lt(max(abs(log(diag(vcov(boot)) / diag(vcov(pair$trials))))), 0.35)
  expect_match(printed(boot), paste("of", sum(data$n), "trials"))
  by_site <- function(fit, groups) {
    set.seed(2)
    lrisk_boot(fit, 5, groups = groups)$replicates
  }
  data <- data[-1L, ]
  pair <- both(lrisk_fit, ~a, data, spectrum = extremile(2))
  expect_equal(
    by_site(pair$counts, data$site), by_site(pair$trials, expanded(data)$site), tolerance = 1e-4
  )
})

test_that("sandwich, broom and emmeans take counts", {
  for (package in c("sandwich", "generics", "emmeans")) skip_if_not_installed(package)
  data <- simulated_counts()
  pair <- both(lrisk_fit, ~ a + f, data, spectrum = extremile(2))
  fit <- pair$counts
  expect_same(pair, function(fit) sandwich::vcovHC(fit, "HC1"))
  expect_equal(
    sandwich::vcovCL(fit, data$site), sandwich::vcovCL(pair$trials, expanded(data)$site),
    tolerance = 1e-4
  )
  expect_equal(
    sandwich::sandwich(update(fit, spectrum = uniform(), subset = n > 0)),
    sandwich::sandwich(glm(cbind(dead, alive) ~ a + f, binomial, data[-1L, ], epsilon = 1e-14)),
    tolerance = 1e-5
  )
  expect_same(pair, generics::tidy)
  expect_same(pair, function(fit) generics::glance(fit)$risk)
  columns <- c(".fitted", ".resid", ".loss")
  own <- generics::augment(fit)[columns]
  expect_equal(generics::augment(fit, newdata = data)[columns], own)
  proportion <- update(fit, dead / n ~ ., weights = n)
  expect_equal(generics::augment(proportion, newdata = data[2:60, ])$.loss, own$.loss[-1L])
  means <- function(fit) {
    grid <- emmeans::emmeans(fit, "a", at = list(a = 1), type = "response", weights = "prop")
    as.data.frame(grid)[c("response", "SE")]
  }
  expect_same(pair, means)
  expect_equal(means(proportion), means(fit), tolerance = 1e-4)
})

test_that("counts are printed and plotted", {
  fit <- lrisk_fit(cbind(dead, alive) ~ dose, budworm, superquantile(0.25))
  expect_match(
    printed(fit), "(90 trials). Predicts a score from 0 to 1 for a success", fixed = TRUE
  )
  expect_match(printed(summary(fit)), "on 6 rows (120 trials)", fixed = TRUE)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  fit <- update(fit, . ~ a, data = simulated_counts())
  for (shown in list(fit, update(fit, groups = site, data = simulated_counts()))) {
    for (type in c("quantiles", "weights", "residuals", "trace")) expect_silent(plot(shown, type))
  }
  path <- lrisk_path(cbind(dead, alive) ~ dose, budworm, list(uniform(), extremile(2)), 0)
  expect_silent(plot(path, type = "tradeoff"))
})

test_that("counts on shards give the local fit", {
  data <- simulated_counts()
  # The first of the two workers gets no proportion but 0 and 1.
  data <- data[order(data$dead > 0 & data$alive > 0), ]
  pure <- seq_len(nrow(data)) <= 10L
  shards <- load_shards(local_cluster(), list(first = data[pure, ], second = data[!pure, ]))
  fit <- expect_as_local(cbind(dead, alive) ~ a + f, shards, data, extremile(2), weights = w)
  expect_equal(fit$ntrials, sum(data$n))
  grouped <- expect_as_local(cbind(dead, alive) ~ a, shards, data, extremile(2), groups = site)
  expect_equal(grouped$by_group$rows, as.vector(table(data$site[data$n > 0])))
  fit <- expect_as_local(dead / n ~ a, shards, data, uniform(), "logistic", weights = n)
  expect_equal(fit$ntrials, sum(data$n))
  expect_match(printed(summary(fit)), "trials")
  set.seed(1)
  local <- lrisk_fit(cbind(dead, alive) ~ a, data, uniform())
  expect_lt(max(abs(log(diag(vcov(lrisk_boot(fit, 60))) / diag(vcov(local))))), 0.6)
  expect_bad_data(lrisk_fit(cbind(dead, alive - 1) ~ a, shards), "of the source")
  expect_warning(
    lrisk_fit(cbind(dead + 0.5 * (dead > 0 & alive > 0), alive) ~ a, shards, uniform()),
    "of the source \"second\"", class = "lrisk_fractional_counts"
  )
})
