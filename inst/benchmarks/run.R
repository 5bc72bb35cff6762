# Times lrisk beside its peers. README.md in this folder gives the options and explains the output.
#
#   Rscript run.R [CASE...] [--option=value...]

library(lrisk)

script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
folder <- normalizePath(dirname(gsub("~+~", " ", script, fixed = TRUE)))
for (part in c("measure.R", "data.R", "peers.R", list.files(folder, "^(problems|cases)-"))) {
  source(file.path(folder, part))
}
source(file.path(folder, "cases.R"))

parse_settings <- function(flags) {
  given <- list(scale = "1", runs = "3", threads = "2", kernels = "auto", peers = "all")
  keys <- sub("^--([^=]*)=.*", "\\1", flags)
  unknown <- flags[!keys %in% names(given)]
  if (length(unknown) > 0) {
    stop("unknown option ", toString(unknown), "; the options are --list, ",
         toString(paste0("--", names(given), "=")), call. = FALSE)
  }
  given[keys] <- sub("^[^=]*=", "", flags)
  for (key in c("scale", "runs", "threads")) {
    given[[key]] <- suppressWarnings(as.numeric(given[[key]]))
    if (!isTRUE(given[[key]] > 0)) stop("--", key, " must be a positive number", call. = FALSE)
  }
  if (!given$peers %in% c("all", "target")) stop("--peers must be all or target", call. = FALSE)
  given
}

describe_machine <- function() {
  cpu <- Sys.info()[["machine"]]
  if (file.exists("/proc/cpuinfo")) {
    cpu <- c(sub(".*: ", "", grep("^model name", readLines("/proc/cpuinfo"), value = TRUE)), cpu)[1]
  }
  writeLines(c(
    sprintf("lrisk %s, %s, %s", packageVersion("lrisk"), R.version.string, utils::osVersion),
    sprintf("Hardware: %s, %d cores, %.0f GB", cpu, parallel::detectCores(),
            proc_megabytes("/proc/meminfo", "MemTotal") / 1000),
    sprintf("BLAS: %s (OPENBLAS_NUM_THREADS: %s)", extSoftVersion()[["BLAS"]],
            Sys.getenv("OPENBLAS_NUM_THREADS", "unset")),
    paste("Settings:", toString(paste(names(settings), "=", settings)))
  ))
}

# The rows of the closing table for one case. One that fails does not stop the others.
run_case <- function(name) {
  cat("\n==", name, "\n")
  set.seed(1)
  no_figure <- function(outcome) {
    function(condition) {
      cat(outcome, ": ", conditionMessage(condition), "\n", sep = "")
      data.frame(measure = "", value = NA, target = NA, outcome = outcome)
    }
  }
  rows <- tryCatch(cases[[name]](), skipped_case = no_figure("skipped"), error = no_figure("ERROR"))
  cbind(case = name, rows)
}

arguments <- commandArgs(trailingOnly = TRUE)
if ("--list" %in% arguments) {
  writeLines(names(cases))
  quit()
}
settings <- parse_settings(arguments[startsWith(arguments, "--")])
chosen <- arguments[!startsWith(arguments, "--")]
if (length(chosen) == 0) chosen <- names(cases)
if (!all(chosen %in% names(cases))) {
  stop("unknown case ", toString(setdiff(chosen, names(cases))), "; the cases are ",
       toString(names(cases)), call. = FALSE)
}

options(width = 140, warn = 1)
describe_machine()
verdicts <- do.call(rbind, lapply(chosen, run_case))
cat("\n== Targets (upper limits", if (settings$scale != 1) ", meant for --scale=1", ")\n", sep = "")
print_table(verdicts)
failures <- c("ERROR", "NOT CONVERGED", if (settings$scale == 1) "MISSED")
quit(status = as.integer(any(verdicts$outcome %in% failures)))
