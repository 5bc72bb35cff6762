# The benchmark's data, each set a list of a matrix `x` and a response `y`.

scaled_rows <- function(n, least) min(n * max(settings$scale, 1), max(n * settings$scale, least))

# Autoregressive columns, made one at a time so that the largest matrix exists only once.
simulate_data <- function(n, d, binary = FALSE) {
  n <- round(scaled_rows(n, 20 * d))
  x <- matrix(0, n, d, dimnames = list(NULL, paste0("x", seq_len(d))))
  column <- rnorm(n)
  for (j in seq_len(d)) {
    x[, j] <- column
    column <- 0.7 * column + sqrt(1 - 0.7^2) * rnorm(n)
  }
  signal <- drop(x %*% rnorm(d, sd = 3 / sqrt(d)))
  y <- signal + exp(x[, 1] / 2) * rt(n, df = 4)
  list(x = x, y = if (binary) as.numeric(y > 0) else y)
}

# Equally correlated columns, of which at most `used` matter.
simulate_crowded <- function(n, d, used = 20) {
  n <- round(scaled_rows(n, 50))
  x <- matrix(rnorm(n * d), n, dimnames = list(NULL, paste0("x", seq_len(d)))) + 0.7 * rnorm(n)
  used <- seq_len(min(d, used))
  list(x = x, y = drop(x[, used] %*% rnorm(length(used))) + 2 * rt(n, df = 4))
}

read_data <- function(file, response, split = NULL) {
  path <- file.path(Sys.getenv("LRISK_REFERENCE_DIR"), "data", file)
  if (!file.exists(path)) skip_case("set LRISK_REFERENCE_DIR to the folder that has data/", file)
  frame <- utils::read.csv(path)
  if (!is.null(split)) frame <- frame[frame$split == split, ]
  frame <- frame[sort(sample.int(nrow(frame), min(nrow(frame), scaled_rows(nrow(frame), 200)))), ]
  x <- as.matrix(frame[setdiff(names(frame), c(response, "split"))], rownames.force = FALSE)
  list(x = x, y = frame[[response]])
}

read_classes <- function(file, split) {
  data <- read_data(file, "label", split)
  list(x = data$x, y = factor(data$y))
}

describe_data <- function(data, ...) {
  paste(format(nrow(data$x), big.mark = ","), "x", paste0(ncol(data$x), ","), ...)
}
