#!/usr/bin/env bash
# Tests lrisk with marginaleffects, insight, modelsummary, texreg, car and tidymodels, on the R that
# is first on PATH. Use a recent one: it installs the current versions of those that are missing.
#
#   tools/test-enhances.sh [PATTERN]
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/setup.sh enhances
library=$(mktemp -d)
trap 'rm -rf "$library"' EXIT
# Objects that another R has left must not be used, nor these left for it.
MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)} \
  R CMD INSTALL --preclean --clean --library="$library" .
R_LIBS=$library${R_LIBS:+:$R_LIBS} LRISK_TEST_DIR=tests/enhances Rscript tools/test.R "$@"
