# What lrisk_compare() is given to compare. Anything that is no fit or portfolio becomes
# *predictions*, a list with:
#   kind           "fit", "shortfall" or "portfolio": what would have made them
#   fields         a named list of numeric matrices with a row for each new row: the `prediction`,
#                  or the `quantile` and the `shortfall`
#   dates, labels  those of the rows, or NULL
#   in_time        whether they came in time order
#   y, loss, target  NULL, or those of a roll

new_predictions <- function(kind, fields, dates = NULL, labels = NULL, in_time = FALSE, y = NULL,
                            loss = NULL, target = NULL) {
  structure(as.list(environment()), class = "lrisk_predictions")
}

is_predictions <- function(x) {
  inherits(x, "lrisk_predictions")
}

is_portfolio <- function(x) {
  inherits(x, "lrisk_portfolio")
}

# From the `dots`, the `models` with a distinct name each, and any `p` and `tail`. Those two are no
# arguments of their own, so that a model can have either name. `expressions` are the dots as they
# were written.
compared_models <- function(dots, expressions) {
  labels <- if (is.null(names(dots))) character(length(dots)) else names(dots)
  # Beside anything but shortfalls, a vector that is called `p` holds predictions.
  takes_levels <- lengths(dots) == 1L | holds_shortfall(dots)
  is_setting <- labels == "p" & vapply(dots, is.numeric, NA) & takes_levels |
    labels == "tail" & vapply(dots, is.character, NA)
  models <- dots[!is_setting]
  expressions <- expressions[!is_setting]
  if (length(models) == 1L && identical(class(models[[1L]]), "list") && !is_pair(models[[1L]])) {
    models <- models[[1L]]
    expressions <- vector("list", length(models))
  }
  if (length(models) == 0L) abort_argument("lrisk_compare() needs at least one fit.")
  labels <- if (is.null(names(models))) character(length(models)) else names(models)
  for (i in seq_along(models)) {
    written <- if (is.name(expressions[[i]])) as.character(expressions[[i]]) else paste("fit", i)
    name <- if (nzchar(labels[i])) labels[i] else written
    models[[i]] <- check_compared(models[[i]], labels[i], name)
    labels[i] <- name
  }
  models <- stats::setNames(models, make.unique(labels, " "))
  settings <- dots[is_setting]
  list(models = models, p = settings[["p"]], tail = settings[["tail"]])
}

holds_shortfall <- function(x) {
  if (identical(class(x), "list") && !is_pair(x)) {
    return(any(vapply(x, holds_shortfall, NA)))
  }
  is_pair(x) || is_forecaster(x) || is_roll(x) && x$kind == "shortfall"
}

# `label` is the name of the argument or "", and `name` is what the table will call it.
check_compared <- function(model, label, name) {
  if (is_model(model)) {
    check_model(model)
  } else if (any(has_levels(model), is_portfolio(model), is_roll(model))) {
    upgrade(model)
  } else if (inherits(model, "lm")) {
    check_lm(model)
  } else {
    check_are_predictions(model, label)
    read_predictions(model, name)
  }
}

check_are_predictions <- function(x, label) {
  if (all(is.list(x), is.object(x), !inherits(x, not_model_classes))) {
    abort_argument(
      "lrisk_compare() takes fits from lrisk_fit(), lm(), glm() and mgcv::gam(), not ",
      describe_value(x), ". Pass its predictions for the new rows."
    )
  }
  is_by_row <- is_pair(x) || (is.atomic(x) || is.data.frame(x)) && NROW(x) > 1L
  if (nzchar(label)) {
    if (any(!is_by_row, is_misspelt(label))) abort_unknown(label, names(formals(lrisk_compare)))
  } else if (any(!is_by_row, has_categories(x))) {
    abort_argument(
      "lrisk_compare() takes fits, predictions, portfolios and rolls, not ", describe_value(x),
      ". Name `newdata` and `spectrum`."
    )
  }
}

not_model_classes <- c("data.frame", "lrisk_spectrum", "lrisk_loss", "family")

# Such a table is data, and not predictions.
has_categories <- function(x) {
  is.data.frame(x) && !is_pair(x) && any(vapply(without_dates(x), is_categorical, NA))
}

# Values by row under a misspelt name would pass for predictions. One slip, or letters in the wrong
# order, tells `weight` and `weigths` from a model that is called `weighted`.
is_misspelt <- function(label) {
  by_row <- c("newdata", "weights", "offset", "groups", "cluster")
  letters_of <- function(x) lapply(strsplit(x, ""), sort)
  any(label == "data", utils::adist(label, by_row) <= 1, letters_of(by_row) %in% letters_of(label))
}

pair_fields <- c("quantile", "shortfall")

is_pair <- function(x) {
  all(pair_fields %in% if (is.list(x)) names(x) else colnames(x))
}

read_predictions <- function(x, name) {
  if (is_pair(x)) {
    columns <- if (is.list(x)) as.list(x) else as.data.frame(series_values(x))
    fields <- paired_rows(as.list(columns)[pair_fields])
    if (!is.data.frame(x) && is.list(x)) x <- fields$quantile
  } else {
    fields <- list(prediction = without_dates(x))
  }
  new_predictions(
    if (length(fields) > 1L) "shortfall" else "fit", lapply(fields, prediction_matrix, name),
    table_dates(x), distinct_row_names(x), is_in_time_order(x)
  )
}

prediction_matrix <- function(x, name) {
  if (is.factor(x) || is.character(x)) {
    check_no_bad_cells(x, name)
    abort_data(
      enumerate(name), " holds classes or text. Pass the classes' probabilities, or numbers.",
      column = name
    )
  }
  x <- as_predictors(x, name)
  check_missing_or_finite(x, name)
  # tidymodels puts this before the name of each class.
  classes <- if (!is.null(colnames(x))) sub("^[.]pred_", "", colnames(x))
  matrix(x, nrow(x), dimnames = list(NULL, classes))
}

# Puts predictions in the order of the new rows, which is that of the data, or else of the response
# or of the first predictions. Without data, the other values by row follow too.
with_paired_predictions <- function(new) {
  given <- which(vapply(new$models, is_predictions, NA))
  if (length(given) == 0L) {
    return(new)
  }
  own <- lapply(new$models[given], function(x) c(x, list(count = nrow(x$fields[[1L]]))))
  wanted <- c(lapply(Filter(length, list(newdata = new$data, y = new$y)), describe_rows), own)[1L]
  for (k in seq_along(given)) {
    order <- row_order(own[[k]], wanted[[1L]], c(names(own)[k], names(wanted)))
    if (!is.null(order)) {
      new$models[[given[k]]]$fields <- lapply(own[[k]]$fields, function(values) {
        if (nrow(values) == length(order)) take_rows(values, order) else values
      })
    }
  }
  for (name in if (is.null(new$data)) c("weights", "groups", "cluster")) {
    new[name] <- list(in_row_order(new[[name]], name, wanted[[1L]], names(wanted)))
  }
  new
}
