# The columns that solvers work on. The intercept comes first, then the other free columns, then the
# penalised or constrained ones; aliased and constant columns are left out.
#   intercept                  is the first working column one of ones?
#   stored, centres, factors   each other one is (x[, stored] - centres) * factors
#   transform                  NULL, or a matrix that whitens the free columns
#   kept                       each working column's place among the coefficients
#   aliased, rank              the places of the coefficients that are NA, and how many are fitted
#   free                       how many are neither penalised nor constrained
#   shares                     for each coefficient, its multiple of lambda
#   ridge, unpenalised         for each coefficient, its smooth_strengths(), and whether it has no
#                              penalty of either kind
#   inflation_limit            the most that a tail multiplies `ridge` by; see tail_inflation()
#   scales, spreads            what the penalty multiplies it by, and its column's typical size
#   typical                    for each working column before the transform, the size of a typical
#                              entry: 1, unless a few outlying rows make up its spread
#   means                      as `centres`, which differ from them in those columns, and in all
#                              columns if a response is far
#   limits                     NULL, or fit_limits()

# A column is outlying if its spread is this many times its typical entries.
outlying_spread <- 1e3
# A response is far if its mean distance from the centre is this many times the typical one.
far_response_spread <- 1e6
# The relative error that a working column's entries are taken to have.
column_resolution <- 1e-14

working_basis <- function(design, settings) {
  design <- place_design(design)
  intercept <- design$intercept != "none"
  moments <- column_moments(design, settings$control)
  spread <- if (intercept) moments$sd else sqrt(moments$sd^2 + moments$mean^2)
  slopes <- seq_along(spread) + intercept
  limits <- fit_limits(design, settings)
  limited <- logical(length(slopes))
  if (!is.null(limits)) {
    marks <- limited_columns(limits, design)
    limited <- marks$any[slopes]
    spread[spread == 0 & marks$needed[slopes]] <- 1
  }
  typical <- if (intercept) moments$distance else pmax(moments$distance, abs(moments$median))
  outlying <- typical > 0 & spread > outlying_spread * typical
  typical[!outlying] <- spread[!outlying]
  # An outlying column's mean is far from its typical entries, whose differences it would round
  # away. So would the mean of a dummy that fits a far response, times its coefficient.
  at_median <- outlying | has_far_response(design)
  centres <- replace(moments$mean, at_median, moments$median[at_median]) * intercept
  shares <- penalty_shares(design, settings)
  ridge <- smooth_strengths(design, settings)
  unpenalised <- shares == 0 & ridge == 0
  scales <- if (settings$standardize) moments$sd + spread * (moments$sd == 0) else 1
  columns <- function(chosen) {
    list(
      intercept = intercept, stored = chosen + (design$intercept == "column"),
      centres = centres[chosen], factors = 1 / spread[chosen], transform = NULL,
      typical = c(if (intercept) 1, typical[chosen] / spread[chosen])
    )
  }
  free <- spread > 0 & unpenalised[slopes]
  check_free_count((sum(free) + intercept) * predictor_width(design))
  free <- free & !limited
  independent <- independent_columns(design, columns, which(free), settings$control)
  chosen <- c(independent$free, which(spread > 0 & !free & shares[slopes] < Inf))
  basis <- c(columns(chosen), list(
    kept = c(if (intercept) 1L, slopes[chosen]), free = length(independent$free) + intercept,
    shares = shares, ridge = ridge, unpenalised = unpenalised,
    inflation_limit = inflation_limit(design[["smooths"]]),
    scales = c(if (intercept) 1, rep_len(scales, length(slopes))),
    spreads = c(if (intercept) 1, typical), means = moments$mean[chosen] * intercept
  ))
  basis[c("transform", "limits")] <- list(independent$transform, limits)
  basis$aliased <- which(replace(unpenalised, basis$kept, FALSE))
  basis$rank <- sum(shares < Inf) - length(basis$aliased)
  basis
}

has_far_response <- function(design) {
  if (!is_residual_loss(design$loss)) {
    return(FALSE)
  }
  found <- summarise_response(design)
  found$spread > far_response_spread * found$typical
}

