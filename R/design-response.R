# What encode_response() gives and the rows' `weights`, or for binomial counts count_response().
read_response <- function(y, name, loss, weights, rows = NULL) {
  loss <- check_loss(loss)
  if (holds_counts(y, loss, weights)) {
    return(count_response(y, name, loss, weights, rows))
  }
  c(encode_response(y, name, loss, active_rows(weights), rows), list(weights = weights))
}

# Turns a response into the doubles that the loss takes, and picks the loss if it is NULL. Classes
# are coded from 0. Rows that are not `active` have no say in the classes or the checks, and get NA
# where the loss could not score them.
encode_response <- function(y, name, loss, active = NULL, rows = NULL) {
  y <- response_vector(y, name, rows)
  loss <- loss_for_response(check_loss(loss), y)
  classes <- NULL
  if (if (is.null(loss)) !is.double(y) else is_class_loss(loss)) {
    if (!is.null(active) && is.null(rows)) rows <- seq_along(y)
    counted <- if (is.null(active)) TRUE else active
    classes <- response_classes(y[counted], name, loss, rows[counted])
    if (is.null(loss)) loss <- default_loss(classes)
    y <- match_levels(y, classes) - 1
  } else {
    if (is.null(loss)) loss <- default_loss(NULL)
    y <- numeric_response(y, name, loss, active, rows)
  }
  list(y = y, classes = if (!is.null(classes)) as.character(classes), loss = loss)
}

# Doubles, logicals, text or a factor, with nothing missing.
response_vector <- function(y, name, rows) {
  if (!is.atomic(y) || is.null(y) || !is_one_column(y)) abort_not_vector(y, name)
  if (!is_categorical(y)) {
    return(check_finite(as.double(y), name, rows))
  }
  check_complete(y, name, rows)
  if (is.factor(y)) y else as.vector(y)
}

abort_not_vector <- function(y, name) {
  abort_data(
    "The response ", enumerate(name), " must be one vector, not ", describe_value(y), ". Only a ",
    "loss for two classes takes a matrix, of two columns: the successes and the failures. For ",
    "counts of more classes, give a row to each class and pass the counts as `weights`.",
    column = name
  )
}

numeric_response <- function(y, name, loss, active, rows) {
  if (is.factor(y) || is.character(y)) {
    check_no_bad_cells(y, name, rows)
    abort_data(
      "The ", describe_need(loss), " needs numbers, but the response ", enumerate(name),
      " holds text or classes such as ", enumerate(y[1L], "\""), ". ", text_advice,
      if (is.null(loss$subject)) " For classes, leave `loss` unset.",
      column = name
    )
  }
  check_support(as.double(y), name, loss, active, rows)
}

# What asks something of the response: the loss, or the `subject` that the user chose in its place.
describe_need <- function(loss) {
  if (is.null(loss$subject)) paste(format(loss), "loss") else loss$subject
}

# The numbers that each support leaves out, and what to tell the user.
numeric_supports <- list(
  real = NULL,
  nonnegative = list(excludes = function(y) y < 0, rule = "Counts and amounts cannot be negative"),
  positive = list(excludes = function(y) y <= 0, rule = "The response must be positive")
)

# Gives `y`, with NA in the rows that are outside the loss's support and not `active`.
check_support <- function(y, name, loss, active = NULL, rows = NULL) {
  support <- numeric_supports[[loss_support(loss)]]
  outside <- if (!is.null(support)) which(support$excludes(y))
  bad <- if (is.null(active)) outside else outside[active[outside]]
  if (length(bad) > 0L) {
    advice <- if (y[bad[1L]] == 0) zeros_advice
    rule <- paste0(support$rule, " under the ", describe_need(loss), ".", advice)
    abort_value(y, bad[1L], name, rows, rule)
  }
  if (length(outside) > 0L) y[outside] <- NA
  y
}

response_classes <- function(y, name, loss, rows) {
  classes <- observed_levels(y)
  subject <- paste("The response", enumerate(name))
  if (length(classes) < 2L) {
    abort_data(
      subject, " has only one class, ", enumerate(classes, "\""), ". A classifier needs two.",
      column = name
    )
  }
  check_class_count(y, classes, name, rows)
  if (identical(loss$support, "binary")) {
    if (length(classes) > 2L || (is.double(y) && !identical(classes, c(0, 1)))) {
      abort_data(
        subject, " has the values ", enumerate(classes, ""), ", but the ", format(loss), " loss ",
        "needs 0 and 1, or a factor with two levels. For more classes use ",
        "`loss = \"multinomial\"`. ", counts_advice,
        column = name
      )
    }
  } else if (is.double(y) && any(classes != round(classes))) {
    abort_data(subject, " holds fractions, not classes. Choose a loss for numbers.", column = name)
  }
  classes
}

# Refuses classes that are really measurements or identifiers.
check_class_count <- function(y, classes, name, rows) {
  if (is.character(y)) check_no_missing_marks(y, name, rows, classes)
  k <- length(classes)
  scattered <- k > 20L && k > length(y) / 2
  suspect <- if (is.character(y)) {
    k > 20L || (k > 2L && has_decimals(classes))
  } else {
    # Making a factor is how users say that they mean classes.
    is.factor(y) && (scattered || (k > 100L && has_decimals(classes)))
  }
  if (suspect) check_not_numbers(y, name, rows)
  if (scattered) {
    abort_data(
      "The response ", enumerate(name), " has ", format_count(k), " classes in ",
      count_of(length(y), "row"), ", too many to learn. Is it an identifier or a measurement?",
      column = name
    )
  }
}

# Codes the response of new rows as the fit's was: a list of `y` and, for binomial counts, the other
# fields of new_counts(). Missing values stay missing. `proportions` says whether it may hold those.
encode_new_response <- function(y, name, fit, proportions = has_trials(fit)) {
  counts <- new_counts(y, name, fit, proportions)
  if (!is.null(counts)) {
    counts
  } else if (is.null(fit$classes)) {
    y <- as_numbers(y, name)
    check_missing_or_finite(y, name)
    list(y = check_support(y, name, fit$loss))
  } else {
    if (!is_one_column(y)) abort_not_vector(y, name)
    list(y = as.integer(as_known_factor(y, fit$classes, name)) - 1)
  }
}

# The factor for `codes` into a fit's classes. That of an ordered response is ordered and has all
# its levels, so that the two can be compared.
predicted_classes <- function(codes, fit) {
  classes <- structure(as.integer(codes), levels = fit$classes, class = "factor")
  if (is_xy_fit(fit)) {
    response <- xy_response(fit$response, nrow(fit$x))
    ordered <- is.ordered(response)
  } else {
    types <- attr(fit$terms, "dataClasses")
    response <- fit$inputs$prototypes[[names(types)[1L]]]
    ordered <- types[[1L]] == "ordered"
  }
  if (!ordered) {
    return(classes)
  }
  as_factor(classes, if (is.ordered(response)) levels(response) else fit$classes, TRUE)
}
