#!/usr/bin/env bash
# Installs whichever Debian packages are missing for the named groups.
set -euo pipefail

declare -A groups=(
  [build]="g++ cmake ninja-build libcli11-dev libeigen3-dev libfarmhash-dev libfmt-dev libgif-dev
           libhwy-dev libjpeg-dev libpng-dev libprotozero-dev libre2-dev libsnappy-dev libminizip-dev
           libcmark-gfm-dev libcmark-gfm-extensions-dev libfast-float-dev patchelf rapidjson-dev zlib1g-dev"
  [test]="binutils chromium chromium-driver git graphviz libgtest-dev pkg-config locales"
  [package]="dpkg-dev file"
  [fuzz]="clang-19 libclang-rt-19-dev llvm-19"
  [lint]="clang-22 clang-format-19 clang-tidy-22 git rubocop"
  [mpi]="libopenmpi-dev openmpi-bin"
  [java]="default-jdk-headless make maven"
  [octave]="binutils make octave octave-dev"
  [python]="python3 python3-dev python3-venv"
  [ruby]="ruby ruby-ffi"
)

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian. If the build fails, install the equivalents of the packages in $0." >&2
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
done
[[ ${#missing[@]} -gt 0 ]] || exit 0

echo "Installing ${missing[*]}"
as_root=()
[[ $EUID -eq 0 ]] || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
