# How a fit with groups is shown.

# The fit with its units of risk in the place of its rows: its groups, or the outcomes of its
# binomial counts. `unit` names what `nobs` counts.
by_unit <- function(fit) {
  if (has_groups(fit) || !has_trials(fit)) {
    return(by_group_or_row(fit))
  }
  replace(outcome_fit(fit), c("unit", "nobs"), list("trial", fit$ntrials))
}

# The fit with its groups, if it has any, in the place of its rows.
by_group_or_row <- function(fit) {
  groups <- fit$by_group
  if (!has_groups(fit)) {
    return(replace(fit, "unit", "row"))
  }
  fit[c("counts", "frequencies")] <- list(NULL)
  replace(fit, c("unit", "nobs", "row_names", "losses", "weights", "risk_weights"), list(
    "group", fit$ngroups, groups$group, groups$loss, groups$mass, groups$weight
  ))
}

describe_losses <- function(fit) {
  paste0(if (has_groups(fit)) "group-mean ", format(fit$loss), " losses")
}

# Where the rows are, to follow their count.
describe_places <- function(fit) {
  paste0(
    if (has_trials(fit)) paste0(" (", count_of(fit$ntrials, "trial"), ")"),
    if (has_groups(fit)) {
      paste(
        " in", count_of(fit$ngroups, "group"),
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
  if (is_sharded(fit)) paste(", from", describe_shards(fit$shards$data))
}

describe_dropped <- function(fit) {
  if (fit$ndropped > 0) {
    paste0(" (", stats::naprint(structure(seq_len(fit$ndropped), class = "omit")), ")")
  }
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
