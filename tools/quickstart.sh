#!/usr/bin/env bash
# Installs lrisk with its vignettes and all that it needs, and runs the README's example.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cores=$(getconf _NPROCESSORS_ONLN)
export MAKEFLAGS=${MAKEFLAGS:--j$cores}

# The vignettes need a working lrisk, which R CMD build would compile a second time. So they use a
# bare installation, and go into a copy of the package that has the same object files.
build_vignettes() {
  R_LIBS=$work/library${R_LIBS:+:$R_LIBS} Rscript tools/build-vignettes.R "$work/lrisk" "$cores"
}

# If the vignettes cannot be built, lrisk is still installed.
vignettes=yes
bash tools/setup.sh vignettes || { vignettes=no && bash tools/setup.sh; }
mkdir "$work/library" "$work/lrisk"
R CMD INSTALL --library="$work/library" --no-docs --no-byte-compile .
cp -Rp DESCRIPTION NAMESPACE NEWS.md R inst man src vignettes "$work/lrisk"
[ $vignettes = yes ] && build_vignettes || { vignettes=no && rm -rf "$work/lrisk/inst/doc"; }
R CMD INSTALL "$work/lrisk"
Rscript tools/readme-example.R README.md

if [ $vignettes = no ]; then
  echo "lrisk is installed, but without its vignettes; the messages above say why." >&2
  exit 1
fi
Rscript -e 'stopifnot(nzchar(vignette("consistency", "lrisk")$PDF))'
