# Which rows a fit with aliased columns can estimate. In training, each aliased column is a linear
# combination of the others. A row that breaks one of those relations has a prediction that depends
# on which column happened to be dropped, so it gets none.

# Two mixtures of the relations stand for them all. Their multiples follow these irrational steps,
# so that no row's departures from several relations cancel in both.
mixture_steps <- c(sqrt(2), sqrt(3))

# A row may depart from a relation by this share of the column's spread. Columns count as aliased
# when their typical departure is under 1e-7.
estimable_tolerance <- 1e-4

# A constant column has no spread, so its departures are measured against this share of its value.
# Those of a column of zeros all count.
constant_spread <- 1e-4
zero_spread <- 1e-100

# NULL without aliased columns. Otherwise a matrix with a row for each coefficient, whose product
# with an estimable row is 0.
null_vectors <- function(design, settings, coefficients) {
  if (!anyNA(coefficients)) {
    return(NULL)
  }
  design <- place_design(active_design(design))
  basis <- working_basis(design, settings)
  aliased <- basis$aliased
  moments <- lapply(column_moments(design, settings$control), `[`, aliased - basis$intercept)
  centres <- moments$mean * basis$intercept
  spreads <- sqrt(moments$sd^2 + (moments$mean - centres)^2)
  varies <- spreads > 0
  spreads[!varies] <- pmax(constant_spread * abs(centres[!varies]), zero_spread)
  mixtures <- 1 + outer(seq_along(aliased), mixture_steps) %% 1
  vectors <- matrix(0, length(design$names), ncol(mixtures))
  vectors[aliased, ] <- mixtures / spreads
  if (basis$intercept) vectors[1L, ] <- -colSums(mixtures * centres / spreads)
  if (!any(varies)) {
    return(vectors)
  }
  # The regression of the standardised mixtures on the free working columns.
  free <- seq_len(basis$free)
  own <- seq_len(basis$free - basis$intercept)
  columns <- list(
    intercept = basis$intercept, transform = basis$transform,
    stored = c(basis$stored[own], aliased[varies] - (design$intercept == "implicit")),
    centres = c(basis$centres[own], centres[varies]),
    factors = c(basis$factors[own], 1 / spreads[varies])
  )
  gram <- design_gram(design, columns, settings$control)
  working <- matrix(0, length(basis$kept), ncol(mixtures))
  working[free, ] <- solve(
    gram[free, free], gram[free, -free, drop = FALSE] %*% mixtures[varies, , drop = FALSE], tol = 0
  )
  vectors - apply(working, 2L, user_coefficients, basis = basis)
}

# design_predictor() of new rows, with NA for those that cannot be estimated. `model` has the
# `coefficients` and their `null_vectors`.
estimable_predictor <- function(design, model, coefficients = model$coefficients) {
  eta <- design_predictor(design, coefficients)
  vectors <- model$null_vectors
  if (is.null(vectors)) {
    return(eta)
  }
  design["offset"] <- list(NULL)
  departures <- abs(design_predictor(design, vectors))
  if (!is_remote(design$x)) design$x <- abs(design$x)
  rounding <- 1e-12 * abs(design_predictor(design, abs(vectors)))
  # A mark for each row recycles over the columns of a matrix.
  replace(eta, rowSums(departures > estimable_tolerance + rounding, na.rm = TRUE) > 0, NA)
}

# The null_vectors() of each point. They depend only on whether it has a penalty.
path_null_vectors <- function(design, settings, coefficients, lambda) {
  first <- match(lambda > 0, lambda > 0)
  vectors <- vector("list", length(lambda))
  for (k in unique(first)) {
    settings$lambda <- lambda[k]
    vectors[first == k] <- list(null_vectors(design, settings, coefficients[[k]]))
  }
  vectors
}
