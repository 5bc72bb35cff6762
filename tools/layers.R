# Builds the call graph of R/, and fails if a file uses a name from a higher layer.
#
#   Rscript tools/layers.R
#
# A file's prefix gives its layer. S3 dispatch is not followed, so a higher layer may add a method
# to a lower one's generic.

layers <- list(
  c("RcppExports", "lrisk", "util"), c("risk", "loss", "run"), "design", "solve", "model", "infer",
  "assess", c("show", "interop", "portfolio", "minimize", "kmeans", "study")
)

file_layer <- function(file) {
  Position(function(prefixes) sub("[-.].*", "", file) %in% prefixes, layers)
}

strings_in <- function(code) {
  if (is.call(code)) unlist(lapply(as.list(code), strings_in)) else if (is.character(code)) code
}

# The global names that `code` uses. Workers are sent the names of the functions that they run.
used_names <- function(code) {
  wrapped <- as.function(list(code))
  union(codetools::findGlobals(wrapped), grep("^worker_", strings_in(code), value = TRUE))
}

# A row for each name that a definition in `file` uses.
file_uses <- function(file) {
  is_definition <- function(code) {
    is.call(code) && identical(code[[1L]], quote(`<-`)) && is.name(code[[2L]])
  }
  definitions <- Filter(is_definition, parse(file.path("R", file), keep.source = FALSE))
  do.call(rbind, lapply(definitions, function(code) {
    data.frame(file = file, name = as.character(code[[2L]]), uses = c("", used_names(code[[3L]])))
  }))
}

files <- list.files("R", "[.]R$")
layer <- vapply(files, file_layer, 0L)
graph <- do.call(rbind, lapply(files, file_uses))
graph$home <- graph$file[match(graph$uses, graph$name)]
upward <- graph[which(layer[graph$home] > layer[graph$file]), ]
problems <- c(
  sprintf("R/%s has the prefix of no layer.", files[is.na(layer)]),
  sprintf("R/%s: %s uses %s, from %s.", upward$file, upward$name, upward$uses, upward$home)
)
writeLines(if (length(problems) > 0L) {
  problems
} else {
  sprintf("No call into a higher layer among %d files.", length(files))
})
quit(status = as.integer(length(problems) > 0L))
