# The default penalties of a path, which follow the units of the response and the columns.

# What a point of the smallest model takes while its path is built.
point_bytes <- 2000

check_grid_size <- function(spectra, penalties) {
  points <- as.double(spectra) * penalties
  check_memory(
    point_bytes * points, paste("The path would have", count_of(points, "point")),
    "Use a smaller `nlambda`, or fewer penalties."
  )
}

# For a design without rows of weight zero: the grid's `lambda`, and the `basis` of its points or
# NULL. The grid is that of the linear terms without constraints.
default_penalties <- function(design, settings, grid) {
  plain <- replace(without_constraints(settings), "lambda", 1)
  if (has_smooths(design)) {
    plain$penalty_factor <- replace(penalty_shares(design, plain), design$ridge > 0, Inf)
  }
  basis <- working_basis(design, plain)
  is_plain <- !is_constrained(settings) && !has_smooths(design)
  list(lambda = penalty_grid(design, plain, grid, basis), basis = if (is_plain) basis)
}

# For such a design, and its `basis` under a penalty.
penalty_grid <- function(design, settings, grid, basis) {
  if (length(basis$kept) == basis$free) {
    return(0)
  }
  ridge <- settings$l1_ratio < 0.01
  top <- max(vapply(grid$spectra, function(spectrum) {
    settings$spectrum <- spectrum
    null <- null_model(design, settings, basis)
    slopes <- penalised_slopes(design, null, basis)
    shares <- basis$shares[basis$kept][seq_along(basis$kept) > basis$free]
    # To first order a ridge lowers the objective by sum(slopes^2 / shares) / (2 lambda).
    if (ridge) {
      return(50 * sum(slopes^2 / shares) / abs(null$risk))
    }
    steepest <- max(abs(slopes) / shares)
    if (has_one_gradient(design, null)) {
      return(steepest)
    }
    least_null_penalty(design, settings, basis, null$risk, steepest)
  }, 0))
  # The margin covers the error of the null model's gradient.
  if (!ridge) top <- 1.001 * top / settings$l1_ratio
  if (!isTRUE(top > 0 && top < Inf)) top <- 1
  ratio <- grid$ratio
  if (is.null(ratio)) {
    ratio <- (if (length(design$y) > length(basis$kept)) 1e-4 else 1e-2) * (if (ridge) 1e-2 else 1)
  }
  top * ratio^seq(0, 1, length.out = grid$count)
}

# The risk has many subgradients where rows are on a kink, or where tied losses can share their
# weight in many ways.
has_one_gradient <- function(design, null) {
  units <- design_units(design, null$losses)$losses
  ranked <- !is_mean(null$spectrum) && null$smoothing == 0
  !is_nonsmooth(design$loss) && !(ranked && anyDuplicated(units) > 0L)
}

# Just above the least lasso penalty that keeps every penalised coefficient at zero, by Dinkelbach's
# method: a fit's gain over the `null_risk`, per unit of its penalty, is a lower bound on it.
least_null_penalty <- function(design, settings, basis, null_risk, guess) {
  margin <- 1.01
  lambda <- guess / 2
  bounded <- FALSE
  for (attempt in seq_len(20L)) {
    fit <- solve_again(design, settings, lambda = lambda, l1_ratio = 1, basis = basis)
    if (fit$objective < null_risk - 2 * fit$control$tol * abs(null_risk)) {
      gain <- (null_risk - fit$risk) / (fit$objective - fit$risk)
      lambda <- margin * lambda * if (is.finite(gain)) gain else 1
      bounded <- TRUE
    } else if (bounded) {
      break
    } else if (lambda > 1e-3 * guess) {
      lambda <- lambda / 8
    } else {
      return(guess)
    }
  }
  lambda
}

# The solution on the unpenalised columns alone, joined with its settings.
null_model <- function(design, settings, basis) {
  free <- basis$kept[seq_len(basis$free)]
  implicit <- design$intercept == "implicit"
  if (basis$free == 0L) {
    design$x <- matrix(0, length(design$y))
    free <- 1L
  } else {
    design$x <- as.matrix(design$x[, if (implicit) free[-1L] - 1L else free, drop = FALSE])
  }
  design[c("names", "terms", "ridge")] <- list(design$names[free], design$terms[free], NULL)
  solve_again(design, settings, lambda = 0, penalty_factor = NULL)
}

# The risk's gradient at `model` in the penalised coefficients, on the scale that is penalised.
penalised_slopes <- function(design, model, basis) {
  eta <- model$linear_predictors
  derivatives <- if (is_nonsmooth(design$loss)) {
    kink_slopes(design$loss, residual_signs(design$y - eta))
  } else {
    core_loss_derivatives(design$loss, design$y, eta)$slopes
  }
  pull <- model$risk_weights * matrix(derivatives, length(design$y))
  slopes <- correlate(design$x, basis, pull, model$control)
  (slopes / penalty_units(basis))[seq_along(basis$kept) > basis$free, , drop = FALSE]
}
