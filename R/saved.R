# The formats of saved results. Every older one is still read.
#   1  A loss has only its name and parameter; upgrade_loss() adds the rest where it is used.
#   2  A loss also has its link, support and label. A fit has `counts`, `trial_weights`,
#      `outcome_weights` and `ntrials`, which are NULL unless it is of binomial counts. It also
#      has `variables` (see fit-variables.R) and `fixed_groups`; the groups of an older fit are
#      not fixed. Its `inputs` have `units` and `indirect`, and a matrix `x` may have
#      `column_types`. A bootstrap has `by_trial`, `block` and `strata`.
#   3  A fit has `lower`, `upper`, `constraints` and `binding`; `smooths`, `sp` and
#      `smooth_penalty`; and `search` and `iterates`. An older one is read as if they were NULL, and
#      its `smooth_penalty` 1. A shortfall has a fit's settings and a `link`, which
#      upgrade_shortfall() adds. A spectrum may have reversed parts. A cross-validation may have
#      `fits` in place of a `path`. Portfolios, frontiers, shortfalls at several levels, backtests
#      and clusterings begin here.
format_version <- 3L

# `noun` says what `result` is.
check_format <- function(result, noun) {
  if (!isTRUE(result$format_version %in% seq_len(format_version))) {
    abort_argument(
      "This ", noun, " was saved by a newer version of lrisk. Update the package to use it."
    )
  }
}
