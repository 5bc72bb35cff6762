# How a fit with groups is shown.

# The fit with its units of risk in the place of its rows: its groups, or the outcomes of its
# binomial counts. `unit` names what `nobs` counts.
by_unit <- function(fit) {
  if (!is.null(fit$by_group) || !has_trials(fit)) {
    return(by_group_or_row(fit))
  }
  replace(outcome_fit(fit), c("unit", "nobs"), list("trial", fit$ntrials))
}

# The fit with its groups, if it has any, in the place of its rows.
by_group_or_row <- function(fit) {
  groups <- fit$by_group
  if (is.null(groups)) {
    return(replace(fit, "unit", "row"))
  }
  fit[c("counts", "frequencies")] <- list(NULL)
  replace(fit, c("unit", "nobs", "row_names", "losses", "weights", "risk_weights"), list(
    "group", nrow(groups), groups$group, groups$loss, groups$mass, groups$weight
  ))
}

describe_losses <- function(fit) {
  paste0(if (!is.null(fit$by_group)) "group-mean ", format(fit$loss), " losses")
}

# Where the rows are, to follow their count.
describe_places <- function(fit) {
  paste0(
    if (has_trials(fit)) paste0(" (", count_of(fit$ntrials, "trial"), ")"),
    if (!is.null(fit$by_group)) {
      paste(
        " in", count_of(nrow(fit$by_group), "group"),
        if (fit$group_weights == "size") "weighted by size" else "of equal weight"
      )
    },
    describe_source(fit)
  )
}

describe_fixed_groups <- function(fit) {
  if (has_fixed_groups(fit)) {
    paste(
      "The groups are taken as fixed, and their", if (has_trials(fit)) "trials" else "rows",
      "as the sample. If the groups are a sample of many, set `fixed_groups = FALSE`."
    )
  }
}

describe_source <- function(fit) {
  UseMethod("describe_source", design_prototype(fit))
}

#' @export
describe_source.default <- function(fit) {
  NULL
}

print_groups <- function(groups, count, digits) {
  shown <- utils::head(groups[order(groups$loss, decreasing = TRUE), ], count)
  if (nrow(shown) > 0L) {
    cat(
      "\nLoss by group", if (nrow(shown) < nrow(groups)) paste(", the worst", nrow(shown)), ":\n",
      sep = ""
    )
    print(shown, digits = digits, row.names = FALSE)
  }
  numbers <- signif(c(range(groups$loss), sum(groups$mass * groups$loss)), digits)
  cat(
    "Group losses run from ", numbers[1L], " to ", numbers[2L], ", with mean ", numbers[3L], ".\n",
    sep = ""
  )
}

# The groups by increasing loss. Names are shown for as many as fit.
plot_groups <- function(fit, parameters, env) {
  if (is.null(fit$by_group)) abort_argument("`type = \"groups\"` needs a fit with `groups`.")
  units <- by_unit(fit)
  rank <- order(units$losses)
  tail <- in_tail(units)[rank]
  mean <- sum(units$weights * units$losses)
  named <- units$nobs <= 60L
  draw_plot(seq_along(rank), units$losses[rank], parameters, list(
    main = format(fit$spectrum), xlab = if (named) "" else "Group, by increasing loss",
    ylab = paste0("Mean loss (", format(fit$loss), ")"), xaxt = if (named) "n" else "s",
    ylim = range(units$losses, fit$risk), pch = ifelse(tail, 19L, 1L),
    col = ifelse(tail, tail_colour, "grey55")
  ))
  if (named) {
    labels <- units$row_names[rank]
    long <- which(nchar(labels, allowNA = TRUE) > 12L)
    labels[long] <- paste0("..", substring(labels[long], nchar(labels[long]) - 9L))
    graphics::axis(1L, seq_along(rank), labels, las = 2L, cex.axis = 0.7, gap.axis = -1)
  }
  graphics::abline(h = c(fit$risk, mean), lty = 1:2, col = c(tail_colour, "grey40"))
  graphics::legend(
    "topleft", c("Risk", "Mean"), lty = 1:2, col = c(tail_colour, "grey40"), bg = "white"
  )
}
