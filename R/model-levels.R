# A model at several levels `p` is an estimator too, made from that of one level. So it is
# bootstrapped and cross-validated as any other. Its coefficients have a column for each level.

levels_estimator <- function(single) {
  utils::modifyList(single, list(
    solve = function(design, settings) {
      join_levels(over_levels(settings, function(settings, k) single$solve(design, settings)))
    },
    build = function(design, settings, solution, origin) {
      origin$call <- with_target_argument(origin$call, settings$target)
      linear <- lapply(solution$levels, linear_forecast, active_design(design))
      fits <- over_levels(settings, function(settings, k) {
        origin$call$p <- settings$target$p
        single$build(design, settings, solution$levels[[k]], origin, linear[[k]])
      })
      new_levels(origin$call, fits, linear)
    },
    # The thinnest tail needs the strongest penalties.
    penalties = function(design, settings, grid) {
      settings$target$p <- settings$target$p[which.min(tail_share(settings$target))]
      single$penalties(design, settings, grid)
    },
    forecast = function(solution, design) {
      do.call(c, level_forecasts(solution$levels, design))
    },
    baseline = function(training, design, settings) {
      baseline <- function(settings, k) single$baseline(training, design, settings)
      do.call(c, unname(over_levels(settings, baseline)))
    },
    score = function(forecast, y, weights, target) {
      count <- length(target$p)
      forecasts <- split(forecast, rep(seq_len(count), each = length(forecast) / count))
      score <- function(forecast, p) single$score(forecast, y, weights, replace(target, "p", p))
      Reduce(`+`, Map(score, forecasts, target$p)) / count
    }
  ))
}

# `f(settings, k)` for the settings of each level in turn, named by level.
over_levels <- function(settings, f) {
  levels <- settings$target$p
  lapply(stats::setNames(seq_along(levels), levels), function(k) {
    settings$target$p <- levels[k]
    settings["start"] <- list(if (is.matrix(settings$start)) settings$start[, k])
    f(settings, k)
  })
}

# What the solutions or the fits of the `levels` have together.
join_levels <- function(levels) {
  field <- function(name) lapply(levels, `[[`, name)
  list(
    coefficients = do.call(cbind, field("coefficients")), gap = max(unlist(field("gap"))),
    converged = all(unlist(field("converged"))), levels = levels
  )
}

# `linear` has the linear_forecast() of each of the `fits` for its rows.
new_levels <- function(call, fits, linear) {
  ordered <- sort_levels(Map(in_order, linear, lapply(fits, `[[`, "order")), fits[[1L]])
  result <- c(join_levels(fits)[c("coefficients", "gap", "converged")], list(
    p = vapply(fits, `[[`, 0, "p", USE.NAMES = FALSE), fits = fits, nobs = fits[[1L]]$nobs,
    overruled = unlist(Map(count_overruled, linear, ordered)),
    call = call, format_version = format_version
  ))
  structure(result, class = "lrisk_shortfall_levels")
}

# The forecast of each of the `models`, which are the fits or the solutions of rising levels.
level_forecasts <- function(models, design) {
  sort_levels(lapply(unname(models), shortfall_forecast, design), models[[1L]])
}

# One model that has the rows and settings of all the levels, to refit from. A model of one level
# is its own.
joint_model <- function(model, name = "fit") {
  if (!has_levels(model)) {
    return(check_model(model, name))
  }
  joint <- c("p", "call", "coefficients", "gap", "converged")
  replace(check_model(model$fits[[1L]]), joint, model[joint])
}

# The models of one level each.
level_fits <- function(model) {
  lapply(if (has_levels(model)) model$fits else list(model), check_model)
}

has_levels <- function(model) {
  inherits(model, "lrisk_shortfall_levels")
}
