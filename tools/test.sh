#!/usr/bin/env bash
# Installs what the tests need and runs them, or those whose file names match a pattern.
#
#   tools/test.sh [PATTERN]
#
# The package goes into a temporary library, so an installed lrisk stays as it is.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/setup.sh test
library=$(mktemp -d)
trap 'rm -rf "$library"' EXIT
MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)} R CMD INSTALL --library="$library" .
# The compiler's name may come with options, so it stays unquoted.
$(R CMD config CXX17) -std=c++17 -Isrc -o "$library/core-tests" tests/core/*.cpp \
  src/solvers/exact/schedule.cpp src/numeric/memory.cpp
export LRISK_CORE_TESTS=$library/core-tests
R_LIBS=$library${R_LIBS:+:$R_LIBS} NOT_CRAN=true Rscript tools/test.R "$@"
