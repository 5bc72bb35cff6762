# Text that is not the set of categories that it seems to be.

text_advice <- paste(
  "If these are numbers, convert them with as.numeric(), or read the file with the right `dec` and",
  "`na.strings`."
)

has_decimals <- function(labels) {
  any(grepl("[0-9][.,][0-9]", labels, useBytes = TRUE))
}

# Refuses labels of which most are numbers, with any sign, currency symbol, separators or percent.
check_not_numbers <- function(labels, name) {
  pattern <- "^[^[:alnum:]]*[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?[^[:alnum:]]*$"
  numeric <- grepl(pattern, labels, perl = TRUE, useBytes = TRUE)
  if (mean(numeric) >= 0.75) {
    abort_data(
      enumerate(name), " looks like numbers stored as text: it has ", format_count(length(labels)),
      " different values, such as ", enumerate(utils::head(labels[numeric], 3L), "\""), ". ",
      text_advice, " If they are categories, make the column a factor.",
      column = name
    )
  }
}

# Data that was typed, or joined from several places, often spells one label in two ways. Making a
# factor is how users say that they mean the labels as they are.
warn_of_spellings <- function(x, name) {
  if (!is.character(x)) {
    return()
  }
  labels <- unique(as.vector(x))
  labels <- labels[!is.na(labels) & validEnc(labels)]
  plain <- gsub("[\\h\\v]+", " ", enc2utf8(labels), perl = TRUE)
  plain <- tolower(gsub("^ |[ .]+$", "", plain, perl = TRUE))
  # Collation ties a letter that has its accent built in with one that has it added.
  if (any(nchar(plain, "bytes") > nchar(plain))) plain <- rank(plain, ties.method = "min")
  twin <- anyDuplicated(plain)
  if (twin > 0L) {
    warn(
      paste0(
        enumerate(name), " has the labels ", enumerate(labels[plain == plain[twin]], "\""),
        ", which count as different. Give them one spelling, or make the column a factor."
      ),
      "lrisk_similar_labels",
      column = name
    )
  }
}
