fit_beside_ballast <- function(by_value = FALSE) {
  ballast <- runif(1e6) # nolint: object_usage_linter.
  k <- 2 # nolint: object_usage_linter.
  shift <- 3
  lift <- function(x, times = 1) if (times == 0) x else lift(x + shift, times - 1)
  formula <- dist ~ poly(speed, k) + log(lift(speed))
  if (by_value) do.call(lrisk_fit, list(formula, cars)) else lrisk_fit(formula, cars)
}

test_that("a fit keeps only the locals that its formula uses", {
  for (by_value in c(FALSE, TRUE)) {
    fit <- fit_beside_ballast(by_value)
    expect_lt(length(serialize(fit, NULL)), 1e5)
    expect_lt(length(serialize(update(fit, . ~ . - 1), NULL)), 1e5)
    expect_setequal(names(environment(formula(fit))), c("k", "lift"))
  }
})

test_that("a saved fit predicts and refits in a fresh process", {
  skip_without_child()
  fit <- fit_beside_ballast()
  path <- tempfile()
  on.exit(unlink(path))
  saveRDS(fit, path)
  result <- callr::r(function(path) {
    library(lrisk)
    fit <- readRDS(path)
    list(predict(fit, cars[5:9, ]), coef(update(fit, lambda = 1)))
  }, list(path))
  expect_equal(result, list(fitted(fit)[5:9], coef(update(fit, lambda = 1))))
})

test_that("a constant keeps the value that it had", {
  power <- 2
  options <- list(shift = 1)
  fit <- lrisk_fit(dist ~ I(speed^power + options$shift), cars)
  power <- 3
  options <- NULL
  expect_equal(predict(fit, cbind(cars, power = 5)), fitted(fit))
})

test_that("a variable of the rows never comes from the environment", {
  speed <- cars$speed
  fit <- lrisk_fit(dist ~ speed, cars["dist"])
  expect_bad_data(predict(fit, cars["dist"]), "lacks `speed`")
  expect_bad_data(predict(lrisk_fit(cars$dist ~ cars$speed), cars), "with `data`")
})

# Runs `setup` and fits in a frame below the workspace, then changes that frame by `after`.
expect_remembered <- function(setup, formula = dist ~ h(speed), after = k <- 3) {
  env <- new.env(parent = list2env(list(k = 5), parent = globalenv()))
  env$ballast <- env$y <- env$x <- numeric(1e6)
  eval(substitute(setup), env)
  environment(formula) <- env
  expected <- stats::fitted(stats::lm(formula, cars))
  fit <- lrisk_fit(formula, cars, uniform())
  eval(substitute(after), env)
  testthat::expect_equal(stats::predict(fit, cars), expected)
  rm(list = names(env), envir = env)
  saved <- serialize(fit, NULL)
  testthat::expect_lt(length(saved), 1e5)
  testthat::expect_equal(stats::predict(unserialize(saved), cars), expected)
  testthat::expect_equal(stats::fitted(stats::update(fit, data = cars)), expected)
}

# nolint start: brace_linter, semicolon_linter, object_name_linter.
test_that("a helper keeps the values that it reads, however it names them", {
  expect_remembered({ k <- 2; h <- function(x) { k <- abs(k); x^k } })
  expect_remembered({ k <- 2; h <- function(x, power = k) { y <- x^power; y } })
  expect_remembered({ k <- 2; h <- function(x) { if (anyNA(x)) k <- 1; x^k } })
  expect_remembered({ k <- 2; h <- function(x) { for (i in 1:2) k <- k + i; x^(1 / k) } })
  expect_remembered({ k <- 1:2; h <- function(x) { k[1] <- 0; x^k[2] } })
  expect_remembered({ k <- 2; h <- function(x) { g <- function(k) k; x^g(k) } })
  expect_remembered({ k <- 2; h <- function(x) x^get("k") * eval(quote(k)) })
  expect_remembered({ k <- 2; h <- function(x) with(list(z = x), z^k) })
  expect_remembered({ k <- 2; h <- function(x, n = k) if (n == 0) 1 else x * h(x, n - 1) })
  expect_remembered({ k <- 2; g <- function(x) x^k; h <- function(x) sapply(x, "g") })
  expect_remembered({
    k <- 2; g <- function(x) x^k; name <- "g"; h <- function(x) do.call(name, list(x))
  })
  expect_remembered({ k <- 2; `p<-` <- function(x, value) x^k; h <- function(x) { p(x) <- 1; x } })
  expect_remembered({ k <- 2; h <- function(x) UseMethod("h"); h.default <- function(x) x^k })
  expect_remembered({ k <- 2; h <- Vectorize(function(x) x^k) })
  expect_remembered({ k <- 2; g <- function(x) x^k; h <- local({ g <- 2; function(x) g(x + g) }) })
  expect_remembered({ k <- 2; h <- (function(f, unused, ...) function(x) f(x, ...))(`^`, , k) })
  expect_remembered({ k <- 2; o <- list(f = function(x) x^k) }, dist ~ o$f(speed))
  expect_remembered({ k <- 2; f <- ~ I(z^k); h <- function(z) model.frame(f, list(z = z))[[1]] })
  expect_remembered({ h <- function(x) sqrt(x) + pi * x }, after = { sqrt <- exp; pi <- 3 })
})

