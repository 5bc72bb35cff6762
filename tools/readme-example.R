# Runs the first R block of a README against the installed package, showing each line.
#
#   Rscript tools/readme-example.R README.md

lines <- readLines(commandArgs(trailingOnly = TRUE))
fences <- which(startsWith(lines, "```"))
opening <- match("```r", lines[fences])
example <- lines[seq(fences[opening] + 1, fences[opening + 1] - 1)]

options(warn = 2)
source(textConnection(example), echo = TRUE, keep.source = TRUE, max.deparse.length = Inf)
