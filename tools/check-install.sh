#!/usr/bin/env bash
# Installs lrisk outside the checkout, from a tarball and from a local git URL (the last commit),
# and runs the README's example on each.
#
#   tools/check-install.sh [TARBALL]
#
# The tarball is built if none is given.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)}

bash "$root/tools/setup.sh" check
[ $# -eq 0 ] || cp "$1" "$work/lrisk_given.tar.gz"
cd "$work"
[ $# -gt 0 ] || R CMD build "$root"
mkdir from-tarball from-git

# Byte-compiling would take most of the time, and R CMD check does that for the same code.
R CMD INSTALL --no-byte-compile --library=from-tarball lrisk_*.tar.gz
Rscript -e 'a <- commandArgs(TRUE); remotes::install_git(a[1], lib = a[2], git = "external",' \
  -e 'dependencies = FALSE, force = TRUE, INSTALL_opts = "--no-byte-compile")' \
  "file://$root" "$work/from-git"

for library in from-tarball from-git; do
  echo "== The README's example, installed $library"
  # A failed install.packages() only warns, and R would then load any other lrisk that it has.
  [ -d "$library/lrisk" ] || { echo "lrisk was not installed." >&2 && exit 1; }
  R_LIBS=$work/$library${R_LIBS:+:$R_LIBS} Rscript "$root/tools/readme-example.R" "$root/README.md"
done
