# The first-order solvers' formulas in plain R, for squared loss on the columns as they are. Each
# returns its iterates, the zero start first, as a list.

first_order_names <- c(
  "sgd", "srda", "lsvrg", "lsvrg_prox", "prospect", "subgradient", "dual_averaging", "gradient",
  "nesterov", "lbfgs"
)

plain_model <- function(smoothing = 0, divergence = "chi2", l1_ratio = 0) {
  set.seed(11)
  n <- 37
  x <- cbind(1, stats::rnorm(n, 1), stats::runif(n, 0, 3), stats::rexp(n))
  y <- drop(x %*% c(2, 1, -1, 0)) + stats::rt(n, 4)
  spectrum <- mix_spectra(superquantile(0.7), extremile(2))
  strength <- c(0, 0.3, 0.3, 0.3)
  losses <- function(b) drop(y - x %*% b)^2 / 2
  gradients <- function(b) drop(x %*% b - y) * x
  weights <- function(b) {
    if (smoothing > 0) {
      return(lrisk_weights(losses(b), spectrum, NULL, smoothing, divergence))
    }
    reference_sigma(spectrum, rep(1 / n, n))[rank(losses(b))]
  }
  l1 <- strength * l1_ratio
  mu <- strength - l1
  shrink <- function(b, step) sign(b) * pmax(abs(b) - step * l1, 0)
  list(
    n = n, mu = mu, zero = numeric(4), spectrum = spectrum, losses = losses, gradients = gradients,
    weights = weights, shrink = shrink, smoothing = smoothing,
    weigh = function(losses) lrisk_weights(losses, spectrum, NULL, smoothing, divergence),
    gradient = function(b) colSums(weights(b) * gradients(b)),
    descend = function(b, step, v) shrink((1 - step * mu) * b - step * v, step),
    objective = function(b) {
      lrisk(losses(b), spectrum, NULL, smoothing, divergence) + sum(mu * b^2 / 2 + l1 * abs(b))
    },
    fit = function(solver, ...) {
      lrisk_fit_xy(
        x[, -1], y, spectrum,
        lambda = 0.3, l1_ratio = l1_ratio, standardize = FALSE, smoothing = smoothing,
        divergence = divergence, solver = solver, control = lrisk_control(tol = 0, ...)
      )
    }
  )
}

# `move(b, t)` gives the next iterate.
plain_iterates <- function(model, count, move) {
  Reduce(move, seq_len(count), model$zero, accumulate = TRUE)
}

plain_batch_gradient <- function(model, b, size) {
  rows <- sample.int(model$n, size)
  rows <- rows[order(model$losses(b)[rows])]
  q <- reference_sigma(model$spectrum, rep(1 / size, size))
  if (model$smoothing > 0) q <- model$weigh(model$losses(b)[rows])
  colSums(q * model$gradients(b)[rows, ])
}

plain_sgd <- function(model, count, size, step_at) {
  plain_iterates(model, count, function(b, t) {
    model$descend(b, step_at(t), plain_batch_gradient(model, b, size))
  })
}

plain_srda <- function(model, count, size, step) {
  mean <- 0
  plain_iterates(model, count, function(b, t) {
    mean <<- mean + (plain_batch_gradient(model, b, size) - mean) / t
    model$shrink(-mean, 1) / (model$mu + 1 / (step * t))
  })
}

plain_epoch <- function(model, b, q, step, length, uniform = FALSE, push = 0) {
  stored <- model$gradients(b)
  for (k in seq_len(length)) {
    i <- if (uniform) sample.int(model$n, 1L) else findInterval(stats::runif(1), cumsum(q)) + 1L
    change <- (model$gradients(b)[i, ] - stored[i, ]) * if (uniform) model$n * q[i] else 1
    b <- model$descend(b, step, change + colSums(q * stored) + push)
  }
  b
}

