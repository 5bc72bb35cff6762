# Picks the smoothing parameters, and turns each basis so that its penalty is diagonal. A design's
# `ridge` then has a strength for each coefficient, in its own units, and the objective gains
# sum(ridge * b^2) / 2. mgcv adds b'Sb to a deviance, so ridge is S over the total weight.

# The working model of a loss with a link settles within this many rounds, to this change in the
# linear predictor.
max_pilot_rounds <- 10L
pilot_tolerance <- 0.02
# A penalty's eigenvalue below this share of its largest is zero.
null_penalty_share <- 1e-11

# Generalised cross-validation now and then leaves a curve far too rough, which a tail's fit then
# bends to its few rows. So each degree of freedom costs twice, as with `gamma = 2` in mgcv. On 20
# real data sets that gave a smaller held-out tail than 1 or 1.4, and the same as 3.
edf_cost <- 2

# A tail has fewer rows to learn from than the mean, so its penalties are stronger by that factor:
# 10 for superquantile(0.9). Past the greatest, a smooth would lose even its clearest features.
max_inflation <- 100

tail_inflation <- function(spectrum) {
  ranks <- 1000L
  min(ranks * sum(spectrum_weights(spectrum, ranks)^2), max_inflation)
}

# NULL without smooths, or until their smoothness is picked.
smooth_ridge <- function(smooths, size) {
  ridge <- unlist(lapply(smooths, `[[`, "ridge"))
  if (!is.null(ridge)) replace(numeric(size), unlist(lapply(smooths, `[[`, "columns")), ridge)
}

#' A design with its smoothness picked
#'
#' @param design A design.
#' @param pilot A design with the same columns, whose rows and response decide.
#' @noRd
pick_smoothness <- function(design, pilot = design) {
  if (!has_smooths(design)) {
    return(design)
  }
  found <- pilot_smoothness(active_design(outcome_design(pilot)))
  owners <- rep(seq_along(design$smooths), lengths(lapply(design$smooths, `[[`, "penalties")))
  for (k in seq_along(design$smooths)) {
    smooth <- design$smooths[[k]]
    smooth$sp <- found$sp[owners == k]
    turn <- diagonal_penalty(smooth)
    smooth$ridge <- found$unit * turn$values
    if (!is.null(turn$vectors)) {
      design$x[, smooth$columns] <- as.matrix(design$x[, smooth$columns] %*% turn$vectors)
      smooth$penalties <- lapply(
        smooth$penalties, function(s) crossprod(turn$vectors, s %*% turn$vectors)
      )
      smooth$rotation <- if (is.null(smooth$rotation)) {
        turn$vectors
      } else {
        smooth$rotation %*% turn$vectors
      }
    }
    design$smooths[[k]] <- smooth
  }
  design$ridge <- smooth_ridge(design$smooths, length(design$names))
  design
}

# The eigenvalues of a smooth's whole penalty, and its eigenvectors unless it is diagonal already.
diagonal_penalty <- function(smooth) {
  used <- smooth$sp > 0
  if (!any(used)) {
    return(list(values = numeric(length(smooth$columns))))
  }
  # The parameters may be so far apart that the smaller penalty looks like the other's rounding.
  shape <- Reduce(`+`, lapply(smooth$penalties[used], function(s) s / max(abs(s))))
  whole <- Reduce(`+`, Map(`*`, smooth$penalties, smooth$sp))
  if (all(whole[row(whole) != col(whole)] == 0)) {
    return(list(values = diag(whole)))
  }
  axes <- eigen(shape, symmetric = TRUE)
  penalised <- axes$values > null_penalty_share * axes$values[1L]
  range <- axes$vectors[, penalised, drop = FALSE]
  within <- eigen(crossprod(range, whole %*% range), symmetric = TRUE)
  list(
    values = c(
      pmax(within$values, .Machine$double.eps * within$values[1L]), numeric(sum(!penalised))
    ),
    vectors = cbind(range %*% within$vectors, axes$vectors[, !penalised, drop = FALSE])
  )
}

# The smoothing parameters `sp` of a fit to the mean, and the `unit` that takes them to the loss.
pilot_smoothness <- function(design) {
  check_free_count(length(design$names), kind = "coefficients beside smooth terms")
  weights <- if (is.null(design$weights)) rep(1, length(design$y)) else design$weights
  x <- pilot_columns(design)
  if (predictor_width(design) > 1L) {
    # Each class against the others.
    design[c("loss", "offset")] <- list(check_loss("logistic"), NULL)
    each <- lapply(unique(design$y), function(class) {
      pilot_rounds(replace(design, "y", list(as.double(design$y == class))), x, weights)$sp
    })
    return(list(sp = exp(Reduce(`+`, lapply(each, log)) / length(each)), unit = 1 / sum(weights)))
  }
  found <- pilot_rounds(design, x, weights)
  # Least squares has a curvature of 1, and another loss of the residual about this.
  curvature <- if (is_linear_pilot(design$loss)) {
    residual_curvature(design, found$eta, weights)
  } else {
    1
  }
  list(sp = found$sp, unit = curvature / sum(weights))
}

is_linear_pilot <- function(loss) {
  loss$link == "identity"
}

