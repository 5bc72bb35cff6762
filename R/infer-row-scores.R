# The sandwich in the coefficients' own units and in the convention of the sandwich package: with n
# rows, the plain one is bread %*% crossprod(scores) %*% bread / n^2. `scores` has a row for each
# row of the fit, 0 where the weight is, and a column for each coefficient that is not aliased. It
# warns of what few rows carry, and the bread is NA if any standard error is missing. For binomial
# counts a row's score is the sum over its trials, so that product takes the rows as the independent
# units. On request it also has each row's `leverage`.
fit_sandwich <- function(fit, env = parent.frame(), leverage = FALSE) {
  fit <- check_supports(with_rows(fit, env), "row_scores")
  estimator <- estimator_of(fit)
  b <- flat_coefficients(fit)
  names <- names(b)[!is.na(b)]
  n <- length(fit$losses)
  problems <- inference_obstacles(fit)
  scores <- matrix(NA_real_, n, length(names), dimnames = list(fit$row_names, names))
  bread <- matrix(NA_real_, length(names), length(names), dimnames = list(names, names))
  hat <- numeric(n)
  if (!is.null(estimator$influence)) {
    return(influence_sandwich(fit, env, list(scores = scores, bread = bread)))
  }
  if (length(problems) == 0L && length(names) > 0L) {
    inference <- sandwich_inference(estimator$equations(fit_design(fit, env), fit), fit, "plain")
    problems <- c(inference$problems, coefficient_caveats(inference, fit))
    loadings <- coefficient_loadings(inference$coordinates)
    scores[] <- -n * row_scores(inference, fit)
    if (leverage) hat <- row_leverage(inference, fit)
    if (ncol(inference$free) == 0L) {
      bread[] <- loadings %*% tcrossprod(inference$inverse$inverse, loadings)
    }
  }
  warn_problems(problems)
  list(scores = scores, bread = bread, leverage = hat)
}

# For a fit to the mean these are the hat values. A tail's rows may each have a leverage near 1,
# which stops where the package's own correction does.
row_leverage <- function(inference, fit) {
  work <- inference$work
  most <- if (is_smooth_mean(fit)) 1 else max_leverage
  values <- hessian_leverage(inference$parts, work, inference$inverse$root, most)$values
  replace(numeric(length(fit$losses)), source_rows(fit, work)[inference$parts$scores$rows], values)
}

# The scores of the fit's own rows, with respect to its own coefficients.
row_scores <- function(inference, fit) {
  work <- inference$work
  parts <- inference$parts
  check_matrix_size(length(fit$losses), length(work$ridge), "The scores", "Use lrisk_boot().")
  back <- working_loadings(work)
  rest <- if (is.null(parts$rest)) numeric(nrow(back)) else parts$rest$score
  found <- work$masses %*% crossprod(rest, back)
  found[parts$scores$rows, ] <- vector_products(parts$scores, back)
  rows <- source_rows(fit, work)
  scores <- matrix(0, length(fit$losses), ncol(found))
  scores[unique(rows), ] <- if (has_trials(fit)) rowsum(found, rows) else found
  scores
}
