#' Methods for robust k-means
#'
#' `plot()` draws the two columns or, if there are more, the first two principal components of the
#' untrimmed rows. Trimmed rows are drawn as grey crosses. `tidy()` has a row for each cluster,
#' `glance()` has one row for the whole clustering, and `augment()` adds `.cluster` and `.distance`
#' to the data.
#'
#' @param x,object A result of [lrisk_kmeans()].
#' @param newdata A numeric matrix or data frame of new rows, or `NULL` for those that were
#'   clustered.
#' @param type A string. For `predict()`: `"cluster"` is 0 for a row beyond the `radius`,
#'   `"nearest"` never is, and `"distance"` is that from the nearest centre. For `weights()`:
#'   `"prior"` or `"risk"`.
#' @param method A string: `fitted()` gives each row's nearest `"centers"`, or its `"classes"`.
#' @param data A data frame or matrix with the rows that were clustered.
#' @param digits A whole number: the significant digits to show.
#' @param ... For `plot()`, graphical parameters. Otherwise unused.
#' @return `predict()` gives a vector, with `NA` for a row that has a missing value. `tidy()`,
#'   `glance()` and `augment()` give tibbles.
#' @seealso [lrisk_kmeans()] and `vignette("outliers", package = "lrisk")`.
#' @examples
#' set.seed(1)
#' clusters <- lrisk_kmeans(iris[1:4], 3, trimmed(0.9))
#' table(predict(clusters), iris$Species)
#' predict(clusters, rbind(c(5, 3.4, 1.5, 0.2), c(9, 9, 9, 9)))
#' @name lrisk_kmeans_methods
NULL

#' @rdname lrisk_kmeans_methods
#' @export
print.lrisk_kmeans <- function(x, digits = max(3L, getOption("digits") - 3L), ...) {
  objective <- paste0(
    "Minimises ", describe_spectrum(x$spectrum, "squared distances"),
    describe_left_out(risk_units(x)), "."
  )
  writeLines(c("Call:", format_call(x$call), "", strwrap(objective), "", "Centres:"))
  print(cbind(x$centers, "(size)" = x$size), digits = digits)
  writeLines(c("", strwrap(c(
    paste0("Risk ", format(x$risk, digits = digits), " on ", count_of(x$nobs, "row"), "."),
    describe_search(x)
  ))))
  invisible(x)
}

#' @rdname lrisk_kmeans_methods
#' @export
predict.lrisk_kmeans <- function(object, newdata = NULL, type = c("cluster", "nearest", "distance"),
                                 ...) {
  check_dots_empty(...)
  object <- upgrade(object)
  type <- check_choice(type, "type", c("cluster", "nearest", "distance"))
  x <- if (is.null(newdata)) kept_rows(object, "x") else as.matrix(new_predictors(object, newdata))
  found <- core_nearest(x, t(object$centers))
  values <- switch(type,
    cluster = cluster_within(found, object$radius),
    nearest = found$nearest,
    distance = sqrt(found$losses)
  )
  stats::setNames(replace(values, !stats::complete.cases(x), NA), rownames(x))
}

#' @rdname lrisk_kmeans_methods
#' @export
fitted.lrisk_kmeans <- function(object, method = c("centers", "classes"), ...) {
  check_dots_empty(...)
  if (check_choice(method, "method", c("centers", "classes")) == "classes") {
    return(kept_rows(object, "cluster"))
  }
  object$centers[predict(object, type = "nearest"), , drop = FALSE]
}

#' @rdname lrisk_kmeans_methods
#' @export
weights.lrisk_kmeans <- function(object, type = c("prior", "risk"), ...) {
  weights.lrisk_minimum(object, type, ...)
}

#' @rdname lrisk_kmeans_methods
#' @export
plot.lrisk_kmeans <- function(x, ...) {
  rows <- rbind(kept_rows(x, "x"), x$centers)
  colnames(rows) <- predictor_names(x$x)
  if (ncol(rows) > 2L) {
    rows <- predict(stats::prcomp(rows[which(x$cluster > 0L), , drop = FALSE], rank. = 2L), rows)
  }
  clusters <- c(x$cluster, seq_along(x$size))
  if (ncol(rows) == 1L) rows <- cbind(rows, Cluster = clusters)
  own <- seq_along(x$cluster)
  colours <- c("grey55", grDevices::hcl.colors(length(x$size), "Dark 3"))[clusters + 1L]
  draw_plot(rows[own, 1L], rows[own, 2L], list(...), list(
    col = colours[own], pch = ifelse(x$cluster == 0L, 4L, 1L), cex = 0.7, main = format(x$spectrum),
    xlab = colnames(rows)[1L], ylab = colnames(rows)[2L]
  ))
  graphics::points(rows[-own, , drop = FALSE], pch = 23L, bg = colours[-own], cex = 1.8, lwd = 2)
  invisible(x)
}

# nolint start: object_name_linter.

#' @rdname lrisk_kmeans_methods
#' @exportS3Method generics::tidy
tidy.lrisk_kmeans <- function(x, ...) {
  check_foreign_dots(...)
  new_tibble(c(
    stats::setNames(split(x$centers, col(x$centers)), predictor_names(x$x)),
    list(size = x$size, withinss = x$withinss, cluster = factor(seq_along(x$size)))
  ))
}

#' @rdname lrisk_kmeans_methods
#' @exportS3Method generics::glance
glance.lrisk_kmeans <- function(x, ...) {
  check_foreign_dots(...)
  fields <- c("totss", "tot.withinss", "betweenss", "iter", "risk", "nobs")
  new_tibble(c(unclass(x)[fields], list(spectrum = format(x$spectrum)), x$search))
}

#' @rdname lrisk_kmeans_methods
#' @exportS3Method generics::augment
augment.lrisk_kmeans <- function(x, data = x$x, newdata = NULL, ...) {
  check_foreign_dots(...)
  if (is.null(newdata)) padded_for(list(y = kept_rows(x, "cluster")), NROW(data))
  with_columns(if (is.null(newdata)) data else newdata, list(
    .cluster = factor(predict(x, newdata), c(if (is.finite(x$radius)) 0L, seq_along(x$size))),
    .distance = predict(x, newdata, "distance")
  ))
}

# nolint end
