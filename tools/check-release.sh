#!/usr/bin/env bash
# Checks the package as CRAN would on the R that is first on PATH: built with g++, built with
# clang++, and without the suggested packages.
#
#   tools/check-release.sh [g++] [clang++] [depends-only]
#
# Any other word is taken as a compiler's command. The R of conda-forge needs
# 'clang++ -Qunused-arguments', as it gives the compiler a linker's flag. `tools/setup.sh check
# enhances` installs what is needed, apart from clang++.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)}
[ $# -gt 0 ] || set -- g++ clang++ depends-only

cd "$work"
R CMD build "$root"
status=0
for kind in "$@"; do
  echo "== $kind"
  folder=$(mktemp -d -p "$work")
  compiler=$kind depends_only=false
  [ "$kind" != depends-only ] || compiler=$(R CMD config CXX17) depends_only=true
  printf 'CXX17 = %s\nCXX17FLAGS = -O2 -Wall -pedantic\n' "$compiler" >"$folder/Makevars"
  (cd "$folder" && R_MAKEVARS_USER=$folder/Makevars _R_CHECK_DEPENDS_ONLY_=$depends_only \
    bash "$root/tools/check-cran.sh" "$work"/lrisk_*.tar.gz) || status=1
done
exit $status
