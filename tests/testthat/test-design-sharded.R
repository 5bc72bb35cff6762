cluster <- local_cluster()
data <- sorted_rows(200)
shards <- as_shards(cluster, data)

test_that("terms that depend on other rows are refused by name", {
  outside <- data$a
  refused <- expression(
    poly(a, 2), scale(a), splines::ns(a, df = 3), I(a - mean(a)), rank(a), cut(a, 3),
    as.numeric(factor(f)), pmin(a, quantile(a, 0.99)), cumsum(a), outside
  )
  for (term in refused) {
    expect_error(
      lrisk_fit(eval(call("~", quote(y), term)), shards), deparse(term),
      fixed = TRUE, class = "lrisk_not_row_wise"
    )
  }
  expect_error(
    lrisk_fit(y ~ a, shards, weights = w / sum(w)), "`weights`", class = "lrisk_not_row_wise"
  )
  expect_error(
    lrisk_fit(y ~ a, shards, groups = data$site), "`groups`", class = "lrisk_not_row_wise"
  )
  constant <- load_shards(cluster, list(transform(data, k = 1), transform(data, k = 2)))
  expect_error(lrisk_fit(y ~ I(k - mean(k)), constant), class = "lrisk_not_row_wise")
  expect_bad_data(lrisk_fit(y ~ absent, shards), "absent")
})

test_that("terms with fixed constants mean what they mean locally", {
  knots <- c(-5, 5)
  bend <- function(x) pmax(x, knots[2L] / 10)
  formula <- y ~ splines::ns(a, knots = 0, Boundary.knots = knots) + bend(a) +
    poly(b, w, degree = 2, raw = TRUE) + scale(count, center = 5, scale = 2) +
    factor(round(6 * b + 6)) + f
  fit <- expect_as_local(formula, shards, data, uniform(), contrasts = list(f = "contr.sum"))
  reference <- lm(formula, data, contrasts = list(f = "contr.sum"))
  expect_equal(coef(fit), coef(reference))
  expect_equal(predict(fit, data[7L, ]), fitted(reference)[7L])
  expect_error(predict(fit, transform(data, f = "new")), class = "lrisk_new_level")
})

test_that("subsets, missing values and zero weights may empty a worker", {
  cut <- data$y[50L]
  expect_as_local(y ~ a + f, shards, data, subset = y <= cut, offset = b)
  expect_as_local(y ~ a + f, shards, data, weights = w * (y <= cut))
  holes <- transform(data, a = replace(a, c(3, 51:100, 151:200), NA))
  fit <- expect_as_local(y ~ a + f, as_shards(cluster, holes), holes)
  expect_match(
    printed(fit), "99 rows, from 4 shards on 2 workers (101 observations deleted", fixed = TRUE
  )
  expect_bad_data(update(fit, na.action = na.fail), "missing values")
  expect_bad_data(lrisk_fit(y ~ a, shards, subset = y > 1e9), "No rows")
})

test_that("a class may be missing from a worker", {
  by_class <- data[order(data$class), ]
  sorted <- load_shards(cluster, split(by_class, by_class$class))
  expect_as_local(class ~ a, sorted, by_class, extremile(1.5))
  expect_as_local(as.numeric(class == "mid") ~ a, sorted, by_class, uniform(), "logistic")
  expect_bad_data(lrisk_fit(I(a > 99) ~ b, shards), "only one class")
})

test_that("a bad value is named with its source and its row there", {
  bad <- as_shards(cluster, transform(data, a = replace(a, 107, Inf), w = replace(w, 160, -1)))
  expect_bad_data(lrisk_fit(y ~ a, bad), "`a` is Inf in row 7 of the source \"3\"")
  expect_bad_data(lrisk_fit(y ~ b, bad, weights = w), "is -1 in row 10 of the source \"4\"")
  expect_bad_data(lrisk_fit(y ~ sub("[.]", ",", a), shards), "numbers stored as text")
})

test_that("a fit holds no rows, and its methods work or say why not", {
  limit <- 1
  fit <- lrisk_fit(y ~ a + f, shards, extremile(2), subset = b < limit)
  expect_false(any(unlist(fit$inputs$prototypes[c("y", "a")]) %in% c(data$y, data$a)))
  limit <- 0
  expect_equal(
    coef(update(fit, . ~ . - f)), coef(lrisk_fit(y ~ a, data, extremile(2))), tolerance = 1e-5
  )
  local <- lrisk_fit(y ~ a + f, data, extremile(2), subset = b < 1)
  for (method in list(fitted, residuals, predict)) {
    expect_equal(unname(method(fit)), unname(method(local)), tolerance = 1e-4)
  }
  expect_equal(predict(fit, data, "terms"), predict(local, data, "terms"), tolerance = 1e-4)
  for (method in list(model.frame, model.matrix)) {
    expect_error(method(fit), "stay on the workers", class = "lrisk_unsupported")
  }

  saved <- serialize(fit, NULL)
  expect_lt(length(saved), 1e4)
  elsewhere <- callr::r(args = list(saved, data), function(saved, data) {
    fit <- unserialize(saved)
    loadNamespace("lrisk")
    list(predict(fit, data), class(tryCatch(update(fit), error = identity)))
  })
  expect_identical(elsewhere[[1L]], predict(fit, data))
  expect_true("lrisk_data_unavailable" %in% elsewhere[[2L]])
})
