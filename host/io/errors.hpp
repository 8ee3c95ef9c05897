#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pdeid/error.hpp"

namespace pdeid::io {

template <class... Arguments>
[[noreturn]] void reject(fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  throw InputError(fmt::format(cause, std::forward<Arguments>(arguments)...));
}

/// Runs `action`, and puts `place` in front of the message of any InputError.
template <class Action>
decltype(auto) within(std::string_view place, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    reject("{}: {}", place, error.what());
  }
}

/// Names the choice that `word` is probably a misspelling of, or else lists the choices.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

}  // namespace pdeid::io
