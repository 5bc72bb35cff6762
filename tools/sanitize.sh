#!/usr/bin/env bash
# Runs the tests, or those whose file names match a pattern, under AddressSanitizer and UBSan.
#
#   tools/sanitize.sh [PATTERN]
#
# It needs Linux and g++. R itself is not instrumented, so the runtime is preloaded. A finding in
# any process, a cluster's worker too, fails the run.
set -euo pipefail
cd "$(dirname "$0")/.."

bash tools/setup.sh test
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/lrisk" "$work/library" "$work/reports"
git ls-files -z DESCRIPTION NAMESPACE R inst src | xargs -0 cp --parents -t "$work/lrisk"

cat >"$work/Makevars" <<EOF
CXX17 = g++ -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
CXX17FLAGS = -O1 -g -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS -w
EOF
R_MAKEVARS_USER=$work/Makevars MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)} \
  R CMD INSTALL --no-test-load --library="$work/library" "$work/lrisk"

# R never frees much of its memory, so leaks are not reported. The C++ library must be loaded with
# the runtime, which otherwise cannot pass on an exception.
status=0
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:quarantine_size_mb=16:log_path=$work/reports/asan \
  UBSAN_OPTIONS=print_stacktrace=1:log_path=$work/reports/ubsan \
  R_LIBS=$work/library${R_LIBS:+:$R_LIBS} NOT_CRAN=true Rscript tools/test.R "$@" || status=1

for report in "$work"/reports/*; do
  [ ! -f "$report" ] || { cat "$report" && status=1; }
done
exit $status
