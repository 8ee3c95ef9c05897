#!/usr/bin/env bash
# Builds the CPU code with AddressSanitizer and UBSan in build/sanitize, and runs the tests that are quick there.
set -euo pipefail
cd "$(dirname "$0")/.."
build=build/sanitize

# Clang instruments in under half of GCC's time, and optimising would take far longer than these tests run.
# Assertions in Eigen and libstdc++ are on.
cmake -S . -B "$build" -G Ninja -DPDEID_CUDA=OFF -DPDEID_TESTS=ON \
  -DCMAKE_C_COMPILER=clang-22 -DCMAKE_CXX_COMPILER=clang++-22 -DCMAKE_BUILD_TYPE=Sanitize \
  -DCMAKE_CXX_FLAGS_SANITIZE="-O0 -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS" \
  -DCMAKE_PROJECT_pdeid_INCLUDE="$PWD/cmake/Sanitize.cmake"
cmake --build "$build" --target kernel_tests model_tests io_tests cli_tests

# The command's tests run both solvers. Left out are the long fits and sweeps, which reach little more code.
processors=$(nproc) # nproc obeys OMP_NUM_THREADS, so it comes first.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 UBSAN_OPTIONS=print_stacktrace=1
# LLVM's OpenMP leaks in a forked child, so death tests start the program anew.
export GTEST_DEATH_TEST_STYLE=threadsafe
xargs --max-procs="$processors" -L1 sh -c '"$0/bin/$1" --gtest_brief=1 --gtest_filter="$2"' "$build" <<'END'
model_tests -*cuda*:*avx2:*portable:Convergence.*:*ModesInvertSecond*:*Float32Matches*:*InvertsTheFitted*:Growth.*
cli_tests Commands.*-*Study*:*Alpha*
cli_tests BadInputs.*:Checkpoints.ADamaged*:Resuming.AfterSigterm*/tikhonov
io_tests *-ShortFormula.Finds*:ShortFormula.Intervals*:ShortFormula.Takes*:ShortFormula.Offers*
kernel_tests -*cuda*:*avx2:*portable
END
