# anova() of several fits. `infer` gives a fit's inference, and `env` is as for fit_design().
compare_nested <- function(fits, infer, env) {
  fits <- lapply(fits, function(fit) if (is_sharded(fit)) check_model(fit) else with_rows(fit, env))
  steps <- lapply(seq_along(fits)[-1L], function(k) {
    pair <- fits[c(k - 1L, k)]
    pair <- pair[order(vapply(pair, `[[`, 0, "rank"))]
    check_same_problem(pair[[1L]], pair[[2L]])
    check_solved(pair[[1L]], pair[[1L]]$control, "the optimum of the smaller model")
    inference <- infer(pair[[2L]])
    hypothesis <- nested_hypothesis(pair[[1L]], pair[[2L]], inference$coordinates, env)
    tests <- test_hypotheses(stats::setNames(list(hypothesis), paste("model", k)), inference)
    warn_problems(c(inference$problems, tests$problems))
    tests
  })
  gather <- function(field) c(NA, unlist(lapply(steps, `[[`, field), use.names = FALSE))
  tests <- lapply(c(df = "df", statistic = "statistic", method = "method"), gather)
  models <- paste0(
    "Model ", seq_along(fits), ": ", vapply(fits, describe_terms, ""),
    c("", paste0(" (", tests$method[-1L], " test)"))
  )
  heading <- c(describe_objective(fits[[1L]]), models)
  if (has_own_score(fits[[1L]])) {
    return(anova_table(tests, seq_along(fits), heading))
  }
  anova_table(tests, seq_along(fits), heading, Risk = vapply(fits, `[[`, 0, "risk"))
}

describe_terms <- function(fit) {
  if (is_xy_fit(fit)) enumerate(term_labels(fit)) else deparse1(stats::formula(fit$terms))
}

check_same_problem <- function(smaller, larger) {
  fields <- list(
    rows = c("nobs", "na.action"), responses = c("y", "counts", "classes"), weights = "weights",
    groups = c("groups", "group_weights"), spectra = c("spectrum", "smoothing", "divergence"),
    "tails or methods" = names(c(estimator_of(smaller)$target, estimator_of(larger)$target)),
    losses = "loss", penalties = c("lambda", "l1_ratio")
  )
  parts <- function(fit, names) {
    # Of rows on workers, a fit knows only how they were asked for.
    if (is_sharded(fit)) {
      asked <- lapply(fit$shards$extras, `[[`, 2L)
      fit[c("y", "na.action", "weights", "groups")] <- list(
        fit$terms[[2L]], list(fit$shards$data$id, asked$subset), asked$weights, asked$groups
      )
    }
    lapply(names, function(name) fit[[name]])
  }
  for (kind in names(fields)) {
    same <- all.equal(
      parts(smaller, fields[[kind]]), parts(larger, fields[[kind]]),
      tolerance = 1e-12, check.attributes = FALSE
    )
    if (!isTRUE(same)) {
      abort_argument(
        "The fits have different ", kind, ", so one is not nested in the other.",
        if (kind == "rows") " Drop the rows with missing values first, and fit both again."
      )
    }
  }
}

# That the `larger` fit, which has these `coordinates`, is the `smaller`; see restricted_fits().
nested_hypothesis <- function(smaller, larger, coordinates, env) {
  loadings <- coefficient_loadings(coordinates)
  own <- estimated_columns(smaller)
  shared <- match(coefficient_names(smaller)[own], coefficient_names(larger))
  designs <- if (!is_sharded(larger)) lapply(list(smaller, larger), fit_design, env)
  if (all(shared %in% estimated_columns(larger)) && has_same_columns(designs, own, shared)) {
    return(columns_hypothesis(larger, setdiff(estimated_columns(larger), shared), loadings))
  }
  if (is.null(designs)) abort_not_nested()
  works <- Map(working_rows, designs, list(smaller, larger))
  span_hypothesis(works[[1L]], works[[2L]], loadings)
}

# Columns of the same name can differ, as those of two splines do. Rows on workers are not compared.
has_same_columns <- function(designs, own, shared) {
  if (is.null(designs)) {
    return(TRUE)
  }
  mixed <- function(design, columns) {
    design_predictor(
      design, replace(numeric(length(design$names)), columns, cos(seq_along(columns)))
    )
  }
  isTRUE(all.equal(c(mixed(designs[[1L]], own)), c(mixed(designs[[2L]], shared)), 1e-12))
}

# As in lm(), a column lies in a span if it is this near to it, for its size.
span_tolerance <- 1e-7

# The hypothesis where the smaller model's columns are combinations of the larger's. The arguments
# are their working_rows(), and the larger's coefficient_loadings().
span_hypothesis <- function(smaller, larger, loadings) {
  rows <- seq_along(larger$masses)
  kept <- sort(larger$basis$kept)
  check_matrix_size(length(rows), length(kept), "The larger model's columns", "Use drop1().")
  x <- dense_columns(larger$design, rows, kept)
  sizes <- sqrt(colSums(x^2))
  sizes[sizes == 0] <- 1
  columns <- qr(x / rep(sizes, each = length(rows)), tol = 1e-12)
  inner <- dense_columns(smaller$design, rows, smaller$basis$kept)
  offset <- working_predictor(larger, 0 * larger$point$coefficients)
  wanted <- cbind(inner, working_predictor(smaller, smaller$point$coefficients) - offset)
  if (any(colSums(qr.resid(columns, wanted)^2) > span_tolerance^2 * colSums(wanted^2))) {
    abort_not_nested()
  }
  embedded <- qr.coef(columns, wanted)
  embedded[is.na(embedded)] <- 0
  own <- seq_len(ncol(wanted)) <= ncol(inner)
  axes <- qr.Q(qr(embedded[, own, drop = FALSE], tol = 0), complete = TRUE)
  contrasts <- t(sizes * axes[, seq_along(kept) > ncol(inner), drop = FALSE])
  point <- smaller$point
  point$coefficients <- 0 * larger$point$coefficients
  point$coefficients[kept, ] <- embedded[, !own] / sizes
  classes <- ncol(point$coefficients)
  free <- seq_len(free_classes(point$coefficients))
  contrasts <- diag(classes)[free, , drop = FALSE] %x% contrasts
  differences <- (larger$point$coefficients - point$coefficients)[kept, ]
  loadings <- loadings[rep(larger$coordinates$kept %in% kept, classes), , drop = FALSE]
  list(
    loadings = contrasts %*% loadings, estimate = drop(contrasts %*% c(differences)), point = point
  )
}

abort_not_nested <- function() {
  abort_argument(
    "The fits are not nested: the larger cannot give every prediction of the smaller. Compare ",
    "them on new data with lrisk_compare()."
  )
}
