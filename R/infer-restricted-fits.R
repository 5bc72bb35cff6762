# Fits under a hypothesis, for the score test.
#
# A hypothesis has `loadings`, a row for each combination of the working coefficients, and their
# `estimate`. It may say how to fit under it:
#   columns  the coefficients to hold at the combinations' values
#   shares   NULL, or with the intercept for `columns`, the row of predictors whose value is held
#   point    the fit in which the combinations are 0, if it is known

# A refit is close enough when its objective is within this share of one row's part of it.
refit_precision <- 0.01
#' Fit under a hypothesis
#'
#' @param hypothesis A list, as described above.
#' @param inference A list from `sandwich_inference()`.
#' @return A function of the combinations' values that gives a `new_point()`, or `NULL` if the
#'   losses overflow there. Each call starts from the last.
#' @noRd
restricted_fits <- function(hypothesis, inference) {
  if (!is.null(hypothesis$point)) {
    return(function(value) hypothesis$point)
  }
  if (is.null(hypothesis$columns)) {
    return(function(value) one_step_point(value, hypothesis, inference))
  }
  work <- inference$work
  tested <- hypothesis$columns
  # An aliased column would take the place of a tested one.
  dropped <- union(tested, work$basis$aliased)
  shares <- hypothesis$shares[-dropped]
  design <- without_columns(work$design, dropped, shares)
  # No constraint binds at the fit, or this test would not be used.
  settings <- without_constraints(work$settings)
  settings["penalty_factor"] <- list(settings$penalty_factor[-dropped])
  basis <- if (length(design$names) > 0L) working_basis(design, settings)
  start <- work$point$coefficients[-dropped, , drop = FALSE]
  function(value) {
    coefficients <- 0 * work$point$coefficients
    coefficients[tested, ] <- value
    design$offset <- working_predictor(work, coefficients)
    point <- if (length(basis$kept) == 0L) {
      point_at(design$offset, 0 * start, work)
    } else {
      solve_to(refit_tolerance(design), design, settings, basis, start)
    }
    if (is.null(point)) {
      return(one_step_point(value, hypothesis, inference))
    }
    start <<- point$coefficients
    coefficients[-dropped, ] <- start
    if (!is.null(shares)) coefficients[tested, ] <- value - sum(shares * start)
    replace(point, "coefficients", list(coefficients))
  }
}

working_predictor <- function(work, coefficients) {
  if (ncol(coefficients) == 1L) coefficients <- as.vector(coefficients)
  unname(design_predictor(work$design, coefficients))
}

# The design without some coefficients, and with `shares` taken from the columns that are left.
without_columns <- function(design, columns, shares = NULL) {
  implicit <- design$intercept == "implicit"
  stored <- setdiff(seq_along(design$names), c(columns, if (implicit) 1L)) - implicit
  design$x <- design$x[, stored, drop = FALSE]
  if (!is.null(shares)) design$x <- shift_columns(design$x, shares)
  if (1L %in% columns) design$intercept <- "none"
  for (field in c("names", "terms", "ridge")) design[[field]] <- design[[field]][-columns]
  design
}

refit_tolerance <- function(design) {
  # Rows on a kink are told from their neighbours by their residuals, which must then be exact.
  if (is_nonsmooth(design$loss)) {
    return(lrisk_control()$tol)
  }
  min(refit_precision / length(design$y), 1e-5)
}

# The point whose linear predictors are `eta`.
point_at <- function(eta, coefficients, work) {
  losses <- core_losses(work$design$loss, work$design$y, eta)
  if (!is_complete(losses)) {
    return(NULL)
  }
  new_point(coefficients, eta, losses, row_risk_weights(work$design, losses, work$settings))
}

# Where the solver cannot hold a combination, one Newton step from the fit stands in for the refit.
# The test allows for the gradient that this leaves in the other directions (Neyman's C(alpha)).
one_step_point <- function(value, hypothesis, inference) {
  work <- inference$work
  loadings <- hypothesis$loadings
  directions <- efficient_directions(loadings, inference$parts$hessian, work$typical)
  step <- directions %*% (value - hypothesis$estimate)
  coefficients <- work$point$coefficients
  kept <- inference$coordinates$kept
  change <- coefficient_loadings(inference$coordinates) %*% step
  coefficients[kept, ] <- coefficients[kept, ] + c(change)
  point_at(working_predictor(work, coefficients), coefficients, work)
}

# For each combination, the direction that raises it by 1, holds the others, and is orthogonal under
# the `hessian` to every direction that moves none.
efficient_directions <- function(loadings, hessian, typical) {
  scales <- equilibration(hessian, typical)
  parts <- qr(scales * t(loadings), tol = 0)
  directions <- scales * qr.Q(parts) %*% t(backsolve(qr.R(parts), diag(nrow(loadings))))
  directions - restricted_inverse(loadings, hessian, typical) %*% (hessian %*% directions)
}

# The inverse of a `hessian` within the directions that move none of the combinations.
restricted_inverse <- function(loadings, hessian, typical) {
  if (nrow(loadings) == ncol(loadings)) {
    return(0 * hessian)
  }
  scales <- equilibration(hessian, typical)
  axes <- qr.Q(qr(scales * t(loadings), tol = 0), complete = TRUE)
  others <- scales * axes[, -seq_len(nrow(loadings)), drop = FALSE]
  tcrossprod(others %*% pseudo_inverse(crossprod(others, hessian %*% others), 1)$root)
}
