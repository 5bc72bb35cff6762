library(testthat)
library(lrisk)

test_check("lrisk")
