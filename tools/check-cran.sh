#!/usr/bin/env bash
# Runs R CMD check --as-cran in the current folder, without the parts that need a network. Any
# warning fails, and any note but those on size and on packages under Enhances that are absent here.
#
#   tools/check-cran.sh TARBALL [OPTION...]
#
# The options go to R CMD check. The tests run as on CRAN, without the reference data.
set -euo pipefail
tarball=$1
shift

# An empty repository keeps the search for dependency cycles off the network.
mkdir -p repository/src/contrib && touch repository/src/contrib/PACKAGES
echo "options(repos = c(CRAN = 'file://$PWD/repository'))" >Rprofile
cat >check.Renviron <<EOF
_R_CHECK_CRAN_INCOMING_REMOTE_=false
_R_CHECK_SYSTEM_CLOCK_=false
_R_CHECK_COMPILATION_FLAGS_KNOWN_='-Werror -Wno-cast-function-type'
_R_CHECK_TESTS_NLINES_=0
EOF
env -u LRISK_REFERENCE_DIR -u NOT_CRAN R_PROFILE_USER="$PWD/Rprofile" \
  R_CHECK_ENVIRON="$PWD/check.Renviron" R CMD check --as-cran --no-manual "$@" "$tarball"

Rscript -e 'found <- tools::check_packages_in_dir_details(logs = "lrisk.Rcheck/00check.log")' \
  -e 'bad <- found$Status %in% c("ERROR", "WARNING", "NOTE")' \
  -e 'absent <- grepl("^Packages? which this enhances but not available[^.]*$", found$Output)' \
  -e 'quit(status = as.integer(any(bad & !absent & found$Check != "installed package size")))'
