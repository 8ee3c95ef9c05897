find_package(benchmark REQUIRED)

add_executable(pdeid_bench main.cpp passes.cpp records.cpp scenario.cpp term_passes.cpp timing.cpp
                           vector_passes.cpp)
target_link_libraries(pdeid_bench PRIVATE pdeid_core benchmark::benchmark)
# All that is timed is in the library.
target_compile_options(pdeid_bench PRIVATE -O0)

# Every pass checks its answer, so the smallest size doubles as a test.
add_test(NAME bench.smoke COMMAND pdeid_bench --benchmark_filter=/63x50/ --benchmark_min_time=0.001)
add_test(NAME bench.scenarios
         COMMAND pdeid_bench --benchmark_filter=float32.*/iteration --benchmark_min_time=0.001
                 13x11x8,nodes 13x11x8,free 13x11x8,neumann 13x11x8,periodic 13x11x8,mixed 17x8,plateaus,experiments=3)
set(terms robin radial two_species three_species gradient_square gradient diffusion_factor,nodes time_factor
          advection known_field unknown_field domain known_law)
list(TRANSFORM terms PREPEND 19x17x8,)
add_test(NAME bench.terms
         COMMAND pdeid_bench --benchmark_filter=float32.*/iteration --benchmark_min_time=0.001 ${terms})
add_test(NAME bench.solve COMMAND pdeid_bench solve 24x20x16)
# An error in f below 2%.
set_tests_properties(bench.solve PROPERTIES PASS_REGULAR_EXPRESSION "\"converged\": true, \"law_error\": 0\\.0[01]")

if(PDEID_PYTHON)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  add_test(NAME bench.peers COMMAND Python::Interpreter -B -m pytest -q -p no:cacheprovider
                                    ${PROJECT_SOURCE_DIR}/tests/bench)
  set_tests_properties(bench.peers PROPERTIES ENVIRONMENT
                       "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR};JAX_PLATFORMS=cpu")
endif()
