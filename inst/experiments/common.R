# What the experiments share. Each is run as: Rscript SCRIPT DATA_FOLDER [FIGURE_FOLDER]

library(lrisk)
options(width = 120, lrisk.threads = 1)

folders <- commandArgs(trailingOnly = TRUE)
if (!length(folders) %in% 1:2 || !dir.exists(folders[1])) {
  stop("Give the folder that holds the data, and optionally one for the figures.", call. = FALSE)
}

read_data <- function(name) {
  path <- file.path(folders[1], name)
  if (!file.exists(path)) stop("The data folder lacks ", name, ".", call. = FALSE)
  read.csv(path, stringsAsFactors = TRUE)
}

figure <- function(name, rows, columns, drawing) {
  folder <- if (length(folders) == 2) folders[2] else "."
  dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  path <- file.path(folder, name)
  png(path, width = 3.6 * columns, height = 3 * rows, units = "in", res = 100)
  on.exit(dev.off())
  par(mfrow = c(rows, columns), mar = c(3.5, 3.5, 2, 1), mgp = c(2.2, 0.7, 0))
  force(drawing)
  cat("\nDrew ", path, "\n", sep = "")
}

paper_steps <- c(3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3)
paper_spectra <- list(uniform(), superquantile(0.5), extremile(2), esrm(1))
names(paper_spectra) <- vapply(paper_spectra, format, "")

# The problem of Mehta et al.: no intercept, a ridge penalty of 1 / n and a zero start.
paper_fit <- function(data, spectrum, ...) {
  lrisk_fit_xy(data$x, data$y, spectrum, lambda = 1 / nrow(data$x), standardize = FALSE,
               intercept = FALSE, ...)
}

# One run for each seed, with the step that gives the lowest mean training objective. An epoch of
# LSVRG takes two passes.
tuned_runs <- function(solver, data, spectrum, passes, seeds, steps = paper_steps) {
  epochs <- if (startsWith(solver, "lsvrg")) passes / 2 else passes
  candidates <- lapply(steps, function(step) {
    control <- lrisk_control(tol = 0, max_iter = epochs, step = step, batch_size = 64)
    tryCatch(
      lapply(seeds, function(seed) {
        set.seed(seed)
        paper_fit(data, spectrum, solver = solver, control = control)
      }),
      lrisk_diverged = function(error) NULL
    )
  })
  candidates <- Filter(Negate(is.null), candidates)
  candidates[[which.min(vapply(candidates, mean_objective, 0))]]
}

mean_objective <- function(fits) {
  mean(vapply(fits, `[[`, 0, "objective"))
}

# The certified optimum, and the runs of each method. The last is given no step.
compare_solvers <- function(data, spectrum, passes, seeds) {
  solvers <- c("sgd", "srda", "lsvrg", "lsvrg_prox")
  runs <- sapply(solvers, tuned_runs, data, spectrum, passes, seeds, simplify = FALSE)
  runs[["lsvrg_prox, no step"]] <- tuned_runs(solvers[4], data, spectrum, passes, seeds, list(NULL))
  list(exact = paper_fit(data, spectrum, control = lrisk_control(tol = 1e-12)), runs = runs)
}

# (F - F*) / (F(0) - F*), averaged over the seeds, with the chosen step in brackets.
describe_runs <- function(comparison) {
  optimum <- comparison$exact$objective
  vapply(comparison$runs, function(fits) {
    excess <- (mean_objective(fits) - optimum) / (fits[[1]]$trace$objective[1] - optimum)
    paste0(if (excess < 1e-12) "<1e-12" else sprintf("%.0e", excess),
           sprintf(" (%g)", fits[[1]]$control$step))
  }, "")
}

draw_runs <- function(comparison, title, legend) {
  lrisk_plot_trace(lapply(comparison$runs, `[[`, 1), optimum = comparison$exact, main = title,
                   legend = if (legend) "bottomleft", ylim = c(1e-12, 1), lwd = 1.5)
}
