# The null distribution of the score statistic. Where a few rows carry it, that is far from
# chi-squared: three scores can never give more than 3, and skewed scores give a long tail on one
# side. So its critical values are simulated, by dealing the fit's own scores out to the rows at
# random, as in a permutation test. That is exact for a term that is independent of the rest. The
# statistic is studentised, so it also keeps its level where the scores' spread varies (Chung and
# Romano 2013).

# This share of the pooled variance is mixed into the units' own. It stands in where no tested row
# has a score, and breaks ties.
least_pooled_share <- 0.02

# The simulation leaves out the error of the other coefficients, and of the Hessian. Placebo terms
# on real data need this much more variance for those, where very few rows carry a test.
small_sample_excess <- 0.1
# Or this much over the number of rows in the tail, if that is more.
small_tail_excess <- 1.5
# A shortfall's first step overfits, so its tail looks calmer than it is. Placebo terms need this
# much more variance, times the number of coefficients for each row of the tail.
first_step_excess <- 5

# Where the scores are not dealt out, their spread is raised this share of the way to the pooled
# one, since a few units may lack the rare large scores. A shortfall's is raised all the way.
unsimulated_floor <- 0.4
# With that lower floor, this takes the place of `small_sample_excess`.
unsimulated_excess <- 0.2

# How to bring the statistic of the combinations with these `loadings` to a chi-squared: the `floor`
# of score_statistics(), and the `divisors` for values `below` and `above` the estimate.
null_reference <- function(loadings, inference) {
  work <- inference$work
  thinness <- pooling_share(joint_effective_units(loadings, inference))
  if (is.null(inference$pooled$draws) || nrow(loadings) > max_simulated_combinations) {
    excess <- if (work$skewed) small_sample_excess else unsimulated_excess
    return(list(
      floor = thinness * if (work$skewed) 1 else unsimulated_floor,
      divisors = c(below = 1, above = 1) * (1 + excess * thinness)
    ))
  }
  excess <- max(
    small_sample_excess * thinness, small_tail_excess / work$tail_units,
    if (work$skewed) first_step_excess * length(work$ridge) / work$skewed_rows
  )
  list(floor = 0, divisors = simulated_divisors(loadings, inference) * (1 + excess))
}

# With this many draws a critical value is within about 3%.
null_draws <- 1000L
# The scores of this many rows of the highest leverage are drawn. Those of the rest sum to a normal.
drawn_rows <- 150L
# The time grows as the cube of the number of combinations, and is about 0.1 s at this many.
max_simulated_combinations <- 30L
# A critical value falls no further than to this share of the chi-squared's, which keeps the level
# under 10% where the tested rows have a far larger spread than the rest.
least_divisor <- 0.7

# The rows' `scores` in each draw, at unit variance; their `squares`; the `normals` for the other
# rows; and the predictors' `gram` matrix. It is NULL unless the rows are alike: independent, with
# one linear predictor.
null_score_draws <- function(inference) {
  work <- inference$work
  design <- work$design
  is_alike <- is.null(inference$clusters) && is.null(work$groups)
  if (!is_alike || predictor_width(design) > 1L) {
    return(NULL)
  }
  rows <- inference$parts$rows
  scores <- numeric(length(work$masses))
  scores[rows] <- inference$parts$derivatives$slopes * work$point$weights[rows] / work$masses[rows]
  frequencies <- frequencies_of(design, length(scores))
  scores <- scores - stats::weighted.mean(scores, frequencies)
  spread <- sqrt(stats::weighted.mean(scores^2, frequencies))
  if (spread == 0) {
    return(NULL)
  }
  tables <- random_tables()
  rank <- order(scores)
  trials <- sum(frequencies) * tables$shares
  places <- if (is.null(design$frequencies)) {
    ceiling(trials)
  } else {
    findInterval(trials, cumsum(frequencies[rank]), left.open = TRUE) + 1L
  }
  drawn <- (scores[rank] / spread)[places]
  dim(drawn) <- dim(tables$shares)
  list(
    scores = drawn, squares = drawn^2, normals = tables$normals,
    gram = vector_gram(all_rows(work, sqrt(work$masses)))
  )
}

