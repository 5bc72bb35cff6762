# Inference under constraints. Those that bind are taken to hold in the population too, so the
# estimate varies only in the directions that keep to them.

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
      "There are no standard errors, as the cap on ", enumerate(capped), " binds, and how hard it ",
      "does depends on the sample. Use lrisk_boot()."
    )
  } else if (is.matrix(model$coefficients) && is_penalised(model)) {
    "A penalised multinomial fit has no standard errors where constraints bind. Use lrisk_boot()."
  }
}

# An orthonormal basis of the working directions that the binding constraints forbid, or NULL.
held_directions <- function(model, work) {
  if (!binds(model)) {
    return(NULL)
  }
  limits <- work$basis$limits
  size <- ncol(limits$a)
  places <- match(model$binding$constraint, limits$labels)
  sums <- rbind(
    outer(places[places <= size], seq_len(size), "==") + 0,
    limits$a[places[places > size] - size, , drop = FALSE]
  )
  known <- !is.na(c(model$coefficients))
  parts <- qr(
    t(sums[, known, drop = FALSE] %*% coefficient_loadings(work$coordinates)), tol = 1e-10
  )
  if (parts$rank > 0L) qr.Q(parts)[, seq_len(parts$rank), drop = FALSE]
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

# Whether the constraints fix each combination of the working coefficients.
is_held <- function(loadings, inference) {
  held <- inference$work$held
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
      if (length(unsure) == 1L) "s", ". Standard errors assume that the population is on the ",
      "same limits, so what those fix has none, and the others may be too small. To test a limit, ",
      "fit without it."
    )
  }
}
