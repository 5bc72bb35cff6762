#!/usr/bin/env bash
# Installs lrisk with its vignettes and all that it needs, and runs the README's example.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cores=$(getconf _NPROCESSORS_ONLN)
export MAKEFLAGS=${MAKEFLAGS:--j$cores}

# The vignettes need a working lrisk, which R CMD build would compile a second time. So they use a
# bare installation, and the real one is of a copy that has them and the same object files.
install_with_vignettes() {
  mkdir "$work/library" "$work/lrisk"
  R CMD INSTALL --library="$work/library" --no-docs --no-byte-compile .
  cp -Rp DESCRIPTION NAMESPACE NEWS.md R inst man src vignettes "$work/lrisk"
  R_LIBS=$work/library${R_LIBS:+:$R_LIBS} Rscript tools/build-vignettes.R "$work/lrisk" "$cores"
  R CMD INSTALL "$work/lrisk"
  Rscript -e 'stopifnot(nzchar(vignette("consistency", "lrisk")$PDF))'
}

if bash tools/setup.sh vignettes; then
  install_with_vignettes
  Rscript tools/readme-example.R README.md
else
  bash tools/setup.sh
  R CMD INSTALL .
  Rscript tools/readme-example.R README.md
  echo "lrisk is installed without its vignettes, which need pandoc, knitr and rmarkdown." >&2
fi