# For each coefficient, its multiple of lambda. Inf leaves its column out.
penalty_shares <- function(design, settings) {
  shares <- numeric(length(design$names))
  slopes <- seq_along(shares) > (design$intercept != "none")
  if (settings$lambda > 0) {
    shares[slopes] <- if (is.null(settings$penalty_factor)) 1 else settings$penalty_factor[slopes]
  }
  shares[design$ridge > 0] <- 0
  replace(shares, settings$penalty_factor == Inf, Inf)
}

# For each coefficient, the ridge penalty that a smooth term puts on it in a fit to the mean.
smooth_strengths <- function(design, settings) {
  if (is.null(design$ridge)) {
    numeric(length(design$names))
  } else {
    settings$smooth_penalty * design$ridge
  }
}

# The same for the working coefficients of one class under a `spectrum`, or 0 if there is none.
working_ridge <- function(basis, spectrum) {
  if (!any(basis$ridge > 0)) {
    return(0)
  }
  inflation <- tail_inflation(spectrum, basis$inflation_limit)
  inflation * basis$ridge[basis$kept] * c(if (basis$intercept) 1, basis$factors)^2
}

# The weighted mean and standard deviation of each column but the intercept, its median and a
# typical distance from that. A column that varies by rounding alone counts as constant.
column_moments <- function(design, control) {
  moments <- design_moments(design, control)
  if (design$intercept == "column") moments <- moments[-1L, , drop = FALSE]
  mean <- moments[, 1L]
  variance <- moments[, 2L]
  usable <- is.finite(variance + mean^2) & (variance + mean^2 > 1e-280 | mean == 0 & variance == 0)
  if (!all(usable)) abort_column(design, which.min(usable))
  sd <- sqrt(pmax.int(variance, 0))
  list(
    mean = mean, sd = sd * (sd > 4 * .Machine$double.eps * abs(mean)), median = moments[, 3L],
    distance = moments[, 4L]
  )
}

abort_column <- function(design, slope) {
  name <- design$names[slope + (design$intercept != "none")]
  check_finite(design$x[, slope + (design$intercept == "column")], name, rownames(design$x))
  abort_data(
    "The values of ", enumerate(name), " are too large or too small to square. Change its units.",
    column = name
  )
}

design_moments <- function(design, control) {
  UseMethod("design_moments")
}

#' @export
design_moments.default <- function(design, control) {
  core_moments(design$x, nrow(design$x), ncol(design$x), design$weights, control)
}

design_gram <- function(design, basis, control, rows = Inf) {
  UseMethod("design_gram")
}

#' @export
design_gram.default <- function(design, basis, control, rows = Inf) {
  core_gram(design$x, basis, design$weights, rows, control)
}

# Drops each column that earlier ones explain to 1e-7 of its size, as lm() does. A Gram matrix is
# too coarse to show that, so doubtful cases get a second one, of the whitened columns. `columns`
# makes a basis of a choice of them.
independent_columns <- function(design, columns, free, control) {
  while (length(free) > 0L) {
    basis <- columns(free)
    found <- find_dependence(design, basis, control)
    if (length(found$dropped) == 0L) {
      return(list(free = free, transform = found$transform))
    }
    free <- free[-(found$dropped - basis$intercept)]
  }
  list(free = free, transform = NULL)
}

# The working columns to be `dropped`, or else the `transform` that nearly dependent ones need.
find_dependence <- function(design, basis, control) {
  sparse <- isS4(design$x)
  size <- length(basis$stored) + basis$intercept
  factorise <- function(floors, rows = Inf) {
    core_inverse_factor(design_gram(design, basis, control, rows), rep_len(floors, size), control)
  }
  levels <- sparse && core_independent_levels(design$x, basis, design$weights, 1e-7, control)
  if (levels || length(factorise(1e-3, 500 + 10 * size)$left_out) == 0L) {
    return(list())
  }
  # Whitening copies the columns to a dense matrix, which one that the user made sparse never is.
  is_coarse <- sparse && !isTRUE(design$auto_sparse)
  first <- factorise(if (is_coarse) 1e-11 else 1e-10)
  if (is_coarse || is_settled(first, design, basis, control)) {
    return(list(dropped = first$left_out))
  }
  noise <- rounding_noise(basis)
  basis$transform <- first$inverse
  second <- factorise(1e-14 * diag(first$inverse)^2 + colSums(first$inverse^2 * noise))
  if (length(second$left_out) > 0L) {
    return(list(dropped = second$left_out))
  }
  list(transform = whiten_outlying_apart(first$inverse %*% second$inverse, design, basis, control))
}

