#' Fit a regression or classification model by minimising an L-risk
#'
#' Finds the coefficients that minimise an L-risk (spectral risk measure) of the losses, such as
#' their superquantile or conditional value at risk (CVaR), and certifies the optimum with a duality
#' gap. `lrisk_fit()` takes a formula, as [lm()] does. `lrisk_fit_xy()` takes a matrix, and does not
#' copy it if it holds doubles.
#'
#' Let \eqn{\ell_{(1)}(b) \le \dots \le \ell_{(n)}(b)}{l(1) <= ... <= l(n)} be the order statistics
#' of the observations' [losses] at the coefficients \eqn{b}, and let \eqn{\sigma_i}{sigma[i]} be
#' the weights of the [spectrum][spectra]. The objective is
#' \deqn{\sum_{i=1}^n \sigma_i \ell_{(i)}(b) +
#'   \lambda \sum_j f_j \left( \frac{1 - a}{2} b_j^2 + a |b_j| \right),}{%
#'   sum(sigma * sort(l(b))) + lambda * sum(f * ((1 - a) * b^2 / 2 + a * abs(b))),}
#' where \eqn{a} is `l1_ratio` and \eqn{f} is `penalty_factor`. The intercept is not penalised. The
#' squared loss is *half* the squared residual. With `uniform()` and no penalty, the fit is that of
#' [lm()], [glm()], `nnet::multinom()` or `quantreg::rq()`, according to the loss.
#'
#' To model the expected shortfall of the response itself, use [lrisk_shortfall()].
#'
#' @section Interpreting the coefficients:
#' As in [glm()], a coefficient is the change in the linear predictor for a unit change in its
#' column, with the other columns held fixed. But that predictor is the one that makes the largest
#' losses small. Under any spectrum but `uniform()`, it does not estimate a conditional mean,
#' quantile or probability.
#' * With symmetric errors and a correct model, the coefficients estimate the same values as least
#'   squares, usually less precisely.
#' * With skewed errors the fit moves toward the long tail, and can lie above most of the responses.
#'   The mean residual in [summary()][summary.lrisk_fit()] shows how far it has moved. For the same
#'   reason, a Poisson fit lies above the mean count.
#' * A classifier's scores are pulled toward equal values for all classes, so the score of a rare
#'   event is far above its rate.
#'
#' The level of `superquantile(p)` refers to the losses, not to the response. For quantile
#' regression, use `loss = loss_quantile(tau)` with `uniform()`.
#'
#' @section The default spectrum:
#' When many responses are equal, their losses tie at a constant fit, and under a strongly
#' risk-averse spectrum that constant is often the exact optimum. `spectrum = NULL` therefore
#' chooses by the first line of this table that applies, and `print()` reports the choice.
#'
#' | Case | Spectrum |
#' |---|---|
#' | The quantile and expectile losses, which already target a tail | `uniform()` |
#' | Classes, and the Poisson and negative binomial losses | `esrm(1)` |
#' | At most 20 distinct responses, with on average three or more rows each | `esrm(1)` |
#' | Ten or more tied responses: 10% of all at an end of the range, or 25% inside it | `esrm(1)` |
#' | Any other response | `superquantile(0.9)` |
#'
#' If the fit is still a constant, as happens when the predictors are weak, there is an error of
#' class `lrisk_collapsed`.
#'
#' @section Data:
#' * Rows with `NA` are handled by `na.action`. `NaN` and `Inf` are errors, as is any missing value
#'   in `lrisk_fit_xy()`. A response of 0 / 0 in a row of weight zero counts as `NA`.
#' * Without a penalty, a column that is a linear combination of earlier ones is aliased, and its
#'   coefficient is `NA`.
#' * Whole-number weights give the same coefficients as repeating the rows. Rows of weight zero are
#'   ignored, and a level or class that occurs only in them is left out of the model.
#' * Binomial counts are given as to [glm()]: `cbind(successes, failures)`, or proportions with the
#'   numbers of trials as `weights` and `loss = "logistic"` or `binomial()`. The L-risk is taken
#'   over the individual trials, so the fit and its standard errors equal those of a 0/1 row for
#'   each trial, although the cost does not grow with their number. Fitted values and residuals have
#'   one value for each row of the data, and the field `ntrials` counts the trials. Counts that are
#'   not whole numbers give a warning of class `lrisk_fractional_counts`.
#' * With a `cbind()` response, `weights` are sampling weights on each trial. They are also sampling
#'   weights if the response is only ever 0 or 1, so use `cbind()` if they are numbers of trials.
#' * Text that looks like numbers, such as `"1,5"` or numbers with a `"#N/A"` among them, is
#'   refused. If the column is categorical, convert it to a factor.
#' * A value is missing if [is.na()] says so. That includes the declared missing codes of an SPSS
#'   file, also inside a term such as `log(x)`. Value labels are ignored unless you convert the
#'   column to a factor.
#' * Durations and other quantities with units are read as plain numbers. New data in other units
#'   are refused, as is an offset in other units than the response. A difference of times in the
#'   formula keeps the units that it had in training.
#' * Values that have dates, as a time series or in their names, are matched by date. If the dates
#'   differ, as in `x ~ lag(x, -1)`, there is an error of class `lrisk_misaligned_series`. Align the
#'   series first, as with [ts.intersect()], or drop the dates with [as.numeric()].
#' * Arguments with a value for each coefficient, such as `lower` or `start`, are matched by name if
#'   they have names. They may be a vector, a list, or a matrix or data frame with one row or
#'   column. A name that matches no coefficient is an error.
#' * A `|` between terms that are not logical, as in lme4's `(x | id)`, is an error. See [smooths]
#'   for random effects.
#'
#' [lrisk_saving] says what a fit keeps of your data, and [lrisk-package] states the limits on size.
#'
#' @section The duality gap:
#' Besides the coefficients, the solver finds a feasible point of the dual problem, whose value is a
#' lower bound on the minimum. `gap` is the objective minus that bound, as a fraction of the
#' objective. The relative error of the coefficients is of the order of its square root.
#' * The bound is valid for every built-in loss and every solver, up to the rounding of the data. If
#'   no dual feasible point is found, the bound is 0 and the gap is 1.
#' * The objective of a nearly perfect fit is close to 0, so the denominator has a floor. It is 1e8
#'   times the loss of a rounding error in the response; 1e-6 for classification; and under the log
#'   link, 1e-6 times the second derivative of the loss at the mean positive response.
#' * Under the absolute, quantile and Huber losses, an outlying response adds a large constant to
#'   the objective, which would make a relative gap look small. If the risk exceeds 20 typical
#'   losses, a second gap is therefore computed with the outliers winsorised, relative to those 20
#'   losses, and the larger of the two gaps is reported.
#'
#' @section Groups:
#' With `groups`, the L-risk is taken over the groups' mean losses, as in group distributionally
#' robust optimisation. The fit then protects the hospitals, devices or sites with the largest mean
#' loss, and not the individual observations. `weights` apply within each group. `summary()` and
#' `plot()` show the loss by group. `y ~ .` includes the column of group labels unless you subtract
#' it.
#'
#' `fixed_groups` describes the sampling design. It does not change the coefficients.
#' * `FALSE`: the groups are a random sample from many, such as patients. Standard errors,
#'   [lrisk_boot()], [lrisk_cv()] and [lrisk_compare()] treat whole groups as the independent units.
#' * `TRUE`: the groups are fixed strata, such as sexes or regions, and the observations within them
#'   are the sample. Those methods then work within each group.
#' * `NULL` chooses `TRUE` for at most 20 groups with a median of at least 20 rows (or trials, for
#'   binomial counts), and `print()` says so. [update()] keeps that choice unless `groups` changes.
#'   A term that varies between such groups is not tested until you set the argument yourself.
#'
#' @section Warnings:
#' * `lrisk_not_converged`: the duality gap is above the tolerance.
#' * `lrisk_separation`: some direction lowers the losses of some observations and raises none, as
#'   with separated classes or a factor level whose counts are all 0. Some coefficients then have no
#'   finite optimum.
#' * `lrisk_collapsed`: the optimum under the spectrum that you chose is a constant, which has no
#'   p-values. Use a less risk-averse spectrum, or `groups`.
#' * `lrisk_not_unique`: other coefficients reach the same objective. Among those minimisers, the
#'   one with the smallest mean loss is returned.
#' * `lrisk_similar_labels`: a text column has labels that differ only in case, spacing or a final
#'   full stop, such as `"Lyon"` and `"lyon "`. They are treated as different. A factor gives no
#'   such warning.
#' * `lrisk_unknown_units`: the new data for a matrix fit have units, but its `x` had none.
#'
#' @param formula A formula with a response, as for [lm()]. It may have [smooth terms][smooths].
#' @param data A data frame, list or environment that holds the variables, the result of
#'   [lrisk_shards()], or a [lazy table][lrisk_tables] in a database. Variables that are not in it
#'   are taken from the formula's environment.
#' @param spectrum A non-decreasing [spectrum][spectra], or a [decreasing one][trimmed], which
#'   downweights outliers and has no certified global optimum. `NULL` chooses one from the response
#'   and the loss.
#' @param loss A string or an object that names one of the [losses]. `NULL` picks `"squared"` for a
#'   numeric response, `"logistic"` for two classes and `"multinomial"` for more.
#' @param lambda A non-negative number: the strength of the penalty.
#' @param l1_ratio A number between 0 (ridge) and 1 (lasso). Above 0, coefficients that are left out
#'   are exactly zero.
#' @param standardize A logical value: should the penalty act on the coefficients of columns scaled
#'   to unit weighted standard deviation (divisor n)? Coefficients are returned in the data's units
#'   either way.
#' @param smoothing A non-negative number, in the units of the loss; see [lrisk()]. 0 minimises the
#'   exact L-risk.
#' @param divergence A string, `"chi2"` or `"kl"`: the divergence that smoothing uses.
#' @param solver A string. `"auto"` chooses `"newton"`, the exact solver. It solves problems with
#'   bounds, linear constraints or caps on a risk by an interior-point method, and a cap on a
#'   superquantile takes a single solve. [solvers] lists the published first-order methods, such as
#'   `"sgd"`, `"lsvrg"` and `"lbfgs"`.
#' @param weights A non-negative numeric vector with one value a row. `lrisk_fit()` looks for it in
#'   `data` first, as it does for `subset`, `offset` and `groups`. For a binomial proportion, it is
#'   the number of trials.
#' @param subset A logical or index vector: the rows to use.
#' @param na.action A function, such as [na.omit()] or [na.exclude()], that handles rows with
#'   missing values. The default is `getOption("na.action")`.
#' @param offset A numeric vector that is added to the linear predictor; for the multinomial loss, a
#'   matrix with a column for each class.
#' @param contrasts A named list of contrasts, as for [model.matrix()], or `NULL`.
#' @param groups A vector or factor with a label for each row, or `NULL`. The L-risk is then taken
#'   over the groups' mean losses; see the section on groups.
#' @param group_weights A string: `"equal"` gives every group the same probability mass, and
#'   `"size"` gives it its share of the rows, or of their `weights`.
#' @param fixed_groups A logical value: are the groups fixed strata, and not a sample of groups?
#'   `NULL` decides from their number and size; see the section on groups.
#' @param start A numeric vector or matrix shaped as [coef()] of the fit, or `NULL`: the
#'   coefficients to start from.
#' @param model A logical value: should the result keep the data? `FALSE` keeps no value for any
#'   individual row; see [lrisk_saving].
#' @param control A list from [lrisk_control()].
#' @param ... Must be empty; a misspelt argument is an error.
#' @param penalty_factor A non-negative numeric vector that multiplies each coefficient's penalty,
#'   or `NULL`. Give one value for each column but the intercept, or name the coefficients or terms
#'   whose factor is not 1. `Inf` leaves a column out, whatever `lambda` is: its coefficient and
#'   standard error are 0.
#' @param lower,upper Numeric vectors of bounds on the coefficients, in the data's units, or `NULL`.
#'   Give one number for all columns but the intercept and smooth terms, one value for each of
#'   those, or name the coefficients or terms. The intercept is bounded only by its name.
#' @param constraints One of the [constraints], a list of them, or `NULL`.
#' @param smooth_penalty A non-negative number that multiplies the penalties of all
#'   [smooth terms][smooths].
#' @param knots A named list with the knots for some covariates of [smooth terms][smooths], as for
#'   [mgcv::gam()], or `NULL`.
#' @param dependent A logical value: are the rows a series in time order? Then
#'   [tests and intervals][lrisk_inference] allow for autocorrelation, and [lrisk_cv()] and
#'   [lrisk_boot()] take blocks of rows. `NULL` means `TRUE` if the data or one of the variables is
#'   a `ts`, `zoo` or `xts`. It does not change the coefficients.
#' @param sparse A logical value or `NULL`: should the model matrix be stored as a sparse matrix?
#'   `NULL` chooses sparse storage when the model has a factor with many levels, and `TRUE` or
#'   `FALSE` forces the choice. A unique fit is the same either way.
#' @return A list of class `lrisk_fit`, which can be saved and used in another session. See
#'   [predict.lrisk_fit()], [update.lrisk_fit()] and the [other methods][lrisk_fit_methods]. Its
#'   fields include:
#'   * `coefficients`: a named vector, or a matrix with a column for each class.
#'   * `objective`, `risk`: the value at those coefficients, with and without the penalty.
#'   * `gap`: the relative duality gap, which bounds how far `objective` is above the optimum.
#'   * `converged`: whether `gap` is at most the tolerance.
#'   * `iterations`, `solver`: how many iterations were run, and by which solver.
#'   * `trace`: a data frame with the columns `iteration`, `passes`, `objective` and `seconds`.
#'     On large data it begins after the fit to a subsample, and until its last row may hold the
#'     objective of the rows that can reach the tail.
#'   * `rank`: the number of columns that are neither aliased nor left out.
#'   * `by_group`: with `groups`, a data frame of each `group`'s `rows`, `mass`, mean `loss` and
#'     risk `weight`.
#'   * `fixed_groups`: with `groups`, whether they are fixed.
#'   * `binding`: with [constraints] or bounds, a data frame of those that bind, and their prices.
#'   * `sp`: with [smooths], their smoothing parameters.
#'   * `search`: under a [decreasing spectrum][trimmed], its `starts` and how many `reached` the
#'     result. `gap` then shows only a local minimum.
#'   * `iterates`: see `keep_iterates` in [lrisk_control()].
#'   * `diagnostics`: what the warnings on separation, collapse and uniqueness found.
#'   * `spectrum`, `loss`, `lambda` and the other settings, under their arguments' names.
#' @concept CVaR
#' @concept superquantile regression
#' @concept worst group
#' @references
#' Mehta, R., Roulet, V., Pillutla, K., Liu, L. and Harchaoui, Z. (2023). Stochastic optimization
#' for spectral risk measures. *AISTATS*.
#'
#' Laguel, Y., Malick, J. and Harchaoui, Z. (2020). First-order optimization for
#' superquantile-based supervised learning. *IEEE MLSP*.
#' @seealso `vignette("lrisk", package = "lrisk")` is an introduction, with advice on choosing a
#'   level, and `vignette("groups", package = "lrisk")` covers `groups`. [summary.lrisk_fit()] gives
#'   standard errors, [lrisk_cv()] chooses the penalty and the spectrum, and [lrisk_compare()]
#'   compares fits on new data.
#' @concept spectral risk measure
#' @concept distributionally robust optimization
#' @examples
#' fit <- lrisk_fit(dist ~ speed, cars, spectrum = superquantile(0.8))
#' fit
#' predict(fit, data.frame(speed = c(10, 20)))
#'
#' # A classifier with a ridge penalty
#' lrisk_fit(Species ~ ., iris, spectrum = extremile(2), lambda = 0.01)
#'
#' # The worst fifth of the chicks, not of the rows
#' lrisk_fit(weight ~ Time, ChickWeight, spectrum = superquantile(0.8), groups = Chick)
#'
#' lrisk_fit_xy(as.matrix(mtcars[c("wt", "hp")]), mtcars$mpg, esrm(2))
#' @export
lrisk_fit <- function(formula, data, spectrum = NULL, loss = NULL, lambda = 0,
                      l1_ratio = 0, standardize = TRUE, smoothing = 0, divergence = "chi2",
                      solver = "auto", weights, subset,
                      na.action, # nolint: object_name_linter.
                      offset, contrasts = NULL, groups, start = NULL, model = TRUE,
                      control = lrisk_control(), ..., penalty_factor = NULL, sparse = NULL,
                      group_weights = c("equal", "size"), fixed_groups = NULL, lower = NULL,
                      upper = NULL, constraints = NULL, smooth_penalty = 1, knots = NULL,
                      dependent = NULL) {
  check_dots_empty(...)
  call <- stored_call(match.call(), "lrisk_fit", environment())
  spec <- call_spec(data_kind(data), own_arguments(environment()), call, parent.frame())
  fit_model(read_spec(spec))
}

#' @rdname lrisk_fit
#' @param x A numeric matrix, a sparse matrix from the package Matrix, or a data frame of numeric
#'   columns, without a column of ones. A sparse matrix is never made dense.
#' @param y A numeric, logical or character vector or a factor, with one value for each row of `x`;
#'   or a numeric matrix of two columns, the successes and the failures.
#' @param intercept A logical value: add an intercept?
#' @export
lrisk_fit_xy <- function(x, y, spectrum = NULL, loss = NULL, lambda = 0,
                         l1_ratio = 0, standardize = TRUE, smoothing = 0, divergence = "chi2",
                         solver = "auto", weights = NULL, offset = NULL, groups = NULL,
                         start = NULL, control = lrisk_control(), ..., penalty_factor = NULL,
                         intercept = TRUE, group_weights = c("equal", "size"),
                         fixed_groups = NULL, lower = NULL, upper = NULL, constraints = NULL,
                         model = TRUE, dependent = NULL) {
  check_dots_empty(...)
  call <- stored_call(match.call(), "lrisk_fit_xy", environment())
  spec <- call_spec("matrix", own_arguments(environment()), call, parent.frame())
  fit_model(read_spec(spec))
}
