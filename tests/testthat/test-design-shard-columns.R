cluster <- local_cluster()
data <- sorted_rows(60)[c("y", "a", "f")]
parts <- split(data, rep(c("one", "two", "three"), each = 20))[c("one", "two", "three")]

test_that("files may be empty, reordered or have a blank column", {
  files <- file.path(withr::local_tempdir(), paste0(1:5, ".csv"))
  written <- list(
    parts$one, data[0L, ], parts$two[3:1], transform(parts$three, a = NA), parts$three
  )
  Map(utils::write.csv2, written, files, row.names = FALSE)
  for (factors in c(FALSE, TRUE)) {
    shards <- load_shards(cluster, files, utils::read.csv2, stringsAsFactors = factors)
    expect_identical(shards$sources$rows, c(20, 0, 20, 20, 20))
    expect_equal(coef(lrisk_fit(y ~ ., shards, uniform())), coef(lm(y ~ ., data)))
  }
  error <- expect_bad_data(
    load_shards(cluster, c(files, "absent.csv"), utils::read.csv2), "absent.csv"
  )
  expect_identical(error$source, "absent.csv")
})

test_that("columns of every kind are joined, and a worker may have none", {
  data$day <- as.Date("2020-01-01") + (1:60)^2
  data$m <- cbind(u = cos(1:60), v = sin(1:60))
  data$size <- factor(rep(c("S", "M", "L"), 20), c("S", "M", "L"), ordered = TRUE)
  data$`odd name` <- c(1:30, sqrt(31:60))
  last <- data[31:60, ]
  last$f <- factor(last$f)
  shards <- load_shards(cluster, list(data[1:30, ], NULL, last))
  fit <- lrisk_fit(y ~ ., shards, uniform())
  expect_equal(coef(fit), coef(lm(y ~ ., data)))
  expect_equal(predict(fit, data[5L, ]), fitted(lm(y ~ ., data))[5L])
})

test_that("shards that disagree name the source and the column", {
  changed <- function(part) load_shards(cluster, replace(parts, "two", list(part)))
  error <- expect_bad_data(changed(parts$two[-2L]), "\"two\" lacks `a`")
  expect_identical(error[c("source", "column")], list(source = "two", column = "a"))
  expect_bad_data(changed(cbind(parts$two, id = 1)), "\"two\" has `id`")
  expect_bad_data(changed(cbind(parts$two, a = 1)), "\"two\" has more than one `a`")
  expect_bad_data(
    changed(transform(parts$two, a = format(a))), "`a` holds text .* \"two\", but numbers"
  )
  expect_bad_data(changed(1:3), "\"two\" gave a numeric vector")
  expect_bad_data(load_shards(cluster, list(NULL, data[0L, ])), "None of the sources")
})

test_that("two spellings of a label give a warning, unless the column is a factor", {
  shards <- load_shards(cluster, list(parts$one, transform(parts$two, f = sub("p", "P ", f))))
  expect_warning(lrisk_fit(y ~ f, shards, uniform()), "\"P \"", class = "lrisk_similar_labels")
  expect_warning(lrisk_fit(y ~ a, shards, groups = f), class = "lrisk_similar_labels")
  expect_silent(lrisk_fit(y ~ factor(f), shards, uniform()))
})

test_that("an accent that is encoded in two ways gives that warning too", {
  suppressWarnings(withr::local_collate("C.UTF-8"))
  labels <- c("Z\u00fcrich", "Zu\u0308rich")
  skip_if_not(labels[1] <= labels[2] && labels[2] <= labels[1], "R collates without ICU")
  expect_warning(warn_of_spellings(labels, "site"), class = "lrisk_similar_labels")
  expect_silent(warn_of_spellings(c(labels[1], "Zurich", "\u91d1", "\u80a9"), "site"))
})

test_that("merged levels keep an order that every shard agrees with", {
  merged <- function(..., ordered = FALSE) merge_levels(list(...), ordered, "f")
  expect_identical(merged(c("mid", "high"), c("low", "mid", "high")), c("low", "mid", "high"))
  expect_identical(merged(c("9", "10"), c("2", "11")), c("2", "9", "10", "11"))
  expect_identical(merged(c("b", "c"), c("a", "c")), c("a", "b", "c"))
  expect_identical(merged(c("b", "a"), "c"), c("b", "a", "c"))
  expect_bad_data(merged(c("a", "b"), c("b", "a"), ordered = TRUE), "order of the levels of `f`")
})
