# Evaluates the bases of smooth terms, and places them among the columns of a design.
#
# A *block* stands for adjacent columns, and has their `names`. It also has either a `matrix` and
# their `places` in that, or a `smooth` and its coded `inputs`.

# The model matrix `x`, with the basis of each smooth in the place of its column of zeros. A row
# with a missing input gets NA. `code` is as in model_matrix().
with_smooth_columns <- function(x, frame, smooths, code) {
  terms <- attr(frame, "terms")
  assign <- attr(x, "assign")
  owners <- unique(assign)
  blocks <- lapply(owners, function(term) {
    list(list(matrix = x, places = which(assign == term), names = colnames(x)[assign == term]))
  })
  for (own in split(smooths, vapply(smooths, `[[`, 0L, "term"))) {
    described <- attr(terms, "smooths")[[own[[1L]]$term]]
    names <- names(frame)[variable_places(described$inputs, terms)]
    inputs <- Map(coded_input, smooth_data(described, frame), own[[1L]]$levels, list(code), names)
    blocks[[match(smooth_term(described, terms), owners)]] <- lapply(own, smooth_block, inputs)
  }
  labels <- lapply(blocks, function(own) unlist(lapply(own, `[[`, "names")))
  attributes <- list(
    dimnames = list(rownames(x), unlist(labels)), assign = rep(owners, lengths(labels)),
    contrasts = attr(x, "contrasts")
  )
  blocks <- do.call(c, blocks)
  if (isS4(x)) sparse_blocks(blocks, attributes) else dense_blocks(blocks, nrow(x), attributes)
}

# The place of a `described` smooth among the term labels.
smooth_term <- function(described, terms) {
  unname(which(attr(terms, "factors")[variable_places(list(described$call), terms), ] > 0L))
}

smooth_block <- function(smooth, inputs) {
  names <- paste0(smooth$label, ".", seq_along(smooth$columns))
  list(smooth = smooth, inputs = inputs, names = names)
}

# The columns of one smooth for its coded `inputs`.
smooth_values <- function(smooth, inputs) {
  dense_blocks(list(smooth_block(smooth, inputs)), NROW(inputs[[1L]]))
}

# The blocks side by side, with the `attributes` of a model matrix.
sparse_blocks <- function(blocks, attributes) {
  whole <- do.call(cbind, lapply(blocks, function(block) {
    if (is.null(block$smooth)) {
      block$matrix[, block$places, drop = FALSE]
    } else if (has_plain_effect(block$smooth)) {
      effect_values(block$inputs, TRUE)
    } else {
      as_sparse(smooth_values(block$smooth, block$inputs))
    }
  }))
  dimnames(whole) <- attributes$dimnames
  for (name in c("assign", "contrasts")) attr(whole, name) <- attributes[[name]]
  whole
}

# mgcv cannot be interrupted, and takes under a second for this many rows.
predicted_rows <- 10000L

# The same as a dense matrix of `n` rows. Fresh memory costs more than the values do, so the core
# allocates it once, and fills it from a *source* for each block: the block's own `matrix`, a
# smooth_spline(), or a function that gives some `rows_from` a given one on.
dense_blocks <- function(blocks, n, attributes = list()) {
  sources <- lapply(blocks, function(block) {
    if (is.null(block$smooth)) {
      return(block)
    }
    if (is_interpolated(block$smooth$mgcv, block$inputs)) {
      return(smooth_spline(block$smooth, block$inputs))
    }
    list(rows_from = function(first) {
      rows <- first:min(first + predicted_rows - 1, n)
      piece_values(block$smooth, lapply(block$inputs, take_rows, rows))
    })
  })
  core_bind_columns(n, sources, lengths(lapply(blocks, `[[`, "names")), attributes)
}

# smooth_values() for a few rows.
piece_values <- function(smooth, inputs) {
  if (has_plain_effect(smooth)) {
    return(effect_values(inputs, FALSE))
  }
  complete <- do.call(stats::complete.cases, unname(inputs))
  if (all(complete)) {
    return(predicted_values(smooth, inputs))
  }
  values <- matrix(NA_real_, length(complete), length(smooth$columns))
  if (any(complete)) {
    values[complete, ] <- predicted_values(smooth, lapply(inputs, take_rows, complete))
  }
  values
}

predicted_values <- function(smooth, inputs) {
  values <- mgcv::PredictMat(smooth$mgcv, inputs, NROW(inputs[[1L]]))
  if (is.null(smooth$rotation)) values else values %*% smooth$rotation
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

# Such a smooth's `knots`, the `values` and `slopes` of its columns there, the points `x` at which
# they are wanted, and NULL or the multiple `by` of each.
smooth_spline <- function(smooth, inputs) {
  basis <- smooth$mgcv
  knots <- sort(c(basis$Xu) + c(basis$shift))
  knots <- knots[c(TRUE, diff(knots) > least_knot_gap * diff(range(knots)))]
  at_knots <- stats::setNames(list(knots), basis$term)
  by <- inputs[[basis$by]]
  if (!is.null(by)) {
    unit <- if (is.factor(by)) factor(basis$by.level, levels(by)) else 1
    at_knots[[basis$by]] <- rep(unit, length(knots))
  }
  values <- predicted_values(smooth, at_knots)
  slopes <- apply(values, 2L, function(y) stats::splinefun(knots, y, "natural")(knots, deriv = 1L))
  list(
    knots = knots, values = values, slopes = slopes, x = inputs[[basis$term]],
    by = if (!is.null(by)) as.double(if (is.factor(by)) by == basis$by.level else by)
  )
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
