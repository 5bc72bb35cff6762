# Reads binomial counts in the two forms that glm() takes: a matrix of successes and failures, or
# proportions whose weights are the trials. design-trials.R says what a design keeps of them.

# A trial is coded as a 0/1 response is.
trial_classes <- c("0", "1")

# glm() warns of a count that is further than this from a whole number.
whole_count_tolerance <- 1e-3

counts_advice <- paste(
  "For binomial counts, give `cbind(successes, failures)`, or proportions with the trials as",
  "`weights`."
)

# Whether the response `y` stands for counts under `loss`, which may be NULL. Proportions that are
# all 0 or 1 are classes, and their weights are sampling weights.
holds_counts <- function(y, loss, weights) {
  if (is.null(loss) || loss_support(loss) != "binary") {
    return(is.null(loss) && is_count_matrix(y))
  }
  is_count_matrix(y) || has_fractions(y, weights)
}

# A matrix of another class, such as survival times, has two columns that are not counts.
is_count_matrix <- function(y) {
  is.matrix(y) && ncol(y) == 2L && (is.numeric(y) || is.logical(y)) &&
    (!is.object(y) || inherits(y, c("table", "ftable", "ts", "AsIs")))
}

has_fractions <- function(y, weights = NULL) {
  if (!is.double(y) || !is_one_column(y)) {
    return(FALSE)
  }
  y <- as.double(y)
  if (!is.null(weights)) y <- y[weights > 0]
  any(y != round(y), na.rm = TRUE)
}

#' Code binomial counts
#'
#' @param y A numeric matrix of successes and failures, or a numeric vector of proportions.
#' @param name A string: the response's name, for messages.
#' @param weights A checked numeric vector, or `NULL`.
#' @param rows A vector of the rows' labels, or `NULL`.
#' @return A list of the design's fields `y`, `weights`, `counts` and `trial_weights`. `y` is `NA`
#'   in a row that has no proportion. Missing values stay missing.
#' @noRd
encode_counts <- function(y, name, weights, rows = NULL) {
  check_storage(y, name)
  if (is_count_matrix(y)) {
    matrix_counts(y, name, weights, rows)
  } else {
    proportion_counts(as.double(y), name, weights, rows)
  }
}

matrix_counts <- function(y, name, weights, rows) {
  counts <- matrix(as.double(y), ncol = 2L)
  counted <- if (is.null(weights)) rep(TRUE, nrow(counts)) else weights > 0
  columns <- count_columns(y, name)
  for (j in 1:2) {
    check_missing_or_finite(counts[, j], columns[j], rows)
    negative <- which(counted & counts[, j] < 0)
    if (length(negative) > 0L) {
      abort_value(
        counts[, j], negative[1L], columns[j], rows,
        "Counts cannot be negative. The two columns are the successes and the failures."
      )
    }
  }
  counts[which(counts[, 1L] < 0 | counts[, 2L] < 0), ] <- 0
  counts <- whole_counts(counts, counted, columns, rows)
  trials <- rowSums(counts)
  list(
    y = replace(counts[, 1L] / trials, trials == 0, NA),
    weights = if (is.null(weights)) trials else trials * weights,
    counts = counts, trial_weights = weights
  )
}

# What to call the two columns.
count_columns <- function(y, name) {
  labels <- paste0(name, "[, ", 1:2, "]")
  named <- which(nzchar(colnames(y)))
  replace(labels, named, colnames(y)[named])
}

proportion_counts <- function(y, name, trials, rows) {
  y <- check_proportions(y, name, if (is.null(trials)) TRUE else trials > 0, rows)
  if (is.null(trials)) {
    abort_data(
      "The response ", enumerate(name), " holds proportions, but the number of trials is not ",
      "given. ", counts_advice,
      column = name
    )
  }
  counts <- trials * cbind(y, 1 - y, deparse.level = 0L)
  counts[trials == 0, ] <- 0
  columns <- paste("weights *", c(name, paste0("(1 - ", name, ")")))
  counts <- whole_counts(counts, trials > 0, columns, rows)
  list(y = y, weights = trials, counts = counts, trial_weights = NULL)
}

# Gives `y`, with NA in the rows that hold no proportion and are not `counted`.
check_proportions <- function(y, name, counted = TRUE, rows = NULL) {
  outside <- is.nan(y) | y < 0 | y > 1
  bad <- which(outside & counted)
  if (length(bad) > 0L) {
    advice <- paste("A proportion must be between 0 and 1.", counts_advice)
    abort_value(y, bad[1L], name, rows, advice)
  }
  replace(y, which(outside), NA)
}

# Removes rounding error from the counts, and warns of the first that is a true fraction.
whole_counts <- function(counts, counted, columns, rows) {
  trials <- rowSums(counts)
  whole <- round(counts)
  error <- abs(counts - whole)
  fractions <- which(counted & error > whole_count_tolerance * pmin(trials, 1), arr.ind = TRUE)
  if (nrow(fractions) > 0L) {
    place <- fractions[1L, , drop = FALSE]
    row <- if (is.null(rows)) place[1L] else rows[place[1L]]
    warn(
      paste0(
        enumerate(columns[place[2L]]), " is ", format(counts[place], digits = 15L), " in row ",
        format(row, scientific = FALSE), ", not a whole number of trials. Such counts are used as ",
        "they are, and standard errors take their sum for the size of the sample."
      ),
      "lrisk_fractional_counts",
      column = columns[place[2L]], row = row
    )
  }
  rounded <- which(error <= 8 * .Machine$double.eps * trials)
  replace(counts, rounded, whole[rounded])
}

# For rows that have been read, and warned of, before.
without_count_warnings <- function(code) {
  suppressWarnings(code, "lrisk_fractional_counts")
}

# What encode_response() gives, with the fields of encode_counts(), for the rows of a fit.
count_response <- function(y, name, loss, weights, rows) {
  response <- encode_counts(y, name, weights, rows)
  if (anyNA(response$counts)) {
    row <- which.max(is.na(rowSums(response$counts)))
    abort_value(rowSums(response$counts), row, name, rows, "Fix or remove such rows.")
  }
  if (sum(response$weights) == Inf) {
    abort_data("The trials of ", enumerate(name), " must have a finite sum.", column = name)
  }
  absent <- colSums(response$counts[response$weights > 0, , drop = FALSE]) == 0
  if (any(absent)) {
    abort_data(
      "The response ", enumerate(name), " has no ",
      if (all(absent)) "trials" else c("successes", "failures")[absent],
      ". A classifier needs both successes and failures.",
      column = name
    )
  }
  if (is.null(loss)) loss <- default_loss(trial_classes)
  c(response, list(classes = trial_classes, loss = loss))
}

# The fields of encode_counts() for new rows, or NULL if their response is not of counts. New
# proportions come without their trials, so they give `y` alone.
new_counts <- function(y, name, fit, proportions) {
  if (!identical(fit$classes, trial_classes) || loss_support(fit$loss) != "binary") {
    NULL
  } else if (is_count_matrix(y)) {
    encode_counts(y, name, NULL)
  } else if (proportions && has_fractions(y)) {
    list(y = check_proportions(as.double(y), name))
  }
}

# The proportion of no trials is 0 / 0. As in glm(), that is a missing value.
mark_empty_proportions <- function(frame) {
  y <- frame[[1L]]
  weights <- frame[["(weights)"]]
  if (is.numeric(weights) && is.double(y) && is.null(dim(y)) && anyNA(y)) {
    frame[[1L]][which(is.nan(y) & weights == 0)] <- NA
  }
  frame
}
