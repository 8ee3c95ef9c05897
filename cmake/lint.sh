#!/usr/bin/env bash
# Checks the format and lint of all C++, CUDA and Python. The argument is the build folder of `make test`.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."

sources() { git ls-files --cached --others --exclude-standard -- "$@" ':!third_party'; }

sources '*.cpp' '*.hpp' '*.h' '*.cu' '*.cuh' | xargs clang-format-22 --dry-run --Werror
sources '*.py' '*.pyi' | xargs --no-run-if-empty "$build/venv/bin/ruff" check
sources '*.py' '*.pyi' | xargs --no-run-if-empty "$build/venv/bin/ruff" format --check
sources '*.py' '*.pyi' ':!tests' | xargs --no-run-if-empty "$build/venv/bin/mypy"

# Files are checked in the batches in which they are compiled, and the others alone.
mapfile -t batches < <(sed -nE 's/^ *"file": "(.*unity_[0-9]+_cxx\.cxx)",?$/\1/p' "$build/compile_commands.json")
{
  printf '%s\n' "${batches[@]}"
  sources '*.cpp' | xargs realpath | grep -vxFf <(sed -nE 's/^#include "(.*)"$/\1/p' /dev/null "${batches[@]}")
} | xargs --delimiter='\n' --max-procs="$(nproc)" --max-args=1 clang-tidy-22 --quiet -p "$build" \
  --config-file=.clang-tidy --extra-arg=-Wno-error --extra-arg=-Wno-unknown-warning-option

# clang does not take nvcc's command lines, so CUDA files are given their own.
if nvcc=$(command -v nvcc); then
  cuda=$(dirname "$(dirname "$(realpath "$nvcc")")")
  sources '*.cu' | xargs --max-procs="$(nproc)" -I{} clang-tidy-22 --quiet {} -- \
    -x cuda --cuda-path="$cuda" --cuda-host-only -nocudalib --cuda-gpu-arch=sm_90 \
    -std=c++20 -Wno-unknown-cuda-version -isystem "$cuda/include/cccl" -I. -Ihost -Ihost/include
fi