# The same uniform `shares` and `normals` serve every test, so they are made once. Each column is
# spread evenly over its distribution. Its second half mirrors the first, so that the sign of the
# response changes nothing.
random_tables <- local({
  tables <- NULL
  even_columns <- function(count) {
    half <- null_draws / 2
    shares <- replicate(count, {
      lower <- (sample.int(half) - stats::runif(half)) / null_draws
      ifelse(stats::runif(half) < 1 / 2, lower, 1 - lower)
    })
    rbind(shares, 1 - shares)
  }
  function() {
    if (is.null(tables)) {
      tables <<- with_stream(fixed_stream, list(
        shares = even_columns(drawn_rows),
        normals = stats::qnorm(even_columns(max_simulated_combinations))
      ))
    }
    tables
  }
})

# The simulated critical values at the 5% level, over that of the chi-squared.
simulated_divisors <- function(loadings, inference) {
  draws <- inference$pooled$draws
  k <- nrow(loadings)
  rows <- leading_rows(loadings, draws$gram, inference$work)
  rest <- draws$normals[, seq_len(k), drop = FALSE] %*% diag(sqrt(rows$rest), k)
  sums <- draws$scores %*% rows$x + rest
  pairs <- rows$x[, rep(seq_len(k), k), drop = FALSE] * rows$x[, rep(seq_len(k), each = k)]
  own <- draws$squares %*% pairs + rep(c(diag(rows$rest, k)), each = null_draws)
  variances <- (1 - least_pooled_share) * own + least_pooled_share * rep(diag(k), each = null_draws)
  critical <- if (k == 1L) {
    # A value below the estimate leaves a negative gradient.
    stats::quantile(sums / sqrt(variances), c(0.025, 0.975), names = FALSE)^2
  } else {
    rep(stats::quantile(quadratic_forms(sums, variances), 0.95, names = FALSE), 2L)
  }
  stats::setNames(pmax(critical / stats::qchisq(0.95, k), least_divisor), c("below", "above"))
}

# The tested columns, made orthogonal to the others and orthonormal: `x` has their rows of the
# highest leverage, and `rest` the sums of squares of all other rows.
leading_rows <- function(loadings, gram, work) {
  directions <- efficient_directions(loadings, gram + diag(work$ridge, nrow(gram)), work$typical)
  check_matrix_size(length(work$masses), nrow(loadings), "The scores", "Use lrisk_boot().")
  # A row of binomial counts stands for that many equal ones.
  frequencies <- frequencies_of(work$design, length(work$masses))
  x <- vector_products(all_rows(work, work$masses / frequencies), directions)
  root <- pseudo_inverse(crossprod(x * sqrt(frequencies)), 0)$root
  x <- x %*% cbind(root, matrix(0, nrow(root), nrow(root) - ncol(root)))
  rows <- utils::head(order(rowSums(x^2), decreasing = TRUE), drawn_rows)
  x <- x[utils::head(rep(rows, pmin(frequencies[rows], drawn_rows)), drawn_rows), , drop = FALSE]
  # Rows of zeros make up the number in small data.
  x <- rbind(x, matrix(0, drawn_rows - nrow(x), ncol(x)))
  rest <- eigen(diag(ncol(x)) - crossprod(x), symmetric = TRUE)
  if (ncol(x) > 1L) {
    # These axes and signs are the same however the hypothesis is written.
    x <- x %*% rest$vectors
    x <- x * rep(ifelse(colSums(x^3) < 0, -1, 1), each = nrow(x))
  }
  list(x = x, rest = pmax(rest$values, 0))
}

# s' V^-1 s for each row s of `sums`, whose V is that row of `variances`, by Gaussian elimination.
quadratic_forms <- function(sums, variances) {
  k <- ncol(sums)
  dim(variances) <- c(nrow(sums), k, k)
  forms <- 0
  for (j in seq_len(k)) {
    forms <- forms + sums[, j]^2 / variances[, j, j]
    for (i in seq_len(k - j) + j) {
      multiples <- variances[, i, j] / variances[, j, j]
      sums[, i] <- sums[, i] - multiples * sums[, j]
      variances[, i, ] <- variances[, i, ] - multiples * variances[, j, ]
    }
  }
  forms
}

# Adds what score tests need: the pooled sandwich, with the `draws` of null_score_draws().
with_score_tests <- function(inference) {
  inference <- with_pooled_sandwich(inference)
  inference$pooled$draws <- null_score_draws(inference)
  inference
}
