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
export MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)}
R CMD INSTALL --library="$library" .
# The core's own tests are linked with the objects that the installation has left.
make -s -C "$library" -f "$PWD/tests/core/Makefile" CXX="$(R CMD config CXX17)" CXXFLAGS=-O0 \
  CORE="$(find "$PWD/src" -mindepth 2 -name '*.o' | tr '\n' ' ')"
export LRISK_CORE_TESTS=$library/core-tests.exe
R_LIBS=$library${R_LIBS:+:$R_LIBS} NOT_CRAN=true Rscript tools/test.R "$@"
