#!/usr/bin/env bash
# Everything that needs a GPU, from binaries that are already built: the tests, compute-sanitizer, the
# benchmarks and the peer. Each part leaves a log, and a failure does not stop the others.
#
#   bench/gpu.sh [BUILD_FOLDER [LOG_FOLDER]]
#
# PARTS chooses among "tests cases sanitizer bench peer", and PYTHON names a Python with JAX and PyTorch.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
bin=${1:-$here/../build}/bin
logs=${2:-$bin/../gpu-logs}
parts=${PARTS:-tests cases sanitizer bench peer}
PATH=$PATH:/usr/local/cuda/bin
# A GPU test that would skip fails instead.
export PDEID_REQUIRE_GPU=1
mkdir -p "$logs" || exit

failed=()
logged() {
  local name=$1
  shift
  echo "== $name"
  "$@" 2>&1 | tee "$logs/$name.log" || failed+=("$name")
}

logged device nvidia-smi
for part in $parts; do
  case $part in
    tests)
      logged kernel-tests "$bin/kernel_tests" --gtest_filter='*/cuda' --gtest_brief=1
      logged cusparse-tests "$bin/cusparse_tests"
      logged model-tests "$bin/model_tests" --gtest_filter='*/cuda' --gtest_brief=1
      logged solve-tests "$bin/solve_tests" --gtest_filter='*/cuda'
      ;;
    cases)
      for set in cases hard; do
        logged "$set" "${PYTHON:-python3}" "$here/../tests/cases/$set.py" run "$logs/cases" "$bin/pdeid" -- --device cuda
      done
      ;;
    sanitizer)
      for tool in memcheck racecheck initcheck synccheck; do
        sanitizer=(compute-sanitizer --tool "$tool" --error-exitcode 1)
        # The sanitizer would count the failure that one test provokes.
        logged "kernel-$tool" "${sanitizer[@]}" "$bin/kernel_tests" --gtest_filter='*/cuda-*RunsOut*' --gtest_brief=1
        logged "model-$tool" "${sanitizer[@]}" "$bin/model_tests" --gtest_filter='*TheCpu*/cuda:*Spread*/cuda' \
          --gtest_brief=1
      done
      ;;
    bench)
      logged bench "$bin/pdeid_bench" --benchmark_filter=^cuda/ --benchmark_min_time=0.1 \
        --benchmark_counters_tabular --benchmark_out="$logs/bench.json"
      ;;
    peer)
      for size in "256 512 512" "32 128 128 128" "101 211 307" "64 128 128" "50 63"; do
        for peer in jax torch torch-compile; do
          for mode in direct table; do
            # shellcheck disable=SC2086  # The size is several arguments.
            logged "peer-$peer-$mode-${size// /x}" "${PYTHON:-python3}" "$here/landweber_peer.py" $peer $mode $size
          done
        done
      done
      ;;
    *) failed+=("$part (no such part)") ;;
  esac
done

if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}"
  exit 1
fi
echo "All passed. The logs are in $logs."
