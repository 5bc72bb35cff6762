# A model matrix that stays on the workers. With it, the driver can hold a design as it does for
# local rows, and run the same code for paths, folds and standard errors. Its fields:
#   cluster         the `handle` and `workers` of a sharded design
#   owners, places  for each row, which of those workers has it, and where in its matrix
#   columns         which of the workers' columns it has
#   shifts          NULL, or a number that is taken from each of those columns
#   empty           the workers' kind of matrix, without rows
#
# A worker has one such matrix, that of the last model that was read.
remote_matrix <- function(cluster, owners, places, empty) {
  structure(class = "remote_matrix", list(
    cluster = cluster[c("handle", "workers")], owners = owners, places = places,
    columns = seq_len(ncol(empty)), shifts = NULL, empty = empty
  ))
}

is_remote <- function(x) {
  inherits(x, "remote_matrix")
}

#' @export
dim.remote_matrix <- function(x) {
  c(length(x$owners), length(x$columns))
}

#' @export
`[.remote_matrix` <- function(x, i, j, drop = FALSE) {
  if (!missing(i)) {
    x$owners <- x$owners[i]
    x$places <- x$places[i]
  }
  if (!missing(j)) {
    x$columns <- x$columns[j]
    x$shifts <- x$shifts[j]
  }
  x
}

#' @export
as.matrix.remote_matrix <- function(x, ...) {
  x
}

# For each worker, which of the `rows` it has.
rows_by_worker <- function(x, rows = seq_len(nrow(x))) {
  lapply(seq_along(x$cluster$workers), function(k) which(x$owners[rows] == k))
}

# What worker_matrix() needs to give these rows.
matrix_piece <- function(x, rows) {
  list(places = x$places[rows], columns = x$columns, shifts = x$shifts)
}

worker_matrix <- function(state, piece) {
  x <- state$matrix
  if (!identical(piece$places, seq_len(nrow(x)))) x <- x[piece$places, , drop = FALSE]
  if (!identical(piece$columns, seq_len(ncol(x)))) x <- x[, piece$columns, drop = FALSE]
  if (is.null(piece$shifts)) x else shift_columns(x, piece$shifts)
}

# Puts the workers' vectors or matrices, which are for their `rows`, in the order of those.
merge_rows <- function(parts, rows) {
  merged <- do.call(if (is.matrix(parts[[1L]])) rbind else c, parts)
  take_rows(merged, order(unlist(rows)))
}

# Each generic is beside its default method, which serves a matrix in this process.
# nolint start: object_name_linter, object_length_linter.

#' @export
shift_columns.remote_matrix <- function(x, shifts) {
  x$shifts <- shifts + if (is.null(x$shifts)) 0 else x$shifts
  x
}

#' @export
matrix_product.remote_matrix <- function(x, b) {
  rows <- rows_by_worker(x)
  each <- lapply(rows, function(own) list(matrix_piece(x, own)))
  merge_rows(ask_cluster(x$cluster, "worker_product", b, each = each, user_code = FALSE), rows)
}

#' @export
correlate.remote_matrix <- function(x, basis, values, control) {
  each <- lapply(rows_by_worker(x), function(own) {
    list(matrix_piece(x, own), take_rows(values, own))
  })
  Reduce(`+`, ask_cluster(x$cluster, "worker_correlate", basis, control$kernels, each = each))
}

# nolint end

worker_product <- function(state, b, piece) {
  unname(matrix_product(worker_matrix(state, piece), b))
}

worker_correlate <- function(state, basis, kernels, piece, values) {
  correlate(worker_matrix(state, piece), basis, values, worker_control(state, kernels))
}

# Workers use their own threads.
worker_control <- function(state, kernels) {
  list(threads = state$threads, kernels = kernels)
}
