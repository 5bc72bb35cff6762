#!/usr/bin/env bash
# Installs what lrisk needs to be built, and what each named task needs besides.
#
#   tools/setup.sh [vignettes] [test] [lint] [check] [benchmark] [sweep] [platforms] [enhances]
#                  [engines]
#
# R packages are read from DESCRIPTION. On Debian and its derivatives, missing programs and built R
# packages come from apt. Elsewhere missing programs are named, and R packages come from CRAN.
set -euo pipefail
cd "$(dirname "$0")/.."

fields=(Depends Imports LinkingTo)
programs=(Rscript:r-base-dev make:r-base-dev c++:r-base-dev) # program:Debian package
libraries=(r-base-dev)                                       # Debian packages with no program
for task in "$@"; do
  case $task in
    vignettes) fields+=(Config/Needs/vignettes) programs+=(pandoc:pandoc) ;;
    test) fields+=(Suggests) programs+=(pandoc:pandoc) ;;
    lint)
      fields+=(Config/Needs/lint)
      programs+=(git:git clang-format:clang-format clang-tidy:clang-tidy)
      ;;
    check)
      fields+=(Suggests Config/Needs/check)
      programs+=(git:git pandoc:pandoc qpdf:qpdf ccache:ccache)
      ;;
    enhances) fields+=(Enhances Config/Needs/enhances) ;;
    platforms)
      programs+=(x86_64-w64-mingw32-g++-posix:g++-mingw-w64-x86-64-posix wine:wine git:git)
      programs+=(aarch64-linux-gnu-g++:g++-aarch64-linux-gnu qemu-aarch64:qemu-user)
      programs+=(mmdebstrap:mmdebstrap)
      libraries+=(libeigen3-dev wine64)
      ;;
    engines)
      fields+=(Config/Needs/engines)
      programs+=(pg_config:libpq-dev java:default-jre-headless)
      libraries+=(postgresql)
      ;;
    benchmark | sweep) fields+=("Config/Needs/$task") ;;
    *)
      echo "Unknown task '$task'. The top of tools/setup.sh lists them." >&2
      exit 2
      ;;
  esac
done

has() { command -v "$1" >/dev/null; }
can_use_apt() { [ -f /etc/debian_version ] && { [ "$(id -u)" -eq 0 ] || has sudo; }; }

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq "$@")
  if [ "$(id -u)" -eq 0 ]; then "${command[@]}"; else sudo "${command[@]}"; fi
}

# One unreachable source fails the update, though the others may have all that is needed.
apt_update() {
  [ -n "${updated:-}" ] || apt_get update || echo "Going on with the package lists at hand." >&2
  updated=yes
}

apt_install() {
  [ $# -gt 0 ] || return 0
  echo "Installing with apt: $*"
  apt_update
  apt_get install -y --no-install-recommends "$@"
}

absent=() packages=()
for entry in "${programs[@]}"; do
  has "${entry%:*}" || absent+=("${entry%:*}") packages+=("${entry#*:}")
done
if [ ${#absent[@]} -gt 0 ]; then
  packages=($(printf '%s\n' "${packages[@]}" | sort -u))
  if ! can_use_apt; then
    echo "These programs are missing: ${absent[*]}. Install them and run this again." >&2
    echo "On Debian, root can run: apt-get install ${packages[*]}" >&2
    exit 1
  fi
  apt_install "${packages[@]}"
fi

# Debian's built R packages serve only Debian's own R.
if can_use_apt && [ "$(R RHOME)" = /usr/lib/R ]; then
  packages=()
  for library in "${libraries[@]}"; do
    [[ $(dpkg-query -W -f '${Status}' "$library" 2>&1) == *"ok installed"* ]] ||
      packages+=("$library")
  done
  missing=$(Rscript tools/dependencies.R missing "${fields[@]}")
  for name in $missing; do
    apt_update
    package=r-cran-${name,,}
    if [[ $(LC_ALL=C apt-cache policy "$package") == *"Candidate: "[0-9]* ]]; then
      packages+=("$package")
    fi
  done
  apt_install "${packages[@]}"
fi

Rscript tools/dependencies.R install "${fields[@]}"
