# Reads the shards, makes their columns agree, and joins each worker's into one data frame.

# For each source: its `rows`, its `columns` without any rows, and which of them are `blank`.
worker_read <- function(state, read, arguments, sources, labels) {
  state$parts <- Map(read_source, sources, labels, list(read), list(arguments))
  state$labels <- labels
  lapply(state$parts, function(part) {
    list(
      rows = nrow(part), columns = lapply(part, take_rows, integer()),
      blank = vapply(part, is_blank, NA)
    )
  })
}

read_source <- function(source, label, read, arguments) {
  subject <- paste("The source", enumerate(label, "\""))
  warnings <- character()
  part <- withCallingHandlers(
    tryCatch(do.call(read, c(list(source), arguments), quote = TRUE), error = function(error) {
      if (is_time_limit(error)) stop(error)
      causes <- paste(c(conditionMessage(error), warnings), collapse = "; ")
      abort_source(label, subject, " could not be read: ", causes)
    }),
    warning = function(warning) {
      warnings <<- c(warnings, conditionMessage(warning))
      tryInvokeRestart("muffleWarning")
    }
  )
  for (text in warnings) warn(paste0(subject, " gave a warning: ", text), "lrisk_source_warning")
  if (is.null(part) || is.matrix(part)) part <- as.data.frame(part)
  if (!is.data.frame(part)) {
    abort_source(label, subject, " gave ", describe_value(part), ", not a data frame.")
  }
  twice <- unique(names(part)[duplicated(names(part))])
  if (length(twice) > 0L) {
    abort_source(label, subject, " has more than one ", enumerate(twice), ".", column = twice)
  }
  # Joining the shards can lose the class that says what is missing.
  columns <- lapply(mark_missing(part), series_values)
  structure(columns, class = "data.frame", row.names = .set_row_names(nrow(part)))
}

abort_source <- function(source, ..., column = NULL) {
  abort(paste0(...), "lrisk_bad_data", source = source, column = column)
}

# Readers give a column of missing values the type logical.
is_blank <- function(x) {
  is.logical(x) && is.null(dim(x)) && all(is.na(x))
}

# The columns that all shards will have, without any rows.
common_columns <- function(layouts, labels) {
  names <- names(layouts[[1L]]$columns)
  for (k in seq_along(layouts)) {
    check_same_names(names(layouts[[k]]$columns), names, labels[c(k, 1L)])
  }
  places <- lapply(layouts, function(layout) match(names, names(layout$columns)))
  columns <- lapply(seq_along(names), function(j) {
    own <- Map(function(layout, place) layout$columns[[place[j]]], layouts, places)
    blank <- unlist(Map(function(layout, place) layout$blank[[place[j]]], layouts, places))
    if (all(blank)) logical() else common_column(own[!blank], names[j], labels[!blank])
  })
  stats::setNames(columns, names)
}

check_same_names <- function(own, wanted, labels) {
  absent <- setdiff(wanted, own)
  extra <- setdiff(own, wanted)
  if (length(absent) + length(extra) > 0L) {
    differences <- c(
      if (length(absent) > 0L) paste("lacks", enumerate(absent)),
      if (length(extra) > 0L) paste("has", enumerate(extra))
    )
    abort_source(
      labels[1L], "The source ", enumerate(labels[1L], "\""), " ",
      paste(differences, collapse = ", and "), ", unlike ", enumerate(labels[2L], "\""),
      ". All shards need the same columns: check the file's header and separator, or choose the ",
      "columns in `read`.",
      column = c(absent, extra)
    )
  }
}

common_column <- function(columns, name, labels) {
  types <- vapply(columns, function(x) {
    if (inherits(x, "integer64")) "64-bit integers" else column_type(x)
  }, "")
  usual <- which.max(tabulate(match(types, types)))
  odd <- Position(function(type) type != types[usual], types)
  if (!is.na(odd)) {
    abort_source(
      labels[odd], enumerate(name), " holds ", types[odd], " in the source ",
      enumerate(labels[odd], "\""), ", but ", types[usual], " in ", enumerate(labels[usual], "\""),
      ". Give it one type in `read`, for example with `colClasses`, `dec` or `na.strings`.",
      column = name
    )
  }
  if (is.null(dim(columns[[1L]]))) join_values(columns, name) else columns[[1L]]
}

