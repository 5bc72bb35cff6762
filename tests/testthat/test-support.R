# Every estimator, with every source of rows and every method, directly and through update(). A cell
# equals that of a plain data frame, or is refused as the table says.

rows <- local({
  data <- simulated_rows(400)
  data$f <- rep_len(c("p", "q", "r"), 400)
  data$times <- rep_len(c(1, 2, 1, 3), 400)
  # One row in twenty is wild, so that a trimmed fit has one clear minimum.
  data$wild <- 1 + data$a + data$b + runif(400) / 2 + 30 * (seq_len(400) %% 20 == 0)
  data
})
repeated <- rows[rep(seq_len(400), rows$times), ]
new <- transform(rows[seq(1, 400, by = 2), ], a = 0.9 * a)
as_matrix <- function(data) model.matrix(~ a + b + f, data)[, -1L]
few_starts <- lrisk_control(starts = 50)

# Each has its function, its response and its arguments, and the changes that make it from another.
models <- list(
  exact = list("lrisk_fit", "y", spectrum = extremile(2), lambda = 0),
  bounded = list("lrisk_fit", "y", spectrum = superquantile(0.7), upper = c(a = 0.5)),
  trimmed = list("lrisk_fit", "wild", spectrum = trimmed(0.95), control = few_starts),
  bounded_trimmed = list(
    "lrisk_fit", "wild", spectrum = trimmed(0.95), upper = c(a = 0.9), control = few_starts
  ),
  two_step = list("lrisk_shortfall", "y", p = 0.713),
  bounded_two_step = list("lrisk_shortfall", "y", p = 0.713, upper = c(a = 0.5)),
  levels = list("lrisk_shortfall", "y", p = c(0.613, 0.713)),
  rockafellar = list("lrisk_shortfall", "y", p = 0.713, method = "rockafellar")
)
others <- list(lrisk_fit = list(spectrum = uniform()), lrisk_shortfall = list(p = 0.5))

shard_rows <- NULL
fit_to <- function(source, name, response, arguments) {
  formula <- reformulate(c("a", "b", "f"), response, env = topenv())
  given <- switch(source,
    frame = list(formula, quote(rows)),
    repeated = list(formula, quote(repeated)),
    weights = list(formula, quote(rows), weights = quote(times)),
    sparse = list(formula, quote(rows), sparse = TRUE),
    no_rows = list(formula, quote(rows), model = FALSE),
    shards = list(formula, quote(shard_rows)),
    matrix = list(quote(as_matrix(rows)), rows[[response]]),
    sparse_matrix = list(quote(Matrix::Matrix(as_matrix(rows), sparse = TRUE)), rows[[response]])
  )
  set.seed(1)
  do.call(if (grepl("matrix", source)) paste0(name, "_xy") else name, c(given, arguments))
}

routes <- list(
  direct = function(source, model) fit_to(source, model[[1L]], model[[2L]], model[-(1:2)]),
  updated = function(source, model) {
    first <- fit_to(source, model[[1L]], model[[2L]], others[[model[[1L]]]])
    do.call(update, c(list(first), model[-(1:2)]))
  }
)

new_rows <- function(fit) if (is_xy_fit(joint_model(fit))) as_matrix(new) else new
new_response <- function(fit, response) if (is_xy_fit(joint_model(fit))) new[[response]]
one_level <- function(fit) if (has_levels(fit)) lrisk_extract(fit, p = 0.713) else fit
drawn <- function(code) {
  withr::local_pdf(NULL)
  force(code)
  par("usr")
}

