# Languages, warnings and output folders, for every target.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
# A build folder can then be moved to another machine whole.
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# An installed library must find the OpenBLAS that it was linked with, which shares our threads.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Files are compiled in batches, which share the cost of Eigen's and the parsers' templates. A name in an anonymous
# namespace must therefore be unique within its target.
option(CMAKE_UNITY_BUILD "Compile files in batches: a whole build is quicker, and one after a small edit slower" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 13)

# Designated initialisers leave members to their defaults on purpose.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow;-Wno-missing-field-initializers>")
if(PDEID_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()

if(PDEID_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
endif()
if(PDEID_CUDA AND CMAKE_CUDA_COMPILER)
  # Older toolkits have neither C++20 nor cuBLAS's 64-bit calls.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_banner)
  string(REGEX MATCH "release ([0-9]+)" nvcc_release "${nvcc_banner}")
  set(nvcc_major ${CMAKE_MATCH_1})
endif()
if(PDEID_CUDA AND nvcc_major GREATER_EQUAL 12)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
  enable_language(CUDA)
  # CMake before 3.25.2 does not know nvcc's flag for C++20.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
  find_package(CUDAToolkit REQUIRED)
  set(PDEID_HAS_CUDA ON)
else()
  message(STATUS "Building without CUDA, which needs nvcc 12 or later")
  set(PDEID_HAS_CUDA OFF)
endif()
