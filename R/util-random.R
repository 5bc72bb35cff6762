# Random streams that leave the user's seed alone.

# Streams of L'Ecuyer-CMRG, with R's default normal and sampling methods.
new_streams <- function(count) {
  seeds <- sample.int(.Machine$integer.max, 6L, replace = TRUE)
  workspace <- globalenv()
  # The first element of a seed codes the methods, of which newer versions of R have more.
  methods <- with_stream(workspace$.Random.seed, {
    RNGkind("L'Ecuyer-CMRG", "default", "default")
    workspace$.Random.seed[1L]
  })
  stream <- c(methods, seeds)
  lapply(seq_len(count), function(i) stream <<- parallel::nextRNGStream(stream))
}

with_stream <- function(stream, code) {
  if (!is.null(stream)) {
    workspace <- globalenv()
    seed <- workspace$.Random.seed
    kind <- RNGkind()
    on.exit(if (is.null(seed)) {
      RNGkind(kind[1L], kind[2L], kind[3L])
      rm(".Random.seed", envir = workspace)
    } else {
      workspace$.Random.seed <- seed
      # R keeps the kind in use apart from the seed, and reads it back here.
      RNGkind()
    })
    workspace$.Random.seed <- stream
  }
  code
}

# A seed of L'Ecuyer-CMRG, for code that is run only to see what it gives.
fixed_stream <- c(10407L, 1:6)
