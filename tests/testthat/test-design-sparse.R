skip_if_not_installed("Matrix")

mixed_data <- function(n = 120) {
  withr::local_seed(1)
  data.frame(
    y = rnorm(n), x = rnorm(n), z = rbinom(n, 2, 0.2), f = gl(4, 1, n, letters[1:4]),
    g = sample(c("u", "v", "w"), n, TRUE), o = ordered(sample(3, n, TRUE)), flag = runif(n) > 0.5,
    day = as.Date("2020-01-01") + sample(99, n, TRUE), same = "k", `length (mm)` = runif(n),
    `a:b` = gl(2, 3, n), check.names = FALSE
  )
}

sparse_data <- function(n = 300, d = 40) {
  withr::local_seed(2)
  x <- Matrix::rsparsematrix(n, d, 0.08, dimnames = list(NULL, paste("column", seq_len(d))))
  x[, 2] <- 1e6 + rnorm(n)
  list(x = x, y = as.vector(x[, 3:6] %*% c(2, -2, 1, 1)) + rnorm(n), w = rexp(n))
}

test_that("a sparse model matrix is model.matrix()'s", {
  d <- mixed_data()
  formulas <- c(
    y ~ 1, y ~ ., y ~ f * g * z, y ~ 0 + x + f + g, y ~ 0 + x:g + f:o, y ~ f / x + flag:z,
    y ~ 0 + flag, y ~ poly(x, 2) * o + splines::ns(x, 3):g, y ~ `length (mm)` * `a:b` + scale(x),
    y ~ . - g, y ~ C(f, contr.helmert) + cbind(x, z) + same:x, y ~ 0 + same
  )
  for (formula in formulas) {
    frame <- model.frame(formula, d)
    dense <- frame_design(frame)
    sparse <- frame_design(frame, sparse = TRUE)
    expect_s4_class(sparse$x, "dgCMatrix")
    expect_equal(as.matrix(sparse$x), dense$x[, , drop = FALSE])
    expect_equal(sparse[-1], dense[-1])
  }
  contrasts <- list(f = "contr.sum", g = matrix(1:3), o = contr.helmert)
  frame <- model.frame(y ~ f * g + o, d)
  expect_equal(
    as.matrix(frame_design(frame, NULL, contrasts, TRUE)$x),
    model.matrix(y ~ f * g + o, d, contrasts)[, ]
  )
})

test_that("sparse and dense fits agree", {
  d <- sparse_data()
  cases <- list(
    list(), list(lambda = 0.1), list(lambda = 0.1, l1_ratio = 1, weights = d$w),
    list(lambda = 0.05, l1_ratio = 0.5, standardize = FALSE, offset = d$w),
    list(y = d$y > 1, lambda = 0.01, l1_ratio = 1), list(y = cut(d$y, 3), lambda = 0.02),
    list(loss = loss_huber(1), lambda = 0.05, l1_ratio = 0.5), list(weights = rep(0:2, 100)),
    list(loss = "absolute", lambda = 0.05, l1_ratio = 0.5),
    list(spectrum = superquantile(0.9), lambda = 0.1),
    list(y = rank(d$y) %/% 50, loss = "poisson", lambda = 0.02), list(intercept = FALSE, lambda = 1)
  )
  for (case in cases) {
    arguments <- replace(list(y = d$y, spectrum = extremile(2)), names(case), case)
    sparse <- do.call(lrisk_fit_xy, c(list(d$x), arguments))
    dense <- do.call(lrisk_fit_xy, c(list(as.matrix(d$x)), arguments))
    expect_true(sparse$converged)
    expect_s4_class(sparse$x, "dgCMatrix")
    expect_equal(coef(sparse), coef(dense), tolerance = 1e-7)
    expect_equal(fitted(sparse), fitted(dense), tolerance = 1e-7)
    expect_identical(coef(sparse) == 0, coef(dense) == 0)
  }
})

