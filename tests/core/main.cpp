// Runs the tests of the C++ core: core-tests PATH/problems.txt
#include <cstdio>
#include <exception>

#include "expect.h"

namespace {

int passed = 0, failed = 0;

}  // namespace

void expect(bool holds, const std::string& claim) {
  ++(holds ? passed : failed);
  if (!holds) std::printf("Failed: %s\n", claim.c_str());
}

int main(int count, char** arguments) {
  try {
    test_factors();
    test_schedule();
    test_kernels();
    test_search_polls();
    test_fits(count > 1 ? arguments[1] : "problems.txt");
  } catch (const std::exception& error) {
    expect(false, error.what());
  }
  std::printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 ? 1 : 0;
}
