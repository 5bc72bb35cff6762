test_that("the tests that are written in C++ pass", {
  program <- Sys.getenv("LRISK_CORE_TESTS")
  skip_if(program == "", "tools/test.sh builds them")
  expect_match(system2(program, stdout = TRUE), "^[1-9][0-9]* passed, 0 failed$")
})
