# Everything that touches files. It is static, so that libpdeid.so needs none of these libraries.
find_package(PkgConfig REQUIRED)
pkg_check_modules(FileLibraries REQUIRED IMPORTED_TARGET hdf5 libtiff-4 libzip matio muparser tomlplusplus)
find_library(CSV_LIBRARY csv REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(xtensor REQUIRED)

# The report's page is compiled in, with its style and scripts.
file(READ report/page.html page)
file(READ report/style.css style)
file(READ report/plots.js plots)
file(READ report/sections.js sections)
string(CONFIGURE "${page}" page @ONLY)
configure_file(report/page.cpp.in page.cpp @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS
  report/page.html report/style.css report/plots.js report/sections.js)

add_library(pdeid_io STATIC
  arrays.cpp
  errors.cpp
  formula.cpp
  starter.cpp
  text.cpp
  formats/array_files.cpp
  formats/csv.cpp
  formats/csv_cells.cpp
  formats/hdf5.cpp
  formats/matlab.cpp
  formats/numbers.cpp
  formats/numpy.cpp
  formats/tiff.cpp
  problem/coordinates.cpp
  problem/grid_table.cpp
  problem/layout.cpp
  problem/long_table.cpp
  problem/problem_file.cpp
  problem/samples.cpp
  problem/setting.cpp
  problem/solver_table.cpp
  report/report.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/page.cpp
  result/forward_problem.cpp
  result/output_folder.cpp
  result/result_folder.cpp
  result/result_json.cpp)
target_link_libraries(pdeid_io
  PUBLIC pdeid_headers
  PRIVATE PkgConfig::FileLibraries ${CSV_LIBRARY} nlohmann_json::nlohmann_json xtensor)
