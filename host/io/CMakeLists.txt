find_package(PkgConfig REQUIRED)
pkg_check_modules(ReaderLibraries REQUIRED IMPORTED_TARGET muparser tomlplusplus)
pkg_check_modules(FileLibraries REQUIRED IMPORTED_TARGET hdf5 libtiff-4 libzip matio)
find_library(CSV_LIBRARY csv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(xtensor REQUIRED)

# The report's page is compiled in, with its style and scripts.
foreach(part page.html style.css plots.js joint_law.js states.js sections.js)
  get_filename_component(name ${part} NAME_WE)
  file(READ report/${part} ${name})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/${part})
endforeach()
string(CONFIGURE "${page}" page @ONLY)
configure_file(report/page.cpp.in page.cpp @ONLY)

# Problems and summaries as text. This knows no file format, so that libpdeid.so can hold it for the C API.
file(GLOB reader_sources CONFIGURE_DEPENDS problem/*.cpp arrays.cpp errors.cpp formula.cpp text.cpp
     result/network_json.cpp result/summary_json.cpp result/forward_*.cpp)
add_library(pdeid_reader STATIC ${reader_sources})
target_link_libraries(pdeid_reader PUBLIC pdeid_headers PRIVATE PkgConfig::ReaderLibraries nlohmann_json::nlohmann_json)

# Everything that touches files. It is static, so that libpdeid.so needs none of their libraries.
file(GLOB_RECURSE io_sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM io_sources ${reader_sources})
add_library(pdeid_io STATIC ${io_sources} ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
target_link_libraries(pdeid_io
  PUBLIC pdeid_reader pdeid
  PRIVATE PkgConfig::FileLibraries ${CSV_LIBRARY} nlohmann_json::nlohmann_json xtensor)
