# Predictions from anywhere, as lrisk_compare() scores them: by a loss, or as a portfolio's returns.

# The columns of the widest predictions, which say how many classes there are.
widest_predictions <- function(models) {
  values <- lapply(models, function(model) model$fields$prediction)
  values[[which.max(vapply(values, ncol, 0L))]]
}

# The loss that the response picks, where there is no fit to have one.
response_loss <- function(new) {
  y <- xy_response(new$y, NROW(new$y))
  widest <- widest_predictions(new$models)
  if (is_count_matrix(y)) {
    default_loss(trial_classes)
  } else {
    default_loss(if (is_categorical(y) || ncol(widest) > 1L) given_classes(y, widest))
  }
}

# A test set may lack a class, so the columns of the probabilities count too.
given_classes <- function(y, probabilities) {
  width <- max(ncol(probabilities), 2L)
  named <- if (ncol(probabilities) > 1L) colnames(probabilities)
  if (is.logical(y) && is.null(dim(y))) {
    c("FALSE", "TRUE")
  } else if (is.numeric(y) && width == 2L && all(y >= 0 & y <= 1 | is.matrix(y), na.rm = TRUE)) {
    trial_classes
  } else if (nlevels(y) == width) {
    levels(y)
  } else {
    seen <- as.character(observed_levels(y))
    check_class_count(y, seen, "y", NULL)
    if (all(seen %in% named)) named else seen
  }
}

# The `y`, `counts` and `classes` of the new rows, where no fit codes them.
given_response <- function(new, loss) {
  y <- Find(Negate(is.null), c(lapply(new$models, `[[`, "y"), list(new$y)))
  y <- xy_response(y, NROW(y))
  classes <- if (is_class_loss(loss)) given_classes(y, widest_predictions(new$models))
  if (length(classes) == 1L || length(classes) > 2L && loss_support(loss) == "binary") {
    abort_data(
      "The ", format(loss), " loss cannot score a response with the classes ",
      enumerate(classes, "\""), ". Make `y` a factor whose levels are the classes.",
      column = "y"
    )
  }
  coded_response(y, classes, loss)
}

coded_response <- function(y, classes, loss) {
  # The squared loss of a probability is half of Brier's score.
  if (is.null(classes) && nlevels(y) == 2L) y <- y == levels(y)[2L]
  coded <- encode_new_response(y, "y", list(classes = classes, loss = loss), proportions = TRUE)
  list(y = coded$y, counts = coded$counts, classes = classes)
}

# The `response` of the new rows, and the linear predictor `eta` that gives these predictions.
given_part <- function(model, name, response, loss) {
  values <- check_length(model$fields$prediction, name, length(response$y))
  classes <- response$classes
  if (!is.null(model$y)) response <- coded_response(model$y, classes, loss)
  if (ncol(values) > 1L || length(classes) > 2L) {
    values <- in_class_order(values, name, classes)
  } else if (loss_support(loss) == "classes") {
    values <- cbind(1 - values, values)
  }
  if (loss_support(loss) != "classes") values <- values[, ncol(values)]
  replace(response, "eta", list(given_predictor(values, name, response$y, loss)))
}

# Probabilities that were rounded to two places add up to 1 within this much for each class.
probability_rounding <- 0.005

# The columns in the order of the `classes`.
in_class_order <- function(values, name, classes) {
  if (ncol(values) != length(classes)) {
    abort_data(
      enumerate(name), " has ", count_of(ncol(values), "column"), ", but ",
      if (is.null(classes)) {
        "the response is numeric. Pass one column of predictions, and name `newdata`."
      } else {
        paste0("needs the probabilities of the classes ", enumerate(classes, "\""), ".")
      },
      column = name
    )
  }
  values <- values[, label_order(colnames(values), classes, "class", name), drop = FALSE]
  totals <- rowSums(values)
  off <- which(abs(totals - 1) > probability_rounding * ncol(values))
  if (length(off) > 0L) {
    abort_value(totals, off[1L], paste("The sum of", name), NULL, "Probabilities add up to 1.")
  }
  values / totals
}

