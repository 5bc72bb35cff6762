# What a result knows of things that it does not hold: weak references, which last as long as the
# session, and fingerprints, which tell whether what is found later is still the same.

# An object that keeps `value` in memory, and is saved without it. It has the form of a formula,
# whose environment all.equal() and str() do not look into.
weak_reference <- function(value) {
  key <- new.env(parent = emptyenv())
  key$reference <- core_weak_reference(key, value)
  `attributes<-`(quote(~reference), list(class = "formula", .Environment = key))
}

# NULL if there is no reference, or it was saved and read back.
weak_value <- function(reference) {
  if (!is.null(reference)) core_weak_value(environment(reference)$reference)
}

# A few numbers for each of a list of columns, which change if a value changes or moves.
fingerprint <- function(columns) {
  lapply(columns, function(x) {
    if (isS4(x)) x <- c(x@x, x@i, x@p)
    labels <- if (is_categorical(x)) observed_levels(x)
    values <- as.double(if (is.null(labels)) unlist(x) else match_levels(x, labels))
    # Any number would do for a value that is not finite, if data is unlikely to hold it.
    if (!is_complete(values)) values[!is.finite(values)] <- exp(pi)
    list(label_checksum(labels), length(values), sum(values * cos(seq_along(values))))
  })
}

label_checksum <- function(labels) {
  text_checksums(paste(labels, collapse = "\n"))
}

# Sums may be rounded differently on another machine.
is_same_fingerprint <- function(found, expected) {
  isTRUE(all.equal(found, expected, tolerance = 1e-12))
}

# A number for each string, by which it can be recognised but not read.
text_checksums <- function(text) {
  prime <- 65521
  text <- enc2utf8(as.character(text))
  sizes <- nchar(text, "bytes", keepNA = FALSE)
  bytes <- charToRaw(paste(text, collapse = ""))
  places <- (seq_len(sum(sizes)) - rep.int(cumsum(sizes) - sizes, sizes)) %% prime
  terms <- as.integer(bytes) * (((places^2 %% prime) * (places + 40503)) %% prime)
  sums <- c(0, cumsum(terms))[cumsum(sizes) + 1]
  sums - c(0, sums)[seq_along(sums)]
}

# Code that computes the names of its variables cannot be copied with them. It reads them when it
# runs, as a formula of lm() does, and must then give the results that it gave at first. A lookup
# has those, as `expected`, and a weak reference to the `original` environment or functions.
new_lookup <- function(original, outcome) {
  list(original = weak_reference(original), expected = code_outcome(outcome, original))
}

# The first source from which the code gives the expected results: its `copy`, the original, or one
# of the `others`. `subject` names the code.
looked_up <- function(lookup, outcome, copy, subject, others = list()) {
  for (source in c(list(copy), list(weak_value(lookup$original)), others)) {
    if (!is.null(source) && is_same_fingerprint(code_outcome(outcome, source), lookup$expected)) {
      return(source)
    }
  }
  abort(
    paste0(
      subject, " reads variables by computed names, so they could not be kept with the fit. They ",
      "have gone or changed, and it no longer gives the values that it gave. Restore them in the ",
      "workspace, or fit again with their names written out."
    ),
    "lrisk_data_unavailable"
  )
}
