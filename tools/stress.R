# Fits seeded random problems with the installed lrisk, and audits each fit in plain R.
#   Rscript tools/stress.R [first seed] [last seed] [rows, such as 20000]
# It lists false certificates, errors, and fits that say they have not converged, and fails unless
# those are all among the `resisting` ones. It uses every core, or as many as MC_CORES says.

library(lrisk)
helpers <- list.files("tests/testthat", "^helper-(audit|random|reference)", full.names = TRUE)
for (helper in helpers) source(helper)

given <- as.numeric(commandArgs(trailingOnly = TRUE))
seeds <- if (length(given) >= 2) given[1]:given[2] else 1:5000
sizes <- if (length(given) > 2) given[-(1:2)] else random_sizes
can_fork <- .Platform$OS.type == "unix"
cores <- if (can_fork) as.integer(Sys.getenv("MC_CORES", parallel::detectCores())) else 1L

# The seeds up to 30,000 whose fits warn that they have not converged, with the AVX-512 kernels and
# the default sizes. Their bounds are still audited. A few are at the edge of what rounding allows,
# so other kernels, or another BLAS to draw the data, can tip a seed either way.
resisting <- list(
  "a predictor 1e6 times the usual needs a row weight below the rounding of the others" =
    c(783, 6418, 9761, 25887, 25999, 26400),
  "the columns can fit a response 1e8 times the usual, and the Hessian's rounding hides the rest" =
    c(2774, 2880, 3657, 4303, 4676, 5226, 6148, 7628, 13091, 16748, 17826, 19716, 20178),
  "a response 1e9 times the usual magnifies the rounding of a lasso's dual slopes" =
    c(17961, 19161),
  "a count 1e9 times the usual is fitted, and the rounding of its loss exceeds the tolerance" =
    c(6678, 8505, 11488, 19686, 28363),
  "eight rows or fewer are fitted almost perfectly, so rounding is much of what is left" =
    c(24104, 24680, 29602),
  "a lasso with more columns than rows is too slow" = c(17172, 28620)
)
causes <- setNames(rep(names(resisting), lengths(resisting)), unlist(resisting))

headings <- c(
  resisting = "Known to resist", false = "False certificates", error = "Errors",
  unconverged = "Not converged"
)

describe <- function(problem) {
  shown <- setdiff(names(problem), c("x", "y", "weights", "offset", "penalty_factor", "groups"))
  values <- vapply(problem[shown], format, "", digits = 2)
  paste(paste(dim(problem$x), collapse = " x "), paste(shown, values, sep = "=", collapse = " "))
}

# A fit that has not converged still claims a bound, so it is audited too.
judge <- function(problem) {
  fit <- fit_problem(problem, threads = 1)
  faults <- audit_faults(fit, problem)
  claim <- sprintf("gap %.1e after %d steps", fit$gap, fit$iterations)
  if (length(faults) > 0) {
    return(c(kind = "false", text = paste0(claim, ", but the audit has ", format_faults(faults))))
  }
  c(kind = if (fit$converged) "passed" else "unconverged", text = claim)
}

run_seed <- function(seed) {
  problem <- stress_problem(seed, sizes)
  if (seed %% 11 == 0) problem$x <- Matrix::Matrix(problem$x, sparse = TRUE)
  outcome <- tryCatch(
    judge(problem),
    error = function(error) c(kind = "error", text = conditionMessage(error))
  )
  cause <- if (identical(sizes, random_sizes)) causes[as.character(seed)] else NA
  if (outcome[["kind"]] == "unconverged" && !is.na(cause)) {
    return(c(kind = "resisting", text = paste0(outcome[["text"]], ": ", cause)))
  }
  if (outcome[["kind"]] != "passed") {
    outcome[["text"]] <- paste0(outcome[["text"]], " (", describe(problem), ")")
  }
  outcome
}

# A process that crashes or stops leaves no outcome for any of its seeds.
outcomes <- vapply(parallel::mclapply(seeds, run_seed, mc.cores = cores), function(outcome) {
  if (length(outcome) == 2L) outcome else c("error", paste("its process failed", trimws(outcome)))
}, c(kind = "", text = ""))
kinds <- outcomes["kind", ]

for (kind in intersect(names(headings), kinds)) {
  cat(headings[[kind]], ":\n", sep = "")
  cat(sprintf("  seed %d: %s\n", seeds, outcomes["text", ])[kinds == kind], sep = "")
}
counts <- table(factor(kinds, c("passed", names(headings))))
cat(do.call(sprintf, c(
  "%d passed, %d known to resist, %d false certificates, %d errors, %d not converged\n",
  as.list(counts)
)))
quit(status = as.integer(!all(kinds %in% c("passed", "resisting"))))
