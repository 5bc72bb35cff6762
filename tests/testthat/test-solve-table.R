rows <- table_rows()

test_that("every loss has the optimum that it has in memory", {
  table <- local_table(rows, 400)
  losses <- list(
    y = "squared", y = "absolute", y = loss_quantile(0.8), y = loss_expectile(0.8),
    y = loss_huber(1), event = "logistic", count = "poisson", count = loss_negbin(3),
    amount = "gamma", claim = loss_tweedie(1.4)
  )
  for (k in seq_along(losses)) {
    formula <- reformulate(c("a", "`b c`", "offset(k / 10)"), names(losses)[k])
    spectrum <- if (k %% 2 == 0) esrm(1) else superquantile(0.6)
    expect_table_fit(function(data) lrisk_fit(formula, data, spectrum, losses[[k]]), table, rows)
  }
})

test_that("so has every kind of spectrum, and smoothing", {
  table <- local_table(rows, 400)
  spectra <- list(
    uniform(), superquantile(1), custom_spectrum(sigma = c(0, 1, 1, 4)),
    mix_spectra(superquantile(0.5), superquantile(0.95))
  )
  for (spectrum in spectra) {
    expect_table_fit(function(data) lrisk_fit(y ~ a + k, data, spectrum, weights = w), table, rows)
  }
  expect_table_fit(function(data) lrisk_fit(y ~ a - 1, data, smoothing = 0.3), table, rows)
  expect_table_fit(function(data) lrisk_fit(y ~ 1, data), table, rows)
})

test_that("penalties and limits are those of all rows", {
  table <- local_table(rows, 400)
  lasso <- function(data) lrisk_fit(y ~ a * g + k, data, weights = w, lambda = 0.2, l1_ratio = 0.8)
  fits <- expect_table_fit(lasso, table, rows)
  expect_identical(coef(fits$table) == 0, coef(fits$memory) == 0)
  bounded <- function(data) lrisk_fit(y ~ a + g, data, extremile(2), upper = c(a = 0.1))
  fits <- expect_table_fit(bounded, table, rows)
  expect_identical(coef(fits$table)[["a"]], 0.1)
  expect_equal(fits$table$binding, fits$memory$binding, tolerance = 1e-3)
})

test_that("the bounds hold long before the fit has converged", {
  table <- local_table(rows, 100)
  cases <- list(
    list(y ~ a + g, extremile(3), "squared"), list(y ~ a + k, superquantile(0.8), loss_huber()),
    list(claim ~ a + k, superquantile(0.5), loss_tweedie()), list(event ~ a, esrm(1), "logistic")
  )
  for (case in cases) {
    local <- suppressWarnings(lrisk_fit(case[[1]], rows, case[[2]], case[[3]]), "lrisk_not_unique")
    for (steps in 1:2) {
      control <- lrisk_control(tol = 0, max_iter = steps)
      fit <- lrisk_fit(case[[1]], table, case[[2]], case[[3]], control = control)
      eta <- predict(fit, rows, type = "link")
      objective <- lrisk(row_losses(local$loss, local$y, unname(eta)), case[[2]])
      expect_lte(objective, fit$objective * (1 + 1e-12))
      expect_lte(fit$objective * (1 - fit$gap), local$objective * (1 + 1e-12))
    }
  }
  expect_warning(
    fit <- lrisk_fit(y ~ a, table, control = lrisk_control(max_iter = 1)),
    class = "lrisk_not_converged"
  )
  expect_false(fit$converged)
})

test_that("sorted rows, rare levels, outliers, aliases and missing values change nothing", {
  hard <- rows[order(rows$y), ]
  hard$g[c(5, 900, 2000)] <- "a rare first level"
  hard$dummy <- replace(numeric(nrow(hard)), c(10, 1500, 2990), 1)
  hard$a[700] <- 1e5
  hard$far <- hard$k + 1e9
  hard$constant <- 0.1
  hard$y[c(3, 1000)] <- NA
  hard$g[20] <- NA
  hard$w[30:40] <- 0
  table <- local_table(hard, 400)
  formula <- y ~ a + g + dummy + far + constant + k
  weighted <- function(data) lrisk_fit(formula, data, esrm(2), weights = w)
  fits <- expect_table_fit(weighted, table, hard)
  expect_equal(predict(fits$table, hard), predict(fits$memory, hard), tolerance = 1e-3)

  hard$y[1] <- -1e12
  table <- local_table(hard, 400)
  median <- function(data) lrisk_fit(y ~ `b c` + k, data, uniform(), "absolute")
  fits <- expect_table_fit(median, table, hard)
  expect_equal(coef(fits$table), coef(fits$memory), tolerance = 1e-3)
})

