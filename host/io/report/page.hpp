#pragma once

#include <string_view>

namespace pdeid::io {

/// page.html with its style and scripts, which the build puts together.
std::string_view report_page();

}  // namespace pdeid::io
