# Fits seeded random problems with the installed lrisk, and audits each fit in plain R.
#   Rscript tools/stress.R [first seed] [last seed] [rows, such as 20000]
# It lists every error, failure to converge and false certificate, and fails if there is one.

library(lrisk)
source("tests/testthat/helper-reference.R")
source("tests/testthat/helper-random.R")

given <- as.numeric(commandArgs(trailingOnly = TRUE))
seeds <- if (length(given) >= 2) given[1]:given[2] else 1:5000
sizes <- if (length(given) > 2) list(sizes = given[-(1:2)])

describe <- function(problem) {
  shown <- setdiff(names(problem), c("x", "y", "weights", "offset", "penalty_factor", "groups"))
  values <- vapply(problem[shown], format, "", digits = 2)
  paste(paste(dim(problem$x), collapse = " x "), paste(shown, values, sep = "=", collapse = " "))
}

fault_of <- function(problem) {
  fit <- fit_problem(problem, threads = 1)
  if (!fit$converged) {
    return(sprintf("gap %.1e after %d steps", fit$gap, fit$iterations))
  }
  audit <- reference_audit(fit, problem)
  wrong <- !(audit < c(2e-9, 1e-10, fit$gap + 2e-9))
  paste(sprintf("false %s %.1e", names(audit), audit)[wrong], collapse = ", ")
}

faults <- 0
for (seed in seeds) {
  problem <- do.call(random_problem, c(list(seed), sizes))
  if (seed %% 7 == 0) {
    problem$groups <- sample(letters[1:9], length(problem$y), replace = TRUE)
    problem$group_weights <- one_of("equal", "size")
  }
  if (seed %% 11 == 0) problem$x <- Matrix::Matrix(problem$x, sparse = TRUE)
  fault <- tryCatch(fault_of(problem), error = conditionMessage)
  if (nzchar(fault)) cat("seed ", seed, ": ", fault, " (", describe(problem), ")\n", sep = "")
  faults <- faults + nzchar(fault)
}
cat(length(seeds) - faults, "passed,", faults, "failed\n")
quit(status = as.integer(faults > 0))
