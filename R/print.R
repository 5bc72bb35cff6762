#' Print a fit
#'
#' Shows in words what was minimised, the coefficients, and whether the optimum is certified.
#'
#' @param x A fit from [lrisk_fit()] or [lrisk_fit_xy()].
#' @param digits A whole number: the significant digits to show.
#' @param ... Ignored.
#' @return `x`, invisibly.
#' @examples
#' print(lrisk_fit(dist ~ speed, cars), digits = 3)
#' @export
print.lrisk_fit <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  fit <- upgrade(x)
  print_heading(fit$call, describe_objective(fit))
  print_coefficients(fit, digits)
  cat("\n")
  writeLines(strwrap(c(
    describe_result(fit, digits), describe_binding(fit$binding, digits), describe_fixed_groups(fit),
    describe_cautions(fit)
  )))
  invisible(x)
}

print_heading <- function(call, objective) {
  writeLines(c("Call:", format_call(call), "", strwrap(objective), "", "Coefficients:"))
}

# do.call() puts whole data sets in a call.
format_call <- function(call) {
  for (i in seq_along(call)[-1L]) {
    value <- call[[i]]
    if (inherits(value, c("lrisk_spectrum", "lrisk_loss"))) {
      call[[i]] <- as.name(format(value))
    } else if (!is.language(value) && (is.recursive(value) || length(value) > 10L)) {
      call[[i]] <- placeholder(value)
    }
  }
  deparse(call, nlines = 10L)
}

describe_objective <- function(fit) {
  if (is_shortfall(fit)) {
    return(describe_shortfall(check_model(fit)))
  }
  paste0(
    "Minimises ", describe_spectrum(fit$spectrum, describe_losses(fit)),
    describe_tail(by_unit(fit)),
    if (fit$smoothing > 0) {
      paste0(", with ", fit$divergence, " smoothing of ", format(fit$smoothing, digits = 4L))
    },
    describe_penalty(fit), if (is_constrained(fit)) ", under constraints", ".",
    if (has_trials(fit)) {
      " Models the probability of a success."
    } else if (loss_link(fit$loss)$name %in% probability_links) {
      paste0(" Models the probability of ", enumerate(fit$classes[2L], "\""), ".")
    }
  )
}

describe_tail <- function(fit) {
  if (is_searched(fit)) {
    return(describe_left_out(fit))
  }
  p <- superquantile_level(fit$spectrum)
  if (is.na(p) || p %in% 0:1) {
    return(NULL)
  }
  weighted <- if (fit$unit == "group") fit$group_weights == "size" else fit$weighted
  if (weighted && is.null(fit$risk_weights)) {
    return(" (by weight)")
  }
  frequencies <- frequencies_of(fit, length(fit$weights))
  weights <- (fit$weights / frequencies)[fit$weights > 0]
  equal <- length(weights) == 0L || min(weights) >= (1 - 4 * .Machine$double.eps) * max(weights)
  # The size of the tail, in rows of the smallest weight.
  size <- (1 - p) * if (equal) fit$nobs else sum(fit$weights) / min(weights)
  if (size < 1 - 1e-9) {
    paste0(" (the tail is under one ", fit$unit, ", so this is the largest loss)")
  } else if (equal) {
    paste0(" (", count_of(round(size, 1L), fit$unit), ")")
  } else {
    paste0(" (by weight; ", count_of(sum(frequencies[fit$risk_weights > 0]), fit$unit), ")")
  }
}

describe_penalty <- function(fit) {
  if (fit$lambda > 0) {
    kind <- c("a ridge", "an elastic-net", "a lasso")[1L + (fit$l1_ratio > 0) + (fit$l1_ratio == 1)]
    paste0(
      ", plus ", kind, " penalty (lambda = ", format(fit$lambda, digits = 4L),
      if (!fit$l1_ratio %in% 0:1) paste(", l1_ratio =", format(fit$l1_ratio, digits = 4L)), ")"
    )
  }
}

describe_result <- function(fit, digits) {
  c(
    paste0(
      "Risk ", format(fit$risk, digits = digits),
      if (is_penalised(fit)) paste(" and objective", format(fit$objective, digits = digits)),
      " on ", count_of(fit$nobs, "row"), describe_places(fit),
      describe_dropped(fit), "."
    ),
    describe_convergence(fit)
  )
}

describe_convergence <- function(result) {
  if (is_searched(result)) {
    return(describe_search(result))
  }
  paste0(
    if (result$converged) "Converged" else "Not converged", ": relative duality gap ",
    format(result$gap, digits = 2L), " after ", count_of(result$iterations, "iteration"), "."
  )
}

# For a result of many `points`.
describe_gaps <- function(result) {
  paste0(
    if (result$converged) "All" else paste("Only", sum(result$points$converged)),
    " converged; the largest relative duality gap is ", format(result$gap, digits = 2L), "."
  )
}

describe_cautions <- function(fit) {
  found <- fit$diagnostics
  aliased <- coefficient_names(fit)[is.na(as.matrix(fit$coefficients)[, 1L])]
  c(
    if (length(aliased) > 0L) paste0("Aliased with other columns: ", enumerate(aliased), "."),
    if (length(found$separation) > 0L) {
      paste0("Separation: no finite optimum exists for ", enumerate(found$separation), ".")
    },
    if (isTRUE(found$collapsed)) "Collapsed: the best classifier for this tail is a constant.",
    if (length(found$not_unique) > 0L) {
      paste0("Not unique: other values for ", enumerate(found$not_unique), " do equally well.")
    }
  )
}
