#!/usr/bin/env bash
# Builds a wheel that holds its shared libraries and their licences into build/dist, and tries it in a fresh
# environment. The argument is a virtual environment with the build's requirements, auditwheel, patchelf and wheel.
set -euo pipefail
tools=$(realpath "$1")/bin
cd "$(dirname "$0")/.."
root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Not isolated, so that the packages which were compiled in are still there to give their licences.
"$tools/pip" wheel --no-deps --no-build-isolation --check-build-dependencies --wheel-dir "$work/plain" \
  --config-settings build-dir=build/wheel .
PATH=$tools:$PATH auditwheel repair --wheel-dir "$work/repaired" "$work"/plain/*.whl
"$tools/wheel" unpack --dest "$work/unpacked" "$work"/repaired/*.whl
"$tools/python" cmake/wheel_licences.py "$work"/unpacked/* build/wheel
"$tools/wheel" pack --dest-dir "$work" "$work"/unpacked/*

cd "$work"
"$tools/python" -m venv trial
trial/bin/pip install --quiet --disable-pip-version-check ./*.whl
cp -r "$root/examples/allen_cahn" .
trial/bin/pdeid fit allen_cahn/problem.toml --out result
trial/bin/python -c 'import pdeid; assert abs(pdeid.fit("allen_cahn/problem.toml").law(0.5) - 1.875) < 0.01'
install --verbose --mode=644 -D --target-directory="$root/build/dist" ./*.whl
