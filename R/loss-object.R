# What R knows of a loss. Its values and derivatives come from the core, which finds it by `name`.

#' A loss
#'
#' It holds no code of this package, so that a saved fit takes later corrections.
#'
#' @param name A string: the name under which the core registers it.
#' @param parameter A number, or 0 if it has none.
#' @param link A string that `find_link_function()` knows. It also decides where a fit starts.
#' @param support A string: the responses that it takes. It is `"binary"`, `"classes"`, or a name
#'   in `numeric_supports`.
#' @param label A string to print.
#' @noRd
new_loss <- function(name, parameter = 0, link = "identity", support = "real", label = NULL) {
  if (is.null(label)) label <- if (parameter > 0) sprintf("%s(%.15g)", name, parameter) else name
  loss <- list(name = name, parameter = parameter, link = link, support = support, label = label)
  class(loss) <- "lrisk_loss"
  loss
}

# The signed residual, for portfolios and for Rockafellar's regression. A fit has no use for it.
linear_loss <- function() {
  new_loss("linear")
}

#' @rdname losses
#' @export
format.lrisk_loss <- function(x, ...) {
  upgrade(x)$label
}

#' @rdname losses
#' @export
print.lrisk_loss <- function(x, ...) {
  cat("Loss: ", format(x), "\n", sep = "")
  invisible(x)
}

# NULL stays NULL: the response then picks the loss.
check_loss <- function(loss) {
  if (is.null(loss)) {
    return(NULL)
  }
  if (inherits(loss, "lrisk_loss")) {
    return(upgrade(loss))
  }
  if (is.character(loss) && length(loss) == 1L) {
    name <- if (loss %in% names(loss_aliases)) loss_aliases[[loss]] else loss
    if (name %in% names(named_losses)) {
      return(named_losses[[name]]())
    }
  }
  if (is_family(loss)) {
    return(family_loss(loss))
  }
  constructors <- sort(grep("^loss_", getNamespaceExports(topenv()), value = TRUE))
  abort_argument(
    "`loss` must be ", paste0("\"", names(named_losses), "\", ", collapse = ""),
    paste0(constructors, "(), ", collapse = ""), "custom_loss() or a family, not ",
    describe_value(loss), "."
  )
}

# A custom loss takes classes as well as numbers, so its response settles its support.
loss_for_response <- function(loss, y) {
  if (is_custom_loss(loss) && is_categorical(y)) loss$support <- "binary"
  loss
}

# unique() would not look at the values that the functions of a custom loss keep.
distinct_losses <- function(losses) {
  same <- function(a, b) isTRUE(all.equal(a, b, tolerance = 0))
  first <- vapply(losses, function(a) Position(function(b) same(a, b), losses), 0L)
  losses[unique(first)]
}

loss_link <- function(loss) {
  find_link_function(loss$link)
}

loss_support <- function(loss) {
  .subset2(loss, "support")
}

is_class_loss <- function(loss) {
  loss_support(loss) %in% c("binary", "classes")
}

is_residual_loss <- function(loss) {
  core_loss_traits(loss)$of_residual
}

is_nonsmooth <- function(loss) {
  core_loss_traits(loss)$kink > 0
}

aims_at_tail <- function(loss) {
  loss$name %in% c("quantile", "expectile") && !is_custom_loss(loss)
}

has_linear_tails <- function(loss) {
  all(is.finite(core_loss_traits(loss)$tails))
}

# How many linear predictors a row has, in a design or a fit.
predictor_width <- function(model) {
  if (loss_support(model$loss) == "classes") length(model$classes) else 1L
}

# From the linear predictor to the scale of the response.
inverse_link <- function(loss, eta) {
  loss_link(loss)$inverse(eta)
}

# Whether the second of two classes is the more probable. Without probabilities, whether it has the
# smaller loss.
is_second_class <- function(loss, eta) {
  if (loss_link(loss)$name %in% probability_links) {
    return(inverse_link(loss, eta) > 0.5)
  }
  row_losses(loss, rep(1, length(eta)), eta) < row_losses(loss, rep(0, length(eta)), eta)
}

# Each row's loss, or NA where its response or a predictor is missing.
row_losses <- function(loss, y, eta) {
  rows <- which(stats::complete.cases(y, eta))
  losses <- rep(NA_real_, length(y))
  if (length(rows) > 0L) losses[rows] <- core_losses(loss, y[rows], take_rows(eta, rows))
  losses
}

# A link has a `name`, an `inverse` that takes linear predictors to the scale of the response, and
# that inverse's `derivative`.

# The links of make.link() for a probability, and those for other means but the identity.
probability_links <- c("logit", "probit", "cloglog", "cauchit")
mean_links <- c("log", "inverse", "sqrt", "1/mu^2")

softmax <- function(eta) {
  odds <- exp(eta - eta[cbind(seq_len(nrow(eta)), max.col(eta, "first"))])
  odds / rowSums(odds)
}

# make.link() keeps means 2e-16 from their limits, which would spoil responses in small units.
unclamped_links <- list(
  identity = list(inverse = identity, derivative = function(eta) 1),
  logit = list(inverse = function(eta) 1 / (1 + exp(-eta)), derivative = stats::dlogis),
  log = list(inverse = exp, derivative = exp),
  softmax = list(inverse = softmax, derivative = NULL)
)

find_link_function <- function(name) {
  link <- unclamped_links[[name]]
  if (is.null(link)) {
    made <- stats::make.link(name)
    link <- list(inverse = made$linkinv, derivative = made$mu.eta)
  }
  c(list(name = name), link)
}