# The first four do not depend on whether rows are weighted or repeated.
methods <- list(
  coef = function(fit, ...) coef(fit),
  predict = function(fit, ...) predict(fit, new_rows(fit)),
  compare = function(fit, response) {
    score <- if (!has_own_score(one_level(fit))) list(spectrum = extremile(2))
    given <- list(fit, newdata = new_rows(fit), y = new_response(fit, response), weights = FALSE)
    Filter(is.numeric, do.call(lrisk_compare, c(given, score)))
  },
  backtest = function(fit, response) {
    if (has_own_score(one_level(fit))) {
      lrisk_backtest(fit, new_rows(fit), y = new_response(fit, response))$statistic
    }
  },
  fitted = function(fit, ...) fitted(fit),
  residuals = function(fit, ...) residuals(fit),
  nobs = function(fit, ...) nobs(fit),
  vcov = function(fit, ...) vcov(fit),
  corrected = function(fit, ...) vcov(fit, method = "corrected"),
  confint = function(fit, ...) confint(fit, "b"),
  summary = function(fit, ...) coef(summary(one_level(fit))),
  drop1 = function(fit, ...) drop1(one_level(fit))[["Pr(>Chisq)"]][1:2],
  intervals = function(fit, ...) predict(fit, head(new_rows(fit)), interval = "confidence"),
  tidy = function(fit, ...) generics::tidy(fit)[c("estimate", "std.error")],
  hc3 = function(fit, ...) sandwich::vcovHC(one_level(fit), "HC3"),
  model_matrix = function(fit, ...) as.matrix(model.matrix(one_level(fit))),
  print = function(fit, ...) grepl("Coefficients", printed(fit)),
  plot = function(fit, ...) drawn(plot(fit)),
  cv = function(fit, ...) {
    lambda <- if (identical(one_level(fit)$method, "rockafellar")) 0 else c(0.3, 0)
    lrisk_cv(fit, lambda = lambda, folds = rep(1:3, c(130, 130, 140)))$points$estimate
  },
  boot = function(fit, ...) {
    replicates <- lrisk_boot(fit, 3)$replicates
    c(dim(replicates), all(is.finite(replicates)), replicates)
  }
)

# The result of `code` as numbers, or the pair of features that the table refuses.
cell <- function(code) {
  set.seed(1)
  tryCatch(
    as.vector(unlist(suppressWarnings(code, "lrisk_warning"), use.names = FALSE)),
    lrisk_unsupported = function(error) {
      entry <- support_table()[[error$features[1L]]]
      stopifnot(conditionMessage(error) == paste(entry$label, entry$refuses[[error$features[2L]]]))
      paste(error$features, collapse = " with ")
    }
  )
}

refused_models <- c(
  "trimmed shards" = "trimmed with shards", "bounded_trimmed shards" = "trimmed with shards",
  "rockafellar shards" = "rockafellar with shards"
)
refused_methods <- c(
  "shards model_matrix" = "shards with predictors", "rockafellar hc3" = "rockafellar with leverage",
  "rockafellar corrected" = "rockafellar with corrected_tests"
)

# Compares the `found` cells of a fit with the `expected` ones. Both are lists, named by method.
expect_cells <- function(found, expected, name, source, label) {
  refusals <- lapply(names(found), function(method) {
    stats::na.omit(refused_methods[paste(c(source, name), method)])
  })
  refused <- lengths(refusals) > 0L
  testthat::expect_identical(unname(vapply(found, is.character, NA)), refused, label = label)
  expected[refused] <- lapply(refusals[refused], `[[`, 1L)
  # Shards are reweighted, where other rows are drawn.
  if (source == "shards") {
    found$boot <- found$boot[1:3]
    expected$boot <- expected$boot[1:3]
  }
  # A score test's refit stops early, at a point that depends on the solver's path.
  testthat::expect_equal(found$drop1, expected$drop1, tolerance = 0.02, label = label)
  others <- names(found) != "drop1"
  testthat::expect_equal(found[others], expected[others], tolerance = 2e-3, label = label)
}

cells_of <- function(fit, name, methods) {
  lapply(methods, function(method) cell(method(fit, models[[name]][[2L]])))
}

expect_source <- function(name, source, route, expected) {
  make <- function() suppressWarnings(routes[[route]](source, models[[name]]), "lrisk_warning")
  refusal <- refused_models[paste(name, source)]
  if (!is.na(refusal)) {
    return(testthat::expect_identical(cell(make()), refusal[[1L]]))
  }
  fit <- make()
  found <- cells_of(fit, name, methods[names(expected)])
  expect_cells(found, expected, name, source, paste(name, source, route))
}

cluster <- local_cluster()

