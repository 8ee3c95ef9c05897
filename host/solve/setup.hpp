#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "solve/iterate.hpp"

namespace pdeid {

/// Everything between a user's problem and a solver: the checks, the scaling, the back end and the start.
/// The problem must outlive it.
class Setup {
 public:
  Setup(const Problem& given, Options options);
  Setup(const Setup&) = delete;
  Setup& operator=(const Setup&) = delete;

  /// With the device and the precision filled in.
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] Backend& backend() const { return *backend_; }
  [[nodiscard]] double bytes_needed() const { return bytes_needed_; }
  /// The time since the checks began, less what the device took to start.
  [[nodiscard]] double seconds() const;
  /// The part of `start` that needs no back end, and may still refuse the problem. Returns the unscaled
  /// starts.
  std::vector<Movie> pose_equation();
  /// Builds the start. Call it once, in place of the above.
  Iterate& start();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point began_ = Clock::now();
  /// Stands in for the given problem where an experiment starts before its first sample.
  std::optional<Problem> padded_;
  const Problem& problem_;
  Options options_;
  std::vector<Samples> samples_;
  double bytes_needed_ = 0;
  std::unique_ptr<Backend> backend_;
  std::optional<Equation> equation_;
  std::optional<Iterate> iterate_;
};

}  // namespace pdeid
