#!/usr/bin/env bash
# Runs lintr, clang-format and clang-tidy on the given files, or on all that are not generated.
#
#   tools/lint.sh [FILE...]
#
# `tools/setup.sh lint` installs the linters. `clang-format -i FILE` mends the layout of a file.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

list=$(git ls-files --cached --others --exclude-standard --full-name --error-unmatch \
  -- "${@:-$root}" | sort -u)
cd "$root"
r_files=() cpp_files=() tidy_files=() whole=()
while IFS= read -r file; do
  [ -f "$file" ] || continue
  case $file in
    */RcppExports.*) ;;
    *.R | *.Rmd) r_files+=("$file") ;;
    src/r_all.cpp | src/*/all.cpp) cpp_files+=("$file") ;;
    src/*.cpp)
      cpp_files+=("$file")
      if [ $# -eq 0 ]; then whole+=("${file#src/}"); else tidy_files+=("${file#src/}"); fi
      ;;
    tests/*.cpp) cpp_files+=("$file") tidy_files+=("../$file") ;;
    tests/*.h) cpp_files+=("$file") ;;
    src/*.h)
      cpp_files+=("$file")
      # A full run reaches the headers through the files that include them.
      [ $# -eq 0 ] || tidy_files+=("${file#src/}")
      ;;
  esac
done <<<"$list"

# clang-tidy spends most of its time in the headers of the standard library and of Rcpp, so a full
# run reads all the source as one file. Names that are local to a file must therefore be distinct.
if [ ${#whole[@]} -gt 0 ]; then
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n' "${whole[@]}" >"$work/all.cpp"
  tidy_files+=("$work/all.cpp")
fi

tidy() (
  cd src
  package_flags=$(printf 'lint-flags:\n\t@echo $(PKG_CPPFLAGS)\n' |
    make -s -f Makevars -f - lint-flags)
  # The flags are lists of words, so they stay unquoted.
  printf '%s\n' "${tidy_files[@]}" |
    xargs -P "$(getconf _NPROCESSORS_ONLN)" -I {} clang-tidy --quiet \
      --config-file=../.clang-tidy {} -- -x c++ -std=c++17 -Wall -Wextra -Wno-pragma-once-outside-header -fno-caret-diagnostics \
      $package_flags $(cd .. && Rscript tools/dependencies.R includes)
)

failed=()
[ ${#r_files[@]} -eq 0 ] || Rscript tools/lint.R "${r_files[@]}" || failed+=(lintr)
[ ${#cpp_files[@]} -eq 0 ] || clang-format --dry-run --Werror "${cpp_files[@]}" ||
  failed+=(clang-format)
[ ${#tidy_files[@]} -eq 0 ] || tidy || failed+=(clang-tidy)

if [ ${#failed[@]} -gt 0 ]; then
  echo "Failed: ${failed[*]}" >&2
  exit 1
fi
echo "No lints in ${#r_files[@]} R and ${#cpp_files[@]} C++ files."