residual_curvature <- function(design, eta, weights) {
  spread <- stats::weighted.mean(abs(design$y - eta), weights)
  rows <- round(seq(1, length(eta), length.out = min(length(eta), scale_rows)))
  slopes <- function(shift) {
    core_loss_derivatives(design$loss, design$y[rows], eta[rows] + shift)$slopes
  }
  if (spread > 0) max(mean(slopes(spread) - slopes(-spread)) / (2 * spread), 0) else 1
}

# The model matrix, with its linear terms centred and scaled so that mgcv sees their rank.
pilot_columns <- function(design) {
  x <- unname(as.matrix(design$x))
  intercept <- design$intercept != "none"
  for (j in setdiff(seq_len(ncol(x)), c(if (intercept) 1L, smooth_places(design)))) {
    column <- x[, j] - intercept * mean(x[, j])
    x[, j] <- column / max(sqrt(mean(column^2)), 1e-14 * max(abs(x[, j])), 1e-300)
  }
  x
}

# Iteratively reweighted least squares that picks the parameters anew in each round.
pilot_rounds <- function(design, x, weights) {
  offset <- if (is.null(design$offset)) 0 else design$offset
  loss <- design$loss
  centre <- stats::weighted.mean(design$y, weights)
  if (is_linear_pilot(loss)) {
    level <- if (design$intercept != "none") centre + offset else offset
    found <- penalised_squares(design, x, design$y - level, weights)
    return(list(sp = found$sp, eta = found$fitted + level))
  }
  link <- stats::make.link(loss$link)
  eta <- link$linkfun((design$y + max(centre, 1e-300)) / 2)
  for (round in seq_len(max_pilot_rounds)) {
    # As in Fisher's scoring, the curvature is that for a response at its mean.
    expected <- if (loss$link == "log") exp(eta) else design$y
    curvatures <- core_loss_derivatives(loss, expected, eta)$curvatures
    curvatures <- pmax(curvatures, 1e-8 * mean(curvatures))
    working <- eta - offset - core_loss_derivatives(loss, design$y, eta)$slopes / curvatures
    found <- penalised_squares(design, x, working, weights * curvatures)
    change <- sqrt(stats::weighted.mean((found$fitted + offset - eta)^2, weights * curvatures))
    eta <- found$fitted + offset
    if (!isTRUE(change > pilot_tolerance)) break
  }
  list(sp = found$sp, eta = eta)
}

# The `sp` and the `fitted` values of mgcv's generalised cross-validation. It is given the rows' QR
# factor, so that its search costs nothing for each row.
penalised_squares <- function(design, x, y, weights) {
  p <- ncol(x)
  own <- seq_len(p)
  # Neither the response's units nor the weights' change the choice, but for mgcv's tolerances.
  y_unit <- max(stats::sd(y), 1e-300, na.rm = TRUE)
  weight_unit <- mean(weights)
  factor <- qr(sqrt(weights / weight_unit) * cbind(x, y / y_unit), tol = 0)
  upper <- rbind(qr.R(factor), matrix(0, max(p + 1L - nrow(x), 0L), p + 1L))
  penalties <- penalty_list(design$smooths, p)
  open <- penalties$sp < 0
  rows <- sum(frequencies_of(design, nrow(x)))
  search <- with_context(
    mgcv::magic(
      upper[own, p + 1L], upper[own, own, drop = FALSE], penalties$sp[open],
      penalties$matrices[open], penalties$starts[open], H = penalties$fixed / weight_unit,
      extra.rss = max(upper[p + 1L, p + 1L]^2, 1e-20 * sum(upper[, p + 1L]^2), 1e-20),
      # The score has a pole where the cost of the degrees of freedom reaches the number of rows.
      n.score = rows, gamma = min(edf_cost, max(rows / p, 1))
    ),
    "The smoothness could not be picked"
  )
  list(
    sp = replace(penalties$sp, open, weight_unit * search$sp[seq_len(sum(open))]),
    fitted = y_unit * drop(x %*% search$b)
  )
}

# All the penalties: their `matrices`, the columns where those start (`starts`), the `sp` that was
# given or -1, and the sum of the given ones over all `size` columns (`fixed`).
penalty_list <- function(smooths, size) {
  found <- list(
    matrices = list(), starts = integer(), sp = numeric(), fixed = matrix(0, size, size)
  )
  for (smooth in smooths) {
    own <- smooth$columns
    sp <- rep_len(c(smooth$mgcv$sp, if (is.null(smooth$mgcv$sp)) -1), length(smooth$penalties))
    found$matrices <- c(found$matrices, smooth$penalties)
    found$starts <- c(found$starts, rep(own[1L], length(sp)))
    found$sp <- c(found$sp, sp)
    found$fixed[own, own] <- Reduce(`+`, Map(`*`, smooth$penalties, pmax(sp, 0)), 0)
  }
  found
}

# A model's smoothing parameters, named as mgcv names them.
smoothing_parameters <- function(smooths) {
  unlist(lapply(smooths, function(smooth) {
    suffixes <- if (length(smooth$sp) == 1L) "" else seq_along(smooth$sp)
    stats::setNames(smooth$sp, sprintf("%s%s", smooth$label, suffixes))
  }))
}
