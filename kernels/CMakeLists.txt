find_package(OpenMP REQUIRED COMPONENTS CXX)
# These files share few templates, and several have options of their own.
set(CMAKE_UNITY_BUILD OFF)

# The OpenMP build of OpenBLAS shares our threads. Debian keeps it in a folder of its own.
find_library(PDEID_OPENBLAS openblas REQUIRED PATH_SUFFIXES openblas-openmp)
find_path(PDEID_CBLAS_DIR cblas.h REQUIRED PATH_SUFFIXES openblas-openmp openblas)

add_library(pdeid_kernels STATIC backend.cpp buffer.cpp sinusoids.cpp stored_axis.cpp cpu/backend.cpp cpu/dense.cpp
                                 cpu/fourier.cpp cpu/packed_axis.cpp cpu/vector_code_portable.cpp)
target_include_directories(pdeid_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(pdeid_kernels SYSTEM PRIVATE ${PDEID_CBLAS_DIR} ${PROJECT_SOURCE_DIR}/third_party/pocketfft)
target_link_libraries(pdeid_kernels PUBLIC OpenMP::OpenMP_CXX PRIVATE ${PDEID_OPENBLAS})
# Packs never cross a call, so the notes on their calling convention do not apply.
set(vector_options -Wno-psabi -ffp-contract=fast -fno-math-errno)
set_source_files_properties(cpu/fourier.cpp cpu/packed_axis.cpp cpu/vector_code_portable.cpp
                            PROPERTIES COMPILE_OPTIONS "${vector_options}")
# It spells out its vectors, and GCC would only vectorise its addresses.
set_property(SOURCE cpu/fourier.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-tree-vectorize)
# Only GCC, and only when it optimises, inlines as vector_code.hpp requires.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
   AND NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  set(PDEID_X86_SETS ON PARENT_SCOPE)
  target_sources(pdeid_kernels PRIVATE cpu/vector_code_avx2.cpp cpu/vector_code_avx512.cpp)
  set_source_files_properties(cpu/backend.cpp PROPERTIES COMPILE_DEFINITIONS PDEID_X86_SETS)
  list(APPEND vector_options -O3 -mavx2 -mfma)
  set_source_files_properties(cpu/vector_code_avx2.cpp PROPERTIES COMPILE_OPTIONS "${vector_options}")
  list(APPEND vector_options -mavx512vl -mavx512dq -mavx512bw -mprefer-vector-width=512)
  set_source_files_properties(cpu/vector_code_avx512.cpp PROPERTIES COMPILE_OPTIONS "${vector_options}")
endif()

if(PDEID_HAS_CUDA)
  add_subdirectory(cuda)
else()
  target_sources(pdeid_kernels PRIVATE cuda/absent.cpp)
endif()
