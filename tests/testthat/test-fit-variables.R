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
    fit <- unserialize(serialize(eval(case[[1]], scope), NULL))
    fit <- update(fit, spectrum = uniform())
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
  fit$variables$columns <- list()
  expect_error(emmeans::emmeans(fit, "f"), "did not store `x`")
  expect_equal(means(fit, "f", data = whole), unname(predict(fit, new)))
})

test_that("the workspace is read only for what a fit of its data did not store", {
  skip_if_not_installed("sandwich")
  whole <- panel_data()
  local_workspace("panel", whole)
  fit <- evalq(lrisk::lrisk_fit(y ~ x, panel, lrisk::uniform()), globalenv())
  bare <- evalq(lrisk::lrisk_fit(y ~ x, panel, lrisk::uniform(), model = FALSE), globalenv())
  old <- fit
  old$variables <- NULL
  expected <- by_site(fit, whole$site)
  for (model in list(bare, old)) expect_equal(by_site(model), expected)

  assign("panel", transform(whole, added = site, site = year), globalenv())
  local_workspace("loose", whole$site)
  for (cluster in c(~site, ~added, ~loose)) expect_equal(by_site(fit, cluster), expected)
  local_fit <- (function(panel) lrisk_fit(y ~ x, panel, uniform()))(whole)
  expect_error(by_site(local_fit, ~added), "`added`", class = "lrisk_data_unavailable")
  expect_error(by_site(local_fit, ~loose), "as a vector", class = "lrisk_data_unavailable")

  assign("panel", transform(whole, added = site)[96:1, ], globalenv())
  expect_equal(by_site(fit), expected)
  expect_error(by_site(fit, ~added), class = "lrisk_data_unavailable")
  expect_error(by_site(old), class = "lrisk_data_unavailable")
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

test_that("labels stay as they were when a data.table changes in place", {
  skip_if_not_installed("data.table")
  d <- data.table::as.data.table(panel_data())
  fit <- lrisk_fit(y ~ x, d, uniform())
  data.table::set(d, 1L, "site", 99L)
  expect_identical(expand.model.frame(fit, ~site)$site, panel_data()$site)
})

test_that("a shortfall's model matrix is of its own rows", {
  d <- panel_data()
  top <- lrisk_shortfall(y ~ f + log(x), d, 0.5)
  local_workspace("x", rep(9, 96))
  expect_equal(c(model.matrix(top)), c(model.matrix(y ~ f + log(x), d)))
})
