#pragma once

#include "io/result/json_file.hpp"
#include "pdeid/result.hpp"

namespace pdeid::io {

/// What the report's scripts need to draw the law and any learnt factors.
Json laws_content(const Problem& problem, const Result& result);

}  // namespace pdeid::io
