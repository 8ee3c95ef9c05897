#pragma once
// network.json, written and read back.

#include <string>

#include "io/law_names.hpp"

namespace pdeid::io {

struct NamedNetwork {
  Network network;
  LawNames names;
};

std::string network_to_json(const Network& network, const LawNames& names = {});
NamedNetwork network_from_json(const std::string& text);

}  // namespace pdeid::io
