skip_if_not_installed("Matrix")

# Just enough work for sparse storage to be chosen, at sizes that lm() fits in a second or two.
level_rows <- function(n = 9000, levels = 500) {
  withr::local_seed(1)
  d <- data.frame(g = factor(sample(rep_len(seq_len(levels), n))), x = rnorm(n), w = rexp(n))
  d$y <- rnorm(levels)[d$g] + d$x + rnorm(n)
  d
}

# Lets small problems have the choice too.
local_eager_choice <- function(env = parent.frame()) {
  space <- asNamespace("lrisk")
  set <- function(values) {
    for (name in names(values)) utils::assignInNamespace(name, values[[name]], space)
  }
  eager <- list(most_sparse_share = Inf, least_sparse_columns = 0, least_sparse_work = 0)
  usual <- mget(names(eager), space)
  set(eager)
  withr::defer(set(usual), env)
}

test_that("storage follows the share of non-zeros, the width and the work", {
  d <- level_rows()
  d$text <- as.character(d$g)
  d$a <- gl(25, 1, nrow(d))
  d$b <- gl(25, 25, nrow(d))
  d$many <- matrix(d$x, nrow(d), 40)
  chosen <- function(formula, rows = d, contrasts = NULL) {
    frame <- model.frame(formula, rows)
    suits_sparse(frame, frame_levels(frame, NULL), contrasts)
  }
  for (formula in c(y ~ g + x, y ~ 0 + text, y ~ a * b, y ~ x:g)) expect_true(chosen(formula))
  for (formula in c(y ~ x, y ~ a + b, y ~ g + many, y ~ ordered(g), y ~ C(g, contr.helmert))) {
    expect_false(chosen(formula))
  }
  expect_false(chosen(y ~ g + x, d[1:3000, ]))
  expect_true(chosen(y ~ g, contrasts = list(g = "contr.sum")))
  d$g[1:4000] <- "500"
  expect_false(chosen(y ~ g, contrasts = list(g = "contr.sum")))
  withr::local_options(contrasts = c("contr.helmert", "contr.poly"))
  expect_false(chosen(y ~ g))
})

test_that("a wide factor is sparse by default, and gives the within-groups fit", {
  d <- level_rows()
  fit <- lrisk_fit(y ~ g + x, d, uniform())
  expect_true(fit$sparse)
  within <- lm(I(y - ave(y, g)) ~ I(x - ave(x, g)), d)
  expect_equal(coef(fit)[["x"]], coef(within)[[2]])
  expect_equal(residuals(fit), residuals(within))
  expect_equal(predict(fit, d), fitted(fit))
  expect_equal(predict(fit, d[3, ]), fitted(fit)[3])
  expect_identical(model.matrix(fit), model.matrix(y ~ g + x, d))
  expect_false(update(fit, . ~ x)$sparse)
  expect_false(update(fit, sparse = FALSE)$sparse)
  expect_true(lrisk_shortfall(y ~ g + x, d, p = 0.5, lambda = 0.01)$sparse)
  expect_bad_argument(update(fit, sparse = "auto"), "TRUE, FALSE or NULL")
})

test_that("TRUE and FALSE last through refits, and NULL chooses again", {
  local_eager_choice()
  open <- NULL
  fit <- lrisk_fit(breaks ~ wool + tension, warpbreaks, esrm(1), sparse = open)
  expect_true(is_auto_sparse(fit))
  expect_true(is_auto_sparse(lrisk_shortfall(breaks ~ wool, warpbreaks, p = 0.7, sparse = open)))
  dense <- update(update(fit, sparse = FALSE), lambda = 1)
  expect_false(dense$sparse)
  expect_true(is_auto_sparse(update(dense, sparse = open)))
  forced <- update(update(fit, sparse = TRUE), lambda = 1)
  expect_s4_class(model.matrix(forced), "dgCMatrix")
  expect_error(update(forced, solver = "lsvrg"), class = "lrisk_unsupported")
  # First-order solvers and the search keep their dense matrix.
  set.seed(1)
  expect_false(update(fit, solver = "lsvrg_prox")$sparse)
  expect_false(suppressWarnings(update(fit, spectrum = trimmed(0.9)))$sparse)
})

