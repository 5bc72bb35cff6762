#' Fit a model by minimising an L-risk
#'
#' Finds the coefficients that minimise a weighted sum of the sorted losses, such as the mean of the
#' worst 10%, and certifies them with a duality gap. `lrisk_fit()` takes a formula, as [lm()] does.
#' `lrisk_fit_xy()` takes a matrix, and does not copy it if it holds doubles.
#'
#' The objective is
#' \deqn{R(l(b)) + \lambda \sum_j f_j ((1 - a) b_j^2 / 2 + a |b_j|),}
#' where \eqn{R} is the [L-risk][lrisk()] of the rows' [losses], \eqn{a} is `l1_ratio` and \eqn{f}
#' is `penalty_factor`. The intercept is not penalised. With `uniform()` and no penalty the fit is
#' that of [lm()], [glm()], `nnet::multinom()` or `quantreg::rq()`.
#'
#' The level of `superquantile(p)` is a level of the *losses*, not of the response. With symmetric
#' errors the fit stays near that of the mean. On skewed data it moves toward the long tail, and can
#' lie above most of the responses; the mean residual in [summary()][summary.lrisk_fit()] shows how
#' far. For a line that lies above 90% of the responses, use `loss = loss_quantile(0.9)`.
#'
#' Under any spectrum but `uniform()`, predictions are not means or probabilities. A classifier's
#' scores are pulled toward equal ones for all classes, so a rare event's is far above its rate, and
#' a Poisson fit lies above the mean count. They are the values that make the worst losses small.
#'
#' @section The default spectrum:
#' The losses of equal responses tie at a constant fit, and under a steep spectrum that constant is
#' often the exact optimum. So `spectrum = NULL` picks by this table, and `print()` says why.
#'
#' | Case | Spectrum |
#' |---|---|
#' | The quantile and expectile losses, which aim at a tail themselves | `uniform()` |
#' | Classes, and the Poisson and negative binomial losses | `esrm(1)` |
#' | At most 20 values, with three rows or more for each on average | `esrm(1)` |
#' | Ten tied rows or more, and 10% of all at an end of the range or 25% inside it | `esrm(1)` |
#' | Any other response | `superquantile(0.9)` |
#'
#' If the fit is still a constant, as when the predictors say little, there is an error of class
#' `lrisk_collapsed`.
#'
#' @section Data:
#' * Rows with `NA` are handled by `na.action`. `NaN` and `Inf` are errors, as is any missing value
#'   in `lrisk_fit_xy()`. A response of 0 / 0 in a row of weight zero counts as `NA`.
#' * Without a penalty, a column that is a combination of earlier ones gets an `NA` coefficient.
#' * Whole-number weights give the coefficients of repeated rows. Rows of weight zero do not count,
#'   and a level or class that only they have is left out of the model.
#' * Binomial counts are given as to [glm()]: `cbind(successes, failures)`, or proportions with the
#'   trials as `weights` and `loss = "logistic"` or `binomial()`. The unit of risk is the trial, so
#'   the fit and its standard errors are those of a 0/1 row for each, at a cost that does not grow
#'   with their number. Results by row keep the data's rows, and `ntrials` counts the trials.
#'   Counts that are not whole draw a warning of class `lrisk_fractional_counts`.
#' * `weights` beside `cbind()` are sampling weights on each trial. So are those of a response that
#'   is only ever 0 or 1; use `cbind()` if they are numbers of trials.
#' * Text that looks like numbers, such as `"1,5"` or numbers with a `"#N/A"` among them, is
#'   refused. Make it a factor if it is one.
#' * Whatever [is.na()] calls missing is missing, such as the declared codes of an SPSS file, also
#'   inside `log(x)`. Value labels are ignored; make the column a factor to use them.
#' * Durations and other amounts with units are read as their numbers. A column of new rows in other
#'   units is refused, as is an offset in other units than the response. A difference of times in
#'   the formula keeps the units that it had in training.
#' * Values with dates, as a series or in their names, are paired by date. If the dates differ, as
#'   in `x ~ lag(x, -1)`, there is an error of class `lrisk_misaligned_series`. Align them first, as
#'   with [ts.intersect()], or drop the dates with [as.numeric()].
#' * Values by coefficient, such as `lower` or `start`, are matched by name if they have names. They
#'   may be a vector, a list, or a matrix or data frame with one row or column. A name that matches
#'   nothing is an error.
#' * A `|` between terms that are not logical, as in `(x | id)`, is an error.
#' * [lrisk_saving] says what a fit keeps of your data.
#' * [lrisk-package] states the limits on size.
#'
#' @section The gap:
#' The solver finds weights and slopes that give a lower bound on the optimum. `gap` is the distance
#' from the objective down to that bound, as a fraction of the objective. Coefficients are about as
#' precise as its square root.
#' * It is a bound under every built-in loss and every solver, up to the rounding of the data. Where
#'   no such weights and slopes are found, the bound is 0 and the gap is 1.
#' * A perfect fit has no objective to compare with, so the fraction is of a floor if that is
#'   larger: 1e8 times the loss of a rounding error in the response; 1e-6 for classes; and under the
#'   log link, 1e-6 times the loss's curvature at the mean positive response.
#' * Under the absolute, quantile and Huber losses, a response far from the others only adds a
#'   constant to the objective. So if the risk is above 20 typical losses, the gap with such rows
#'   pulled in is measured against those 20, and the larger of the two gaps counts.
#'
#' @section Groups:
#' With `groups`, the L-risk is that of the groups' mean losses, so the fit protects the
#' worst-served hospitals, devices or sites rather than the worst rows. `weights` weigh the rows
#' within a group. `summary()` and `plot()` show the loss by group. `y ~ .` includes the column of
#' labels unless you subtract it.
#'
#' `fixed_groups` says what was sampled. It does not change the coefficients.
#' * `FALSE`: the groups are a sample of many, such as patients. Standard errors, [lrisk_boot()],
#'   [lrisk_cv()] and [lrisk_compare()] take whole groups as the independent units.
#' * `TRUE`: the groups are all that there are, such as sexes or regions, and their rows are the
#'   sample. Those methods then work within each group.
#' * `NULL` picks `TRUE` for at most 20 groups with a median of at least 20 rows (or trials, for
#'   binomial counts), and `print()` says so. The choice is made once: [update()] keeps it unless
#'   `groups` changes. A term that varies between such groups gets no test until you choose.
#'
#' @section Warnings:
#' * `lrisk_not_converged`: the duality gap is above the tolerance.
#' * `lrisk_separation`: a direction was found that lowers some rows' losses and raises none, as
#'   with separated classes or a level whose counts are all 0. Some coefficients then have no finite
#'   optimum.
#' * `lrisk_collapsed`: the best fit under the spectrum that you chose is a constant. It gets no
#'   p-values. Use a milder spectrum, or `groups`.
#' * `lrisk_not_unique`: other coefficients reach the same objective. Of those, the fit has the ones
#'   with the smallest mean loss.
#' * `lrisk_similar_labels`: a column of text has labels that differ only in case, spacing or a
#'   final stop, such as `"Lyon"` and `"lyon "`. They count as different. A factor draws no warning.
#' * `lrisk_unknown_units`: new rows for a matrix fit have units, but its `x` had none.
#'
#' @param formula A formula with a response, as for [lm()]. It may have [smooth terms][smooths].
#' @param data A data frame, list or environment that holds the variables, the result of
#'   [lrisk_shards()], or a [lazy table][lrisk_tables] in a database. Variables that are not in it
#'   are taken from the formula's environment.
#' @param spectrum A [spectrum][spectra] whose density never decreases, or a
#'   [falling one][trimmed], which ignores outliers and has no certified optimum. `NULL` picks
#'   one by the response and the loss.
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
#' @param divergence `"chi2"` or `"kl"`: the divergence that smoothing uses.
#' @param solver A string. `"auto"` picks `"newton"`, which reaches the exact optimum. The published
#'   first-order methods, such as `"sgd"`, `"lsvrg"` and `"lbfgs"`, are listed in [solvers].
#' @param weights A non-negative numeric vector with one value a row. `lrisk_fit()` looks for it in
#'   `data` first, as it does for `subset`, `offset` and `groups`. For a binomial proportion, it is
#'   the number of trials.
#' @param subset A logical or index vector: the rows to use.
#' @param na.action A function, such as [na.omit()] or [na.exclude()], that handles rows with
#'   missing values. The default is `getOption("na.action")`.
#' @param offset A numeric vector that is added to the linear predictor; for the multinomial loss, a
#'   matrix with a column for each class.
#' @param contrasts A named list of contrasts, as for [model.matrix()], or `NULL`.
#' @param groups A vector or factor with a label for each row, or `NULL`. It makes each group's mean
#'   loss the unit of risk; see the section on groups.
#' @param group_weights `"equal"` gives every group the same mass. `"size"` gives it the share of
#'   its rows, or of their `weights`.
#' @param fixed_groups A logical value: are the groups the whole population, and their rows the
#'   sample? `NULL` decides by their number and size; see the section on groups.
#' @param start A numeric vector or matrix shaped as [coef()] of the fit, or `NULL`: the
#'   coefficients to start from.
#' @param model A logical value: keep the rows? `FALSE` keeps nothing by row; see [lrisk_saving].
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
#' @param sparse A logical value: store only the non-zeros of the model matrix? The fit is the same.
#'   This pays for factors with many levels.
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
#'   * `search`: under a [falling spectrum][trimmed], its `starts` and how many `reached` the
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
