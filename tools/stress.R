# Fits seeded random problems with the installed lrisk, and audits each fit in plain R.
#   Rscript tools/stress.R [first seed] [last seed] [rows, such as 20000]
# It lists false certificates, errors, and fits that say they have not converged, and fails for the
# first two. It uses every core, or as many as MC_CORES says.

library(lrisk)
helpers <- list.files("tests/testthat", "^helper-(audit|random|reference)", full.names = TRUE)
for (helper in helpers) source(helper)

given <- as.numeric(commandArgs(trailingOnly = TRUE))
seeds <- if (length(given) >= 2) given[1]:given[2] else 1:5000
sizes <- if (length(given) > 2) given[-(1:2)] else random_sizes
can_fork <- .Platform$OS.type == "unix"
cores <- if (can_fork) as.integer(Sys.getenv("MC_CORES", parallel::detectCores())) else 1L

headings <- c(false = "False certificates", error = "Errors", unconverged = "Not converged")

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
cat(sprintf(
  "%d passed, %d false certificates, %d errors, %d not converged\n",
  sum(kinds == "passed"), sum(kinds == "false"), sum(kinds == "error"), sum(kinds == "unconverged")
))
quit(status = as.integer(any(kinds %in% c("false", "error"))))