# The link of predicted `means`, which are a vector or the probabilities of each class.
given_predictor <- function(means, name, y, loss) {
  is_probability <- loss$link %in% c(probability_links, "softmax")
  if (loss$link == "identity") {
    return(means)
  }
  outside <- which(means < 0 | is_probability & means > 1)
  if (length(outside) > 0L) {
    abort_value(means, outside[1L], name, NULL, paste0(
      "The ", format(loss), " loss cannot score that. Give predictions on the scale of the ",
      "response, as with `type = \"response\"`, or choose another `loss`."
    ))
  }
  observed <- if (is.matrix(means)) y == col(means) - 1L else y
  is_zero <- means %in% 0
  is_one <- means %in% 1 & is_probability & !is.matrix(means)
  warn_of_certainty(sum(is_zero & observed > 0 | is_one & observed < 1, na.rm = TRUE), name)
  scale <- if (is_probability) 1 else max(means, y, .Machine$double.eps, na.rm = TRUE)
  means[is_zero] <- .Machine$double.eps * scale
  means[is_one] <- 1 - .Machine$double.eps
  if (is.matrix(means)) log(means) else stats::make.link(loss$link)$linkfun(means)
}

warn_of_certainty <- function(count, name) {
  if (count > 0L) {
    warn(
      paste0(
        enumerate(name), " gives a probability of 0 to the observed outcome in ",
        count_of(count, "row"),
        ", whose loss would be infinite. It is scored as if the probability were 2e-16, which may ",
        "dominate its risk. Shrink such predictions a little toward their mean."
      ),
      "lrisk_certain_prediction"
    )
  }
}

# Predictions with nothing to be scored against are returns.
compares_returns <- function(new) {
  is_held <- function(x) is_portfolio(x) || is_predictions(x) && x$kind == "portfolio"
  is_bare <- function(x) is_predictions(x) && x$kind == "fit" && is.null(x$y)
  any(vapply(new$models, is_held, NA)) ||
    all(vapply(new$models, is_bare, NA), is.null(new$y), is.null(new$loss), is.null(new$data))
}

compare_returns <- function(new, spectrum, level) {
  unused <- names(Filter(Negate(is.null), new[c("y", "offset", "loss")]))
  if (length(unused) > 0L) {
    abort_argument(
      "Portfolios are scored by their returns, and take no ", enumerate(unused, last = "or"), "."
    )
  }
  returns <- Map(compared_returns, new$models, names(new$models), list(new$data))
  returns <- Map(check_length, returns, names(returns), length(returns[[1L]]))
  if (!any(vapply(new$models, is_portfolio, NA)) && !any(unlist(returns) < 0, na.rm = TRUE)) {
    abort_argument(
      "The values are never negative, so they do not look like returns. If they are predictions, ",
      "pass the response as `y`."
    )
  }
  parts <- lapply(returns, function(values) list(y = numeric(length(values)), eta = values))
  rows <- scored_rows(parts, check_loss("squared"), new)
  losses <- -do.call(cbind, unname(returns))[rows$rows, , drop = FALSE]
  data.frame(
    model = names(returns), mean_return = -held_out_risks(losses, rows, uniform()),
    paired_table(losses, rows, spectrum, level)
  )
}

compared_returns <- function(model, name, data) {
  if (is_portfolio(model)) {
    return(unname(stats::predict(model, data)))
  }
  if (!is_predictions(model) || !is.null(model$y) || ncol(model$fields$prediction) > 1L) {
    abort_argument(
      "A portfolio can be compared only with portfolios and vectors of returns, and ",
      enumerate(name), " is neither. For predictions, pass the response as `y`."
    )
  }
  drop(model$fields$prediction)
}
