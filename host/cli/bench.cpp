#include "pdeid/bench.hpp"

#include <fmt/core.h>

#include <chrono>
#include <cstdio>

#include "cli/commands.hpp"
#include "io/names.hpp"

namespace pdeid::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// Runs tasks of one kind, each of which is expected to take as long for each sample as the last did.
class Pace {
 public:
  explicit Pace(bool limited) : limited_(limited) {}

  /// Throws InputError if the task would end too long after the start of the command.
  template <class Task>
  auto run(const bench::Size& size, Task task) {
    constexpr double kLatestEnd = 30;
    // Fixed costs would make a smaller task look slow.
    constexpr double kFewestSamples = 1e6;
    const double began = elapsed();
    if (limited_ && began + seconds_a_sample_ * size.samples() > kLatestEnd)
      throw InputError("it would take too long; ask for it with --size");
    auto result = task();
    if (size.samples() >= kFewestSamples) seconds_a_sample_ = (elapsed() - began) / size.samples();
    return result;
  }

 private:
  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  bool limited_;
  Clock::time_point start_ = Clock::now();
  double seconds_a_sample_ = 0;
};

class Table {
 public:
  explicit Table(const Arguments& arguments)
      : iterations_(arguments.sizes.empty()), solves_(arguments.sizes.empty()) {
    choose_device(arguments, discretisation_);
  }

  /// Until one size has run, what is refused may be the device, so the error stands.
  void add_row(const bench::Size& size) {
    try {
      print_iteration(size);
      print_solve(size);
    } catch (const InputError& error) {
      if (!started_) throw;
      fmt::print("{:<{}}skipped: {}\n", row_open_ ? "" : size.name(), row_open_ ? 3 : 17, error.what());
    }
    row_open_ = false;
    std::fflush(stdout);
  }

 private:
  void print_iteration(const bench::Size& size) {
    const bench::IterationTiming timing = iterations_.run(
        size, [&] { return bench::time_iteration(size, discretisation_.device, discretisation_.precision); });
    if (!started_) {
      discretisation_.device = timing.device;
      fmt::print("Device {} ({})\n\n{:<16}{:>36}{:>13}{:>26}\n", io::name_of(timing.device),
                 timing.device_name, "", "Landweber iteration", "Copy", "Default solve");
      fmt::print("{:<16}{:>10}{:>14}{:>12}{:>13}{:>12}{:>14}\n", "Nodes x steps", "ms", "ps a point",
                 "of copy", "GB/s", "s", "error in f");
    }
    fmt::print("{:<16}{:>10.4g}{:>14.1f}{:>11.0f}%{:>13.0f}", size.name(), 1e3 * timing.seconds,
               1e12 * timing.seconds / timing.points, 100 * timing.bandwidth / timing.copy_bandwidth,
               timing.copy_bandwidth / 1e9);
    std::fflush(stdout);
    started_ = row_open_ = true;
  }

  void print_solve(const bench::Size& size) {
    const bench::SolveTiming timing =
        solves_.run(size, [&] { return bench::time_solve(size, {.discretisation = discretisation_}); });
    fmt::print("{:>12.3g}{:>13.2f}%{}\n", timing.seconds, 100 * timing.law_error,
               timing.summary.converged ? "" : "  (not converged)");
  }

  Discretisation discretisation_;
  bool started_ = false;
  bool row_open_ = false;
  Pace iterations_;
  Pace solves_;
};

}  // namespace

Status run_bench(const Arguments& arguments) {
  const std::vector<std::string> headline{"63x50", "128x128x64", "211x307x101", "512x512x256",
                                          "128x128x128x32"};
  std::vector<bench::Size> sizes;
  for (const std::string& text : arguments.sizes.empty() ? headline : arguments.sizes)
    sizes.push_back(bench::Size::parse(text));
  Table table(arguments);
  for (const bench::Size& size : sizes) table.add_row(size);
  return Status::success;
}

}  // namespace pdeid::cli
