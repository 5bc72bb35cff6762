# Draws the samples of a block of replicates, and applies the estimators to them.
#
# A *case* is one generator, estimator and size; study_cases() numbers them. *Results* are a list:
#   numbers     the replicates that they cover
#   rows        columns with an element for each estimate: case, replicate, term, and the figures
#   conditions  columns with an element for each failure or warning: case, failed, message

# From this size on, a sample is drawn by the Mersenne Twister. That takes microseconds to seed, but
# draws twice as fast as L'Ecuyer-CMRG.
min_twister_size <- 250L

#' A seed for each sample of a study
#'
#' Each is a random point in the period of L'Ecuyer-CMRG, 2^191, so their streams do not meet. A
#' call of `new_streams()` for so many would take a tenth as long as a simple study.
#'
#' @param stream A stream from `new_streams()`, which draws them.
#' @param samples,reps Whole numbers: the samples of one replicate, and the replicates.
#' @return An integer array with a value of `.Random.seed` for each sample and replicate.
#' @noRd
sample_seeds <- function(stream, samples, reps) {
  shape <- c(length(stream), samples, reps)
  seeds <- as.integer(with_stream(stream, stats::runif(prod(shape), 1, .Machine$integer.max)))
  dim(seeds) <- shape
  seeds[1L, , ] <- stream[1L]
  seeds
}

# The cases in the order of a study's table, in which the size changes fastest.
study_cases <- function(plan) {
  sizes <- length(plan$n)
  pairs <- length(plan$generators) * length(plan$estimators)
  list(
    design = rep(names(plan$generators), each = length(plan$estimators) * sizes),
    estimator = rep(names(plan$estimators), length(plan$generators), each = sizes),
    n = rep(plan$n, pairs)
  )
}

#' Run a block of replicates
#'
#' @param block A list of the replicates' `numbers` and their `seeds`, from `sample_seeds()`.
#' @param plan A list of the `generators`, `estimators`, sizes `n` and `level`.
#' @return Results, as described at the top of this file.
#' @noRd
run_block <- function(block, plan) {
  cases <- study_cases(plan)
  parts <- list()
  count <- length(block$numbers)
  owners <- rep(seq_len(count), each = nrow(block$seeds))
  with_stream(block$seeds[, 1L, 1L], for (design in names(plan$generators)) {
    for (n in plan$n) {
      seeds <- split_by_code(block$seeds[, length(parts) + 1L, ], owners, count)
      slots <- fill_slots(seeds, plan$generators[[design]], n, plan$estimators, plan$level)
      own <- which(cases$design == design & cases$n == n)
      parts <- c(parts, list(slot_results(slots, own, block$numbers)))
    }
  })
  bind_results(parts)
}

# The results of a block whose process ended with this `message`.
failed_block <- function(block, plan, message) {
  cases <- seq_along(study_cases(plan)$n)
  count <- length(cases) * length(block$numbers)
  slots <- list(estimates = vector("list", count), errors = rep(message, count))
  slot_results(slots, cases, block$numbers)
}

