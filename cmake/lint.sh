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

# Without the precompiled headers, which clang cannot read and which would hide a missing include.
mkdir -p "$build/lint"
sed -E -e '/"command":/s/ (-Winvalid-pch|-include [^ ]*cmake_pch\.hxx|--param=[^ ]*)//g' \
  "$build/compile_commands.json" >"$build/lint/compile_commands.json"

# A process takes several files, since it is slow to start and to get its memory.
sources '*.cpp' | xargs --max-procs="$(nproc)" --max-args=6 clang-tidy-22 --quiet -p "$build/lint" \
  --extra-arg=-Wno-error --extra-arg=-Wno-unknown-warning-option

# clang does not take nvcc's command lines, so CUDA files are given their own.
if nvcc=$(command -v nvcc); then
  cuda=$(dirname "$(dirname "$(realpath "$nvcc")")")
  sources '*.cu' | xargs --max-procs="$(nproc)" -I{} clang-tidy-22 --quiet {} -- \
    -x cuda --cuda-path="$cuda" --cuda-host-only -nocudalib --cuda-gpu-arch=sm_90 \
    -std=c++20 -Wno-unknown-cuda-version -isystem "$cuda/include/cccl" -I. -Ihost -Ihost/include
fi
