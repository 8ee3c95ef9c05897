#pragma once

#include <stdexcept>

#define PDEID_API __attribute__((visibility("default")))

namespace pdeid {

/// The problem, an option or a file is at fault. The message names the cause.
class PDEID_API InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace pdeid
