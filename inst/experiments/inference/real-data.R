# What the batteries on real data share. Each is run as:
#
#   Rscript SCRIPT DATA_FOLDER [REPLICATES [PATTERN]]
#
# The folder has concrete.csv, protein.csv.gz and power.csv; see README.md. The other data sets
# come from the packages AER and datasets. PATTERN chooses cells by name.

library(lrisk)
options(width = 120, lrisk.threads = 1)

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0 || !dir.exists(arguments[1])) {
  stop("Give the folder that holds the data.", call. = FALSE)
}
replicates <- if (length(arguments) > 1) as.integer(arguments[2]) else 1000
pattern <- if (length(arguments) > 2) arguments[3] else ""

read_data <- function(name) read.csv(file.path(arguments[1], name))
surveys <- new.env()
data("NMES1988", "CPS1988", package = "AER", envir = surveys)

# A row of figures for each chosen row of `cells`. Every fit counts, whether it warned or not.
run_cells <- function(cells, figures) {
  cells <- cells[grepl(pattern, do.call(paste, cells)), ]
  rows <- parallel::mclapply(seq_len(nrow(cells)), function(i) {
    set.seed(1)
    row <- suppressWarnings(do.call(figures, cells[i, ]))
    message(do.call(paste, cells[i, ]), ": ", toString(round(row, 3)))
    row
  }, mc.preschedule = FALSE)
  results <- cbind(cells, do.call(rbind, rows))
  print(results, digits = 3, row.names = FALSE)
  results
}
