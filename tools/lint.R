# Runs lintr on the files named on the command line. Called by tools/lint.sh.

# lintr looks names up in the package's namespace and on the search path, so load the R code and
# the test helpers of this checkout. The compiled code is not needed, nor the warning on it.
suppressWarnings(pkgload::load_all(compile = FALSE, quiet = TRUE))

assigned_names <- function(file) {
  assignments <- Filter(function(e) is.call(e) && identical(e[[1]], quote(`<-`)), parse(file))
  vapply(assignments, function(e) deparse1(e[[2]]), "")
}

# Measuring complexity takes as long as all other linters together. So it is left out where there
# are too few branches to pass the limit of 15: three loops, one inside the other, reach only 10.
branch_tokens <- c("if", "&&", "||", "for", "while", "repeat", "break", "next", "return")
few_branches <- 3L
complexity_linter <- lintr::Linter(function(source_expression) {
  branches <- sum(source_expression$parsed_content$text %in% branch_tokens)
  if (branches > few_branches) lintr::cyclocomp_linter()(source_expression)
})

linters <- eval(str2lang(read.dcf(".lintr", "linters")))
linters$cyclocomp_linter <- complexity_linter

# The scripts in one folder of inst/ source each other, so each may use the others' names.
lint_file <- function(file) {
  if (startsWith(file, "inst/")) {
    siblings <- attach(NULL, name = "siblings")
    on.exit(detach("siblings"))
    scripts <- list.files(dirname(file), "\\.R$", full.names = TRUE)
    for (name in unlist(lapply(scripts, assigned_names))) siblings[[name]] <- function(...) NULL
  }
  lints <- as.data.frame(lintr::lint(file, linters))
  sprintf("%s:%d:%d: [%s] %s", file, lints$line_number, lints$column_number, lints$linter,
          lints$message)
}

# The package's files share one namespace, where a second definition silently replaces the first.
defined <- unlist(lapply(list.files("R", full.names = TRUE), assigned_names))
found <- c(
  sprintf("R: `%s` is defined twice.", unique(defined[duplicated(defined)])),
  unlist(lapply(commandArgs(trailingOnly = TRUE), lint_file))
)
writeLines(found)
quit(status = as.integer(length(found) > 0))
