skip_if_not_installed("mgcv")

d <- curved_rows()

gam_of <- function(formula, ...) {
  environment(formula) <- asNamespace("mgcv")
  do.call(mgcv::gam, list(formula, data = d, ...))
}

test_that("with uniform() and the same smoothing parameters a fit is gam's", {
  cases <- list(
    list(y ~ s(a) + s(b, bs = "cr", k = 6) + z, gaussian()),
    list(y ~ te(a, b) + s(a) + s(g, bs = "re"), gaussian()),
    list(y ~ f + s(a, by = f) + s(b, by = z) + ti(a, z), gaussian()),
    list(count ~ s(a) + s(b, fx = TRUE, k = 4) + offset(z / 10), poisson()),
    list(event ~ s(a, b) + z, binomial()),
    list(I(count + 1) ~ s(a) + s(log(b)), Gamma("log"))
  )
  new <- curved_rows(50)[21:25, ]
  for (case in cases) {
    fit <- lrisk_fit(case[[1]], d, uniform(), case[[2]], weights = w)
    peer <- gam_of(
      case[[1]], family = case[[2]], sp = fit$sp, weights = d$w, control = list(epsilon = 1e-12)
    )
    expect_named(fit$sp, names(peer$full.sp))
    expect_equal(unname(fitted(fit)), unname(fitted(peer)), tolerance = 1e-6)
    expect_equal(predict(fit, new, "link"), c(predict(peer, new)), tolerance = 1e-6)
  }
})

test_that("for least squares the smoothness, its degrees of freedom and its bands are gam's", {
  formula <- y ~ s(a) + s(b, sp = 0.5) + f
  fit <- lrisk_fit(formula, d, uniform())
  peer <- gam_of(formula)
  expect_equal(unname(fit$sp), unname(peer$full.sp), tolerance = 1e-3)
  tail <- lrisk_fit(formula, d, superquantile(0.9))
  expect_equal(unname(tail$sp), unname(gam_of(formula, gamma = 2)$full.sp), tolerance = 1e-3)
  expect_equal(summary(fit)$smooths[, "edf"], summary(peer)$s.table[, "edf"], tolerance = 1e-3)
  expect_identical(rownames(coef(summary(fit))), c("(Intercept)", "fv"))
  own <- predict(fit, type = "terms", terms = "s(a)", se.fit = TRUE)
  theirs <- predict(peer, type = "terms", terms = "s(a)", se.fit = TRUE)
  expect_equal(c(own$fit), c(theirs$fit), tolerance = 1e-3)
  expect_equal(c(own$se.fit), c(theirs$se.fit), tolerance = 0.15)
  expect_output(print(summary(fit)), "Smooth terms:\\s+edf")
  expect_output(print(fit), "Smooth terms: s\\(a\\) and s\\(b\\)")
})

test_that("a tail's fit minimises its risk plus mgcv's penalty, times the tail's factor", {
  fit <- lrisk_fit(y ~ s(a, k = 6), d, superquantile(0.8), smooth_penalty = 2)
  peer <- gam_of(y ~ s(a, k = 6), fit = FALSE)
  objective <- function(b) {
    penalty <- 2 * 5 * fit$sp[[1]] * drop(b[-1] %*% peer$S[[1]] %*% b[-1]) / (2 * nrow(d))
    reference_risk(drop(d$y - peer$X %*% b)^2 / 2, superquantile(0.8)) + penalty
  }
  b <- qr.solve(peer$X, fitted(fit))
  expect_equal(fit$objective, objective(b))
  expect_gt(optim(b, objective)$value, fit$objective * (1 - 1e-8))
})

test_that("a tail of groups is penalised as if the two smallest shared it", {
  risk <- function(fit) max(fit$by_group$loss)
  for (sizes in list(c(150, 150), c(100, 100, 100), c(40, 60, 200))) {
    d$g <- rep(seq_along(sizes), sizes)
    fit <- lrisk_fit(y ~ s(a), d, superquantile(0.99), groups = g)
    penalty <- sum(fit$smooths[[1]]$ridge * coef(fit)[-1]^2) / 2
    # Two groups with half of the weight each have the effective size 4 / (1 / n1 + 1 / n2).
    expect_equal((fit$objective - risk(fit)) / penalty, 300 / (4 / sum(1 / sizes[1:2])))
  }
})

