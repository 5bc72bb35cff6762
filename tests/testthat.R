# Otherwise callr's children keep R from noticing that its own forks have ended.
Sys.setenv(PROCESSX_NOTIFY_OLD_SIGCHLD = "true")

library(testthat)
library(lrisk)

test_check("lrisk")
