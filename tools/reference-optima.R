# Solves L-risk problems on data that comes with R as cone programmes, without lrisk, and writes
# their optima to tests/testthat/fixtures/optima.csv.
#   Rscript tools/reference-optima.R
# Each optimum is the objective at the cone solver's coefficients, recomputed in plain R, and so is
# attained. The script stops unless the solver's dual bound confirms it.

source("tests/testthat/helper-reference.R")
source("tests/testthat/helper-cones.R")

# The optima must be this close to the dual bounds: ten times closer than the tests ask.
accuracy <- 1e-8

# The problems ------------------------------------------------------------------------------------

models <- list(
  cars = "dist ~ speed", stackloss = "stack.loss ~ .", trees = "Volume ~ log(Girth) + log(Height)",
  mtcars = "mpg ~ wt + hp + qsec + drat + disp", swiss = "Fertility ~ .",
  warpbreaks = "breaks ~ wool + tension", InsectSprays = "count ~ spray",
  infert = "case ~ spontaneous + induced + parity", iris = "Species ~ Sepal.Length + Sepal.Width"
)

# `weights` and `groups` name columns. The weights are whole numbers.
case <- function(data, spectrum, loss, lambda = 0, l1_ratio = 0, weights = "", groups = "") {
  data.frame(data, formula = models[[data]], spectrum, loss, lambda, l1_ratio, weights, groups)
}

mixture <- "mix_spectra(superquantile(0.9), uniform())"
cases <- rbind(
  case("cars", c("superquantile(0.5)", "superquantile(0.9)", "superquantile(1)"), "squared"),
  case("stackloss", c("extremile(2)", "esrm(3)", mixture), "squared"),
  case("mtcars", "superquantile(0.8)", "squared", 0.5, c(0, 0.5, 1)),
  case("mtcars", "superquantile(0.7)", "squared", weights = "carb"),
  case("mtcars", "superquantile(0.5)", "squared", groups = "carb"),
  case("stackloss", c("uniform()", "superquantile(0.7)", "extremile(2)"), "absolute"),
  case("swiss", "superquantile(0.75)", "absolute", 0.2, c(0, 1)),
  case("cars", c("superquantile(0.6)", "esrm(2)"), "loss_quantile(0.9)"),
  case("mtcars", mixture, "loss_quantile(0.25)", 0.05, 0.5, weights = "gear"),
  case("stackloss", c("superquantile(0.5)", "esrm(5)"), "loss_huber(2)"),
  case("swiss", "superquantile(0.8)", "loss_huber(5)", 1, 1),
  case("mtcars", "extremile(2)", "loss_huber(1)", 0.1, groups = "cyl"),
  case("cars", c("uniform()", "superquantile(0.8)"), "loss_expectile(0.9)"),
  case("mtcars", "extremile(2)", "loss_expectile(0.2)", 0.2, 0.5),
  case("infert", c("uniform()", "superquantile(0.2)"), "logistic"),
  case("infert", "superquantile(0.1)", "logistic", 0.01, c(0, 1)),
  case("infert", "superquantile(0.5)", "logistic", groups = "education"),
  case("iris", "superquantile(0.3)", "multinomial", 0.01, c(0, 0.5, 1)),
  case("warpbreaks", c("superquantile(0.5)", mixture), "poisson"),
  case("InsectSprays", "superquantile(0.7)", "poisson", 0.1, c(0, 1)),
  case("trees", c("uniform()", "superquantile(0.8)", mixture), "gamma"),
  case("mtcars", "superquantile(0.5)", "gamma", 0.01, 1),
  case("warpbreaks", "superquantile(0.6)", "loss_tweedie(1.5)"),
  case("InsectSprays", mixture, "loss_tweedie(1.2)", 0.05, 0.5),
  case("warpbreaks", c("uniform()", "superquantile(0.75)"), "loss_negbin(10)"),
  case("InsectSprays", "superquantile(0.5)", "loss_negbin(3)", 0.05)
)

# What the cases' spectra and losses mean, in the form that helper-reference.R takes.
spectrum_of <- function(kind) function(a) list(kind = kind, parameter = a, weight = 1)
loss_of <- function(name) function(a) list(name = name, parameter = a)
vocabulary <- list(
  superquantile = spectrum_of("superquantile"), extremile = spectrum_of("extremile"),
  esrm = spectrum_of("esrm"), uniform = function() spectrum_of("superquantile")(0),
  mix_spectra = function(a, b) replace(Map(c, a, b), "weight", list(c(0.5, 0.5))),
  loss_quantile = loss_of("quantile"), loss_huber = loss_of("huber"),
  loss_expectile = loss_of("expectile"), loss_tweedie = loss_of("tweedie"),
  loss_negbin = loss_of("negbin")
)

# Weights become repeated rows, and the columns are standardised, as the penalty has them.
read_case <- function(case) {
  data <- getExportedValue("datasets", case$data)
  if (nzchar(case$weights)) data <- data[rep(seq_len(nrow(data)), data[[case$weights]]), ]
  n <- nrow(data)
  frame <- model.frame(as.formula(case$formula), data)
  columns <- model.matrix(terms(frame), frame)[, -1L, drop = FALSE]
  units <- if (nzchar(case$groups)) as.integer(factor(data[[case$groups]])) else seq_len(n)
  members <- outer(seq_len(max(units)), units, "==")
  loss <- str2lang(case$loss)
  list(
    x = cbind(1, scale(columns) * sqrt(n / (n - 1))), y = model.response(frame),
    unit_means = members / rowSums(members), spectrum = eval(str2lang(case$spectrum), vocabulary),
    loss = if (is.call(loss)) eval(loss, vocabulary) else list(name = case$loss),
    l1 = case$lambda * case$l1_ratio, l2 = case$lambda * (1 - case$l1_ratio)
  )
}

# The optima --------------------------------------------------------------------------------------

objective_at <- function(problem, b) {
  losses <- reference_losses(problem$loss, problem$y, problem$x %*% b)
  penalty <- sum(problem$l1 * abs(b[-1L, ]) + problem$l2 * b[-1L, ]^2 / 2)
  reference_risk(drop(problem$unit_means %*% losses), problem$spectrum) + penalty
}

optimum <- function(case) {
  problem <- read_case(case)
  programme <- new_programme()
  width <- max(1L, nlevels(problem$y))
  b <- lapply(seq_len(width), function(class) variables(programme, ncol(problem$x)))
  losses <- above_losses(programme, problem$loss, problem$y, lapply(b, times, a = problem$x))
  objective <- above_risk(programme, times(problem$unit_means, losses), problem$spectrum)
  slopes <- do.call(rbind, lapply(b, function(column) column[-1L, , drop = FALSE]))
  if (problem$l1 > 0) {
    objective <- objective + problem$l1 * total(above_max(programme, slopes, -slopes))
  }
  if (problem$l2 > 0) {
    objective <- objective + problem$l2 / 2 * total(above_square(programme, slopes))
  }
  for (scale in objective_scales) {
    solution <- solve_programme(programme, objective, scale)
    found <- vapply(b, function(e) as.vector(e %*% solution$point), numeric(ncol(problem$x)))
    value <- objective_at(problem, found)
    if (isTRUE(abs(1 - solution$bound / value) < accuracy)) return(value)
  }
  stop("The cone solver did not solve ", paste(case, collapse = " "))
}

cases$objective <- signif(vapply(split(cases, seq_len(nrow(cases))), optimum, 0), 12)
write.csv(cases, "tests/testthat/fixtures/optima.csv", row.names = FALSE)
cat("Wrote", nrow(cases), "optima\n")
