#!/usr/bin/env bash
# Installs lrisk with all that it needs, and runs the README's example.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/setup.sh
MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)} R CMD INSTALL .
Rscript tools/readme-example.R README.md
