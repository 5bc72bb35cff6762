#!/usr/bin/env bash
# Tests lrisk for Windows and for ARM, on an x86-64 Debian machine.
#
#   tools/check-platforms.sh [windows] [aarch64] [arm64-r [PATTERN]]
#
#   windows   the core's tests, built with MinGW and run under Wine
#   aarch64   the core's tests, run under qemu
#   arm64-r   the R tests, or those whose file names match, on Debian's arm64 R under qemu.
#             LRISK_ARM64_ROOT may name a folder in which to keep that R for later runs.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export MAKEFLAGS=${MAKEFLAGS:--j$(getconf _NPROCESSORS_ONLN)}
[ $# -gt 0 ] || set -- windows aarch64 arm64-r
problems=$root/tests/core/problems.txt

build_core() {
  mkdir "$work/$1" && cd "$work/$1"
  make -s -f "$root/tests/core/Makefile" CXX="$2" LDFLAGS=-static
}

# Windows does not align the stack for wide registers; see src/numeric/kernels.cpp. Debian's MinGW
# is patched never to ask for that, so its moves are changed here into the aligned ones that another
# GCC may write. Such kernels must crash without the package's assembler macros, and pass with them.
windows() {
  local compiler=x86_64-w64-mingw32-g++-posix
  export WINEPREFIX=$work/wine WINEDEBUG=-all WINEDLLOVERRIDES=winedbg.exe=d
  build_core windows $compiler
  wine core-tests.exe "$problems"

  $compiler -std=c++17 -O0 -I"$root/src" -S "$root/src/numeric/kernels.cpp" -o - |
    sed -E '/%ymm/s/vmovup/vmovap/' >guarded.s
  sed '/\.macro/,/\.endm/d' guarded.s >unguarded.s
  run_with_kernels() {
    $compiler -c "$1" -o numeric/kernels.o &&
      make -s -f "$root/tests/core/Makefile" CXX=$compiler LDFLAGS=-static &&
      wine core-tests.exe "$problems"
  }
  if run_with_kernels unguarded.s >/dev/null 2>&1; then
    echo "Aligned moves did no harm, so the macros were not tested. Has this processor AVX2?" >&2
    return 1
  fi
  echo "With aligned moves, the kernels crash. With those and the macros:"
  run_with_kernels guarded.s
  wineserver --wait
}

aarch64() {
  build_core aarch64 aarch64-linux-gnu-g++
  qemu-aarch64 core-tests.exe "$problems"
}

# Unpacks Debian's arm64 R into a folder, and makes it start from there under qemu, as do the
# processes that it starts. Tests that need other suggested packages skip.
unpack_arm64_r() {
  local system=$1 home=$1/usr/lib/R linear_algebra=$1/usr/lib/aarch64-linux-gnu
  mmdebstrap --arch=arm64 --variant=extract \
    --include=r-base-core,r-recommended,r-cran-{rcpp,pbapply,testthat,quantreg,sandwich,broom} \
    "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$system"
  rm "$home"/etc/{Renviron,Renviron.site,ldpaths} # links to this machine's settings
  cp "$home/etc/Renviron.ucf" "$home/etc/Renviron"
  echo "export LD_LIBRARY_PATH=$home/lib:$linear_algebra/blas:$linear_algebra/lapack" \
    >"$home/etc/ldpaths"
  sed -i "s|^R_HOME_DIR=.*|R_HOME_DIR=$home|" "$home/bin/R"
  mv "$home/bin/exec/R" "$home/bin/exec/R.arm64"
  printf '#!/bin/sh\nexec qemu-aarch64 -L %s "$0.arm64" "$@"\n' "$system" >"$home/bin/exec/R"
  chmod +x "$home/bin/exec/R"
  # Rscript only starts the R that RHOME names.
  cp "$(R RHOME)/bin/Rscript" "$home/bin/Rscript"
}

arm64_r() {
  local system=${LRISK_ARM64_ROOT:-$work/arm64}
  local home=$system/usr/lib/R
  [ -x "$home/bin/exec/R.arm64" ] || unpack_arm64_r "$system"
  mkdir "$work/lrisk" "$work/library"
  (cd "$root" && git ls-files -z | xargs -0 cp --parents -t "$work/lrisk")
  cd "$work/lrisk"
  # This machine's R drives a cross-compiler, which is far faster than an emulated one.
  printf 'CXX17 = aarch64-linux-gnu-g++\nCXX17FLAGS = -O2 -w\nLIBR = -L%s -lR\n' "$home/lib" \
    >"$work/Makevars"
  R_MAKEVARS_USER=$work/Makevars R CMD INSTALL --no-test-load --library="$work/library" . \
    >"$work/install.log"
  RHOME=$home R_LIBS=$work/library:$home/site-library "$home/bin/Rscript" tools/test.R "$@"
}

bash "$root/tools/setup.sh" platforms
while [ $# -gt 0 ]; do
  echo "== $1"
  case $1 in
    windows | aarch64) ("$1") ;;
    arm64-r)
      (arm64_r "${@:2}")
      break
      ;;
    *) echo "Unknown platform '$1'." >&2 && exit 2 ;;
  esac
  shift
done