for (name in names(models)) {
  test_that(paste(name, "gives the same from every source of rows, by every method"), {
    for (package in c("Matrix", "generics", "sandwich")) skip_if_not_installed(package)
    shard_rows <<- as_shards(cluster, rows)
    cells <- function(source, methods) {
      fit <- suppressWarnings(routes$direct(source, models[[name]]), "lrisk_warning")
      cells_of(fit, name, methods)
    }
    plain <- cells("frame", methods)
    weighted <- cells("repeated", methods[1:4])
    for (route in names(routes)) {
      for (source in c("frame", "sparse", "no_rows", "matrix", "sparse_matrix", "shards")) {
        expect_source(name, source, route, plain)
      }
      expect_source(name, "weights", route, weighted)
    }
  })
}

test_that("the crossing has every estimator", {
  crossed <- vapply(models, function(model) {
    estimator_name(joint_model(suppressWarnings(routes$direct("frame", model))))
  }, "")
  expect_setequal(crossed, names(estimators()))
})

test_that("a refusal is the same directly, through update() and in a grid", {
  refused <- function(code) {
    paste(expect_error(code, class = "lrisk_unsupported")$features, collapse = " with ")
  }
  top <- lrisk_shortfall(y ~ a, rows, 0.8)
  own <- update(top, method = "rockafellar")
  cap <- risk_constraint(superquantile(0.9), 100)
  expect_identical(refused(update(own, lambda = 1)), "rockafellar with penalty")
  expect_identical(refused(lrisk_cv(own, lambda = 0:1)), "rockafellar with penalty")
  expect_identical(refused(update(own, lower = 0)), "rockafellar with constraints")
  expect_identical(refused(update(own, . ~ . - 1)), "rockafellar with no_intercept")
  expect_identical(refused(update(top, constraints = cap)), "two_step with caps")
  expect_identical(
    refused(update(top, I(exp(y)) ~ ., link = "log", tail = "lower")), "log_link with lower_tail"
  )
  fit <- lrisk_fit(y ~ a, rows, solver = "lbfgs", smoothing = 1)
  expect_identical(refused(update(fit, lambda = 1, l1_ratio = 1)), "lbfgs with lasso")
  expect_identical(refused(lrisk_cv(update(fit, l1_ratio = 1))), "lbfgs with lasso")
  expect_identical(refused(update(fit, constraints = cap)), "caps with smoothing")
  path <- lrisk_path(y ~ a, rows, lambda = 1)
  expect_identical(refused(coef(path, spectrum = trimmed())), "trimmed with path")
})

test_that("the help page lists every refusal", {
  page <- paste(describe_support(), collapse = "\n")
  for (entry in support_table()) {
    for (reason in entry$refuses) expect_match(page, reason, fixed = TRUE)
  }
})

test_that("a new estimator needs only its registration", {
  # Least squares on a response that is cut off at its quantile `cut`.
  capped <- function(design, target) {
    replace(design, "y", list(pmin(design$y, quantile(design$y, target$cut))))
  }
  winsorised <- function() {
    new_estimator(
      "A winsorised fit",
      refuses = c(penalty = "takes no penalty."), target = list(method = "winsorised", cut = 0.9),
      with_target = function(settings, target) replace(settings, "target", list(target)),
      solve = function(design, settings) solve_design(capped(design, settings$target), settings),
      equations = capped, describe = function(fit) paste("Winsorised at", fit$cut)
    )
  }
  built_in <- estimators
  withr::defer(assignInNamespace("estimators", built_in, "lrisk"))
  assignInNamespace("estimators", function() c(built_in(), winsorised = winsorised), "lrisk")
  spec <- fit_spec(lrisk_fit(y ~ a, rows, uniform()), environment())
  spec$settings$target <- winsorised()$target
  fit <- update(fit_model(read_spec(spec)), cut = 0.8)

  reference <- lm(pmin(y, quantile(y, 0.8)) ~ a, rows)
  expect_equal(predict(fit, new), predict(reference, new))
  x <- model.matrix(reference)
  expect_equal(vcov(fit), crossprod(residuals(reference) * x %*% solve(crossprod(x))))
  expect_match(printed(summary(fit)), "Winsorised at 0.8")
  expect_equal(colMeans(lrisk_boot(fit, 50)$replicates), coef(reference), tolerance = 0.02)
  expect_equal(coef(lrisk_cv(fit, lambda = 0, folds = 2)), coef(reference))
  expect_error(update(fit, lambda = 1), "winsorised fit takes no", class = "lrisk_unsupported")
})