#' Apply the estimators to a sample from each seed
#'
#' Handlers cost more than a simple estimator does. So they are set once, and after an error the
#' loop is entered again at the next slot. For the same reason the loop calls few functions.
#'
#' @param seeds A list of integer vectors: values of `.Random.seed`.
#' @param generate,n A function, and the whole number to call it with.
#' @param estimators A list of functions.
#' @param level A number: the level of the intervals.
#' @return A list. `estimates`, `spreads` (see `read_estimate()`) and `errors` have a *slot* for
#'   each seed and estimator, with the estimator changing fastest. `warned` has the slot of each
#'   of the `warnings`.
#' @noRd
fill_slots <- function(seeds, generate, n, estimators, level) { # nolint: cyclocomp_linter.
  width <- length(estimators)
  total <- width * length(seeds)
  estimates <- spreads <- vector("list", total)
  errors <- rep(NA_character_, total)
  warned <- integer()
  warnings <- character()
  workspace <- globalenv()
  twister <- if (n >= min_twister_size) twister_state(seeds[[1L]])
  # The estimator `k` is at work on this `sample`, for this `slot`.
  slot <- sample <- 0L
  k <- width
  drawing <- FALSE
  note_warning <- function(warning) {
    warned[length(warned) + 1L] <<- slot
    warnings[length(warned)] <<- conditionMessage(warning)[1L]
    tryInvokeRestart("muffleWarning")
  }
  note_error <- function(error) {
    if (is_time_limit(error)) stop(error)
    lost <- if (drawing) slot + seq_len(width) - 1L else slot
    errors[lost] <<- conditionMessage(error)[1L]
    slot <<- max(lost)
    if (drawing) k <<- width
  }
  while (slot < total) {
    tryCatch(error = note_error, withCallingHandlers(warning = note_warning, while (slot < total) {
      slot <- slot + 1L
      k <- k + 1L
      if (k > width) {
        k <- 1L
        sample <- sample + 1L
        workspace$.Random.seed <- if (is.null(twister)) seeds[[sample]] else twister
        if (!is.null(twister)) set.seed(seeds[[sample]][2L])
        drawing <- TRUE
        data <- generate(n)
        drawing <- FALSE
      }
      value <- estimators[[k]](data)
      if (!is.double(value) || is.object(value) || is.array(value)) {
        read <- read_estimate(value, level)
        spreads[slot] <- list(read$spread)
        value <- read$estimate
      }
      estimates[[slot]] <- value
    }))
  }
  list(
    estimates = estimates, spreads = spreads, errors = errors, warned = warned, warnings = warnings
  )
}

# A state of the Mersenne Twister, with the other methods of this `seed`. To put it in place is a
# quicker way to choose the generator than set.seed(kind = ).
twister_state <- function(seed) {
  with_stream(seed, {
    RNGkind("Mersenne-Twister")
    globalenv()$.Random.seed
  })
}

# The results in `slots`, which run through these `cases` for each of the replicates' `numbers`.
slot_results <- function(slots, cases, numbers) {
  counts <- lengths(slots$estimates)
  slot <- rep.int(seq_along(counts), counts)
  estimate <- unlist(slots$estimates)
  term <- estimate_terms(names(estimate), counts)
  estimate <- as.double(estimate)
  estimate[!is.finite(estimate)] <- NA
  spread <- matrix(NA_real_, 3L, length(slot))
  spread[, lengths(slots$spreads)[slot] > 0L] <- as.double(unlist(slots$spreads))

  errors <- slots$errors
  empty <- is.na(errors) & tabulate(slot[!is.na(estimate)], length(counts)) == 0L
  errors[empty] <- "The estimate is not finite."
  failed <- which(!is.na(errors))
  case_of <- function(slots) cases[(slots - 1L) %% length(cases) + 1L]
  list(
    numbers = numbers,
    rows = list(
      case = case_of(slot), replicate = numbers[(slot - 1L) %/% length(cases) + 1L], term = term,
      estimate = estimate, std.error = spread[1L, ], conf.low = spread[2L, ],
      conf.high = spread[3L, ]
    ),
    conditions = list(
      case = case_of(c(failed, slots$warned)),
      failed = rep(c(TRUE, FALSE), c(length(failed), length(slots$warned))),
      message = c(errors[failed], slots$warnings)
    )
  )
}

#' Name the terms of several estimates
#'
#' @param labels `NULL`, or a character vector: the names that the estimates came with, end to end.
#' @param counts An integer vector: the length of each estimate.
#' @return A character vector, in which one estimate's terms are distinct.
#' @noRd
estimate_terms <- function(labels, counts) {
  if (is.null(labels)) labels <- character(sum(counts))
  blank <- is.na(labels) | !nzchar(labels)
  if (all(counts <= 1L)) {
    return(replace(labels, blank, "estimate"))
  }
  owner <- rep.int(seq_along(counts), counts)
  labels[blank] <- paste0("estimate", ifelse(counts[owner] > 1L, sequence(counts), "")[blank])
  pairs <- match(labels, labels) + as.double(length(labels)) * owner
  if (anyDuplicated(pairs) > 0L) stats::ave(labels, owner, FUN = make.unique) else labels
}

# The results of several blocks as one.
bind_results <- function(parts) {
  if (length(parts) == 1L) {
    return(parts[[1L]])
  }
  bind <- function(field) bind_columns(lapply(parts, `[[`, field))
  numbers <- which(tabulate(unlist(lapply(parts, `[[`, "numbers"))) > 0L)
  list(numbers = numbers, rows = bind("rows"), conditions = bind("conditions"))
}
