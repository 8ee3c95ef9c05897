cmake_minimum_required(VERSION 3.22)
project(pdeid VERSION 0.1.0 LANGUAGES C CXX)

option(PDEID_CUDA "Build the CUDA back end where nvcc is found" ON)
option(PDEID_TESTS "Build the tests and benchmarks" OFF)
option(PDEID_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Toolchain)

add_subdirectory(kernels)
add_subdirectory(host)
if(PDEID_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
