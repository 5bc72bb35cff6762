# Rolls, as lrisk_compare() scores them: on the rows that they all predict.

# For new_rows(): `new` with predictions in the place of its rolls, and with all else by row cut to
# the rolled rows.
unroll <- function(new) {
  is_rolled <- vapply(new$models, is_roll, NA)
  rolls <- new$models[is_rolled]
  places <- common_places(rolls)
  first <- rolls[[1L]]
  shown <- take_rows(first$predictions, places[[1L]])
  wanted <- list(
    name = names(rolls)[1L], rows = shown$row, total = first$rows,
    dates = if (!is.null(first$dates)) take_dates(first$dates, places[[1L]])
  )
  for (name in c("data", "y", "offset", "weights", "groups", "cluster")) {
    x <- new[[name]]
    if (NROW(x) > 1L) {
      rows <- rolled_places(table_dates(x), NROW(x), wanted, sub("^data$", "newdata", name))
      new[[name]] <- take_rows(series_values(x), rows)
    }
  }
  for (name in names(Filter(is_predictions, new$models))) {
    new$models[[name]] <- at_rolled_rows(new$models[[name]], wanted, name)
  }
  new$models[is_rolled] <- Map(rolled_predictions, rolls, places)
  if (first$kind == "portfolio") {
    equal <- new_predictions("portfolio", list(prediction = cbind(shown$equal)))
    new$models[[utils::tail(make.unique(c(names(new$models), "equal"), " "), 1L)]] <- equal
  }
  with_rolled_defaults(new, Map(take_rows, lapply(rolls, `[[`, "predictions"), places), rolls)
}

# `tables` has the predictions of each of the `rolls` for the scored rows.
with_rolled_defaults <- function(new, tables, rolls) {
  own <- function(name) Filter(length, lapply(tables, `[[`, name))
  if (is.null(new$weights)) {
    new["weights"] <- list(
      common_values(own("weights"), "weights", is_proportional, "rows count equally")
    )
  }
  if (is.null(new$groups) && length(own("groups")) > 0L) {
    new["groups"] <- list(
      common_values(own("groups"), "groups", is_same_partition, "rows are scored")
    )
    for (name in if (!is.null(new$groups)) c("group_weights", "fixed_groups")) {
      if (is.null(new[[name]])) new[[name]] <- common_setting(lapply(rolls, `[[`, name), name)
    }
  }
  if (is.null(new$dependent)) new$dependent <- TRUE
  new
}

# For each roll, the places in its predictions of the rows that all have. Those are known by date,
# unless a roll has no dates, or several rows for one.
common_places <- function(rolls) {
  first <- rolls[[1L]]
  places <- Map(function(roll, name) {
    keys <- if (!is.null(roll$dates) && !is.null(first$dates)) date_keys(first$dates, roll$dates)
    if (is.null(keys) || any(vapply(keys, anyDuplicated, 0L) > 0L)) {
      if (roll$rows != first$rows) {
        abort_argument(
          enumerate(c(names(rolls)[1L], name)), " were rolled over different rows, which have no ",
          "distinct dates to be paired by. Roll both over the same data."
        )
      }
      keys <- list(first$predictions$row, roll$predictions$row)
    }
    match(keys[[1L]], keys[[2L]])
  }, rolls, names(rolls))
  shared <- which(do.call(stats::complete.cases, unname(places)))
  if (length(shared) == 0L) abort_argument("The rolls predict no date in common.")
  lapply(places, `[`, shared)
}

# The places of the `wanted` rows among `count` others with these `dates`, which `name` has.
rolled_places <- function(dates, count, wanted, name) {
  scored <- length(wanted$rows)
  if (!is.null(dates) && !is.null(wanted$dates) && !anyDuplicated(wanted$dates$values)) {
    order <- date_order(dates, wanted$dates, c(name, wanted$name))
    if (is.null(order)) seq_len(count) else order
  } else if (count == wanted$total) {
    wanted$rows
  } else if (count == scored) {
    seq_len(count)
  } else {
    abort_data(
      enumerate(name), " has ", count_of(count, "row"),
      ". To match rolling forecasts it needs dates, or the ",
      count_of(scored, "row"), " that are predicted, or all ", format_count(wanted$total), ".",
      column = name
    )
  }
}

at_rolled_rows <- function(model, wanted, name) {
  model$fields <- lapply(model$fields, function(values) {
    if (nrow(values) == 1L) {
      return(values)
    }
    take_rows(values, rolled_places(model$dates, nrow(values), wanted, name))
  })
  replace(model, c("dates", "labels"), list(NULL))
}

rolled_predictions <- function(roll, places) {
  table <- take_rows(roll$predictions, places)
  fields <- lapply(table[roll$fields], function(values) `rownames<-`(as.matrix(values), NULL))
  if (roll$kind == "portfolio") names(fields) <- "prediction"
  new_predictions(roll$kind, fields, y = table[["y"]], loss = roll$loss, target = roll$target)
}