test_that("every class of Matrix is taken", {
  d <- sparse_data(12, 12)
  classes <- list(
    methods::as(d$x, "TsparseMatrix"), methods::as(d$x, "RsparseMatrix"), d$x != 0,
    methods::as(d$x, "nMatrix"), Matrix::forceSymmetric(d$x), Matrix::Diagonal(12),
    Matrix::Matrix(as.matrix(d$x), sparse = FALSE)
  )
  for (x in classes) {
    expected <- coef(lrisk_fit_xy(as.matrix(x), d$y, lambda = 1))
    expect_equal(coef(lrisk_fit_xy(x, d$y, lambda = 1)), expected, tolerance = 1e-6)
  }
})

test_that("a sparse matrix predicts by name, and bad values name their column", {
  d <- sparse_data()
  fit <- lrisk_fit_xy(d$x, d$y, esrm(2), lambda = 0.1)
  expect_equal(predict(fit, d$x[1:5, 40:1]), fitted(fit)[1:5])
  expect_equal(predict(fit, as.matrix(d$x[1:5, ])), fitted(fit)[1:5])
  expect_equal(coef(update(fit, lambda = 1)), coef(lrisk_fit_xy(d$x, d$y, esrm(2), lambda = 1)))
  d$x[4, 7] <- NA
  expect_identical(is.na(predict(fit, d$x[1:5, ])), 1:5 == 4)
  expect_bad_data(lrisk_fit_xy(d$x, d$y), "`column 7` is NA in row 4")
  d$x[4, 9] <- Inf
  expect_bad_data(predict(fit, d$x), "`column 9` is Inf in row 4")
})

test_that("`sparse = TRUE` changes nothing but the storage", {
  d <- mixed_data()
  d$w <- as.numeric(d$f != "d")
  d$twice <- 2 * d$z
  dense <- lrisk_fit(y ~ f + z * g + twice + `length (mm)`, d, extremile(2), weights = w)
  sparse <- update(dense, sparse = TRUE)
  expect_s4_class(model.matrix(update(sparse, lambda = 1)), "dgCMatrix")
  expect_equal(coef(sparse), coef(dense), tolerance = 1e-7)
  expect_equal(fitted(sparse), fitted(dense), tolerance = 1e-7)
  new <- d[c(1:3, 5), ]
  new$g[2] <- NA
  new$z[3] <- NA
  expect_equal(predict(sparse, new), predict(dense, new), tolerance = 1e-7)
  expect_equal(predict(sparse, new[1, ]), fitted(dense)[1], tolerance = 1e-7)
  expect_length(predict(sparse, new[0, ]), 0)
  expect_error(predict(sparse, d), class = "lrisk_new_level")
})

test_that("a factor too wide for a dense matrix fits when sparse", {
  withr::local_options(lrisk.max_matrix_gb = 0.01)
  d <- data.frame(y = sin(1:6000), f = gl(1500, 4))
  expect_error(
    lrisk_fit(y ~ f, d, lambda = 1, sparse = FALSE), "sparse = TRUE", class = "lrisk_too_large"
  )
  expect_true(lrisk_fit(y ~ f, d, extremile(2), lambda = 1, sparse = TRUE)$converged)
  d$g <- d$f
  expect_error(lrisk_fit(y ~ f:g, d, sparse = TRUE), class = "lrisk_too_large")
})

test_that("a saved sparse fit predicts in a process that has not loaded Matrix", {
  skip_without_child()
  d <- sparse_data()
  fit <- lrisk_fit_xy(d$x, d$y, esrm(2), lambda = 0.1)
  predicted <- callr::r(function(fit, x) {
    loadNamespace("lrisk")
    stats::predict(fit, x)
  }, list(fit, d$x))
  expect_equal(predicted, fitted(fit))
})

test_that("a sparse matrix of zeros, with no intercept, has the risk of its response", {
  skip_if_not_installed("Matrix")
  x <- Matrix::sparseMatrix(integer(), integer(), x = numeric(), dims = c(5, 2))
  fit <- lrisk_fit_xy(x, 1:5, superquantile(0.6), intercept = FALSE)
  expect_equal(fit$objective, mean(c(4, 5)^2 / 2))
  expect_true(fit$converged)
})
