rows <- table_rows(600)

test_that("a small table is fetched, and gives an ordinary fit", {
  rows$y[3] <- NA
  table <- local_table(rows)
  fit <- lrisk_fit(y ~ a * g + `b c`, table, weights = w, subset = k > 1)
  local <- lrisk_fit(y ~ a * g + `b c`, rows, weights = w, subset = k > 1)
  expect_null(fit[["table"]])
  expect_equal(unname(residuals(fit)), unname(residuals(local)))
  expect_equal(coef(update(fit, . ~ . + count)), coef(update(local, . ~ . + count)))
  expect_equal(coef(lrisk_fit(y ~ . - g, table)), coef(lrisk_fit(y ~ . - g, rows)))
  DBI::dbDisconnect(dbplyr::remote_con(table))
  expect_equal(coef(update(fit, spectrum = esrm(1))), coef(update(local, spectrum = esrm(1))))
})

test_that("SQL computes each term as R does", {
  rows$a[5] <- NA
  table <- local_table(rows)
  limit <- 0.3
  formulas <- c(
    y ~ I(k / 2L) + I(-a^3) + sqrt(w) + log(w, 3) + log1p(w) + exp(a) + abs(a) + floor(a),
    y ~ pmin(a, limit) + pmax(a, w, 0) + ceiling(w) + log10(k) + I(a > 0 & !(k == 2) | w < limit),
    y ~ ifelse(a > 0, w, k) + I(g %in% c("plain", "none")) + as.numeric(g != "plain"),
    y ~ poly(a2, 3) + scale(w) + splines::ns(`b c`, 4) + splines::bs(amount, 5, degree = 2),
    y ~ g * factor(k) + w:g + cut(w, c(0, 1, 2, Inf)) + offset(a),
    y ~ 0 + w + g:ordered(k) + relevel(factor(count > 1), "TRUE"),
    y ~ 0 + g + factor(k, 3:1, c("x", "y", "y")) + poly(w, 2, raw = TRUE):g
  )
  rows$a2 <- rows$w - rows$k
  table <- dplyr::mutate(table, a2 = w - k)
  for (formula in formulas) {
    fit <- lrisk_fit(formula, rows, uniform())
    expect_equal(dplyr::pull(predict(fit, table)), unname(predict(fit, rows)), tolerance = 1e-10)
  }
})

test_that("a term that SQL cannot compute is refused by name", {
  table <- local_table(rows)
  log <- function(x) x
  outside <- rows$a
  terms <- c(
    "poly(a, 2)", "scale(a)", "splines::ns(a, 3)", "cut(a, 3)", "rank(a)", "I(a - mean(a))",
    "log(w)", "outside", "s(a)", "I(g > \"b\")", "as.numeric(factor(k))"
  )
  for (term in terms) {
    error <- expect_error(lrisk_fit(reformulate(term, "y"), table), class = "lrisk_not_sql")
    expect_identical(error$term, term)
  }
  expect_error(lrisk_fit(y ~ absent, table), "lacks `absent`", class = "lrisk_bad_data")
  expect_error(lrisk_fit(y ~ a, table, subset = k), "condition", class = "lrisk_bad_argument")
})

test_that("one bad row of a large table is found", {
  bad <- rows
  bad$a[17] <- Inf
  bad$w[18] <- -1
  bad$amount[19] <- 0
  bad$k[20] <- NA
  table <- local_table(bad, 100)
  column <- function(...) {
    expect_error(lrisk_fit(..., data = table), class = "lrisk_bad_data")$column
  }
  expect_identical(column(y ~ a), "a")
  expect_identical(column(y ~ 1, weights = w), "weights")
  expect_identical(column(y ~ log(amount)), "log(amount)")
  expect_identical(column(amount ~ 1, loss = "gamma"), "amount")
  expect_identical(column(y ~ k, na.action = na.fail), "k")
  table <- dplyr::mutate(table, k = dbplyr::sql("CASE WHEN k IS NULL THEN 'n/a' ELSE k END"))
  expect_identical(suppressWarnings(column(y ~ k)), "k")
  expect_error(lrisk_fit(y ~ 1, table, subset = y > 1e9), "No rows", class = "lrisk_bad_data")
  expect_error(lrisk_fit(y ~ factor(`b c`), table), class = "lrisk_too_large")
})

test_that("what a table does not take is refused, whatever its size", {
  for (size in list(NULL, 100)) {
    table <- local_table(rows, size)
    refused <- function(code) expect_error(code, class = "lrisk_unsupported")$features[2L]
    expect_identical(refused(lrisk_fit(g ~ a, table)), "multinomial")
    expect_identical(refused(lrisk_fit(y ~ a, table, groups = g)), "groups")
    expect_identical(refused(lrisk_fit(y ~ a, table, trimmed(0.9))), "trimmed")
    expect_identical(refused(lrisk_fit(y ~ a, table, solver = "sgd")), "first_order")
    expect_identical(refused(lrisk_path(y ~ a, table)), "grid")
    expect_identical(refused(lrisk_cv(y ~ a, table)), "grid")
    expect_identical(refused(lrisk_shortfall(y ~ a, table, 0.9, "rockafellar")), "rockafellar")
  }
  dataset <- structure(new.env(), class = c("FileSystemDataset", "Dataset", "ArrowObject", "R6"))
  expect_error(lrisk_fit(y ~ a, dataset), "arrow::to_duckdb()", fixed = TRUE)
  expect_error(predict(lrisk_fit(y ~ a, rows), dataset), "arrow::to_duckdb()", fixed = TRUE)
})
