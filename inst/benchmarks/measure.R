# Timing, memory, objectives and the tables that report them.

skip_case <- function(...) stop(errorCondition(paste0(...), class = "skipped_case"))

# Loads the packages now, so that no timing includes that.
need_packages <- function(...) {
  absent <- Filter(function(name) !requireNamespace(name, quietly = TRUE), c(...))
  if (length(absent) > 0) skip_case("install ", toString(absent), " to run this case")
}

bench_control <- function(...) {
  lrisk_control(threads = settings$threads, kernels = settings$kernels, progress = FALSE, ...)
}

proc_megabytes <- function(file, field) {
  if (!file.exists(file)) return(NA_real_)
  line <- grep(paste0("^", field, ":"), readLines(file), value = TRUE)
  as.numeric(gsub("\\D", "", line)) * 1024 / 1e6
}

# One call of `run`. The kernel's high-water mark sees what C++ allocates, which gc() does not.
measure_once <- function(run) {
  gc()
  if (file.exists("/proc/self/clear_refs")) cat("5", file = "/proc/self/clear_refs")
  before <- proc_megabytes("/proc/self/status", "VmRSS")
  start <- Sys.time()
  value <- run()
  seconds <- as.numeric(Sys.time() - start, units = "secs")
  peak_mb <- proc_megabytes("/proc/self/status", "VmHWM")
  list(value = value, seconds = seconds, extra_mb = max(peak_mb - before, 0), peak_mb = peak_mb)
}

# The median time and the most memory of a few runs, with the last value.
measure <- function(run) {
  seconds <- extra_mb <- peak_mb <- numeric()
  while (length(seconds) < settings$runs && sum(seconds) < 10) {
    last <- measure_once(run)
    seconds <- c(seconds, last$seconds)
    extra_mb <- c(extra_mb, last$extra_mb)
    peak_mb <- c(peak_mb, last$peak_mb)
  }
  # A single call of a few milliseconds, just after gc(), would mostly time cold caches.
  while (min(seconds) < 0.1 && sum(seconds) < 1) {
    start <- Sys.time()
    run()
    seconds <- c(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(
    value = last$value, seconds = median(seconds), extra_mb = max(extra_mb), peak_mb = max(peak_mb)
  )
}

# Variables under which malloc hands freed blocks back to the system at once.
returned_memory <- c(MALLOC_MMAP_THRESHOLD_ = "65536", MALLOC_TRIM_THRESHOLD_ = "65536")

# Calls `run` in a new R process that has the benchmark's functions and these settings.
in_fresh_process <- function(run, own = settings, ...) {
  callr::r(function(run, folder, settings) {
    library(lrisk)
    assign("settings", settings, globalenv())
    for (part in c("measure.R", "data.R", "peers.R", "cases-portfolio.R")) {
      source(file.path(folder, part))
    }
    set.seed(1)
    run()
  }, list(`environment<-`(run, globalenv()), folder, own), show = TRUE, ...)
}

print_table <- function(table) {
  numeric <- vapply(table, is.numeric, TRUE)
  table[numeric] <- lapply(table[numeric], function(v) ifelse(is.na(v), "", signif(v, 3)))
  print(table, row.names = FALSE, right = FALSE)
}

# Measures and prints a named list of functions, lrisk's first. `objective` takes what one of them
# returns and gives one value or, for a path, several, of which the worst excess is shown.
race <- function(title, methods, objective = function(value) NA_real_) {
  cat("\n", title, "\n", sep = "")
  objectives <- list()
  table <- NULL
  for (name in names(methods)) {
    result <- measure(methods[[name]])
    objectives[[name]] <- objective(result$value)
    row <- data.frame(method = name, seconds = result$seconds, extra_mb = round(result$extra_mb, 1),
                      peak_mb = result$peak_mb, gap = NA_real_, converged = TRUE)
    if (startsWith(class(result$value)[1], "lrisk_")) {
      row$gap <- max(result$value$gap)
      row$converged <- length(result$value$converged) > 0 && all(result$value$converged)
    }
    table <- rbind(table, row)
  }
  lowest <- do.call(pmin, unname(objectives))
  table$excess <- vapply(objectives, function(value) max((value - lowest) / abs(lowest)), 0)
  table$lrisk_ratio <- table$seconds[1] / table$seconds
  print_table(table[c("method", "seconds", "lrisk_ratio", "extra_mb", "excess", "gap")])
  table
}

# A row of the closing table. By default it judges the first method's time over the second's.
verdict <- function(measure, target, table, value = table$lrisk_ratio[2],
                    converged = all(table$converged)) {
  outcome <- if (!converged) "NOT CONVERGED" else if (value <= target) "met" else "MISSED"
  cat(sprintf(" %s = %.3g, target %.3g: %s\n", measure, value, target, outcome))
  data.frame(measure = measure, value = value, target = target, outcome = outcome)
}

sorted_risk <- function(losses, spectrum) {
  sum(sort(losses) * spectrum_weights(spectrum, length(losses)))
}

# Coefficients have the intercept first, and one column for each point of a path.
linear_predictor <- function(x, b) {
  b <- as.matrix(b)
  x %*% b[-1, , drop = FALSE] + rep(b[1, ], each = nrow(x))
}

squared_loss <- function(y, eta) (y - eta)^2 / 2

linear_objective <- function(data, spectrum, loss = squared_loss) {
  function(fit) sorted_risk(loss(data$y, linear_predictor(data$x, coef(fit))), spectrum)
}

# No intercept, one coefficient column a class, and a ridge penalty of 1 / n.
multinomial_objective <- function(data, spectrum) {
  function(fit) {
    eta <- data$x %*% coef(fit)
    eta <- eta - apply(eta, 1, max)
    losses <- log(rowSums(exp(eta))) - eta[cbind(seq_along(data$y), as.integer(data$y))]
    sorted_risk(losses, spectrum) + sum(coef(fit)^2) / (2 * length(losses))
  }
}
