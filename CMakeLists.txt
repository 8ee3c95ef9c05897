cmake_minimum_required(VERSION 3.22)
project(pdeid VERSION 0.3.0 LANGUAGES C CXX
        DESCRIPTION "Learns the missing law of a reaction-diffusion equation from noisy data")

option(PDEID_CUDA "Build the CUDA back end where nvcc is found" ON)
option(PDEID_PYTHON "Build the Python module, with the nanobind of Python_EXECUTABLE" OFF)
option(PDEID_TESTS "Build the tests and benchmarks" OFF)
option(PDEID_WERROR "Treat warnings as errors" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(GNUInstallDirs)
include(Toolchain)

add_subdirectory(kernels)
add_subdirectory(host)
include(Install)
if(PDEID_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