test_that("a tail's band allows for twice mgcv's squared bias of a curve, but not of an effect", {
  set.seed(1)
  d <- data.frame(a = runif(3000), g = gl(10, 300))
  d$y <- sin(5 * d$a) + rnorm(10, sd = 0.05)[d$g] + rnorm(3000)
  new <- data.frame(a = seq(0.05, 0.95, 0.1), g = gl(10, 1))
  # What a tail that holds nearly all rows adds to the variance, over mgcv's squared bias.
  added_bias <- function(formula) {
    variance <- function(spectrum) {
      predict(lrisk_fit(formula, d, spectrum), new, se.fit = TRUE)$se.fit^2
    }
    peer <- mgcv::gam(formula, data = d)
    x <- predict(peer, new, type = "lpmatrix")
    sum(variance(superquantile(1e-6)) - variance(uniform())) / sum(x %*% (peer$Vp - peer$Ve) * x)
  }
  expect_equal(added_bias(y ~ s(a, sp = 0.5)), 1, tolerance = 0.1)
  expect_lt(abs(added_bias(y ~ s(g, bs = "re", sp = 300))), 0.1)
})

test_that("where groups tie, the band of a curve is about as wide as its error", {
  set.seed(1)
  new <- data.frame(a = seq(0.05, 0.95, 0.1))
  runs <- replicate(20, {
    d <- data.frame(a = runif(400), g = gl(2, 200))
    d$y <- sin(5 * d$a) + c(-0.5, 0.5)[d$g] + rnorm(400, sd = 0.5)
    fit <- lrisk_fit(y ~ s(a), d, superquantile(0.9), groups = g)
    found <- allow_thin(predict(fit, new, se.fit = TRUE))
    c(error = mean((found$fit - sin(5 * new$a))^2), variance = mean(found$se.fit^2))
  })
  expect_equal(sqrt(mean(runs["variance", ]) / mean(runs["error", ])), 1, tolerance = 0.35)
})

test_that("smooths follow units, zero weights, missing rows and odd names", {
  for (loss in list("squared", loss_quantile(0.8))) {
    fit <- lrisk_fit(y ~ s(a) + z, d, extremile(2), loss)
    moved <- data.frame(
      y = 1e6 * d$y + 1e9, "a (mm)" = 1e4 * d$a, z = 1e-6 * d$z, check.names = FALSE
    )
    other <- lrisk_fit(y ~ s(`a (mm)`) + z, moved, extremile(2), loss)
    expect_equal((fitted(other) - 1e9) / 1e6, fitted(fit), tolerance = 1e-3)
  }
  gaps <- transform(d, a = replace(a, 3, NA), keep = as.numeric(g != "6"))
  formula <- y ~ s(a) + s(g, bs = "re")
  fit <- lrisk_fit(formula, gaps, weights = keep, na.action = na.exclude)
  kept <- gaps$keep > 0 & !is.na(gaps$a)
  expect_equal(fitted(fit)[kept], fitted(lrisk_fit(formula, gaps[kept, ])), tolerance = 1e-5)
  expect_true(all(is.na(predict(fit, type = "terms")[!kept, ])))
  new <- data.frame(g = c("2", "2", NA), a = c(0.5, NA, 0.5))
  expect_identical(unname(is.na(predict(fit, new))), c(FALSE, TRUE, TRUE))
  expect_error(predict(fit, data.frame(a = 0.5, g = "6")), "`g`.*\"6\"", class = "lrisk_new_level")
  expect_length(coef(lrisk_fit(mpg ~ s(carb), mtcars, uniform())), 6L)
})

test_that("smooths work with classes, counts, a lasso, sparse columns and refits", {
  flowers <- lrisk_fit(Species ~ s(Sepal.Width), iris, extremile(2))
  expect_equal(predict(flowers, iris[c(1, 99), ]), fitted(flowers)[c(1, 99), ])
  totals <- aggregate(cbind(yes = event, no = !event) ~ round(a, 2), d, sum)
  names(totals)[1] <- "a"
  by_count <- lrisk_fit(cbind(yes, no) ~ s(a, sp = 0.1), totals, uniform())
  peer <- mgcv::gam(cbind(yes, no) ~ s(a, sp = 0.1), binomial(), totals)
  expect_equal(unname(fitted(by_count)), unname(fitted(peer)), tolerance = 1e-5)

  fit <- lrisk_fit(y ~ s(a) + z + f, d, superquantile(0.5))
  expect_equal(fitted(update(fit, sparse = TRUE)), fitted(fit), tolerance = 1e-5)
  path <- lrisk_path(y ~ s(a) + z + f, d, superquantile(0.5), l1_ratio = 1, lambda = c(10, 0))
  expect_identical(unname(coef(path)[c("z", "fv"), 1]), c(0, 0))
  expect_equal(coef(path)[, 2], coef(fit), tolerance = 1e-4)
  gone <- local({
    rows <- d
    fit <- lrisk_fit(y ~ a + s(b), rows, superquantile(0.5))
    rm(rows)
    update(fit, . ~ . - a + s(a))
  })
  expect_equal(predict(gone, d), fitted(lrisk_fit(y ~ s(b) + s(a), d, superquantile(0.5))))
})

