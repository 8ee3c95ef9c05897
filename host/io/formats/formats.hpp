#pragma once
// One reader for each file format. Their InputErrors give the cause, and leave the file's name to the caller.

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "io/arrays.hpp"

namespace pdeid::io {

/// An array in a file that is still open.
struct Entry {
  /// Empty for the first entry if it stands for the whole file.
  std::string name;
  Shape shape;
  std::function<Array()> read;
  /// Why it cannot be read, if it is not an array of numbers.
  std::string defect;
};

std::vector<Entry> open_npy(const std::filesystem::path& path);
std::vector<Entry> open_npz(const std::filesystem::path& path);
std::vector<Entry> open_mat(const std::filesystem::path& path);
std::vector<Entry> open_hdf5(const std::filesystem::path& path);
std::vector<Entry> open_tiff(const std::filesystem::path& path);
std::vector<Entry> open_csv(const std::filesystem::path& path);

void write_npy(std::ostream& stream, const Array& array);

}  // namespace pdeid::io
