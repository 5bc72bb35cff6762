# Answers questions on the packages that DESCRIPTION names. Run from the package's top folder.
#
#   Rscript tools/dependencies.R missing FIELD...   prints those that are absent or too old
#   Rscript tools/dependencies.R install FIELD...   installs those from CRAN
#   Rscript tools/dependencies.R includes           prints flags that make the headers of R and of
#                                                   the LinkingTo packages system headers

# The least version of each package in these fields, by name.
requirements <- function(fields) {
  values <- read.dcf("DESCRIPTION", fields)
  entries <- gsub("\\s", "", unlist(strsplit(values[!is.na(values)], ",")))
  entries <- entries[nzchar(entries)]
  versions <- ifelse(grepl(">=", entries), sub(".*>=(.*)\\)", "\\1", entries), "0.0")
  stats::setNames(versions, sub("\\(.*", "", entries))
}

missing_packages <- function(fields) {
  needed <- requirements(fields)
  if ("R" %in% names(needed) && getRversion() < needed[["R"]]) {
    stop("lrisk needs R ", needed[["R"]], " or later; this is R ", getRversion(), call. = FALSE)
  }
  needed <- needed[names(needed) != "R"]
  is_met <- function(name, version) {
    nzchar(system.file(package = name)) && utils::packageVersion(name) >= version
  }
  unique(names(needed)[!as.logical(Map(is_met, names(needed), needed))])
}

# Rscript cannot offer to make a personal library, as an interactive session would.
ensure_writable_library <- function() {
  if (file.access(.libPaths()[1], 2) == 0) return(invisible())
  personal <- strsplit(Sys.getenv("R_LIBS_USER"), .Platform$path.sep)[[1]][1]
  dir.create(personal, showWarnings = FALSE, recursive = TRUE)
  .libPaths(c(personal, .libPaths()))
}

install_missing <- function(fields) {
  packages <- missing_packages(fields)
  ensure_writable_library()
  if (length(packages) == 0) return(invisible())
  if ("@CRAN@" %in% getOption("repos")) utils::chooseCRANmirror(ind = 1)
  utils::install.packages(packages, Ncpus = 2)
  left <- missing_packages(fields)
  if (length(left) > 0) {
    stop("could not install ", toString(left), "; the messages above say why", call. = FALSE)
  }
}

include_flags <- function() {
  packages <- find.package(names(requirements("LinkingTo")))
  paste("-isystem", c(R.home("include"), file.path(packages, "include")), collapse = " ")
}

arguments <- commandArgs(trailingOnly = TRUE)
switch(arguments[1],
  missing = writeLines(missing_packages(arguments[-1])),
  install = install_missing(arguments[-1]),
  includes = writeLines(include_flags()),
  stop("the first argument must be missing, install or includes", call. = FALSE)
)
