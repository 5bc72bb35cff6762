by_site <- function(fit, cluster = ~site) sandwich::vcovCL(fit, cluster)

test_that("a cluster formula reads the fit's own rows, however the data was given", {
  skip_if_not_installed("sandwich")
  whole <- panel_data()
  whole$x[c(4, 30)] <- NA
  # The namesake differs only in the cluster.
  local_workspace("d", transform(whole, site = year))
  early <- whole$year < 2006
  cases <- list(
    list(quote(lrisk_fit(y ~ x, d)), TRUE),
    list(quote(lrisk_fit(y ~ x, parts[[i]], na.action = na.exclude)), TRUE),
    list(quote(lrisk_fit(y ~ x, as.list(d))), TRUE),
    list(quote(lrisk_fit(y ~ x, model.frame(~., d, na.action = NULL))), TRUE),
    list(quote(lrisk_fit(y ~ x, base::subset(d, year < 2006))), early),
    list(quote(lrisk_fit(y ~ x, d, subset = year < 2006)), early),
    list(quote(lrisk_fit(y ~ x, d, subset = c(96:1, 1:9))), c(96:1, 1:9)),
    list(quote(lrisk_extract(lrisk_path(y ~ x, d, lambda = 0.1), 0.1)), TRUE)
  )
  for (case in cases) {
    scope <- list2env(list(d = whole, parts = list(whole), i = 1), parent = topenv())
    fit <- update(eval(case[[1]], scope), spectrum = uniform())
    saved <- unserialize(serialize(fit, NULL))
    expect_error(by_site(saved), "as a vector", class = "lrisk_data_unavailable")
    expect_equal(by_site(fit), by_site(fit, whole$site[case[[2]]]), label = deparse1(case[[1]]))
  }
  expect_equal(by_site(fit, ~ I(site %% 4)), by_site(fit, whole$site %% 4))
  expect_equal(by_site(fit, ~ whole$site), by_site(fit))
  dollars <- lrisk_fit(whole$y ~ whole$z, spectrum = uniform())
  expect_equal(by_site(dollars, ~ whole$site), by_site(dollars, whole$site))
  expanded <- expand.model.frame(fit, ~ log(site), na.expand = TRUE)
  expect_equal(expanded[["log(site)"]], log(whole$site[-c(4, 30)]))
})

test_that("a refit on the stored rows keeps their labels", {
  skip_if_not_installed("sandwich")
  whole <- panel_data()
  fit <- local({
    gone <- whole
    lrisk_fit(y ~ x + f, gone, uniform())
  })
  smaller <- update(fit, . ~ x, subset = x > 1.5)
  kept <- whole[whole$x > 1.5, ]
  expect_equal(by_site(smaller, ~ site + f), by_site(smaller, kept[c("site", "f")]))
})

test_that("emmeans() reads a transformed variable from the fit's own rows", {
  skip_if_not_installed("emmeans")
  whole <- panel_data()
  local_workspace("d", transform(whole, x = 9))
  local_workspace("x", rep(9, 96))
  fits <- list(
    (function(d) lrisk_fit(y ~ f + log(x), d, esrm(1)))(whole),
    with(whole, lrisk_fit(y ~ f + log(x), spectrum = esrm(1))),
    (function(d) lrisk_shortfall(y ~ f + log(x), d, 0.5))(whole)
  )
  new <- data.frame(f = c("a", "b", "c"), x = mean(whole$x))
  means <- function(...) suppressWarnings(marginal_means(...)[, 1], "lrisk_thin_tail")
  for (fit in fits) expect_equal(means(fit, "f"), unname(predict(fit, new)))
  fit <- (function(d) lrisk_fit(y ~ f + log(x), d, esrm(1), model = FALSE))(whole)
  fit <- unserialize(serialize(fit, NULL))
  expect_error(emmeans::emmeans(fit, "f"), "did not store `f` and `x`")
  expect_equal(means(fit, "f", data = whole, vcov. = diag(4)), unname(predict(fit, new)))
})

