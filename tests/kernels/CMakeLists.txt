find_package(GTest REQUIRED)
include(GoogleTest)
add_subdirectory(emulator)

# Builds NAME, whose CUDA tests need a GPU, and NAME_emulated, which runs those on the stand-in.
function(pdeid_backend_tests name library)
  add_library(${name}_objects OBJECT ${ARGN})
  target_compile_options(${name}_objects PRIVATE -Og)
  target_link_libraries(${name}_objects PUBLIC ${library} GTest::gtest_main)

  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_objects ${library})
  gtest_discover_tests(${name} NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

  add_executable(${name}_emulated)
  target_link_libraries(${name}_emulated PRIVATE emulated_backend ${name}_objects ${library})
  gtest_discover_tests(${name}_emulated TEST_PREFIX emulated. TEST_FILTER */cuda NO_PRETTY_VALUES
                       DISCOVERY_MODE PRE_TEST PROPERTIES ENVIRONMENT PDEID_REQUIRE_GPU=1)
endfunction()

pdeid_backend_tests(kernel_tests pdeid_kernels elementary_test.cpp network_test.cpp sparse_test.cpp
                    stages_test.cpp transform_test.cpp)
target_sources(kernel_tests_emulated PRIVATE stream_test.cpp)

# A symbol that those files shared with others could bring their instructions to a processor that lacks them.
if(PDEID_X86_SETS)
  add_test(NAME instruction_sets_share_no_code
           COMMAND sh -c [[ "$0" -ACg --defined-only "$1" |
                            awk '/:vector_code_avx.* [TW] / { ++seen; if (!/InstructionSet/) { print; ++shared } }
                                 END { exit shared || !seen }' ]] ${CMAKE_NM} $<TARGET_FILE:pdeid_kernels>)
endif()

set_source_files_properties(elementary_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-psabi)

# Apart from the rest, since they need the toolkit's headers and cuSPARSE is slow to load.
if(PDEID_HAS_CUDA)
  add_executable(cusparse_tests cusparse_test.cpp stream_test.cpp)
  target_compile_options(cusparse_tests PRIVATE -O0)
  target_link_libraries(cusparse_tests PRIVATE pdeid_kernels CUDA::cusparse CUDA::cudart_static GTest::gtest_main)
  gtest_discover_tests(cusparse_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
endif()
