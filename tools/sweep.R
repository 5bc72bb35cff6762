# Fits `y ~ .` to real data sets with the installed lrisk, under each loss that suits the response
# and eight spectra, and walks each default lasso path. It fails if any has not converged, or
# if a fit with the default spectrum collapses where that of uniform() does not.
#   Rscript tools/sweep.R [PATTERN]
# The pattern chooses among names such as "ChickWeight absolute esrm(20)" and "quine poisson path".
# `tools/setup.sh sweep` installs the data. It uses every core, or as many as MC_CORES says.

library(lrisk)
options(width = 120)

sets <- read.csv("tools/sweep.csv")
losses <- list(
  real = c("squared", "absolute"), positive = c("squared", "absolute", "gamma"),
  count = c("squared", "absolute", "poisson"), binary = "logistic", classes = "multinomial"
)
spectra <- c(
  lapply(c(0.5, 0.9, 0.99, 1), superquantile), lapply(c(2, 20), extremile), lapply(c(5, 20), esrm)
)
names(spectra) <- vapply(spectra, format, "")

read_set <- function(set) {
  home <- new.env()
  data(list = set$name, package = set$package, envir = home)
  data <- as.data.frame(home[[set$name]])
  data[setdiff(names(data), strsplit(set$without, " ")[[1]])]
}

run_case <- function(case) {
  set <- sets[sets$name == case$name, ]
  arguments <- list(
    reformulate(".", set$response), read_set(set), loss = case$loss,
    control = lrisk_control(threads = 1, progress = FALSE)
  )
  start <- proc.time()
  result <- suppressWarnings(if (case$task == "default") {
    collapsed <- function(error) {
      mildest <- do.call(lrisk_fit, c(arguments, list(spectrum = uniform())))
      is_constant <- diff(range(fitted(mildest))) <= 1e-6 * sd(mildest$y)
      list(converged = is_constant, gap = NA, iterations = 0)
    }
    tryCatch(do.call(lrisk_fit, arguments), lrisk_collapsed = collapsed)
  } else if (case$task == "path") {
    do.call(lrisk_path, c(arguments, l1_ratio = 1))$points
  } else {
    do.call(lrisk_fit, c(arguments, list(spectrum = spectra[[case$task]])))
  }, "lrisk_warning")
  cbind(
    case, converged = all(result$converged), gap = max(result$gap),
    steps = sum(result$iterations), seconds = (proc.time() - start)[["user.self"]]
  )
}

cases <- do.call(rbind, Map(function(name, kind) {
  expand.grid(name, losses[[kind]], c(names(spectra), "default", "path"), stringsAsFactors = FALSE)
}, sets$name, sets$kind))
names(cases) <- c("name", "loss", "task")
cases <- cases[grepl(c(commandArgs(trailingOnly = TRUE), "")[1], do.call(paste, cases)), ]

can_fork <- .Platform$OS.type == "unix"
cores <- if (can_fork) as.integer(Sys.getenv("MC_CORES", parallel::detectCores())) else 1L
results <- parallel::mclapply(split(cases, seq_len(nrow(cases))), run_case, mc.cores = cores)
stopifnot(vapply(results, is.data.frame, NA))
results <- do.call(rbind, results)

show <- function(heading, rows) {
  cat(heading, ":\n", sep = "")
  print(results[rows, ], digits = 2, row.names = FALSE)
}
show("Slowest", head(order(-results$seconds), 10))
if (!all(results$converged)) show("Not converged, or collapsed", !results$converged)
cat(sprintf(
  "%d data sets: %d converged and %d did not, in %.0f s\n", length(unique(results$name)),
  sum(results$converged), sum(!results$converged), sum(results$seconds)
))
quit(status = as.integer(!all(results$converged)))
