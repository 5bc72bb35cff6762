test_that("one bad cell among numbers is quoted with its row, wherever the column goes", {
  fit <- lrisk_fit(mpg ~ wt + cyl, mtcars, uniform())
  for (cell in c("#N/A", "1.2%", "n/a", "#DIV/0!")) {
    d <- data.frame(mtcars, row.names = NULL)
    d$wt[7] <- cell
    calls <- alist(
      lrisk_fit(wt ~ hp, d), lrisk_fit(mpg ~ wt, d), lrisk_fit(mpg ~ log(wt), d),
      lrisk_fit(wt ~ hp, d, loss = "absolute"), lrisk_fit(mpg ~ hp, d, weights = wt),
      lrisk_shortfall(wt ~ hp, d, 0.5), lrisk_fit_xy(d[c("hp", "wt")], d$mpg), predict(fit, d),
      lrisk_portfolio(d["wt"]), lrisk(d$wt, uniform()), lrisk_kmeans(d, 2)
    )
    for (call in calls) expect_bad_data(eval(call), paste0("\"", cell, "\" in row 7"))
  }
})

test_that("a mark for a missing value is not read as a category of a number", {
  d <- transform(mtcars, cyl = replace(cyl, 3, "n/a"), carb = ifelse(carb > 2, "3+", carb))
  expect_bad_data(lrisk_fit(mpg ~ cyl, d), "\"n/a\" in row Datsun 710")
  expect_bad_data(lrisk_fit(cyl ~ mpg, d), "\"n/a\"")
  expect_as_lm(mpg ~ carb + factor(cyl), d[-3, ])
})

test_that("an empty column and a wrong separator are named", {
  expect_bad_data(lrisk_fit(mpg ~ ., cbind(mtcars, X = NA)), "`X` is empty")
  expect_bad_data(lrisk_fit_xy(cbind(mtcars[2:3], X = NA), mtcars$mpg), "`X` is empty")
  expect_bad_data(lrisk_fit_xy(airquality[1:2], airquality$Temp), "and in 36 more")
  joined <- read.csv(text = "time;speed\n1;2\n3;4")
  expect_bad_data(lrisk_fit(dist ~ speed, joined), "lacks `dist` and `speed`.*`time.speed`.*`sep`")
  expect_bad_data(lrisk_fit(time ~ 1, joined), "lacks `time`.*`sep`")
  expect_bad_data(predict(lrisk_fit(dist ~ speed, cars), joined), "`sep`")
  expect_bad_data(lrisk_portfolio(joined), "only the column `time.speed`.*`sep`")
  expect_bad_data(lrisk_fit(dist ~ sped, cars), "columns are `speed` and `dist`")
})

test_that("the log link speaks for itself, and is not advised for a signed response", {
  signed <- transform(airquality, Ozone = Ozone - 10)
  for (formula in c(Ozone ~ Temp, month.abb[Month] ~ Temp)) {
    error <- expect_bad_data(lrisk_shortfall(formula, signed, 0.9, link = "log"), "log link")
    expect_no_match(error$message, "gamma|`loss`")
  }
})

test_that("huge formulas, smooths and lists of levels are refused before they are built", {
  d <- as.data.frame(matrix(sin(1:2100), 100))
  too_large <- function(code, pattern) expect_error(code, pattern, class = "lrisk_too_large")
  too_large(lrisk_fit(V1 ~ .^6, d), "60,459 terms")
  too_large(lrisk_path(reformulate(paste(names(d)[-1], collapse = "*"), "V1"), d), "1,048,575")
  too_large(lrisk_shortfall(V1 ~ V2, d, 1:1e6 / (1e6 + 1)), "1,000,000 levels")
  skip_if_not_installed("mgcv")
  too_large(lrisk_fit(V1 ~ te(V2, V3, V4, V5, V6), d), "3,125 columns")
})

test_that("a full-width spelling of a label, and a stray header, are pointed out", {
  d <- data.frame(y = 1:8, g = c("ab", "cd", "\uff41\uff42", "cd"))
  expect_warning(lrisk_fit(y ~ g, d, uniform()), class = "lrisk_similar_labels")
  titled <- read.csv(text = "Report,,\nDate,a,b\n2020-01-01,0.1,-0.2\n2020-01-02,-0.1,0.3")
  expect_bad_data(lrisk_portfolio(titled), "\"a\" in row 1.*`skip`")
  expect_bad_data(lrisk_portfolio(read.csv(text = "d;a\nx;1\ny;2", row.names = 1)), "`sep`")
})
