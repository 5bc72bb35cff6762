# A target says which shortfall is wanted, and how it is fitted: its `p`, `tail`, `method` and
# `link`. `p` has one level or several, or is a spectrum with its superquantile_mixture() as the
# field `mixture`.

# The target of a call. `p` and `spectrum` are NULL if they were left out.
given_target <- function(p, spectrum, tail, method, link) {
  if (!is.null(spectrum) && !is.null(p)) abort_two_targets()
  if (!is.null(spectrum)) p <- check_spectrum(spectrum)
  target <- check_target(list(
    p = p, tail = if (is.null(tail)) "upper" else tail, method = method, link = link
  ))
  if (is.null(tail) && is.numeric(p)) check_upper_is_meant(p)
  target
}

abort_two_targets <- function() {
  abort_argument("Give `p` or `spectrum`, not both.")
}

check_target <- function(target) {
  tail <- check_choice(target$tail, "tail", c("upper", "lower"))
  list(
    p = if (has_spectrum(target)) spectrum_levels(target$p, tail) else check_tail_levels(target$p),
    tail = tail, method = check_choice(target$method, "method", c("two_step", "rockafellar")),
    link = check_choice(target$link, "link", c("identity", "log"))
  )
}

# Enough for a level at every thousandth.
max_levels <- 1000L

check_tail_levels <- function(p) {
  if (is.null(p)) {
    abort_argument(
      "`p` is missing. Say where the tail begins, such as `p = 0.9`, or give a `spectrum`."
    )
  }
  levels <- if (is.numeric(p) && length(p) > 1L) unique(p) else list(p)
  if (length(levels) > max_levels) {
    abort(
      paste0(
        "`p` has ", count_of(length(levels), "level"), ", past the limit of ",
        format_count(max_levels), ". Each is a model of its own. Is `p` a column of the data?"
      ),
      "lrisk_too_large"
    )
  }
  sort(vapply(levels, check_number, 0, "p", 0, 1, open = TRUE, USE.NAMES = FALSE))
}

# The `p` of a target for a spectrum. A superquantile is its level.
spectrum_levels <- function(spectrum, tail) {
  level <- superquantile_level(spectrum)
  if (isTRUE(level > 0 && level < 1)) {
    return(if (tail == "upper") level else round(1 - level, 15L))
  }
  if (!is.null(spectrum[["mixture"]])) {
    return(spectrum)
  }
  check_spectrum(spectrum, "lrisk_shortfall()")
  if (nrow(spectrum_atoms(spectrum)) > 0L) {
    abort_argument(
      "The spectrum puts a point mass on the largest response, which cannot be estimated. Use one ",
      "with a density, such as superquantile(0.99)."
    )
  }
  replace(spectrum, "mixture", list(superquantile_mixture(spectrum)))
}

# For levels `p` that came without a `tail`. Below the median, the lower one is as likely meant.
check_upper_is_meant <- function(p) {
  if (is.numeric(p) && min(p) < 0.5) {
    abort_argument(
      "`p` = ", min(p), " is under 0.5, so say which tail you mean: `tail = \"lower\"` for the ",
      "lowest ", format_percent(min(p)), ", or `tail = \"upper\"` for the highest ",
      format_percent(1 - min(p)), "."
    )
  }
}

# The second step minimises a mean. Its spectrum has a mark, which tells it from any that update()
# puts in its place, even uniform().
second_step_spectrum <- function() {
  structure(uniform(), second_step = TRUE)
}

# The settings of a shortfall are those of its second step, and its `target`. A `spectrum` that the
# user has changed in them is meant for the target.
with_shortfall_target <- function(settings, target) {
  changed <- settings[["spectrum"]]
  if (!is.null(changed) && !identical(changed, second_step_spectrum())) target$p <- changed
  target <- check_target(target)
  # The response may be 0, though the adjusted one is positive.
  log_loss <- new_loss("gamma", link = "log", support = "nonnegative")
  settings$loss <- if (target$link == "log") log_loss else check_loss("squared")
  settings$loss$subject <- if (target$link == "log") "log link" else "shortfall"
  settings$spectrum <- second_step_spectrum()
  settings$target <- target
  settings
}

# After update() from `p` to `spectrum` or back, a call has both. It keeps the one of its `target`.
with_target_argument <- function(call, target) {
  if (all(c("p", "spectrum") %in% names(call))) {
    call$spectrum <- if (has_spectrum(target)) spectrum_call(target$p)
    call$p <- if (!has_spectrum(target)) target$p
  }
  call
}
