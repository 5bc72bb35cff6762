# Text that is not the set of categories that it seems to be.

text_advice <- paste(
  "If these are numbers, convert them with as.numeric(), or read the file with the right `dec` and",
  "`na.strings`."
)

has_decimals <- function(labels) {
  any(grepl("[0-9][.,][0-9]", labels, useBytes = TRUE))
}

# Numbers with any sign, currency symbol, separators or percent.
written_number <- "^[^[:alnum:]]*[0-9][0-9.,' ]*([eE][-+]?[0-9]+)?[^[:alnum:]]*$"

# What people and spreadsheets write for a missing value.
missing_marks <- c(
  "", "na", "n/a", "n.a.", "n.a", "nan", "null", "-", "--", "\u2013", "\u2014", ".", "?"
)

is_missing_mark <- function(labels) {
  labels[!validEnc(labels)] <- "other"
  labels <- tolower(trimws(labels, whitespace = "[\\h\\v]"))
  labels %in% missing_marks | grepl("^#(n/a|[a-z/0]+[!?])$", labels)
}

reads_as_number <- function(labels) {
  labels[!validEnc(labels)] <- NA
  is.finite(suppressWarnings(as.numeric(labels)))
}

# Refuses text `x` of which most labels are numbers. `rows` is NULL or labels its rows.
check_not_numbers <- function(x, name, rows = NULL) {
  labels <- observed_levels(x)
  numeric <- grepl(written_number, labels, perl = TRUE, useBytes = TRUE)
  if (mean(numeric) >= 0.75) {
    check_no_bad_cells(x, name, rows, category_advice)
    abort_data(
      enumerate(name), " looks like numbers stored as text: it has ", format_count(length(labels)),
      " different values, such as ", enumerate(utils::head(labels[numeric], 3L), "\""), ". ",
      text_advice, category_advice,
      column = name
    )
  }
}

category_advice <- " If they are categories, make the column a factor."

# Refuses text that is numbers but for marks of missing values, however few numbers there are.
check_no_missing_marks <- function(x, name, rows = NULL, labels = observed_levels(x)) {
  numbers <- reads_as_number(labels)
  if (sum(numbers) >= 2L && !all(numbers) && all(is_missing_mark(labels[!numbers]))) {
    check_no_bad_cells(x, name, rows, category_advice)
  }
}

# A title, a header and a row of units.
max_header_rows <- 3L

# One cell that is no number makes a reader give a whole column as text. This names that cell, if
# the column has numbers besides.
check_no_bad_cells <- function(x, name, rows = NULL, advice = NULL) {
  x <- as.character(x)
  numbers <- reads_as_number(x)
  bad <- which(!numbers & !is.na(x))
  written <- grepl(written_number, x[bad], perl = TRUE, useBytes = TRUE)
  marks <- is_missing_mark(x[bad])
  if (length(bad) == 0L || sum(numbers, written) <= sum(!written & !marks)) {
    return()
  }
  # A reader takes an empty cell for missing, so the cause is another if there is one.
  first <- c(bad[nzchar(x[bad])], bad)[1L]
  row <- row_label(first, rows)
  abort_data(
    enumerate(name), " looks like numbers stored as text: it has ", enumerate(x[first], "\""),
    " in row ", format(row, scientific = FALSE), ", which is not a plain number",
    if (length(bad) > 1L) paste0(" (", format_count(length(bad)), " cells are not)"),
    ". Fix such cells, or read the file with the right `dec` and `na.strings`.",
    if (max(bad) <= max_header_rows) " If that row is a title or units, leave it out with `skip`.",
    advice,
    column = name, row = row
  )
}

# A file that is read with the wrong separator has each line in one cell, or in the row's name.
check_separator <- function(data) {
  if (!is.data.frame(data) || length(data) > 1L || nrow(data) == 0L) {
    return()
  }
  cell <- as.character(if (length(data) == 1L) data[[1L]][1L] else row.names(data)[1L])
  if (any(grepl("[;\t|]|,.*,", cell, useBytes = TRUE))) {
    abort_data(
      "The data has ", if (length(data) == 1L) paste("only the column", enumerate(names(data))),
      if (length(data) == 0L) "no columns", ", with lines such as ", enumerate(cell, "\""),
      ". Read the file with the right `sep`.",
      column = names(data)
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
  plain <- gsub("[\\h\\v]+", " ", narrow_forms(enc2utf8(labels)), perl = TRUE)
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

# East Asian keyboards have a full-width form of each printable ASCII character, this far above it.
full_width_shift <- 0xFEE0L

narrow_forms <- function(text) {
  for (i in which(nchar(text, "bytes") > nchar(text))) {
    codes <- utf8ToInt(text[i])
    wide <- (codes - full_width_shift) %in% 0x21:0x7E
    text[i] <- intToUtf8(codes - full_width_shift * wide)
  }
  text
}
