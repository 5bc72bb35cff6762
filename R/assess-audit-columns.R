# The columns of an audit: how they are read, learnt from and summed up.

# Further levels are merged. Each would cost the additive model a coefficient.
max_audit_levels <- 30L

# A named list of numeric vectors, which may have NA, and of factors, which have none.
descriptive_columns <- function(by) {
  Map(function(x, name) {
    if (inherits(x, "POSIXlt")) x <- as.POSIXct(x)
    if (!is.atomic(x) || !is_one_column(x)) {
      abort_data(
        enumerate(name), " is ", column_type(x), ". Each column of `by` must be one vector.",
        column = name
      )
    }
    x <- read_column(x, name)
    if (!is_categorical(x)) {
      check_missing_or_finite(as.double(x), name)
      return(as.double(x))
    }
    if (is.character(x)) check_no_missing_marks(x, name)
    if (is.character(x) && length(unique(x)) > max_audit_levels) check_not_numbers(x, name)
    warn_of_spellings(x, name)
    labels <- replace(as.character(x), is.na(x), "(missing)")
    common <- utils::head(names(sort(table(labels), decreasing = TRUE)), max_audit_levels)
    factor(replace(labels, !labels %in% common, "(other)"))
  }, by, names(by))
}

# A data frame of factors and of ranks, with plain names. A missing number takes the middle rank,
# and is marked in a further column. No loss is looked at.
columns_to_learn <- function(columns) {
  ranked <- lapply(columns, function(x) {
    if (is.factor(x)) x else replace(rank(x, "keep") / sum(!is.na(x)), is.na(x), 0.5)
  })
  columns <- c(ranked, lapply(Filter(anyNA, columns), function(x) factor(is.na(x))))
  list2DF(stats::setNames(columns, paste0("z", seq_along(columns))))
}

# An additive model follows trends, and a tree finds a corner such as "old and rural". Their mean
# ranks the rows nearly as well as the better of the two.
default_learner <- function() {
  for (package in c("mgcv", "rpart")) {
    if (!requireNamespace(package, quietly = TRUE)) {
      abort_argument("The default learner needs the package ", package, ", or give a `learner`.")
    }
  }
  function(by, losses) {
    if (all(losses == losses[1L])) {
      return(function(new) rep(losses[1L], nrow(new)))
    }
    data <- cbind(by, loss = (losses - mean(losses)) / stats::sd(losses))
    additive <- additive_learner(data)
    tree <- tree_learner(data)
    function(new) mean(losses) + stats::sd(losses) * (additive(new) + tree(new)) / 2
  }
}

# The time of mgcv's search grows as the cube of the terms and of their coefficients.
max_additive_terms <- 12L
max_additive_coefficients <- 150L
least_rows_a_coefficient <- 4
audit_basis_size <- 6L

additive_learner <- function(data) {
  by <- data[names(data) != "loss"]
  values <- vapply(by, function(x) length(unique(x)), 0L)
  is_factor <- vapply(by, is.factor, NA)
  sizes <- ifelse(is_factor, vapply(by, nlevels, 0L), pmin(values, audit_basis_size))
  best <- order(-vapply(by, explained_variance, 0, data$loss))
  room <- min(max_additive_coefficients, nrow(data) / least_rows_a_coefficient)
  best <- utils::head(best[values[best] > 1L & sizes[best] <= room], max_additive_terms)
  best <- best[cumsum(sizes[best]) <= room]
  if (length(best) == 0L) {
    return(function(new) 0)
  }
  # Both bases can shrink a term away. A number with two values is a ridge on its slope.
  terms <- ifelse(
    is_factor | values == 2L, sprintf("s(%s, bs = \"re\")", names(by)),
    sprintf("s(%s, bs = \"cs\", k = %d)", names(by), sizes)
  )
  # A model that mgcv warns of only ranks the rows less well.
  model <- suppressWarnings(
    mgcv::bam(stats::reformulate(terms[best], "loss"), data = data, drop.unused.levels = FALSE)
  )
  function(new) suppressWarnings(as.vector(stats::predict(model, new)))
}

# What the means of its levels or bins explain of standardised losses, beyond chance.
explained_variance <- function(x, losses) {
  bins <- if (is.factor(x)) as.integer(x) else ceiling(x * audit_basis_size)
  counts <- group_sums(rep(1, length(x)), bins)
  sum(group_sums(losses, bins)^2 / counts) - length(counts)
}

# A leaf has at least this share of the rows, and this many. Cross-validation prunes the rest.
least_leaf_share <- 0.01
least_leaf_rows <- 10
least_split_gain <- 1e-3
pruning_folds <- 5L

tree_learner <- function(data) {
  control <- rpart::rpart.control(
    minbucket = max(least_leaf_rows, least_leaf_share * nrow(data)), cp = least_split_gain,
    xval = pruning_folds, maxcompete = 0L, maxsurrogate = 0L
  )
  tree <- rpart::rpart(loss ~ ., data, control = control)
  sizes <- tree$cptable
  if (nrow(sizes) > 1L) tree <- rpart::prune(tree, sizes[which.min(sizes[, "xerror"]), "CP"])
  function(new) unname(stats::predict(tree, new))
}

# Each column's mean under the risk weights `q` and under the `masses`. A factor has a row for each
# level, and a number with missing values has one for those.
audit_profile <- function(columns, q, masses) {
  describe <- function(x, column, level) {
    known <- !is.na(x)
    mean_by <- function(weights, values) sum((weights * values)[known]) / sum(weights[known])
    all <- mean_by(masses, x)
    spread <- sqrt(mean_by(masses, (x - all)^2))
    difference <- if (length(unique(x[known])) > 1L) (mean_by(q, x) - all) / spread else 0
    list2DF(list(
      column = column, level = level, worst = mean_by(q, x), all = all, difference = difference
    ))
  }
  parts <- Map(function(x, column) {
    if (is.factor(x)) {
      lapply(levels(x), function(level) describe(x == level, column, level))
    } else {
      missing <- if (anyNA(x)) list(describe(is.na(x), column, "(missing)"))
      c(list(describe(x, column, NA_character_)), missing)
    }
  }, columns, names(columns))
  profile <- do.call(rbind, do.call(c, unname(parts)))
  # Of two levels, the one that is common among the worst comes first.
  order <- order(-signif(abs(profile$difference), 10L), -profile$difference)
  `row.names<-`(profile[order, ], NULL)
}
