#' Tail risk metrics for yardstick
#'
#' `tail_rmse()` is the square root of the L-risk of the squared errors, and `tail_log_loss()` is
#' the L-risk of the negative log probabilities of the true classes. With `uniform()` they equal
#' yardstick's `rmse()` and `mn_log_loss()`. They can be used in `yardstick::metric_set()`, and
#' `yardstick::metric_tweak()` sets another `spectrum`. Keep the metric's spectrum fixed while you
#' tune the [model's level][lrisk_engine()].
#'
#' @param data A data frame.
#' @param truth,estimate The columns of the response and of its predictions, as bare names.
#' @param ... For `tail_log_loss()`, the columns of the probabilities: one for each class or, of two
#'   classes, that of the event. `tail_rmse()` ignores it.
#' @param spectrum A [spectrum][spectra].
#' @param na_rm A logical value: leave out rows with missing values?
#' @param event_level A string: whether the `"first"` or `"second"` of two classes is the event.
#' @param case_weights The column of the weights, as a bare name, or `NULL`.
#' @param estimator Ignored; `metric_set()` passes it.
#' @return A tibble with `.metric`, `.estimator` and `.estimate`, and a row for each group.
#' @seealso [lrisk_engine()], [lrisk_compare()] and `vignette("judging", package = "lrisk")`.
#' @examplesIf requireNamespace("yardstick", quietly = TRUE)
#' fit <- lrisk_fit(stations ~ mag + depth, quakes)
#' metrics <- yardstick::metric_set(tail_rmse, yardstick::rmse)
#' metrics(data.frame(y = quakes$stations, fitted = fitted(fit)), y, fitted)
#' @export
tail_rmse <- function(data, truth, estimate, ..., spectrum = superquantile(0.9), na_rm = TRUE,
                      case_weights = NULL) {
  score <- function(truth, estimate, case_weights, na_rm) {
    yardstick::check_numeric_metric(truth, estimate, case_weights)
    sqrt(metric_risk((truth - estimate)^2, spectrum, case_weights, na_rm))
  }
  yardstick::numeric_metric_summarizer(
    "tail_rmse", score, data, {{ truth }}, {{ estimate }},
    na_rm = na_rm, case_weights = {{ case_weights }}
  )
}

#' @rdname tail_rmse
#' @export
tail_log_loss <- function(data, truth, ..., spectrum = superquantile(0.9), na_rm = TRUE,
                          event_level = "first", case_weights = NULL, estimator = NULL) {
  score <- function(truth, estimate, case_weights, na_rm, event_level) {
    kind <- yardstick::finalize_estimator(truth, metric_class = "mn_log_loss")
    yardstick::check_prob_metric(truth, estimate, case_weights, kind)
    if (kind == "binary") {
      first <- if (event_level == "first") estimate else 1 - estimate
      estimate <- cbind(first, 1 - first)
    }
    # As in yardstick, a probability of 0 has a large loss and not an infinite one.
    own <- pmax(estimate[cbind(seq_along(truth), as.integer(truth))], .Machine$double.eps)
    metric_risk(-log(own), spectrum, case_weights, na_rm)
  }
  yardstick::prob_metric_summarizer(
    "tail_log_loss", score, data, {{ truth }}, ...,
    na_rm = na_rm, event_level = event_level, case_weights = {{ case_weights }}
  )
}

metric_risk <- function(losses, spectrum, case_weights, na_rm) {
  weights <- if (!is.null(case_weights)) as.double(unclass(case_weights))
  known <- stats::complete.cases(losses, weights)
  if (!any(known) || (!na_rm && !all(known))) {
    return(NA_real_)
  }
  lrisk(losses[known], spectrum, weights[known])
}

# What yardstick's new_numeric_metric() and new_prob_metric() add. They cannot be called here, as
# the package need not be there when lrisk is built.
metric_attributes <- function(class) {
  list(direction = "minimize", range = c(0, Inf), class = c(class, "metric", "function"))
}

attributes(tail_rmse) <- metric_attributes("numeric_metric")
attributes(tail_log_loss) <- metric_attributes("prob_metric")
