#!/usr/bin/env bash
# Everything that needs a GPU, from programs that are already built: the tests, compute-sanitizer, the
# benchmarks and the peers. A failure does not stop the parts after it.
#
#   bench/gpu.sh [BUILD_FOLDER or ARCHIVE [LOG_FOLDER]]
#
# The archive comes from bench/pack.sh. The log folder gets gpu.log, and results.jsonl for bench/report.py.
#
#   PARTS    Among "tests sanitizer hard" and the parts of `bench/measure.py --help`. The default is all.
#   LIMIT    The seconds after which what remains is given up.
#   PYTHON   A Python with SciPy, JAX and PyTorch.
#   DEVICE=cpu SIZES=tiny rehearses it without a GPU.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
build=${1:-$here/../build}
logs=${2:-$here/../build/gpu-logs}
device=${DEVICE:-cuda}
limit=${LIMIT:-86400}
python=${PYTHON:-python3}
PATH=$PATH:/usr/local/cuda/bin
export PYTHONUNBUFFERED=1

mkdir -p "$logs" || exit
scratch=$(mktemp -d) || exit
trap 'rm -rf "$scratch"' EXIT
if [[ -f $build ]]; then
  tar -xf "$build" -C "$scratch" || exit
  build=$scratch
fi
bin=$build/bin

failed=()
logged() {
  local name=$1 left=$((limit - SECONDS))
  shift
  echo "== $name, after $SECONDS s" | tee -a "$logs/gpu.log"
  if ((left <= 0)); then
    failed+=("$name (no time)")
    return
  fi
  # measure.py watches the limit itself, and needs a moment to record what it gave up.
  timeout $((left + 5)) "$@" 2>&1 | tee -a "$logs/gpu.log" || failed+=("$name")
}

measure() {
  logged "${1:-measure}" "$python" "$here/measure.py" "$@" --device "$device" --sizes "${SIZES:-full}" \
    --build "$build" --results "$logs/results.jsonl" --seconds $((limit - SECONDS))
}

if [[ $device == cuda ]]; then
  # A GPU test that would skip fails instead.
  export PDEID_REQUIRE_GPU=1
  logged device nvidia-smi
fi
for part in ${PARTS:-tests sanitizer hard measure}; do
  case $part in
    tests)
      for tests in kernel_tests model_tests solve_tests; do
        logged $tests "$bin/$tests" --gtest_filter="*/$device" --gtest_brief=1
      done
      [[ $device == cuda ]] || continue
      for tests in cusparse_tests c_tests_cuda; do
        logged $tests "$bin/$tests" --gtest_brief=1
      done
      ;;
    sanitizer)
      for tool in memcheck racecheck initcheck synccheck; do
        sanitizer=(compute-sanitizer --tool "$tool" --error-exitcode 1)
        # The sanitizer would count the failure that one test provokes.
        logged "kernel-$tool" "${sanitizer[@]}" "$bin/kernel_tests" --gtest_filter='*/cuda-*RunsOut*' --gtest_brief=1
        logged "model-$tool" "${sanitizer[@]}" "$bin/model_tests" --gtest_brief=1 \
          --gtest_filter='*TheCpu*/cuda:*Spread*/cuda:*LinearisationAndAdjoint*/cuda'
        logged "terms-$tool" "${sanitizer[@]}" "$bin/pdeid_bench" 31x29x8 --benchmark_min_time=0.001 \
          --benchmark_filter='^cuda/float32/.*/(differentiate|kirchhoff|transport|medium|react)'
      done
      ;;
    hard) logged hard "$python" "$here/../tests/cases/hard.py" run "$scratch/hard" "$bin/pdeid" -- --device "$device" ;;
    measure) measure ;;
    *) measure "$part" ;;
  esac
done

if ((${#failed[@]} > 0)); then
  echo "Failed: ${failed[*]}" | tee -a "$logs/gpu.log"
  exit 1
fi
echo "Nothing failed. Each row in $logs/gpu.log says whether it met its target."
