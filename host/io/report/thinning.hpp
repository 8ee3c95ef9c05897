#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "io/arrays.hpp"
#include "io/result/json_file.hpp"

namespace pdeid::io {

inline constexpr std::size_t max_curve_points = 400;

/// At most `limit` evenly spread indices, with the first and the last.
inline std::vector<std::size_t> spread(std::size_t size, std::size_t limit) {
  auto indices = all_indices(std::min(size, limit));
  if (size > limit)
    for (auto& i : indices) i = (i * (size - 1) + (limit - 1) / 2) / (limit - 1);
  return indices;
}

template <class Values>
Json thinned(const Values& values, std::size_t limit) {
  Json kept = Json::array();
  for (const std::size_t i : spread(values.size(), limit)) kept.push_back(values[i]);
  return kept;
}

}  // namespace pdeid::io
