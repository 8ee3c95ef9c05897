#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace pdeid::io {

/// Throws InputError, without the file's name, unless `path` is a readable file with something in it.
std::ifstream open_input(const std::filesystem::path& path);
std::string read_text(const std::filesystem::path& path);

std::string lower_case(std::string text);
/// A word for each letter.
std::vector<std::string> each_letter(std::string_view letters);

std::string replace_all(std::string text, std::string_view from, std::string_view to);

/// Such as "1.5 GiB".
std::string describe_bytes(double bytes);

}  // namespace pdeid::io
