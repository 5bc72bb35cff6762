# As a user's function, it looks for names in the workspace and then on the search path.
in_workspace <- function(f) {
  environment(f) <- globalenv()
  f
}

test_that("`generate`, formulas and `read` find attached packages on a cluster", {
  skip_if_not_installed("MASS")
  cluster <- local_cluster()
  search_paths <- parallel::clusterEvalQ(cluster, search())
  withr::local_package("MASS")
  withr::local_package("splines")
  generate <- in_workspace(function(n) data.frame(mvrnorm(n, c(x = 0, y = 0), diag(2) + 1)))
  formula <- as.formula("y ~ ns(x, 2)", globalenv())
  study <- function(cluster) {
    withr::local_seed(1)
    lrisk_fit_consistency(generate, formula, uniform(), c(30, 60), 4, cluster = cluster)$table
  }
  expect_identical(study(cluster), study(NULL))

  shards <- load_shards(cluster, list(1:20, 21:62), in_workspace(function(rows) mammals[rows, ]))
  expect_equal(coef(lrisk_fit(brain ~ body, shards, uniform())), coef(lm(brain ~ body, mammals)))
  expect_identical(parallel::clusterEvalQ(cluster, search()), search_paths)
})

test_that("terms and losses on shards find a package that was attached after the shards loaded", {
  skip_if_not_installed("MASS")
  cluster <- local_cluster()
  search_paths <- parallel::clusterEvalQ(cluster, search())
  shards <- as_shards(cluster, cars)
  withr::local_package("MASS")
  halve <- in_workspace(function(x) x * drop(ginv(2)))
  expect_equal(
    coef(lrisk_fit(dist ~ halve(speed), shards, uniform())), coef(lm(dist ~ halve(speed), cars))
  )
  loss <- custom_loss(
    in_workspace(function(eta, y) drop(ginv(2)) * (eta - y)^2),
    in_workspace(function(eta, y) eta - y), in_workspace(function(eta, y) rep(1, length(y)))
  )
  expect_equal(coef(lrisk_fit(dist ~ speed, shards, uniform(), loss)), coef(lm(dist ~ speed, cars)))
  expect_identical(parallel::clusterEvalQ(cluster, search()), search_paths)
})

test_that("the methods of an attached package are found, though none of its names is used", {
  skip_if_not_installed("MASS")
  cluster <- local_cluster(1L)
  withr::local_package("MASS")
  has_method <- in_workspace(function(i) !is.null(getS3method("coef", "ridgelm", optional = TRUE)))
  expect_identical(map_tasks(1, has_method, cluster = cluster), list(TRUE))
})

test_that("a package that the workers lack matters only if it is used", {
  bindings <- bind_exports(c(absent_name = "lrisk.absent"))
  expect_identical(with_bindings(bindings, 1), 1)
  expect_error(with_bindings(bindings, get("absent_name", globalenv())), "lrisk.absent")
  expect_false("lrisk:driver" %in% search())
})
