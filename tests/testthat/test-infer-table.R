test_that("a large table's standard errors are near those of all rows, and outlive it", {
  rows <- table_rows(12000)
  rows$unused <- "a secret"
  table <- local_table(rows, 5000)
  fit <- lrisk_fit(y ~ a + g, table, extremile(2), weights = w)
  bare <- update(fit, . ~ a, model = FALSE)
  DBI::dbDisconnect(dbplyr::remote_con(table))
  saved <- serialize(fit, NULL)
  expect_length(grepRaw("a secret|unused|SQLite", saved), 0)
  fit <- unserialize(saved)
  local <- lrisk_fit(y ~ a + g, rows, extremile(2), weights = w)
  expect_equal(summary(fit)$coefficients[, 2] / sqrt(diag(vcov(local))), rep(1, 4),
               tolerance = 0.15, ignore_attr = TRUE)
  expect_output(print(summary(fit)), "on 12,000 rows")
  expect_null(summary(fit)$baselines)
  expect_true(has_rows(update(fit, data = rows[1:100, ])))
  expect_named(summary(bare)$notes, "lrisk_no_sample")
  for (method in list(fitted, residuals, plot, model.matrix, lrisk_boot, lrisk_cv, lrisk_path)) {
    expect_error(method(fit), class = "lrisk_error")
  }
})

test_that("a shortfall of a large table with many equal rows has standard errors", {
  set.seed(1)
  rows <- data.frame(x = rep(0:3, 5000), y = rbinom(20000, 1, 0.1) * rexp(20000))
  table <- local_table(rows, 4000)
  fit <- lrisk_shortfall(y ~ x, table, c(0.8, 0.95))
  ratios <- vcov(fit)[[2]] / vcov(lrisk_shortfall(y ~ x, rows, 0.95))
  expect_equal(sqrt(diag(ratios)), c(1, 1), tolerance = 0.3, ignore_attr = TRUE)
  expect_error(anova(fit), class = "lrisk_data_unavailable")
})

rows <- table_rows(300)

test_that("every kind of fit predicts in the table", {
  table <- local_table(rows)
  expect_predicted <- function(fit, type, newdata = rows) {
    found <- predict(fit, table, type = type)
    expect_s3_class(found, "tbl_lazy")
    found <- dplyr::collect(found)
    expect_identical(names(found)[seq_along(rows)], names(rows))
    wanted <- predict(fit, newdata, type = type)
    expect_equal(unlist(found[-seq_along(rows)], use.names = FALSE), as.vector(wanted))
    invisible(names(found)[-seq_along(rows)])
  }
  counts <- lrisk_fit(count ~ a, rows, loss = "poisson", offset = log(w))
  expect_identical(expect_predicted(counts, "response"), ".pred")
  classes <- lrisk_fit(g ~ a + w, rows, uniform())
  expect_identical(expect_predicted(classes, "response"), paste0(".pred_", classes$classes))
  for (type in c("link", "class")) expect_predicted(classes, type)
  events <- lrisk_fit(event ~ a, rows, loss = "logistic")
  for (type in c("response", "class")) expect_predicted(events, type)
  expect_predicted(lrisk_fit_xy(as.matrix(rows[c("w", "b c")]), rows$y), "response")
  expect_predicted(lrisk_fit(y ~ g, rows, uniform(), contrasts = list(g = "contr.sum")), "link")
  expect_error(predict(counts, table, se.fit = TRUE), class = "lrisk_unsupported")
  expect_error(predict(counts, dplyr::select(table, w)), "lacks `a`", class = "lrisk_bad_data")
  expect_error(predict(counts, dplyr::mutate(table, a = g)), "text", class = "lrisk_bad_data")
})

test_that("a new level or a row that cannot be estimated gets no prediction", {
  table <- local_table(rows)
  seen <- rows$k < 3 & !(rows$k == 2 & rows$g == "plain")
  fit <- lrisk_fit(y ~ g * factor(k), rows[seen, ], uniform())
  expect_identical(!is.na(dplyr::pull(predict(fit, table))), seen)
})

test_that("a shortfall's forecasts are in order in the table too", {
  table <- local_table(rows)
  models <- list(
    lrisk_shortfall(claim ~ a + g, rows, 0.6),
    lrisk_shortfall(-claim ~ a, rows, 0.4, tail = "lower"),
    lrisk_shortfall(claim ~ a + offset(log(w)), rows, 0.5, link = "log"),
    lrisk_shortfall(y ~ a, rows, 0.9, "rockafellar"),
    lrisk_shortfall(claim ~ a * g, rows, c(0.7, 0.72, 0.75))
  )
  for (model in models) {
    for (type in c("response", "quantile", "link")) {
      found <- dplyr::collect(predict(model, table, type))[-seq_along(rows)]
      expect_equal(unlist(found, use.names = FALSE), as.vector(predict(model, rows, type = type)))
    }
  }
})

test_that("premiums, paths and cross-validations predict in the table", {
  table <- local_table(rows)
  premium <- lrisk_shortfall(claim ~ a + g, rows, spectrum = wang(0.5))
  expect_equal(dplyr::pull(predict(premium, table)), unname(predict(premium, rows)))
  cv <- lrisk_cv(y ~ a + g, rows, lambda = c(1e3, 1, 0), folds = rep_len(1:2, nrow(rows)))
  expect_equal(dplyr::pull(predict(cv, table)), unname(predict(cv, rows)))
  expect_equal(
    dplyr::pull(predict(cv$path, table, lambda = 1)), unname(predict(cv$path, rows, lambda = 1))
  )
  expect_error(predict(cv$path, table), "one `lambda`", class = "lrisk_bad_argument")
  fit <- lrisk_extract(cv)
  expect_error(predict(fit, table, interval = "prediction"), class = "lrisk_unsupported")
  expect_error(predict(fit, table, exclude = "g"), class = "lrisk_unsupported")
})
