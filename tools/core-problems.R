# Writes tests/core/problems.txt, the problems of the C++ core's own tests, from R's data sets.
#   Rscript tools/core-problems.R
# It needs lrisk only to spell out spectra and losses. The optima of the fits are those of
# tools/reference-optima.R, and the others are found below.
#
# A line `table ROWS COLUMNS` is followed by the rows: the response, the weight, the group (from 0,
# or -1) and the predictors. The problems on that table come next, one to a line:
#   KIND "LABEL" LOSS PARAMETER WIDTH L1 L2 OPTIMUM PARTS
# The line ends with the kind, parameter and weight of each part of the spectrum.
# A portfolio's parameter is its greatest holding, and the width of k-means its number of centres.

library(lrisk)
source("tests/testthat/helper-reference.R")
source("tests/testthat/helper-cones.R")

table_lines <- function(x, y = 0, weights = 1, groups = -1) {
  rows <- apply(cbind(y, weights, groups, x), 1L, paste, collapse = " ")
  c(paste("table", nrow(x), ncol(x)), rows)
}

problem_line <- function(kind, label, spectrum, optimum, loss = "squared", parameter = 0, width = 1,
                         l1 = 0, l2 = 0) {
  parts <- lrisk:::spectrum_core(spectrum)
  paste(
    kind, dQuote(label, FALSE), loss, parameter, width, l1, l2, signif(optimum, 12),
    length(parts$kind), paste(parts$kind, parts$parameter, parts$weight, collapse = " ")
  )
}

# `cases` are rows of optima.csv with the same data, weights and groups.
fit_lines <- function(cases) {
  data <- getExportedValue("datasets", cases$data[1L])
  frame <- model.frame(as.formula(cases$formula[1L]), data)
  y <- model.response(frame)
  codes <- function(values) as.integer(factor(values)) - 1L
  table <- table_lines(
    signif(model.matrix(terms(frame), frame)[, -1L, drop = FALSE], 12),
    if (is.factor(y)) codes(y) else y,
    if (nzchar(cases$weights[1L])) data[[cases$weights[1L]]] else 1,
    if (nzchar(cases$groups[1L])) codes(data[[cases$groups[1L]]]) else -1
  )
  c(table, vapply(split(cases, seq_len(nrow(cases))), function(case) {
    loss <- str2lang(case$loss)
    loss <- if (is.call(loss)) eval(loss) else list(name = case$loss, parameter = 0)
    problem_line(
      "fit", paste(case$data, case$spectrum, case$loss, case$lambda, case$l1_ratio),
      eval(str2lang(case$spectrum)), case$objective, loss$name, loss$parameter, max(nlevels(y), 1L),
      case$lambda * case$l1_ratio, case$lambda * (1 - case$l1_ratio)
    )
  }, ""))
}

portfolio_lines <- function(most = 0.4, p = 0.9) {
  returns <- round(100 * diff(log(EuStockMarkets))[1:60, ], 2)
  programme <- new_programme()
  holdings <- variables(programme, ncol(returns))
  risk <- above_risk(
    programme, times(-returns, holdings), list(kind = "superquantile", parameter = p, weight = 1)
  )
  programme$linear <- rbind(programme$linear, holdings, plus(-holdings, most))
  programme$zero <- plus(total(holdings), -1)
  optimum <- solve_by_simplex(programme, risk)
  c(
    table_lines(returns),
    problem_line("portfolio", "EuStockMarkets", superquantile(p), optimum, "linear", most)
  )
}

# Least squares on every set of rows that could be kept.
trimmed_lines <- function(kept = 13L) {
  x <- as.matrix(stackloss[1:3])
  y <- stackloss$stack.loss
  sums <- combn(nrow(x), kept, function(rows) {
    sum(.lm.fit(cbind(1, x[rows, ]), y[rows])$residuals^2)
  })
  reversed <- superquantile(1 - kept / nrow(x))
  c(table_lines(x, y), problem_line("trimmed", "stackloss", reversed, min(sums) / (2 * kept)))
}

kmeans_lines <- function(centres = 3L) {
  x <- as.matrix(iris[1:4])
  set.seed(1)
  optimum <- kmeans(x, centres, nstart = 100)$tot.withinss / nrow(x)
  c(table_lines(x), problem_line("kmeans", "iris", uniform(), optimum, width = centres))
}

cases <- read.csv(
  "tests/testthat/fixtures/optima.csv", colClasses = c(weights = "character", groups = "character")
)
fits <- lapply(split(cases, cases[c("data", "weights", "groups")], drop = TRUE), fit_lines)
writeLines(
  c(unlist(fits), portfolio_lines(), trimmed_lines(), kmeans_lines()), "tests/core/problems.txt"
)
