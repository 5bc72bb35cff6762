# Paths, cross-validation and standard errors on shards. The driver gathers what is one number for
# each row, such as the response and the weight, and holds the predictors as a remote_matrix(). Its
# rows are in the order of the sources. For each solve, it scatters the design again.

# The `parts` of read_spec() with such a design, if their rows are on shards. Like a frame,
# they then have the `source` of their rows.
gather_parts <- function(parts) {
  shards <- parts$origin$shards$data
  if (is.null(shards)) {
    return(parts)
  }
  design <- unclass(parts$design)
  cluster <- design$shards
  found <- ask_cluster(cluster, "worker_share_rows")
  field <- function(name) lapply(found, `[[`, name)
  everywhere <- source_rows_by_worker(shards)[cluster$workers]
  rows <- Map(`[`, everywhere, field("rows"))
  for (name in c("y", "weights", "offset", "frequencies")) {
    design[name] <- list(merge_rows(field(name), rows))
  }
  if (!is.null(cluster$groups)) {
    codes <- merge_rows(Map(`[`, cluster$groups$codes, field("groups")), rows)
    design$groups <- structure(codes, levels = cluster$groups$labels, class = "factor")
  }
  design$x <- remote_matrix(
    cluster, merge_rows(Map(rep, seq_along(rows), lengths(rows)), rows),
    merge_rows(lapply(lengths(rows), seq_len), rows), design$x
  )
  design["shards"] <- list(NULL)
  rows <- sort(unlist(rows))
  parts$design <- if (is.null(cluster$trials)) design else count_outcomes(design, rows)
  parts$source <- list(count = sum(shards$sources$rows), rows = unique(rows))
  parts
}

# For each worker, where its rows are among those of all sources.
source_rows_by_worker <- function(shards) {
  owners <- rep(shards$sources$worker, shards$sources$rows)
  lapply(seq_len(shards$workers), function(worker) which(owners == worker))
}

worker_share_rows <- function(state) {
  state$matrix <- state$design$x
  c(
    state$design[c("y", "weights", "offset")],
    list(frequencies = state$design$frequencies, rows = state$rows, groups = state$groups$codes)
  )
}

# The design of binomial counts, from that of their outcomes, which come from these `rows`.
count_outcomes <- function(outcomes, rows) {
  first <- which(!duplicated(rows))
  design <- design_rows(outcomes, first)
  design$counts <- matrix(0, length(first), 2L)
  design$counts[cbind(match(rows, rows[first]), 2 - outcomes$y)] <- outcomes$frequencies
  design$trial_weights <- design$weights / design$frequencies
  design$weights <- rowSums(design$counts) * design$trial_weights
  design$y <- design$counts[, 1L] / rowSums(design$counts)
  replace(design, "frequencies", list(NULL))
}

# A design for the engine: a sharded one if its matrix is remote, and otherwise itself. The workers
# hold it until the next is placed.
place_design <- function(design) {
  x <- design$x
  if (!is_remote(x)) {
    return(design)
  }
  rows <- rows_by_worker(x)
  cluster <- x$cluster
  cluster$workers <- cluster$workers[lengths(rows) > 0L]
  rows <- rows[lengths(rows) > 0L]
  weights <- if (is.null(design$weights)) rep(1, nrow(x)) else design$weights
  cluster[c("rows", "sizes", "has_offset", "gathered")] <- list(
    lengths(rows), vapply(rows, function(own) sum(weights[own]), 0), !is.null(design$offset), rows
  )
  pieces <- vector("list", length(rows))
  if (!is.null(design$groups)) {
    whole <- index_groups(design$groups, design$weights, design$group_weights)
    pieces <- lapply(rows, function(own) index_groups(whole$codes[own], weights[own], "size"))
    cluster$groups <- list(
      mass = whole$mass, size = whole$size, pieces = lapply(pieces, `[[`, "size"),
      codes = Map(function(own, piece) whole$codes[own[piece$first]], rows, pieces)
    )
  }
  each <- Map(function(own, piece) {
    values <- lapply(design[c("y", "weights", "offset")], take_rows, own)
    list(matrix_piece(x, own), values, piece[c("codes", "size")])
  }, rows, pieces)
  design[row_fields] <- list(NULL)
  ask_cluster(cluster, "worker_place", design, each = each)
  design[c("x", "shards")] <- list(x$empty[, x$columns, drop = FALSE], cluster)
  as_sharded_design(design)
}

worker_place <- function(state, design, piece, values, groups) {
  design[names(values)] <- values
  design$x <- worker_matrix(state, piece)
  state$design <- design
  state$groups <- groups
  NULL
}

# The linear predictors, losses and risk weights of the rows of a placed design, after a solve.
gather_results <- function(cluster) {
  found <- ask_cluster(cluster, "worker_results")
  lapply(stats::setNames(nm = names(found[[1L]])), function(name) {
    c(merge_rows(lapply(found, `[[`, name), cluster$gathered))
  })
}

worker_results <- function(state) {
  lapply(core_worker_results(state$session), matrix, length(state$design$y))
}

# The variables of a one-sided formula, for the rows of a gathered fit.
gather_variables <- function(formula, parts) {
  shards <- parts$origin$shards$data
  expressions <- as.list(attr(stats::terms(formula), "variables"))[-1L]
  env <- environment(formula)
  cluster <- parts$design$x$cluster
  rows <- source_rows_by_worker(shards)[cluster$workers]
  list2DF(lapply(shard_extras(expressions, shards, env, env), function(extra) {
    values <- join_values(ask_cluster(cluster, "worker_variable", extra), "cluster")
    values[match(parts$source$rows, unlist(rows))]
  }))
}

worker_variable <- function(state, extra) {
  name <- deparse1(extra[[2L]])
  check_row_wise(extra[[2L]], state$data, environment(extra), enumerate(name))
  check_length(eval(extra[[2L]], state$data, environment(extra)), name, nrow(state$data))
}

# The categorical predictors of the `rows` of `x`, for without_rare_levels(). Only a level that lies
# in one of their `folds` travels with its rows. The others all come as NA.
gather_rare_levels <- function(x, rows, folds) {
  owned <- rows_by_worker(x, rows)
  places <- lapply(owned, function(own) x$places[rows[own]])
  each <- Map(function(places, own) list(places, as.integer(folds)[own]), places, owned)
  pairs <- ask_cluster(x$cluster, "worker_level_folds", each = each)
  rare <- lapply(stats::setNames(nm = names(pairs[[1L]])), function(name) {
    found <- unique(do.call(rbind, lapply(pairs, `[[`, name)))$level
    setdiff(found, found[duplicated(found)])
  })
  rare <- Filter(length, rare)
  found <- ask_cluster(x$cluster, "worker_rare_levels", rare, each = lapply(places, list))
  lapply(stats::setNames(nm = names(rare)), function(name) {
    merge_rows(lapply(found, `[[`, name), owned)
  })
}

worker_level_folds <- function(state, places, folds) {
  lapply(state$categories, function(x) {
    level <- as.character(x[places])
    kept <- !duplicated(match(level, level) + length(level) * as.double(folds))
    data.frame(level = level[kept], fold = folds[kept])
  })
}

worker_rare_levels <- function(state, rare, places) {
  Map(function(levels, x) levels[match(x[places], levels)], rare, state$categories[names(rare)])
}
