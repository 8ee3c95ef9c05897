find_package(fmt REQUIRED)

add_library(pdeid_headers INTERFACE)
target_include_directories(pdeid_headers INTERFACE include ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_link_libraries(pdeid_headers INTERFACE fmt::fmt)

add_subdirectory(io)
add_subdirectory(cli)
