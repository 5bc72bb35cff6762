chicks <- as.data.frame(ChickWeight)
by_diet <- lrisk_fit(weight ~ Time, chicks, extremile(2), groups = Diet)

# The bootstrap's replicates are those of refits to the rows that `draw()` gives.
expect_draws <- function(fit, data, draw, ...) {
  set.seed(1)
  boot <- lrisk_boot(fit, 3, ...)
  set.seed(1)
  expected <- run_replicates(1:3, function(index) coef(update(fit, data = data[draw(), ])))
  testthat::expect_equal(boot$replicates, do.call(rbind, expected$values), tolerance = 1e-4)
  boot
}

redraw <- function(units) unlist(units[sample.int(length(units), replace = TRUE)])

test_that("rows, and clusters that lie in one group, are drawn within fixed groups", {
  diets <- split(seq_len(578), chicks$Diet)
  boot <- expect_draws(by_diet, chicks, function() unlist(lapply(diets, redraw)))
  expect_match(printed(boot), "578 rows within 4 fixed groups")
  id <- match(chicks$Chick, chicks$Chick)
  boot <- expect_draws(by_diet, chicks, groups = chicks$Chick, function() {
    unlist(lapply(diets, function(rows) redraw(split(rows, id[rows]))))
  })
  expect_match(printed(boot), "50 clusters within 4 fixed groups")
})

test_that("clusters that cross fixed groups are drawn from all rows, and the groups stay", {
  times <- split(seq_len(578), chicks$Time)
  expect_draws(by_diet, chicks, function() redraw(times), groups = chicks$Time)
  rare <- update(by_diet, groups = Chick %in% 1:2 & Time < 4, fixed_groups = TRUE)
  set.seed(1)
  expect_warning(
    lrisk_boot(rare, 30, groups = chicks$Time), "no row of one of the fixed groups",
    class = "lrisk_replicates_failed"
  )
})

test_that("clusters overrule the fit's `fixed_groups`, with a warning", {
  replicates <- function(fit, ...) withr::with_seed(1, lrisk_boot(fit, 3, ...)$replicates)
  sampled <- update(by_diet, fixed_groups = FALSE)
  expect_warning(whole <- replicates(by_diet, groups = chicks$Diet), class = "lrisk_other_sampling")
  expect_equal(whole, replicates(sampled))
  for (id in chicks[c("Chick", "Time")]) {
    expect_warning(divided <- replicates(sampled, groups = id), class = "lrisk_other_sampling")
    expect_equal(divided, replicates(by_diet, groups = id))
  }
  by_chick <- update(by_diet, groups = Chick)
  expect_identical(expect_silent(lrisk_boot(by_chick, 2, groups = chicks$Diet))$units, 4L)
})

test_that("a fixed group with one unit to draw is named", {
  pens <- ifelse(chicks$Diet == 2, 0, chicks$Chick)
  expect_warning(
    lrisk_boot(by_diet, 2, groups = pens), "one cluster to draw in \"2\"",
    class = "lrisk_small_group"
  )
  lone <- update(by_diet, groups = seq_len(578) == 1L)
  expect_warning(lrisk_boot(lone, 2), "\"TRUE\"", class = "lrisk_small_group")
  expect_bad_data(lrisk_boot(update(lone, groups = 1:578, fixed_groups = TRUE)), "two rows")
})

test_that("trials are drawn within fixed groups", {
  # The fit is the logit of the mean of two proportions, whose variance is binomial.
  counts <- data.frame(yes = c(30, 8000), no = c(270, 2000), site = c("a", "b"))
  fit <- lrisk_fit(cbind(yes, no) ~ 1, counts, uniform(), groups = site)
  set.seed(1)
  boot <- lrisk_boot(fit, 300)
  expect_equal(sd(plogis(boot$replicates)) / sqrt(0.09 / 300 + 0.16 / 1e4), 0.5, tolerance = 0.1)
  expect_match(printed(boot), "10,300 trials within 2 fixed groups")
})

test_that("on shards, rows are reweighed within fixed groups", {
  set.seed(1)
  data <- data.frame(site = sample(rep(c("a", "b"), c(60, 340))))
  data$y <- rnorm(400, 10 * (data$site == "a"))
  shards <- as_shards(local_cluster(), data)
  fit <- lrisk_fit(y ~ 1, shards, uniform(), groups = site)
  boot <- lrisk_boot(fit, 100)
  expected <- sqrt(sum(tapply(data$y, data$site, var) / c(60, 340))) / 2
  expect_equal(sd(boot$replicates) / expected, 1, tolerance = 0.2)
  expect_lt(abs(mean(boot$replicates) - coef(fit)), expected / 2)
  expect_match(printed(boot), "400 rows within 2 fixed groups")
  expect_error(lrisk_boot(fit, block = 5), "`block`", class = "lrisk_unsupported")
})

test_that("the block bootstrap of a mean has the variance of the circular block means", {
  fit <- lrisk_fit(flow ~ 1, data.frame(flow = c(Nile)), uniform())
  set.seed(1)
  boot <- lrisk_boot(fit, 400, block = TRUE)
  means <- filter(c(Nile), rep(0.1, 10), circular = TRUE)
  expect_equal(sd(boot$replicates), sqrt(mean((means - mean(Nile))^2) / 10), tolerance = 0.1)
  expect_match(printed(boot), "100 rows in blocks of 10")
  places <- draw_places(10L, 4L)
  expect_length(places, 10L)
  expect_true(all(diff(places)[-c(4L, 8L)] %% 10L == 1L))
})

test_that("blocks stay within fixed groups that are stretches, and cross those that alternate", {
  stretches <- lrisk_boot(by_diet, 2, block = TRUE)
  expect_match(printed(stretches), "in blocks of 10 within 4 fixed groups")
  alternating <- lrisk_boot(update(by_diet, groups = Time > 10), 2, block = TRUE)
  expect_match(printed(alternating), "in blocks of 24, with")
})

test_that("bad blocks are refused", {
  fit <- lrisk_fit(dist ~ speed, cars)
  for (block in list(0, 2.5, NA, "a", 1:2)) {
    expect_bad_argument(lrisk_boot(fit, block = block), "`block`")
  }
  expect_bad_argument(lrisk_boot(fit, block = 26), "half of the 50 rows")
  expect_bad_argument(lrisk_boot(fit, block = 5, groups = cars$speed), "cannot be combined")
  expect_bad_argument(lrisk_boot(update(by_diet, groups = Chick), block = 5), "not fixed")
})