# Vectors of one type as one. Factors get the levels of all.
join_values <- function(parts, name) {
  parts <- unname(parts)
  if (!all(vapply(parts, is.factor, NA))) {
    parts <- lapply(parts, function(x) if (is.factor(x)) as.character(x) else x)
    return(if (length(parts) == 1L) parts[[1L]] else do.call(binder(parts[[1L]]), parts))
  }
  first <- parts[[1L]]
  levels <- merge_levels(lapply(parts, levels), is.ordered(first), name)
  structure(
    unlist(lapply(parts, function(x) as.integer(match_levels(x, levels)))),
    levels = levels, class = c(if (is.ordered(first)) "ordered", "factor"),
    contrasts = if (identical(levels(first), levels)) attr(first, "contrasts")
  )
}

binder <- function(x) {
  if (is.null(dim(x))) c else rbind
}

# The first order that agrees with every part: one part's own, that of numbers, or that of text.
merge_levels <- function(parts, ordered, name) {
  parts <- unique(parts)
  seen <- unique(unlist(parts))
  numbers <- suppressWarnings(as.numeric(seen))
  orders <- list(
    parts[[which.max(lengths(parts))]], if (!anyNA(numbers)) seen[order(numbers)],
    if (!ordered) sort(seen, na.last = TRUE)
  )
  agrees <- function(order) {
    unsorted <- vapply(parts, function(x) is.unsorted(match(x, order)), NA)
    length(order) == length(seen) && !any(unsorted)
  }
  found <- Find(agrees, orders)
  if (is.null(found) && ordered) {
    abort_data(
      "The shards do not agree on the order of the levels of ", enumerate(name),
      ". Give it the same `levels` in all.",
      column = name
    )
  }
  if (is.null(found)) seen else found
}

# Gives the means of the numeric columns.
worker_bind <- function(state, columns, labels) {
  rows <- vapply(state$parts, nrow, 0L)
  parts <- lapply(state$parts[rows > 0L], function(part) {
    stats::setNames(.subset(part, match(names(columns), names(part))), NULL)
  })
  state$parts <- NULL
  state$starts <- cumsum(c(0, rows))
  data <- columns
  for (j in seq_along(columns)[length(parts) > 0L]) {
    own <- lapply(parts, function(part) as_common_type(part[[j]], columns[[j]], names(columns)[j]))
    for (k in seq_along(parts)) parts[[k]][j] <- list(NULL)
    data[[j]] <- join_values(c(if (is.factor(columns[[j]])) columns[j], own), names(columns)[j])
  }
  if (is.null(data[[".source"]])) {
    data$.source <- structure(
      rep(match(state$labels, labels), rows), levels = labels, class = "factor"
    )
  }
  state$data <- structure(data, class = "data.frame", row.names = .set_row_names(sum(rows)))
  vapply(data[seq_along(columns)], function(x) {
    if (holds_numbers(x)) mean(unclass(x), na.rm = TRUE) else NA_real_
  }, 0)
}

as_common_type <- function(x, column, name) {
  if (is_blank(x)) {
    take_rows(column, rep(NA_integer_, length(x)))
  } else if (is.character(column) && is.factor(x)) {
    as.character(x)
  } else if (is.matrix(x)) {
    in_column_order(x, column, name)
  } else {
    x
  }
}

# A row that has the columns' types, for a fit to check new data against. It is no row of the data.
prototype_row <- function(columns, means) {
  means <- do.call(cbind, means)
  row <- lapply(seq_along(columns), function(j) {
    x <- take_rows(columns[[j]], NA_integer_)
    mean <- c(means[j, is.finite(means[j, ])], 1)[[1L]]
    if (holds_numbers(x)) `attributes<-`(rep(mean, length(x)), attributes(x)) else x
  })
  structure(row, names = names(columns), class = "data.frame", row.names = 1L)
}
