# The stand-in GPU. It bears the names that the back end asks dlopen for, given the stand-in headers' version.
add_library(emulated_gpu SHARED block.cpp cublas.cpp cufft.cpp cusparse.cpp runtime.cpp)
target_include_directories(emulated_gpu PUBLIC .)
# Fortified longjmp refuses to change stacks.
target_compile_options(emulated_gpu PRIVATE -U_FORTIFY_SOURCE)
set_target_properties(emulated_gpu PROPERTIES OUTPUT_NAME cublas SOVERSION 0 CXX_VISIBILITY_PRESET default UNITY_BUILD OFF
                                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(library cufft cusparse)
  file(CREATE_LINK libcublas.so.0 ${CMAKE_CURRENT_BINARY_DIR}/lib${library}.so.0 SYMBOLIC)
endforeach()

# Linked ahead of the library, these objects take the place of its CUDA back end.
add_library(emulated_backend OBJECT backend.cpp)
target_include_directories(emulated_backend PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(emulated_backend PRIVATE PDEID_CUDA_LIBRARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(emulated_backend PRIVATE -O1 -fno-strict-aliasing)
target_link_libraries(emulated_backend PUBLIC emulated_gpu ${CMAKE_DL_LIBS})