test_that("a cluster formula reads the data only while that gives the fit's rows", {
  skip_if_not_installed("sandwich")
  whole <- panel_data()
  local_workspace("panel", whole)
  fit <- evalq(lrisk::lrisk_fit(y ~ x, panel, lrisk::uniform()), globalenv())
  bare <- evalq(lrisk::lrisk_fit(y ~ x, panel, lrisk::uniform(), model = FALSE), globalenv())
  saved <- unserialize(serialize(fit, NULL))
  expected <- by_site(fit, whole$site)
  for (model in list(fit, bare, saved)) expect_equal(by_site(model), expected)

  assign("panel", transform(whole, added = site), globalenv())
  local_workspace("loose", whole$site)
  for (cluster in c(~added, ~loose)) expect_equal(by_site(fit, cluster), expected)
  local_fit <- (function(panel) lrisk_fit(y ~ x, panel, uniform()))(whole)
  expect_error(by_site(local_fit, ~added), "`added`", class = "lrisk_data_unavailable")

  assign("panel", whole[96:1, ], globalenv())
  for (model in list(fit, bare, saved)) {
    expect_error(vcov(model, cluster = ~site), class = "lrisk_data_unavailable")
  }
})

test_that("looking for data that was drawn at random leaves the seed alone", {
  set.seed(1)
  fit <- lrisk_fit(y ~ 1, data.frame(y = rnorm(40), id = 1:20), uniform())
  seed <- .Random.seed
  expect_error(vcov(fit, cluster = ~id), "as a vector", class = "lrisk_data_unavailable")
  expect_identical(.Random.seed, seed)
})

test_that("data that was passed by value serves for as long as the session lasts", {
  d <- panel_data()
  fit <- do.call(lrisk_fit, list(y ~ x, d, uniform(), weights = d$w))
  expect_equal(coef(update(fit, . ~ . + z)), coef(lm(y ~ x + z, d, weights = w)))
  expect_equal(vcov(fit, cluster = ~site), vcov(fit, cluster = d$site))
})

test_that("without its rows, a fit gives what it would with them while its data is there", {
  d <- panel_data()
  d$x[3] <- NA
  x <- as.matrix(d[c("z", "hours")])
  calls <- alist(
    lrisk_fit(y ~ log(x) + f, d, esrm(2), weights = w, na.action = na.exclude),
    lrisk_fit(cbind(count, 3) ~ z, d, esrm(1)), lrisk_fit(y ~ z, d, esrm(1), groups = site),
    lrisk_fit(y ~ z, d, trimmed(0.9)), lrisk_shortfall(count ~ z, d, 0.5, link = "log"),
    lrisk_fit_xy(x, d$f, esrm(1), weights = d$w), lrisk_fit_xy(x, d$y, esrm(1), offset = d$w)
  )
  methods <- list(
    fitted, residuals, predict, weights, vcov, model.matrix, function(fit) coef(summary(fit)),
    function(fit) predict(fit, type = "terms"), function(fit) coef(update(fit, lambda = 0.1)),
    function(fit) lrisk_boot(fit, 3)$replicates
  )
  seeded <- function(f, ...) withr::with_seed(1, suppressWarnings(f(...)))
  for (call in calls) {
    whole <- seeded(eval, call, environment())
    bare <- seeded(eval, replace(call, "model", FALSE), environment())
    for (method in methods) expect_equal(seeded(method, bare), seeded(method, whole))
    expect_match(printed(bare), "on 9[56] rows")
  }
})

test_that("a fit of wide or long data saves small", {
  withr::local_seed(1)
  wide <- data.frame(y = rnorm(100), matrix(rnorm(1e5), 100), matrix(1L, 100, 1000), id = 1:100)
  wide$notes <- strrep(paste(1:100), 1e3)
  long <- data.frame(y = rnorm(1e5), x = rnorm(1e5), id = 1:1e5 + 0)
  fits <- list(
    lrisk_fit(y ~ X1, wide), lrisk_fit(y ~ X1, wide[c("y", "X1", "notes")]),
    lrisk_fit(y ~ exp(x), long, subset = 1:100)
  )
  for (fit in fits) expect_lt(length(serialize(fit, NULL)), 1e5)
})

test_that("variables stay as they were when a data.table changes in place", {
  skip_if_not_installed("data.table")
  d <- data.table::as.data.table(panel_data())
  fit <- lrisk_fit(y ~ log(x), d, uniform())
  data.table::set(d, 1L, "x", 99)
  expect_identical(expand.model.frame(fit, ~x)$x, panel_data()$x)
})

test_that("a shortfall's model matrix is of its own rows", {
  d <- panel_data()
  top <- lrisk_shortfall(y ~ f + log(x), d, 0.5)
  local_workspace("x", rep(9, 96))
  expect_equal(c(model.matrix(top)), c(model.matrix(y ~ f + log(x), d)))
})
