find_package(CLI11 REQUIRED)

add_executable(pdeid_cli check.cpp fit.cpp init.cpp load_problem.cpp main.cpp simulate.cpp)
set_target_properties(pdeid_cli PROPERTIES OUTPUT_NAME pdeid)
target_compile_definitions(pdeid_cli PRIVATE PDEID_VERSION="${PROJECT_VERSION}")
target_link_libraries(pdeid_cli PRIVATE pdeid pdeid_io CLI11::CLI11)