# The projection of z + losses / nu is the chi-square weights of losses + nu z.
plain_lsvrg_prox <- function(model, count, step) {
  nu <- 2 * model$objective(model$zero)
  project <- function(b, q) {
    lrisk_weights(model$losses(b) + nu * model$n * q, model$spectrum, smoothing = nu)
  }
  size <- function(b, v) sqrt(sum((model$descend(b, step * model$n, v) - b)^2))
  q <- project(model$zero, 1 / model$n)
  push <- 0
  plain_iterates(model, count, function(start, t) {
    v <- colSums(q * model$gradients(start)) + push
    b <- plain_epoch(model, start, q, step, model$n, push = push)
    frozen <- colSums(q * model$gradients(b))
    left <- min(1, size(b, frozen + push) / size(start, v))
    tau <- min(sum((b - start)^2) / sum((v + model$mu * start) * (start - b)), step * model$n)
    repeat {
      moved <- project(b, q)
      change <- colSums(moved * model$gradients(b)) - frozen
      curvature <- tau * sum(change^2) / (model$n * sum((moved - q)^2))
      if (curvature <= 1.2 * nu) break
      nu <<- min(curvature, 4 * nu)
    }
    nu <<- max(curvature, nu / 5)
    q <<- moved
    push <<- change * left / 2
    b
  })
}

plain_prospect <- function(model, count, step) {
  losses <- model$losses(model$zero)
  tabled <- model$gradients(model$zero)
  r <- model$weigh(losses)
  plain_iterates(model, count, function(b, t) {
    i <- sample.int(model$n, 1L)
    q <- model$weigh(losses)
    g <- model$gradients(b)[i, ]
    v <- model$n * (q[i] * g - r[i] * tabled[i, ]) + colSums(r * tabled)
    losses[i] <<- model$losses(b)[i]
    tabled[i, ] <<- g
    r[i] <<- q[i]
    model$shrink(b - step * v, step) / (1 + step * model$mu)
  })
}

plain_dual_averaging <- function(model, count, step) {
  sum <- weight <- beta <- 0
  plain_iterates(model, count, function(b, t) {
    g <- model$gradient(b)
    size <- sqrt(sum((g + model$mu * b)^2))
    sum <<- sum + g / size
    weight <<- weight + 1 / size
    beta <<- if (t == 1) 1 else beta + 1 / beta
    model$shrink(-sum, weight) / (beta / step + weight * model$mu)
  })
}

plain_nesterov <- function(model, count, step) {
  ahead <- model$zero
  weight <- 1
  plain_iterates(model, count, function(previous, t) {
    b <- model$descend(ahead, step, model$gradient(ahead))
    following <- (1 + sqrt(1 + 4 * weight^2)) / 2
    ahead <<- b + (weight - 1) / following * (b - previous)
    weight <<- following
    b
  })
}

# With the inverse Hessian as a matrix, in place of the two-loop recursion.
plain_lbfgs <- function(model, count, step) {
  gradient <- function(b) model$gradient(b) + model$mu * b
  pairs <- list()
  plain_iterates(model, count, function(b, iteration) {
    inverse <- diag(step, length(b))
    for (p in pairs) {
      keep <- diag(length(b)) - outer(p$s, p$y) / sum(p$s * p$y)
      inverse <- keep %*% inverse %*% t(keep) + outer(p$s, p$s) / sum(p$s * p$y)
    }
    s <- plain_wolfe(model$objective, gradient, b, -drop(inverse %*% gradient(b)))
    y <- gradient(b + s) - gradient(b)
    pairs[[iteration]] <<- list(s = s, y = y)
    step <<- sum(s * y) / sum(y^2)
    b + s
  })
}

plain_wolfe <- function(objective, gradient, b, d) {
  slope <- sum(gradient(b) * d)
  ends <- c(0, Inf)
  t <- 1
  repeat {
    lower <- objective(b + t * d) <= objective(b) + 1e-4 * t * slope
    if (lower && sum(gradient(b + t * d) * d) >= 0.9 * slope) {
      return(t * d)
    }
    ends[if (lower) 1L else 2L] <- t
    t <- if (is.finite(ends[2L])) mean(ends) else 2 * t
  }
}