test_that("a list keeps the elements that are needed, and all of them if it is a table of keys", {
  expect_remembered({ o <- list(k = 2, b = ballast) }, dist ~ I(speed^o[["k"]]), o$k <- 3)
  expect_remembered({ o <- list(2, ballast) }, dist ~ I(speed^o[[1]]), o[[1]] <- 3)
  expect_remembered({ o <- list(k = 2, b = ballast) }, dist ~ I(speed^with(o, k)), o$k <- 3)
  expect_remembered(formula = dist ~ h(speed, o), after = o$a$k <- 3, {
    o <- list(a = list(k = 2, b = ballast), c = ballast); h <- function(x, p) x^p$a$k
  })
  expect_remembered(formula = dist ~ I(speed^o$k + sum(unlist(o$all))), after = o$k <- 3, {
    o <- list(k = 2, all = list(k = 1, j = 5), b = ballast)
  })
  expect_remembered(formula = dist ~ predict(o$m, list(speed = speed)), after = o <- NULL, {
    o <- list(m = smooth.spline(1:9)$fit, b = ballast); o$m <- lm(dist ~ log(speed), cars)
  })
  rates <- c(A = 1, B = 2, C = 5)
  d <- data.frame(y = cars$dist, x = cars$speed, g = c("A", "B"))
  fit <- lrisk_fit(y ~ I(x * rates[g]), d, uniform())
  new <- data.frame(x = 3, g = "C")
  expect_equal(predict(fit, new), predict(lm(y ~ I(x * rates[g]), d), new))
})

# As expect_remembered(), for code whose variable `k` cannot be kept.
expect_looked_up <- function(setup, model = TRUE) {
  env <- new.env(parent = globalenv())
  env$ballast <- numeric(1e6)
  env$k <- 2
  eval(substitute(setup), env)
  expected <- stats::fitted(stats::lm(dist ~ I(speed^2), cars))
  fit <- lrisk_fit(stats::as.formula("dist ~ h(speed)", env), cars, uniform(), model = model)
  saved <- serialize(fit, NULL)
  testthat::expect_lt(length(saved), 1e5)
  testthat::expect_equal(stats::predict(fit, cars), expected)
  testthat::expect_equal(stats::predict(stats::update(fit, data = cars), cars), expected)
  env$k <- 3
  for (changed in list(fit, unserialize(saved))) {
    testthat::expect_error(
      stats::predict(changed, cars), "computed names", class = "lrisk_data_unavailable"
    )
  }
  saved
}

test_that("a variable with a computed name is looked up, and refused once it has changed", {
  expect_looked_up(h <- function(x) eval(parse(text = "x^k")))
  expect_looked_up(h <- function(x) x^environment(h)[[tolower("K")]])
  for (model in c(TRUE, FALSE)) {
    fit <- unserialize(expect_looked_up(h <- function(x) x^get(tolower("K")), model))
    local({
      local_workspace("k", 2)
      expect_equal(predict(fit, cars), fitted(lm(dist ~ I(speed^2), cars)))
      assign("k", 2.01, globalenv())
      expect_error(predict(fit, cars), class = "lrisk_data_unavailable")
    })
  }
})

test_that("a custom loss looks up a computed name too", {
  k <- 1
  loss <- custom_loss(
    function(eta, y) get(tolower("K")) * (eta - y)^2, function(eta, y) 2 * k * (eta - y),
    function(eta, y) 2 * k
  )
  expect_equal(coef(lrisk_fit(dist ~ speed, cars, uniform(), loss)), coef(lm(dist ~ speed, cars)))
  k <- 2
  expect_error(lrisk_fit(dist ~ speed, cars, uniform(), loss), class = "lrisk_data_unavailable")
})