# Whether the `first` factor needs no second one: if no column is in doubt, or if those that it left
# out of a local sparse matrix have residuals under 1e-7, which cost little to compute.
is_settled <- function(first, design, basis, control) {
  if (length(first$left_out) == 0L) {
    return(max(diag(first$inverse)) < 100)
  }
  is_explained <- function(j) {
    residuals <- core_multiply(design$x, basis, first$inverse[, j], control)
    sum(masses_of(design$weights, length(residuals)) * residuals^2) <= 1e-14
  }
  is_local_sparse <- isS4(design$x) && !is_sharded_design(design)
  is_local_sparse && is.null(Find(Negate(is_explained), first$left_out))
}

# A `transform` that whitens the outlying columns and the others each among themselves. Mixed with
# the others, an outlying one would lose its typical entries. A second round mends the first's
# rounding.
whiten_outlying_apart <- function(transform, design, basis, control) {
  if (all(basis$typical == 1)) {
    return(transform)
  }
  together <- outer(basis$typical < 1, basis$typical < 1, "==")
  transform <- diag(nrow(together))
  for (floor in c(1e-10, 1e-28)) {
    basis$transform <- transform
    gram <- design_gram(design, basis, control) * together
    inverse <- core_inverse_factor(gram, rep(floor, nrow(gram)), control)$inverse
    transform <- transform %*% inverse
  }
  transform
}

# For each working column, the size of a `typical` entry and the `resolution` of such an entry.
column_magnitudes <- function(basis) {
  terms <- basis$typical
  free <- seq_len(basis$free)
  if (!is.null(basis$transform)) terms[free] <- drop(terms[free] %*% abs(basis$transform))
  typical <- pmin.int(terms, 1)
  rounding <- 8 * .Machine$double.eps * terms
  list(typical = typical, resolution = column_resolution * typical + rounding)
}

# What a unit of each working coefficient is on the scale that is penalised.
penalty_units <- function(basis) {
  c(if (basis$intercept) 1, basis$factors) * basis$scales[basis$kept]
}

# A column far from zero carries rounding that its centred values do not show.
rounding_noise <- function(basis) {
  (4 * .Machine$double.eps * c(if (basis$intercept) 0, basis$centres * basis$factors))^2
}

# From working coefficients to a matrix of the user's, with zeros for the columns left out. `shift`
# was taken from the response.
user_coefficients <- function(basis, working, shift = 0) {
  b <- matrix(working, length(basis$kept))
  free <- seq_len(basis$free)
  if (!is.null(basis$transform)) b[free, ] <- basis$transform %*% b[free, , drop = FALSE]
  b <- b * c(if (basis$intercept) 1, basis$factors)
  if (basis$intercept) b[1L, ] <- b[1L, ] - at_centres(basis, b) + shift
  if (ncol(b) > 1L) b[free, ] <- b[free, , drop = FALSE] - rowMeans(b[free, , drop = FALSE])
  result <- matrix(0, length(basis$shares), ncol(b))
  result[basis$kept, ] <- b
  result
}

# What the slopes in `b` add to each linear predictor at the columns' centres.
at_centres <- function(basis, b) {
  .colSums(b * c(0, basis$centres), nrow(b), ncol(b))
}

working_coefficients <- function(basis, coefficients, shift = 0) {
  b <- as.matrix(coefficients)[basis$kept, , drop = FALSE]
  if (basis$intercept) b[1L, ] <- b[1L, ] - shift + at_centres(basis, b)
  b <- b / c(if (basis$intercept) 1, basis$factors)
  free <- seq_len(basis$free)
  if (!is.null(basis$transform)) b[free, ] <- backsolve(basis$transform, b[free, , drop = FALSE])
  as.vector(b)
}