test_that("cross-validation picks the smoothness again in each fold, and refines it", {
  folds <- rep_len(1:3, nrow(d))
  fit <- lrisk_fit(y ~ s(a, bs = "cr") + s(g, bs = "re"), d, superquantile(0.5))
  cv <- lrisk_cv(fit, folds = folds)
  expect_identical(cv$points, lrisk_cv(formula(fit), d, superquantile(0.5), folds = folds)$points)
  expect_identical(lrisk_extract(cv)$smooth_penalty, cv$points$smooth_penalty[cv$best])
  expect_identical(predict(cv, d), predict(lrisk_extract(cv), d))
  # A random effect's columns do not depend on the rows, so the folds can be fitted by hand.
  formula <- y ~ s(g, bs = "re")
  losses <- unlist(lapply(1:3, function(k) {
    (
      d$y - predict(lrisk_fit(formula, d[folds != k, ], uniform(), smooth_penalty = 3), d)
    )[folds == k]^2 / 2
  }))
  expect_equal(
    lrisk_cv(formula, d, uniform(), folds = folds, smooth_penalty = 3)$points$estimate,
    mean(losses), tolerance = 1e-4
  )
  expect_output(print(cv), "smooth_penalty")
  withr::local_pdf(NULL)
  expect_invisible(plot(cv))
})

test_that("a saved smooth fit predicts in a new process that has not attached mgcv", {
  skip_without_child()
  fit <- lrisk_fit(y ~ s(a, by = f) + f + te(b, z), d, extremile(2))
  predicted <- callr::r(function(fit, new) {
    loadNamespace("lrisk")
    s <- function(x) stop("not this one")
    predict(fit, new)
  }, list(fit, d[1:4, ]))
  expect_equal(predicted, fitted(fit)[1:4])
})

test_that("a function of the user's keeps its name, and what cannot be done is named", {
  s <- function(x) x^2
  expect_equal(coef(lrisk_fit(y ~ s(a), d, uniform())), coef(lm(y ~ s(a), d)))
  expect_named(lrisk_fit(y ~ s(a) + mgcv::s(b), d)$sp, "s(b)")
  rm(s)
  expect_error(lrisk_fit(y ~ s(a):f, d), "`by`", class = "lrisk_unsupported")
  expect_error(lrisk_fit(y ~ t2(a, b), d), class = "lrisk_unsupported")
  expect_error(lrisk_fit(y ~ s(g), d), "random effect", class = "lrisk_bad_data")
  expect_error(lrisk_fit(y ~ s(a), transform(d, a = replace(a, 2, Inf))), "`a` is Inf in row 2")
  expect_error(lrisk_cv(y ~ a, d, smooth_penalty = 1:2), "needs a model with smooth terms")
})

test_that("interpolated columns are mgcv's, also beyond the knots and with missing inputs", {
  d <- curved_rows(200)
  fit <- lrisk_fit(y ~ f + s(a, by = f) + s(b, by = z), d, uniform())
  new <- transform(curved_rows(5000), a = 3 * a - 1)
  x <- newdata_design(fit, new)$x
  for (smooth in fit$smooths) {
    inputs <- setNames(new[if (is.null(smooth$mgcv$by.level)) c("b", "z") else c("a", "f")],
                       c(smooth$mgcv$term, smooth$mgcv$by))
    expected <- mgcv::PredictMat(smooth$mgcv, inputs) %*% smooth$rotation
    expect_equal(unname(x[, smooth$columns]), expected, tolerance = 1e-7)
  }
  new$a[2] <- new$z[4500] <- NA
  expect_identical(unname(which(is.na(predict(fit, new)))), c(2L, 4500L))
})

test_that("the matrix of a smooth fit is allocated once", {
  skip_if_not(capabilities("profmem"))
  d <- curved_rows(20000)
  log <- withr::local_tempfile()
  Rprofmem(log, threshold = 8 * nrow(d) * 9)
  lrisk_fit(y ~ s(a) + s(b, bs = "cr"), d, uniform())
  Rprofmem(NULL)
  expect_length(grep("^[0-9]", readLines(log)), 1)
})
