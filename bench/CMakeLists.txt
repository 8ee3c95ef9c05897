find_package(benchmark REQUIRED)

add_executable(pdeid_bench main.cpp passes.cpp workload.cpp)
target_link_libraries(pdeid_bench PRIVATE pdeid_core benchmark::benchmark)
# All that is timed is in the library.
target_compile_options(pdeid_bench PRIVATE -O0)

# Every pass checks its answer, so the smallest size doubles as a test.
add_test(NAME bench.smoke COMMAND pdeid_bench --benchmark_filter=/63x50/ --benchmark_min_time=0.001)
