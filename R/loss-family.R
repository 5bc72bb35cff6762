# The built-in loss that a family of glm() stands for.

# As in glm(), a family may be given by its function.
is_family <- function(x) {
  inherits(x, "family") || (is.function(x) && any(c("link", "link.power") %in% names(formals(x))))
}

family_loss <- function(family) {
  if (is.function(family)) {
    family <- with_context(family(), "The family in `loss` failed", "lrisk_bad_argument")
  }
  check_plain_family(family)
  loss <- check_loss(variance_loss(family))
  # statmod writes links as powers.
  link <- switch(family$link, "mu^0" = "log", "mu^1" = "identity", family$link)
  if (!identical(link, loss$link)) {
    abort_unsupported(
      "No built-in loss has the family ", family$family, " with the link ", enumerate(link, "\""),
      ". ", if (is.null(loss)) "Write" else paste0("Use the link \"", loss$link, "\", or write"),
      " the loss with custom_loss()."
    )
  }
  loss
}

# mgcv's extended families hold only a starting value of the parameters that they estimate.
check_plain_family <- function(family) {
  is_string <- function(x) is.character(x) && length(x) == 1L
  plain <- is.list(family) && is_string(family$family) && is_string(family$link)
  if (!plain || inherits(family, "extended.family")) {
    abort_unsupported(
      "`loss` takes a family with one link and no parameter to estimate, as glm() does. Give the ",
      "parameter to one of the losses in ?losses, or write the loss with custom_loss()."
    )
  }
}
