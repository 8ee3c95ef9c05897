find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

# Our warnings are not for nanobind's own sources, which are compiled here too.
get_directory_property(warnings COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
set(CMAKE_UNITY_BUILD OFF)
nanobind_add_module(pdeid_python NB_SUPPRESS_WARNINGS native.cpp)
target_compile_options(pdeid_python PRIVATE ${warnings})
target_compile_definitions(pdeid_python PRIVATE PDEID_VERSION="${PROJECT_VERSION}")
target_link_libraries(pdeid_python PRIVATE pdeid_io)
set_target_properties(pdeid_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH $ORIGIN/${CMAKE_INSTALL_LIBDIR})

# The package is the component "runtime" and this one, installed into one folder named pdeid.
install(TARGETS pdeid_python LIBRARY DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
install(DIRECTORY pdeid/ DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
