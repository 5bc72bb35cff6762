# Builds the vignettes of a copy of the package into its inst/doc, side by side, against the
# installed lrisk. Called by tools/quickstart.sh.
#
#   Rscript tools/build-vignettes.R FOLDER CORES

arguments <- commandArgs(trailingOnly = TRUE)
package <- normalizePath(arguments[1])
doc <- file.path(package, "inst", "doc")
dir.create(doc, showWarnings = FALSE)
sources <- list.files(file.path(package, "vignettes"), "[.]Rmd$", full.names = TRUE)

# Each has a folder of its own, since building one removes the files that appear beside it.
build <- function(source, doc) {
  folder <- tempfile()
  dir.create(folder)
  file.copy(source, folder)
  tools::buildVignette(file.path(folder, basename(source)), folder)
  stopifnot(file.copy(list.files(folder, full.names = TRUE), doc, overwrite = TRUE))
}

# Forks would share one temporary directory, in which rmarkdown removes the others' files.
workers <- parallel::makeCluster(as.integer(arguments[2]), outfile = "")
invisible(parallel::clusterApplyLB(workers, sources, build, doc))
parallel::stopCluster(workers)
