# The bases of smooth terms. A model's `smooths` is NULL, or a list with one element for each smooth
# and each level of a factor `by`:
#   label, term  what to call it, and its place in the attribute "smooths" of the terms
#   mgcv         mgcv's smooth, without its rows; for a plain random effect, its specification
#   levels       for each input, its levels or NULL
#   rotation     NULL, or what multiplies mgcv's columns to give the model's
#   columns      the places of those among the coefficients
#   penalties    a list of matrices over them, or of vectors where they are diagonal
#   sp, ridge    the penalties' multiples in mgcv's units, and the diagonal of their sum for the
#                mean loss; see design-smooth-penalty.R
#   inflation_limit  absent, or in a fit with groups the most that a tail multiplies `ridge` by

# Up to this many rows mgcv sees them all, so that the basis is that of gam(). From more it gets a
# sample, as it does in bam(), because it takes 25 microseconds a row for a thin-plate basis.
most_basis_rows <- 5000L
# The sample has this many values of each covariate, or twice the size of the basis.
sampled_basis_values <- 500L

# The smooths of a `frame`, from its `active` rows. `knots` comes from check_knots().
new_smooths <- function(frame, active, knots) {
  terms <- attr(frame, "terms")
  used <- used_smooths(terms)
  described <- attr(terms, "smooths")[used]
  inputs <- lapply(described, training_inputs, frame, active)
  check_basis_sizes(described, inputs)
  rows <- Map(basis_rows, described, inputs)
  smooths <- do.call(c, Map(construct_smooth, described, used, inputs, rows, list(knots)))
  if (length(smooths) == 0L) {
    return(NULL)
  }
  own <- match(vapply(smooths, `[[`, 0L, "term"), used)
  smooths <- without_shared_columns(smooths, inputs[own], unique(unlist(rows)), terms)
  labels <- make.unique(vapply(smooths, `[[`, "", "label"), " #")
  Map(function(smooth, label) with_fixed_rotation(replace(smooth, "label", label)), smooths, labels)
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

# The same in the `active` rows, with factors of the levels that those have.
training_inputs <- function(described, frame, active) {
  inputs <- smooth_data(described, frame)
  if (!is.null(active)) inputs <- lapply(inputs, take_rows, which(active))
  levels <- lapply(inputs, function(x) if (is_categorical(x)) observed_levels(x))
  structure(
    Map(coded_input, inputs, levels, list(as_training_factor), names(inputs)), levels = levels
  )
}

# `code` is as in model_matrix().
coded_input <- function(x, levels, code, name) {
  if (is.null(levels)) {
    return(x)
  }
  x <- code(x, levels, name)
  `attr<-`(x, "levels", as.character(levels))
}

# The rows that a basis is built from. A sample has every level, and follows the distribution of
# each number. Where most of those tie, it also follows the distinct values, which place the knots.
basis_rows <- function(described, inputs) {
  n <- NROW(inputs[[1L]])
  if (n <= most_basis_rows || any(vapply(inputs, is.matrix, NA))) {
    return(seq_len(n))
  }
  size <- max(sampled_basis_values, 2 * basis_size(described$spec))
  spaced <- function(rows) rows[ceiling((seq_len(size) - 0.5) * length(rows) / size)]
  # Most bases must span the range. A thin-plate one would spend its columns on a far end.
  spans <- !inherits(described$spec, c("tp.smooth.spec", "ts.smooth.spec"))
  unique(unlist(lapply(inputs, function(x) {
    sorted <- core_order(as.double(x))
    ranked <- sorted$ranked
    distinct <- sorted$distinct
    by_value <- if (is.factor(x)) distinct else if (length(distinct) < n / 2) spaced(distinct)
    c(spaced(ranked), by_value, if (spans) ranked[c(1L, n)])
  }), use.names = FALSE))
}

# A list of the smooths of one term. Each of mgcv's still has its values `X` in these `rows`.
construct_smooth <- function(described, term, inputs, rows, knots) {
  spec <- described$spec
  smooth <- list(label = described$label, term = term, levels = attr(inputs, "levels"))
  subject <- enumerate(deparse1(described$call))
  if (is_plain_effect(spec, inputs)) {
    check_sp_count(spec, 1L, subject)
    return(list(c(smooth, random_effect(spec, inputs))))
  }
  if (inherits(spec, "tp.smooth.spec")) spec <- thin_plate_spec(spec, inputs, subject)
  bases <- with_context(
    mgcv::smoothCon(
      spec, lapply(inputs, take_rows, rows), smooth_knots(described, knots),
      absorb.cons = TRUE, n = length(rows)
    ),
    paste(subject, "could not be built, and may need a smaller `k`. mgcv says")
  )
  check_sp_count(spec, length(bases[[1L]]$S), subject)
  by <- if (spec$by != "NA") paste0(":", deparse1(described$inputs[[spec$by]]))
  lapply(bases, function(basis) {
    smooth$label <- paste0(described$label, by, basis$by.level)
    c(smooth, list(mgcv = basis, columns = seq_len(ncol(basis$X))))
  })
}

# mgcv gives a curve this many columns beside the polynomials that its penalty leaves free.
default_curve_columns <- 8L

# The default size needs as many distinct values, so it is lowered where there are fewer.
thin_plate_spec <- function(spec, inputs, subject) {
  if (any(vapply(inputs[spec$term], is.factor, NA))) {
    abort_data(subject, " is a curve, but of a factor. For a random effect use `bs = \"re\"`.")
  }
  if (spec$dim == 1L && spec$bs.dim < 0L) {
    order <- if (isTRUE(spec$p.order[1L] > 0)) spec$p.order[1L] else 2L
    usual <- order + default_curve_columns
    values <- inputs[[spec$term]]
    # The first rows usually settle it.
    distinct <- length(unique(values[seq_len(min(length(values), sampled_basis_values))]))
    if (distinct < usual) distinct <- length(unique(c(values)))
    if (distinct < usual) spec$bs.dim <- distinct
  }
  spec
}

check_sp_count <- function(spec, penalties, subject) {
  if (!is.null(spec$sp) && (length(spec$sp) != penalties || anyNA(spec$sp))) {
    abort_argument(
      "`sp` of ", subject, " must have a number for each of its penalties: ", penalties, ", not ",
      describe_value(spec$sp), "."
    )
  }
}

# Smooths that share a covariate lose the columns that they have in common in these `rows`. mgcv's
# objects then give up their values and their penalties.
without_shared_columns <- function(smooths, inputs, rows, terms) {
  built <- which(!vapply(smooths, has_plain_effect, NA))
  bases <- lapply(built, function(k) {
    basis <- smooths[[k]]$mgcv
    if (NROW(inputs[[k]][[1L]]) > most_basis_rows) {
      basis$X <- smooth_values(smooths[[k]], lapply(inputs[[k]], take_rows, rows))
    }
    basis
  })
  constant <- matrix(1, length(rows), attr(terms, "intercept"))
  bases <- mgcv::gam.side(bases, constant, sqrt(.Machine$double.eps))
  smooths[built] <- Map(function(smooth, basis) {
    smooth[c("columns", "penalties")] <- list(seq_len(ncol(basis$X)), as.list(basis$S))
    basis[c("X", "S")] <- NULL
    replace(smooth, "mgcv", list(basis))
  }, smooths[built], bases)
  smooths
}

# Building a smooth and picking its smoothness take a time that grows as the cube of its size.
# With this many columns that is over an hour.
max_smooth_columns <- 2500
# mgcv's default sizes of a thin-plate basis of one, two and more covariates.
default_basis_sizes <- c(10, 30, 110)

# About how many columns a smooth has for each level of its factors.
basis_size <- function(spec) {
  if (!is.null(spec$margin)) {
    return(prod(vapply(spec$margin, basis_size, 0)))
  }
  if (spec$bs.dim[1L] > 0) prod(spec$bs.dim) else default_basis_sizes[min(spec$dim, 3L)]
}

# Refuses smooths that are too large before any is built. Plain random effects are sparse.
check_basis_sizes <- function(described, inputs) {
  sizes <- as.double(Map(function(smooth, inputs) {
    spec <- smooth$spec
    if (is_plain_effect(spec, inputs)) {
      return(0)
    }
    levels <- vapply(inputs, nlevels, 0L)
    # The factors of a tensor product are among its margins, and a factor alone is the whole basis.
    if (!is.null(spec$margin)) levels <- levels[names(levels) == spec$by]
    spec$dim <- sum(!vapply(inputs[spec$term], is.factor, NA))
    size <- if (spec$dim > 0L) basis_size(spec) else 1
    check_smooth_size(size, enumerate(deparse1(smooth$call)))
    size * prod(pmax(levels, 1))
  }, described, inputs))
  if (any(sizes > 0)) {
    check_free_count(sum(sizes), "about ", "coefficients in smooth terms")
    check_matrix_size(
      NROW(inputs[[1L]][[1L]]), sum(sizes), "The bases of the smooth terms",
      "Use a smaller `k`, or fewer levels of `by`."
    )
  }
}

check_smooth_size <- function(size, subject) {
  if (size > max_smooth_columns) {
    abort(
      paste0(
        subject, " would have ", count_of(size, "column"), ", past the limit of ",
        format_count(max_smooth_columns), " for one smooth. Use a smaller `k`, or fewer variables."
      ),
      "lrisk_too_large"
    )
  }
}