test_that("chosen storage finds the aliased and nearly dependent columns that lm() does", {
  local_eager_choice()
  d <- level_rows(300, 12)
  d$region <- factor(as.integer(d$g) %% 3)
  d$near <- d$x + 1e-6 * sin(seq_len(300))
  d$nearer <- d$x + 1e-9 * cos(seq_len(300))
  d$year <- 2000 + seq_len(300) %% 9
  formulas <- c(
    y ~ g + region + x, y ~ g + x + near, y ~ g + region + x + nearer + near,
    y ~ g + year + I(year^2), y ~ 0 + region * g
  )
  for (formula in formulas) {
    fit <- lrisk_fit(formula, d, uniform(), weights = w)
    expect_true(fit$sparse)
    expect_equal(coef(fit), coef(lm(formula, d, weights = w)), tolerance = 1e-5)
  }
  counts <- lrisk_fit(breaks ~ wool * tension, warpbreaks, uniform(), "poisson")
  expect_equal(coef(counts), coef(glm(breaks ~ wool * tension, poisson, warpbreaks)))
})

test_that("rounding over many rows hides no aliased column of a sparse matrix", {
  d <- level_rows(2e5, 60)
  d$region <- factor(as.integer(d$g) %% 3)
  d$size <- sqrt(as.integer(d$g))
  means <- aggregate(y ~ g + region + size, d, mean)
  for (formula in c(y ~ g + size, y ~ g + region, y ~ region + g)) {
    expect_equal(coef(lrisk_fit(formula, d, uniform(), sparse = TRUE)), coef(lm(formula, means)))
  }
})

test_that("methods give for chosen storage what they give for dense", {
  local_eager_choice()
  d <- level_rows(240, 4)
  new <- d[1:4, ]
  new$g[2] <- new$x[3] <- NA
  fit <- lrisk_fit(y ~ g + poly(w, 2) + x, d, superquantile(0.8))
  methods <- list(
    model.matrix, vcov, function(fit) predict(fit, new, type = "terms", se.fit = TRUE),
    function(fit) predict(fit, new, interval = "confidence", method = "score"),
    function(fit) anova(fit)$Chisq, function(fit) lrisk_boot(fit, 5)$replicates,
    function(fit) lrisk_cv(fit, lambda = c(1, 0.1), folds = 3)$points,
    function(fit) lrisk_roll(fit, d, 200, 20)$predictions,
    function(fit) fitted(update(fit, model = FALSE))
  )
  dense <- update(fit, sparse = FALSE)
  for (method in methods) {
    run <- function(fit) withr::with_seed(1, suppressWarnings(method(fit), "lrisk_warning"))
    expect_equal(run(fit), run(dense), tolerance = 1e-4)
  }
})

test_that("a saved fit predicts a few rows without loading Matrix", {
  skip_without_child()
  d <- level_rows()
  fit <- lrisk_fit(y ~ g + x, d, uniform())
  found <- callr::r(function(fit, rows) {
    loadNamespace("lrisk")
    list(stats::predict(fit, rows), isNamespaceLoaded("Matrix"))
  }, list(fit, d[1:3, ]))
  expect_equal(found, list(fitted(fit)[1:3], FALSE))
})

test_that("shards choose the storage too, and workers take a chosen sparse design", {
  cluster <- local_cluster()
  d <- level_rows()
  d$region <- factor(as.integer(d$g) %% 3)
  fit <- lrisk_fit(y ~ g + x, d, uniform(), lambda = 0.01)
  # The workers have not loaded Matrix yet.
  draw <- function(cluster) withr::with_seed(1, lrisk_boot(fit, 2, cluster)$replicates)
  expect_equal(draw(cluster), draw(NULL))
  sharded <- lrisk_fit(y ~ region + x + g, as_shards(cluster, d), uniform())
  expect_true(sharded$sparse)
  expect_equal(coef(sharded), coef(lrisk_fit(y ~ region + x + g, d, uniform(), sparse = FALSE)))
  expect_identical(sum(is.na(coef(sharded))), 2L)
})
