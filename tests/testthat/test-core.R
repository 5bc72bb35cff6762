test_that("the tests that are written in C++ pass", {
  program <- Sys.getenv("LRISK_CORE_TESTS")
  skip_if(program == "", "tools/test.sh builds them")
  output <- system2(program, shQuote(test_path("..", "core", "problems.txt")), stdout = TRUE)
  expect_match(output[length(output)], "^[1-9][0-9]* passed, 0 failed$", info = toString(output))
})
