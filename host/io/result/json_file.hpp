#pragma once
// The text of a JSON file that states its format.

#include <nlohmann/json.hpp>
#include <string>

#include "io/errors.hpp"

namespace pdeid::io {

using Json = nlohmann::ordered_json;

inline constexpr int max_json_depth = 32;

inline std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class Reader>
auto from_text(const std::string& text, int latest_format, const Reader& reader) {
  try {
    const Json document = Json::parse(text, [](int depth, Json::parse_event_t, Json&) {
      if (depth > max_json_depth) reject("the file is damaged: it nests more than {} deep", max_json_depth);
      return true;
    });
    const Json& format = document.at("format");
    if (!format.is_number_integer()) reject("the file is damaged: its format is not a whole number");
    if (format < 1 || format > latest_format)
      reject("this version reads formats up to {}, but the file has format {}", latest_format, format.dump());
    return reader(document);
  } catch (const Json::exception& error) {
    reject("the file is damaged: {}", error.what());
  }
}

}  // namespace pdeid::io