test_that("a summary of a table is kept as its value", {
  d <- cars
  formulas <- list(
    dist ~ I(speed - mean(d$speed)), dist ~ I(speed / nrow(d)),
    dist ~ I(speed - with(d, max(speed))), dist ~ cut(speed, c(0, quantile(d[, "speed"])))
  )
  speed <- 1
  expected <- lapply(formulas, function(formula) predict(lm(formula, d), cars[3:5, ]))
  fits <- lapply(formulas, lrisk_fit, d, uniform())
  rm(d)
  expect_equal(lapply(fits, predict, cars[3:5, ]), expected)
  expect_equal(lapply(lapply(fits, update), predict, cars[3:5, ]), expected)
})

test_that("a refit's arguments see the whole of a list that the formula keeps in part", {
  options <- list(k = 2, w = rep(1:2, 25))
  fit <- update(lrisk_fit(dist ~ I(speed^options$k), cars, uniform()), weights = options$w)
  expect_equal(coef(fit), coef(lm(dist ~ I(speed^options$k), cars, weights = options$w)))
})

test_that("objects that are changed in place are copied", {
  expect_remembered({ e <- new.env(); e$k <- 2 }, dist ~ I(speed^e$k), e$k <- 3)
  expect_remembered(
    { o <- local({ k <- 2; list(f = function(x) x^k, set = function(to) k <<- to) }) },
    dist ~ o$f(speed), o$set(3)
  )
  skip_if_not_installed("R6")
  expect_remembered(formula = dist ~ o$f(speed), after = o$set(3), {
    o <- R6::R6Class(
      public = list(f = function(x) x^self$power, set = function(to) private$k <- to),
      private = list(k = 2), active = list(power = function() private$k)
    )$new()
  })
  skip_if_not_installed("data.table")
  expect_remembered(
    { o <- data.table::data.table(k = 2) }, dist ~ I(speed^o$k), data.table::set(o, 1L, "k", 3)
  )
})
# nolint end

test_that("fits made in a loop keep their own values and columns", {
  fits <- list()
  powers <- c(wt = 2, hp = 0.5)
  for (name in names(powers)) {
    h <- function(x) x^powers[[name]]
    fits[[name]] <- list(
      lrisk_fit(mpg ~ h(get(name)), mtcars, uniform()),
      lrisk_fit(mpg ~ h(eval(as.name(name))), mtcars, uniform())
    )
  }
  for (fit in fits$wt) {
    expect_equal(predict(fit, mtcars["wt"]), fitted(lm(mpg ~ I(wt^2), mtcars)))
    expect_bad_data(predict(fit, mtcars["hp"]), "lacks `wt`")
  }
})

test_that("constants are found in a list or an environment given as data", {
  expected <- fitted(lm(dist ~ I(speed^2), cars))
  values <- list(options = list(k = 2))
  for (data in list(c(cars, values), list2env(cars, parent = list2env(values)))) {
    expect_equal(predict(lrisk_fit(dist ~ I(speed^options$k), data, uniform()), cars), expected)
  }
})

test_that("a fit predicts the same in a process with another workspace and other packages", {
  skip_without_child()
  made <- callr::r(function() {
    eval(envir = globalenv(), quote({
      library(splines)
      k <- 2
      h <- function(x) sqrt(x)^.GlobalEnv$k
      # One helper calls the function `t`, and the next reads the variable.
      t <- 4
      first <- function(x) c(t(x))
      second <- function(x) x^t
      formula <- dist ~ h(speed) + ns(log(speed), 2) + first(second(speed))
      list(fit = lrisk::lrisk_fit(formula, cars, lrisk::uniform()), lm = fitted(lm(formula, cars)))
    }))
  })
  predicted <- callr::r(function(fit) {
    loadNamespace("lrisk")
    list2env(list(k = 3, h = exp, sqrt = exp, log = exp), globalenv())
    predict(fit, datasets::cars)
  }, list(made$fit))
  expect_equal(predicted, made$lm)
})

test_that("a fit's rows do not change with the data.table that they came from", {
  skip_if_not_installed("data.table")
  data <- data.table::as.data.table(cars)
  fit <- lrisk_fit(dist ~ speed, data)
  data.table::set(data, 1L, "dist", 1000)
  expect_equal(coef(update(fit, spectrum = uniform())), coef(lm(dist ~ speed, cars)))
})

test_that("a formula may read no variable at all", {
  expect_equal(coef(lrisk_fit(c(1, 3, 2, 7) ~ 1, spectrum = uniform())), c("(Intercept)" = 3.25))
})
