#pragma once
// Each command returns its exit status, or throws.

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/problem/problem_file.hpp"

namespace pdeid::cli {

enum class Status : std::uint8_t { success = 0, failure = 1, bad_input = 2, not_converged = 3 };

/// A flag that was not given is empty.
struct Arguments {
  std::string input;
  std::string out;
  std::string device;
  std::string precision;
  std::string method;
  std::optional<int> max_iterations;
  std::string from;
  /// One for each species.
  std::vector<std::string> reactions;
  double noise = 0;
  std::uint64_t seed = 0;
  bool resume = false;
  double checkpoint_seconds = Checkpointing{}.seconds;
  bool paraview = false;
  std::vector<double> noise_levels{1e-1, 1e-2, 1e-3, 1e-4};
  int seeds = 3;
  int finer = 3;
  bool data_driven = false;
  std::vector<std::string> sizes;
};

template <class... Values>
void warn(fmt::format_string<Values...> text, Values&&... values) {
  fmt::print(stderr, "pdeid: warning: {}\n", fmt::format(text, std::forward<Values>(values)...));
}

/// Applies --device and --precision.
void choose_device(const Arguments& arguments, Discretisation& discretisation);

/// Reads the problem file, and lets the flags override its [solver].
io::ProblemFile load_problem(const Arguments& arguments, io::Purpose purpose);

Status run_fit(const Arguments& arguments);
Status run_simulate(const Arguments& arguments);
Status run_study(const Arguments& arguments);
Status run_check(const Arguments& arguments);
Status run_init(const Arguments& arguments);
Status run_bench(const Arguments& arguments);

}  // namespace pdeid::cli
