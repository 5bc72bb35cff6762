# What the engine needs to know of rows that are on workers. `team` is a design's `shards`.

# Workers use their own threads.
worker_control <- function(state, kernels) {
  list(threads = state$threads, kernels = kernels)
}

# Differences from the first worker's means keep a constant column's variance at 0.
sharded_moments <- function(team, control) {
  parts <- ask_team(team, "worker_moments", control$kernels)
  first <- parts[[1L]][, 1L]
  mean <- first + team_mean(team, lapply(parts, function(part) part[, 1L] - first))
  squares <- lapply(parts, function(part) part[, 2L] + (part[, 1L] - mean)^2)
  matrix(c(mean, team_mean(team, squares)), ncol = 2L)
}

team_mean <- function(team, parts) {
  Reduce(`+`, Map(`*`, parts, team$sizes / sum(team$sizes)))
}

worker_moments <- function(state, kernels) {
  design_moments(state$design, worker_control(state, kernels))
}

sharded_gram <- function(team, basis, control, rows) {
  counts <- lapply(ceiling(rows * team$rows / sum(team$rows)), list)
  team_mean(team, ask_team(team, "worker_gram", basis, control$kernels, each = counts))
}

worker_gram <- function(state, basis, kernels, rows) {
  design_gram(state$design, basis, worker_control(state, kernels), rows)
}

sharded_response_summary <- function(team, loss) {
  parts <- ask_team(team, "worker_response_summary")
  centres <- vapply(parts, `[[`, 0, "centre")
  spreads <- vapply(parts, `[[`, 0, "spread")
  if (loss$name == "poisson") {
    centre <- max(centres) + log(team_mean(team, exp(centres - max(centres))))
    return(list(centre = centre, spread = team_mean(team, spreads)))
  }
  centre <- stats::median(centres)
  list(centre = centre, spread = team_mean(team, spreads + abs(centres - centre)))
}

worker_response_summary <- function(state) {
  response_summary(state$design)
}

# The functions through which the core reaches the workers. open() starts a run and gives each
# worker's groups; exchange() is one round trip.
problem_team <- function(problem, design, settings) {
  team <- design$shards
  shared <- problem[c("basis", "shift", "width")]
  ask <- function(reached, ...) {
    withCallingHandlers(ask_team(team, ...), lrisk_worker_failed = function(error) {
      b <- settings$start
      if (length(reached) > 0L) b <- named_coefficients(reached, problem, design)
      if (!is.null(b)) abort_resumable(error, team$link, b)
    })
  }
  latest <- NULL
  list(
    open = function() {
      masses <- lapply(unit_masses(team), list)
      ask(latest, "worker_open", shared, settings$control$kernels, each = masses)
      if (is.null(team$groups)) vector("list", length(team$workers)) else team$groups$codes
    },
    exchange = function(requests, reached) {
      if (length(reached) > 0L) latest <<- reached
      ask(latest, "worker_answer", each = lapply(requests, list))
    }
  )
}

abort_resumable <- function(error, link, coefficients) {
  error$coefficients <- link$coefficients <- coefficients
  error$message <- paste0(
    error$message, "\nTo resume, first keep coef() of the old shards, which has the last ",
    "coefficients, and pass it as `start`."
  )
  stop(error)
}

# For each worker, the masses of its pieces of groups, or the mass of a row of weight 1.
unit_masses <- function(team) {
  groups <- team$groups
  if (is.null(groups)) {
    return(rep(list(1 / sum(team$sizes)), length(team$workers)))
  }
  Map(
    function(codes, size) groups$mass[codes] * size / groups$size[codes], groups$codes,
    groups$pieces
  )
}

worker_open <- function(state, shared, kernels, masses) {
  if (!is.null(state$session)) core_worker_close(state$session)
  design <- state$design
  groups <- state$groups
  if (is.null(groups) && !is.null(design$weights)) masses <- masses * design$weights
  problem <- c(design[c("x", "y", "weights", "offset", "loss")], shared, list(
    groups = groups$codes, group_weights = groups$size, masses = pmax(masses, 1e-100)
  ))
  state$session <- core_worker_open(problem, worker_control(state, kernels))
  NULL
}

worker_answer <- function(state, request) {
  core_worker_answer(state$session, request)
}

# The workers may have failed, in which case they hold nothing.
finish_shards <- function(team) {
  try(ask_team(team, "worker_finish"), silent = TRUE)
}

sharded_group_table <- function(team, result) {
  groups <- team$groups
  if (!is.null(groups)) {
    new_group_table(
      groups$labels, groups$rows, groups$mass, result$group_losses, result$group_risk_weights
    )
  }
}
