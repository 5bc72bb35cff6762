# The bases of smooth terms. A model's `smooths` is NULL, or a list with one element for each smooth
# and each level of a factor `by`:
#   label, term  what to call it, and its place in the attribute "smooths" of the terms
#   mgcv         mgcv's smooth, without its rows
#   levels       for each input, its levels or NULL
#   rotation     NULL, or what multiplies mgcv's columns to give the model's
#   columns      the places of those among the coefficients
#   penalties    a list of matrices over them
#   sp, ridge    the penalties' multiples in mgcv's units, and the diagonal of their sum for the
#                mean loss; see design-smooth-penalty.R

# mgcv's default for one covariate, which needs that many distinct values.
default_basis_size <- 10L

# The smooths of a `frame`, from its `active` rows. Each still has its `values` in those.
new_smooths <- function(frame, active) {
  terms <- attr(frame, "terms")
  described <- attr(terms, "smooths")
  used <- which(in_terms(terms)[variable_places(lapply(described, `[[`, "call"), terms)])
  smooths <- do.call(c, lapply(used, function(term) {
    inputs <- smooth_data(described[[term]], frame)
    if (!is.null(active)) inputs <- lapply(inputs, take_rows, which(active))
    construct_smooth(described[[term]], term, inputs, frame)
  }))
  if (length(smooths) == 0L) {
    return(NULL)
  }
  # Smooths that share a covariate lose the columns that they have in common.
  constant <- matrix(1, nrow(smooths[[1L]]$mgcv$X), attr(terms, "intercept"))
  bases <- mgcv::gam.side(lapply(smooths, `[[`, "mgcv"), constant, sqrt(.Machine$double.eps))
  labels <- make.unique(vapply(smooths, `[[`, "", "label"), " #")
  Map(function(smooth, basis, label) {
    smooth[c("label", "values", "penalties")] <- list(label, basis$X, basis$S)
    basis[c("X", "S")] <- NULL
    smooth$mgcv <- basis
    smooth
  }, smooths, bases, labels)
}

# The inputs of a `described` smooth, named as mgcv knows them.
smooth_data <- function(described, frame) {
  places <- variable_places(described$inputs, attr(frame, "terms"))
  Map(function(name, place) {
    x <- .subset2(frame, place)
    if (is_categorical(x)) {
      return(x)
    }
    check_missing_or_finite(x, names(frame)[place], attr(frame, "row.names"))
    `dim<-`(as.double(x), if (NCOL(x) > 1L) dim(x))
  }, names(described$inputs), places)
}

construct_smooth <- function(described, term, inputs, frame) {
  levels <- lapply(inputs, function(x) if (is_categorical(x)) observed_levels(x))
  inputs <- Map(coded_input, inputs, levels, list(as_training_factor), names(inputs))
  spec <- described$spec
  n <- NROW(inputs[[1L]])
  subject <- enumerate(deparse1(described$call))
  check_matrix_size(
    n, prod(pmax(lengths(levels), 1)) * max(spec$bs.dim, 1), paste("The basis of", subject),
    "Merge levels, or use a factor with a ridge penalty and `sparse = TRUE`."
  )
  check_smooth_size(spec, subject)
  first <- inputs[[spec$term[1L]]]
  if (inherits(spec, "tp.smooth.spec") && any(vapply(inputs[spec$term], is.factor, NA))) {
    abort_data(subject, " is a curve, but of a factor. For a random effect use `bs = \"re\"`.")
  }
  if (inherits(spec, "tp.smooth.spec") && spec$dim == 1L && spec$bs.dim < 0L) {
    spec$bs.dim <- min(length(unique(c(first))), default_basis_size)
  }
  bases <- with_context(
    mgcv::smoothCon(spec, inputs, absorb.cons = TRUE, n = n),
    paste(subject, "could not be built, and may need a smaller `k`. mgcv says")
  )
  by <- if (spec$by != "NA") paste0(":", deparse1(described$inputs[[spec$by]]))
  lapply(bases, function(basis) {
    list(
      label = paste0(described$label, by, basis$by.level), term = term, mgcv = basis,
      levels = levels
    )
  })
}

# Building a smooth and picking its smoothness take a time that grows as the cube of its size.
# With this many columns that is over an hour.
max_smooth_columns <- 2500

check_smooth_size <- function(spec, subject) {
  sizes <- if (is.null(spec$margin)) spec$bs.dim else vapply(spec$margin, `[[`, 0, "bs.dim")
  if (prod(abs(sizes)) > max_smooth_columns) {
    abort(
      paste0(
        subject, " would have ", count_of(prod(abs(sizes)), "column"), ", past the limit of ",
        format_count(max_smooth_columns), " for one smooth. Use a smaller `k`, or fewer variables."
      ),
      "lrisk_too_large"
    )
  }
}

# `code` is as in model_matrix().
coded_input <- function(x, levels, code, name) {
  if (is.null(levels)) {
    return(x)
  }
  x <- code(x, levels, name)
  `attr<-`(x, "levels", as.character(levels))
}

# The `frame`, with the basis of each smooth in its column. A row with a missing input gets NA.
smooth_columns <- function(frame, smooths, code) {
  terms <- attr(frame, "terms")
  for (own in split(smooths, vapply(smooths, `[[`, 0L, "term"))) {
    described <- attr(terms, "smooths")[[own[[1L]]$term]]
    names <- names(frame)[variable_places(described$inputs, terms)]
    inputs <- Map(coded_input, smooth_data(described, frame), own[[1L]]$levels, list(code), names)
    values <- do.call(cbind, lapply(own, smooth_values, inputs))
    frame[[variable_places(list(described$call), terms)]] <- values
  }
  frame
}

smooth_values <- function(smooth, inputs) {
  n <- NROW(inputs[[1L]])
  if (identical(nrow(smooth[["values"]]), n)) {
    return(smooth$values)
  }
  rows <- which(do.call(stats::complete.cases, unname(inputs)))
  values <- matrix(NA_real_, n, smooth_width(smooth))
  if (length(rows) > 0L) {
    values[rows, ] <- mgcv::PredictMat(smooth$mgcv, lapply(inputs, take_rows, rows), length(rows))
  }
  if (is.null(smooth$rotation)) values else values %*% smooth$rotation
}

smooth_width <- function(smooth) {
  max(ncol(smooth[["values"]]), length(smooth$columns))
}

# The `design`, with its `smooths` placed among its columns, which are named after them.
with_smooths <- function(design, smooths, terms) {
  if (is.null(smooths)) {
    return(design)
  }
  taken <- logical(length(design$names))
  for (k in seq_along(smooths)) {
    place <- variable_places(list(attr(terms, "smooths")[[smooths[[k]]$term]]$call), terms)
    label <- attr(terms, "term.labels")[attr(terms, "factors")[place, ] > 0L]
    columns <- which(design$terms == label & !taken)[seq_len(smooth_width(smooths[[k]]))]
    taken[columns] <- TRUE
    design$names[columns] <- paste0(smooths[[k]]$label, ".", seq_along(columns))
    smooths[[k]]$columns <- columns
    smooths[[k]]$values <- NULL
  }
  colnames(design$x) <- design$names
  design$smooths <- smooths
  design$ridge <- smooth_ridge(smooths, length(design$names))
  design
}

# The places of a model's coefficients that belong to smooths.
smooth_places <- function(model) {
  as.integer(unlist(lapply(model[["smooths"]], `[[`, "columns")))
}

has_smooths <- function(model) {
  !is.null(model[["smooths"]])
}
