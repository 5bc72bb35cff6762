# Binomial counts, whose unit of risk is the trial. A design or a fit keeps the user's rows:
#   counts         a matrix of each row's successes and failures; NULL for any other response
#   trial_weights  NULL, or the sampling weight of each of a row's trials
#   y              the proportion of successes
#   weights        the trials times their sampling weight, which is the row's share of the mean
#
# Solvers and standard errors take *outcomes* instead: a row's successes as one weighted 0/1 row,
# and its failures as another. An outcome's `frequencies` is the number of trials that it stands
# for. A fit keeps their risk weights as `outcome_weights`, a matrix shaped as `counts`.

# Whether a fit, or its summary, is of counts. It also holds where the rows are on workers.
has_trials <- function(fit) {
  !is.null(fit[["ntrials"]])
}

# The number of trials that have weight, or NULL.
count_trials <- function(design) {
  UseMethod("count_trials")
}

#' @export
count_trials.default <- function(design) {
  if (!is.null(design$counts)) sum(design$counts[design$weights > 0, ])
}

# The outcomes that have weight, row by row: their `rows`, their `cells` in `counts`, and their `y`,
# `frequencies` and `weights`.
index_outcomes <- function(model) {
  places <- which(t(model$counts > 0 & model$weights > 0))
  rows <- (places + 1L) %/% 2L
  success <- places %% 2L
  cells <- cbind(rows, 2L - success, deparse.level = 0L)
  frequencies <- model$counts[cells]
  sampling <- if (is.null(model$trial_weights)) 1 else model$trial_weights[rows]
  list(
    rows = rows, cells = cells, y = as.double(success), frequencies = frequencies,
    weights = frequencies * sampling
  )
}

# `model` with the response of its `outcomes` in the place of its counts.
with_outcomes <- function(model, outcomes) {
  fields <- c("y", "weights", "frequencies")
  model[fields] <- outcomes[fields]
  model[c("counts", "trial_weights")] <- list(NULL)
  model
}

# The design of the outcomes. A design without counts is its own.
outcome_design <- function(design) {
  if (is.null(design$counts)) {
    return(design)
  }
  outcomes <- index_outcomes(design)
  with_outcomes(design_rows(design, outcomes$rows), outcomes)
}

# The fit as if it had been made on outcome_design(). A fit without counts is its own.
outcome_fit <- function(fit) {
  if (is.null(fit[["counts"]])) {
    return(fit)
  }
  outcomes <- index_outcomes(fit)
  eta <- fit$linear_predictors[outcomes$rows]
  fit[c("linear_predictors", "losses", "risk_weights")] <- list(
    eta, row_losses(fit$loss, outcomes$y, eta), fit$outcome_weights[outcomes$cells]
  )
  with_outcomes(fit, outcomes)
}

# Takes a solution on solver_design() back to the rows of `design`.
fold_outcomes <- function(solution, design) {
  if (is.null(design$counts)) {
    return(solution)
  }
  outcomes <- index_outcomes(design)
  eta <- unname(design_predictor(design, solution$coefficients))
  n <- length(outcomes$rows)
  eta[outcomes$rows] <- solution$linear_predictors[seq_len(n)]
  q <- matrix(0, length(eta), 2L)
  q[outcomes$cells] <- rowSums(matrix(solution$risk_weights, n))
  solution[c("linear_predictors", "losses", "risk_weights", "outcome_weights")] <- list(
    eta, mean_trial_losses(design$loss, design$y, eta), rowSums(q), q
  )
  solution
}

# Each row's mean loss over its trials, of which the proportion `y` are successes.
mean_trial_losses <- function(loss, y, eta) {
  unname(weigh_outcome_losses(loss, cbind(y, 1 - y), eta))
}

# For each row, the losses of a success and of a failure, summed with the two columns of `shares`.
weigh_outcome_losses <- function(loss, shares, eta) {
  n <- length(eta)
  losses <- cbind(row_losses(loss, rep(1, n), eta), row_losses(loss, rep(0, n), eta))
  # An outcome that did not occur adds nothing, even if its loss is infinite.
  losses[which(shares == 0)] <- 0
  rowSums(shares * losses)
}

# The `weights` argument that a matrix fit was given.
given_weights <- function(fit) {
  if (has_trials(fit) && NCOL(fit$response) == 2L) fit$trial_weights else fit$weights
}
