# Shortens the build and leaves the compiled code as it is. lint.sh parses each file without the precompiled
# headers, so it still finds a missing include.

# GCC spends up to a tenth of its time collecting garbage, unless its heap may first grow this far (in KiB).
add_compile_options("$<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=786432>")
# CMake's prologue would make system headers of ours, and so silence their warnings.
set(CMAKE_PCH_PROLOGUE "")

# This pays from about five files. List only those of our headers that nearly all of them include anyway.
function(pdeid_precompile target)
  if(TARGET ${target})
    target_precompile_headers(${target} PRIVATE
      <algorithm> <cmath> <functional> <map> <memory> <numeric> <optional> <span> <variant> ${ARGN})
    # A file with options of its own then reads the headers as text.
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
  endif()
endfunction()

function(pdeid_precompile_targets)
  pdeid_precompile(pdeid_core <Eigen/SparseCore> <fmt/format.h> <ranges> <kernels/backend.hpp> <pdeid/options.hpp>
                   <pdeid/problem.hpp>)
  pdeid_precompile(model_tests_objects <Eigen/SparseCore> <gtest/gtest.h> <random> <kernels/backend.hpp>
                   <pdeid/options.hpp> <pdeid/problem.hpp>)
  pdeid_precompile(kernel_tests_objects <gtest/gtest.h> <random> <kernels/backend.hpp>)
  pdeid_precompile(solve_tests <gmock/gmock.h> <random> <pdeid/pdeid.hpp>)
  pdeid_precompile(io_tests <filesystem> <fstream> <gmock/gmock.h> <pdeid/problem.hpp>)
  pdeid_precompile(cli_tests <filesystem> <fstream> <gmock/gmock.h> <nlohmann/json.hpp>)
endfunction()
cmake_language(DEFER CALL pdeid_precompile_targets)
