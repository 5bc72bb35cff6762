# The spectrum of a fit that was given none. At a constant fit the losses of equal responses tie, so
# the L-risk has a kink there, which a steep spectrum never leaves. Discrete responses therefore get
# a mild one.

# The settings with a `spectrum`. If that was picked here, `spectrum_reason` says why.
with_default_spectrum <- function(settings, design) {
  if (!is.null(settings$spectrum)) {
    return(settings)
  }
  discrete <- if (!aims_at_tail(design$loss)) discrete_kind(design)
  picked <- if (aims_at_tail(design$loss)) {
    list(uniform(), "a loss that already targets a tail")
  } else if (is.null(discrete)) {
    list(superquantile(0.9), "a continuous response")
  } else {
    list(esrm(1), discrete)
  }
  replace(settings, c("spectrum", "spectrum_reason"), picked)
}

# The settings with a `spectrum` that may be another than the one that was picked.
with_fit_spectrum <- function(settings, spectrum) {
  if (!identical(spectrum, settings$spectrum)) settings["spectrum_reason"] <- list(NULL)
  replace(settings, "spectrum", list(spectrum))
}

# A response has few values if it has no more than this many, and the rows repeat them this often.
few_values <- 20L
least_repeats <- 3
# Ties at an end of the response's range matter once they could fill the tail of the default
# superquantile. Those inside it must hold a larger share. A handful of rows may tie by chance.
end_tie_share <- 0.1
inner_tie_share <- 0.25
least_tied_rows <- 10

# In what way the response is discrete, in words, or NULL.
discrete_kind <- function(design) {
  if (is_class_loss(design$loss)) {
    return("classes")
  }
  if (design$loss$name %in% c("poisson", "negbin")) {
    return("counts")
  }
  ties <- response_ties(design)
  # Weights count as repeats of the lightest row.
  rows <- ties$masses / ties$least
  shares <- ifelse(ties$values %in% range(ties$values), end_tie_share, inner_tie_share)
  total <- ties$total / ties$least
  if (length(rows) <= few_values && total >= least_repeats * length(rows)) {
    "a response with few values"
  } else if (any(rows >= pmax(shares * total, least_tied_rows))) {
    "a response with many ties"
  }
}

# The least and the greatest of the response's distinct `values` and the commonest others, with
# their `masses`; the `total` of the rows' weights, and the `least` of those.
response_ties <- function(design) {
  UseMethod("response_ties")
}

# So many values are enough to show that there are not few, and to find any that many rows share.
listed_values <- 100L
# Of more rows than this, an evenly spaced sample lists the values to count.
tie_sample_rows <- 5000L

#' @export
response_ties.default <- function(design) {
  active <- active_rows(design$weights)
  y <- if (is.null(active)) design$y else design$y[active]
  weights <- if (is.null(active)) design$weights else design$weights[active]
  sampled <- y[seq.int(1L, length(y), by = ceiling(length(y) / tie_sample_rows))]
  distinct <- unique(sampled)
  common <- utils::head(distinct[order(-tabulate(match(sampled, distinct)))], listed_values)
  values <- unique(c(min(y), max(y), common, y[which.max(weights)]))
  places <- match(y, values)
  # The rest of a response with few values is listed too.
  if (length(values) < listed_values && anyNA(places)) {
    values <- c(values, utils::head(unique(y[is.na(places)]), listed_values))
    places <- match(y, values)
  }
  listed <- which(!is.na(places))
  list(
    values = values,
    masses = if (is.null(weights)) {
      tabulate(places, length(values))
    } else {
      group_sums(weights[listed], places[listed])
    },
    total = if (is.null(weights)) length(y) else sum(weights),
    least = if (is.null(weights)) 1 else min(weights)
  )
}

#' @export
response_ties.sharded_design <- function(design) {
  parts <- ask_cluster(design$shards, "worker_response_ties")
  field <- function(name) unlist(lapply(parts, `[[`, name))
  values <- unique(field("values"))
  list(
    values = values, masses = group_sums(field("masses"), match(field("values"), values)),
    total = sum(field("total")), least = min(field("least"))
  )
}

worker_response_ties <- function(state) {
  response_ties(state$design)
}
