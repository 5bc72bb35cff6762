#!/usr/bin/env bash
# Tests lrisk for Windows and for ARM, on an x86-64 Debian machine.
#
#   tools/check-platforms.sh [windows] [aarch64] [arm64-r [PATTERN]]
#
#   windows   the core's tests, built with MinGW and run under Wine
#   aarch64   the core's tests, run under qemu
#   arm64-r   the R tests, or those whose file names match, on Debian's arm64 R under qemu. It needs
#             root. LRISK_ARM64_ROOT may name a folder in which to keep that system for later runs.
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
  qemu-aarch64-static core-tests.exe "$problems"
}

arm64_r() {
  local system=${LRISK_ARM64_ROOT:-$work/arm64}
  update-binfmts --enable qemu-aarch64
  # Tests that need other suggested packages skip.
  [ -d "$system/usr/lib/R" ] || mmdebstrap --arch=arm64 --variant=essential \
    --include=r-base-core,r-recommended,r-cran-{rcpp,pbapply,testthat,quantreg,sandwich,broom} \
    "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$system"
  rm -rf "$system/lrisk" && mkdir "$system/lrisk"
  (cd "$root" && git ls-files -z | xargs -0 cp --parents -t "$system/lrisk")
  # This machine's R drives a cross-compiler, which is far faster than an emulated one.
  printf 'CXX17 = aarch64-linux-gnu-g++\nCXX17FLAGS = -O2 -w\nLIBR = -L%s -lR\n' \
    "$system/usr/lib/R/lib" >"$work/Makevars"
  R_MAKEVARS_USER=$work/Makevars R CMD INSTALL --no-test-load \
    --library="$system/usr/local/lib/R/site-library" "$system/lrisk" >"$work/install.log"
  # The mounts end with the command.
  unshare --mount sh -c 'mount --rbind /dev "$0/dev" && mount -t proc proc "$0/proc" &&
    exec chroot "$0" env -C /lrisk LANG=C.UTF-8 Rscript tools/test.R "$@"' "$system" "$@"
}

bash "$root/tools/setup.sh" platforms
while [ $# -gt 0 ]; do
  echo "== $1"
  case $1 in
    windows | aarch64) ("$1") ;;
    arm64-r)
      arm64_r "${@:2}"
      break
      ;;
    *) echo "Unknown platform '$1'." >&2 && exit 2 ;;
  esac
  shift
done
