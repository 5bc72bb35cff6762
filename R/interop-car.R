# Methods for the package car. Its default methods need the coefficients as a vector, so these serve
# multinomial fits and leave the others to it. See ?lrisk_reporting.

# nolint start: object_name_linter.

#' @exportS3Method car::Anova
Anova.lrisk_fit <- function(mod, type = c("II", "III", 2, 3), ..., vcov. = NULL) {
  if (!is.matrix(mod$coefficients)) {
    return(NextMethod())
  }
  check_foreign_dots(..., .fixed = list(test.statistic = "Chisq"))
  fit <- check_model(mod, "mod")
  type <- check_choice(as.character(type), "type", c("II", "III", "2", "3"))
  inference <- fit_inference(fit, vcov., parent.frame())
  labels <- term_labels(fit)
  table <- test_terms(fit, labels, inference)
  if (type %in% c("III", "3") || is_xy_fit(fit)) {
    return(table)
  }
  # A test of type II leaves out the interactions that contain the term.
  for (label in labels[!is.na(table$Chisq)]) {
    within <- containing_terms(fit$terms, label)
    if (length(within) > 0L) {
      statistic <- joint_wald(fit, c(label, within), inference) - joint_wald(fit, within, inference)
      p <- stats::pchisq(statistic, table[label, "Df"], lower.tail = FALSE)
      table[label, -1L] <- c(statistic, p)
      attr(table, "heading") <- "Tests of each term, given those that do not contain it:\n"
      if (!is.null(attr(table, "method"))) attr(table, "method")[label] <- "Wald"
    }
  }
  table
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.lrisk_fit <- function(model, ..., vcov. = NULL) {
  if (!is.matrix(model$coefficients)) {
    return(NextMethod())
  }
  b <- flat_coefficients(model)
  view <- new_view(coefficients = b[!is.na(b)], terms = model$terms, nobs = model$nobs)
  covariance <- covariance_part(covariance_from(model, vcov.), model, !is.na(b))
  car::linearHypothesis(view, ..., vcov. = covariance)
}

# nolint end

containing_terms <- function(terms, label) {
  uses <- attr(terms, "factors") > 0L
  setdiff(colnames(uses)[colSums(uses[uses[, label], , drop = FALSE]) == sum(uses[, label])], label)
}

joint_wald <- function(fit, labels, inference) {
  loadings <- coefficient_loadings(inference$coordinates)
  hypothesis <- columns_hypothesis(fit, which(fit$coefficient_terms %in% labels), loadings)
  wald_statistic(hypothesis$estimate, hypothesis$loadings, inference)
}
