// The tests of the C++ core, which need no R.
#ifndef LRISK_TESTS_EXPECT_H
#define LRISK_TESTS_EXPECT_H

#include <string>

// Counts the claim as passed or failed, and prints it if it fails.
void expect(bool holds, const std::string& claim);

void test_factors();
void test_schedule();
void test_kernels();
void test_search_polls();
// `file` is problems.txt.
void test_fits(const std::string& file);

#endif