test_that("rare rows that the last sample lacks can still be predicted", {
  rare <- rows
  rare$dummy <- replace(numeric(nrow(rare)), 1:3, 1)
  rare$total <- rare$k + rare$dummy
  table <- local_table(rare, 400)
  # The database draws the sample, which lacks them now and then. Here it always does.
  where <- asNamespace("lrisk")
  miss <- quote(cells$chance[cells$x[, which(cells$names == "dummy")] != 0] <- NA)
  suppressMessages(trace("cell_sample", miss, print = FALSE, where = where))
  withr::defer(suppressMessages(untrace("cell_sample", where = where)))
  fit <- lrisk_fit(y ~ dummy + k + total, table, uniform())
  expect_equal(predict(fit, rare), fitted(lm(y ~ dummy + k, rare)), tolerance = 1e-3)
  new <- data.frame(dummy = 0:1, k = 1, total = 2:1)
  expect_true(all(is.na(suppressWarnings(predict(fit, new), "lrisk_warning"))))
})

test_that("rows may tie, with each other or at a kink", {
  tied <- transform(rows, y = round(y / 3))
  table <- local_table(tied, 200)
  expect_table_fit(function(data) lrisk_fit(count ~ g + factor(k), data), table, tied)
  expect_table_fit(function(data) lrisk_fit(y ~ a + w, data, uniform(), "absolute"), table, tied)
})

test_that("the default spectrum is that of all rows", {
  for (zeros in 299:300) {
    ends <- data.frame(a = rows$a, y = replace(rows$amount, seq_len(zeros), 0))
    table <- local_table(ends, 1000)
    expect_identical(lrisk_fit(y ~ a, table)$spectrum, lrisk_fit(y ~ a, ends)$spectrum)
  }
})

test_that("a constant fit and separation are reported", {
  split <- transform(rows, count = count * (g != "plain"), lost = event * (g != "plain"))
  table <- local_table(split, 400)
  classify <- function(formula, spectrum) lrisk_fit(formula, table, spectrum, "logistic")
  expect_warning(classify(event ~ a, superquantile(0.9)), class = "lrisk_collapsed")
  expect_warning(classify(lost ~ g + a, uniform()), class = "lrisk_separation")
  expect_no_warning(classify(event ~ g + a, uniform()))
  expect_warning(lrisk_fit(count ~ g + a, table, uniform(), "poisson"), class = "lrisk_separation")
})

test_that("a shortfall has both steps and the order of one in memory", {
  table <- local_table(rows, 400)
  shortfalls <- list(
    function(data) lrisk_shortfall(claim ~ a + g, data, 0.8, weights = w, lambda = 0.1),
    function(data) lrisk_shortfall(claim ~ a + offset(log(k)), data, 0.8, link = "log"),
    function(data) lrisk_shortfall(-amount ~ a, data, 0.1, tail = "lower")
  )
  for (shortfall in shortfalls) {
    fits <- expect_table_fit(shortfall, table, rows)
    expect_equal(coef(fits$table), coef(fits$memory), tolerance = 1e-3)
    expect_equal(fits$table$order, fits$memory$order, tolerance = 1e-3)
    expect_equal(fits$table$overruled, fits$memory$overruled, tolerance = 0.02)
  }
  levels <- lrisk_shortfall(y ~ a, table, c(0.6, 0.9))
  expect_equal(coef(levels), coef(lrisk_shortfall(y ~ a, rows, c(0.6, 0.9))), tolerance = 1e-3)
  expect_output(print(summary(lrisk_extract(levels, p = 0.9))), "Std. Error")
})

test_that("a change to the table or a lost connection is an error", {
  # Calls `act` with the connection between two passes, when it hears of their progress.
  fit_while <- function(act, formula) {
    table <- local_table(rows, 400)
    con <- dbplyr::remote_con(table)
    DBI::dbExecute(con, "PRAGMA query_only = OFF")
    given <- function(name) {
      switch(name, formula = formula, data = table, default_argument(name, lrisk_fit))
    }
    parts <- read_spec(call_spec("table", given, quote(lrisk_fit()), environment()))
    log <- parts$design$table$log
    log$progress <- TRUE
    log$started <- log$started - 10
    seen <- 0
    withCallingHandlers(fit_model(parts), message = function(message) {
      expect_match(conditionMessage(message), "^Pass [0-9] over the table, after")
      if ((seen <<- seen + 1) == 2) act(con)
      invokeRestart("muffleMessage")
    })
  }
  run <- function(sql) function(con) DBI::dbExecute(con, sql)
  for (formula in c(y ~ a, y ~ a + g)) {
    for (sql in c("UPDATE `stored rows` SET a = a + 1", "DELETE FROM `stored rows`")) {
      act <- run(paste(sql, "WHERE rowid = 7"))
      expect_error(fit_while(act, formula), class = "lrisk_table_changed")
    }
  }
  expect_error(fit_while(DBI::dbDisconnect, y ~ a), class = "lrisk_table_failed")
})
