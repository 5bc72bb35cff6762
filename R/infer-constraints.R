# Inference under constraints. A limit that binds in the population too is held, so the estimate
# varies only in the directions that keep to it. One that may bind only in this sample is not: it
# would make the other estimates look surer than they are.

binds <- function(model) {
  NROW(model[["binding"]]) > 0L
}

# Why the constraints leave no standard errors, or NULL.
binding_obstacle <- function(model) {
  if (!binds(model)) {
    return(NULL)
  }
  capped <- intersect(model$binding$constraint, names(cap_list(model$constraints)))
  if (length(capped) > 0L) {
    paste0(
      "There are no standard errors, as the cap on ", enumerate(capped), " binds, and its ",
      "Lagrange multiplier varies with the sample. Use lrisk_boot()."
    )
  } else if (is.matrix(model$coefficients) && is_penalised(model)) {
    "A penalised multinomial fit has no standard errors where constraints bind. Use lrisk_boot()."
  }
}

# A limit binds in the population if its multiplier is this many standard errors from 0. Where the
# truth lies just on it, that happens in one sample in 40, and other tests keep their level.
firm_limit_z <- 2

# Two orthonormal bases of working directions, each of which may be NULL: those that the binding
# constraints forbid, and those to hold. All are held unless they are to be `tested`.
limit_directions <- function(model, work, parts, tested) {
  if (!binds(model)) {
    return(list(NULL, NULL))
  }
  limits <- work$basis$limits
  size <- ncol(limits$a)
  places <- match(model$binding$constraint, limits$labels)
  sums <- matrix(0, length(places), size)
  sums[cbind(which(places <= size), places[places <= size])] <- 1
  sums[places > size, ] <- limits$a[places[places > size] - size, ]
  known <- !is.na(c(model$coefficients))
  normals <- sums[, known, drop = FALSE] %*% coefficient_loadings(work$coordinates)
  held <- model$binding$side == "equal" | !tested
  if (!all(held)) held <- held | abs(multiplier_z(normals, work, parts)) > firm_limit_z
  lapply(list(normals, normals[held, , drop = FALSE]), function(rows) {
    axes <- qr(t(rows), tol = 1e-10)
    if (axes$rank > 0L) qr.Q(axes)[, seq_len(axes$rank), drop = FALSE]
  })
}

# The Lagrange multipliers of the limits with these `normals`, over their standard errors.
multiplier_z <- function(normals, work, parts) {
  steps <- normals %*% pseudo_inverse(parts$hessian, work$typical)$inverse
  multipliers <- pseudo_inverse(tcrossprod(steps, normals), 0)$inverse %*% steps
  gradient <- linearised_gradient(work, work$point, parts)
  variances <- rowSums((multipliers %*% total_gram(independent_scores(parts, work))) * multipliers)
  drop(multipliers %*% gradient) / sqrt(pmax(variances, .Machine$double.xmin))
}

# pseudo_inverse() within the directions that `work` does not hold.
unheld_inverse <- function(matrix, work) {
  if (is.null(work$held)) {
    return(pseudo_inverse(matrix, work$typical))
  }
  axes <- qr.Q(qr(work$held), complete = TRUE)[, -seq_len(ncol(work$held)), drop = FALSE]
  if (ncol(axes) == 0L) {
    return(list(inverse = 0 * matrix, root = axes, flat = axes))
  }
  inner <- pseudo_inverse(crossprod(axes, matrix %*% axes), min(work$typical))
  list(
    inverse = tcrossprod(axes %*% inner$root), root = axes %*% inner$root,
    flat = axes %*% inner$flat
  )
}

# Whether the binding constraints fix each combination of the working coefficients.
is_held <- function(loadings, inference) {
  held <- inference$work$on_limit
  if (is.null(held)) {
    return(logical(nrow(loadings)))
  }
  sizes <- rowSums(loadings^2)
  sizes > 0 & rowSums((loadings - tcrossprod(loadings %*% held, held))^2) <= 1e-20 * sizes
}

# An equality holds by assumption, so only an inequality needs a caveat.
binding_caveat <- function(model) {
  binding <- model[["binding"]]
  unsure <- binding$constraint[binding$side != "equal"]
  if (length(unsure) > 0L) {
    paste0(
      "The limit", if (length(unsure) > 1L) "s", " on ", enumerate(unsure), " bind",
      if (length(unsure) == 1L) "s", ", and a coefficient that a constraint fixes has no standard ",
      "error. To test a constraint, fit without it."
    )
  }
}
