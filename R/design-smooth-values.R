# Evaluates the bases of smooth terms, and places them among the columns of a design.

# The model matrix `x`, with the basis of each smooth in the place of its column of zeros. A row
# with a missing input gets NA. `code` is as in model_matrix().
with_smooth_columns <- function(x, frame, smooths, code) {
  terms <- attr(frame, "terms")
  assign <- attr(x, "assign")
  owners <- unique(assign)
  blocks <- lapply(owners, function(term) list(x[, assign == term, drop = FALSE]))
  for (own in split(smooths, vapply(smooths, `[[`, 0L, "term"))) {
    described <- attr(terms, "smooths")[[own[[1L]]$term]]
    names <- names(frame)[variable_places(described$inputs, terms)]
    inputs <- Map(coded_input, smooth_data(described, frame), own[[1L]]$levels, list(code), names)
    blocks[[match(smooth_term(described, terms), owners)]] <- lapply(own, function(smooth) {
      values <- smooth_values(smooth, inputs, isS4(x))
      colnames(values) <- paste0(smooth$label, ".", seq_along(smooth$columns))
      values
    })
  }
  widths <- vapply(blocks, function(block) sum(vapply(block, ncol, 0L)), 0L)
  whole <- do.call(cbind, do.call(c, blocks))
  rownames(whole) <- rownames(x)
  attr(whole, "assign") <- rep(owners, widths)
  attr(whole, "contrasts") <- attr(x, "contrasts")
  whole
}

# The place of a `described` smooth among the term labels.
smooth_term <- function(described, terms) {
  unname(which(attr(terms, "factors")[variable_places(list(described$call), terms), ] > 0L))
}

# The columns of one smooth for its coded `inputs`.
smooth_values <- function(smooth, inputs, sparse = FALSE) {
  if (has_plain_effect(smooth)) {
    return(effect_values(inputs, sparse))
  }
  complete <- do.call(stats::complete.cases, unname(inputs))
  evaluate <- if (is_interpolated(smooth$mgcv, inputs)) interpolated_values else predicted_values
  if (all(complete)) {
    values <- evaluate(smooth, inputs)
  } else {
    values <- matrix(NA_real_, length(complete), length(smooth$columns))
    if (any(complete)) values[complete, ] <- evaluate(smooth, lapply(inputs, take_rows, complete))
  }
  if (sparse) as_sparse(values) else values
}

# mgcv cannot be interrupted, and takes under a second for this many rows.
predicted_rows <- 10000L

predicted_values <- function(smooth, inputs) {
  n <- NROW(inputs[[1L]])
  values <- matrix(0, n, length(smooth$columns))
  for (first in seq(1L, by = predicted_rows, length.out = ceiling(n / predicted_rows))) {
    rows <- first:min(first + predicted_rows - 1L, n)
    block <- mgcv::PredictMat(smooth$mgcv, lapply(inputs, take_rows, rows), length(rows))
    values[rows, ] <- if (is.null(smooth$rotation)) block else block %*% smooth$rotation
  }
  values
}

# A thin-plate curve of the second order is a natural cubic spline. So its values at its knots
# give it everywhere, which is quicker than mgcv's sum over the knots where the rows are more.
is_interpolated <- function(basis, inputs) {
  is_cubic <- inherits(basis, c("tprs.smooth", "ts.smooth")) && basis$dim == 1L &&
    basis$p.order[1L] %in% c(0, 2)
  is_cubic && !any(vapply(inputs, is.matrix, NA)) && length(inputs[[1L]]) > length(basis$Xu)
}

# Knots nearer than this share of their range count as one. Rounding would decide their slope.
least_knot_gap <- 1e-7

interpolated_values <- function(smooth, inputs) {
  basis <- smooth$mgcv
  knots <- sort(c(basis$Xu) + c(basis$shift))
  knots <- knots[c(TRUE, diff(knots) > least_knot_gap * diff(range(knots)))]
  at_knots <- stats::setNames(list(knots), basis$term)
  by <- inputs[[basis$by]]
  if (!is.null(by)) {
    unit <- if (is.factor(by)) factor(basis$by.level, levels(by)) else 1
    at_knots[[basis$by]] <- rep(unit, length(knots))
  }
  known <- predicted_values(smooth, at_knots)
  # A spline is evaluated fastest at points in order.
  ranked <- order(inputs[[basis$term]])
  x <- inputs[[basis$term]][ranked]
  values <- matrix(0, length(x), ncol(known))
  for (j in seq_len(ncol(known))) {
    values[ranked, j] <- stats::splinefun(knots, known[, j], "natural")(x)
  }
  if (is.null(by)) values else values * if (is.factor(by)) by == basis$by.level else by
}

# The `design`, with its `smooths` placed among its columns.
with_smooths <- function(design, smooths, terms) {
  if (is.null(smooths)) {
    return(design)
  }
  taken <- logical(length(design$names))
  for (k in seq_along(smooths)) {
    term <- smooth_term(attr(terms, "smooths")[[smooths[[k]]$term]], terms)
    open <- which(design$terms == attr(terms, "term.labels")[term] & !taken)
    smooths[[k]]$columns <- open[seq_along(smooths[[k]]$columns)]
    taken[smooths[[k]]$columns] <- TRUE
  }
  design$smooths <- smooths
  design$ridge <- smooth_ridge(smooths, length(design$names))
  design
}

# The places of a model's coefficients that belong to its smooths, or to those that are `chosen`.
smooth_places <- function(model, chosen = function(smooth) TRUE) {
  as.integer(unlist(lapply(Filter(chosen, model[["smooths"]]), `[[`, "columns")))
}

has_smooths <- function(model) {
  !is.null(model[["smooths"]])
}
