#pragma once

#include <memory>
#include <string>
#include <vector>

#include "solve/landweber.hpp"
#include "solve/setup.hpp"

namespace pdeid::bench {

struct Configuration {
  std::vector<int> axes;
  int steps = 0;
  Device device = Device::cpu;
  Precision precision = Precision::float32;

  /// Such as "cpu/float32/128x128x64".
  [[nodiscard]] std::string name() const;
};

/// The peer's problem, ready to iterate: a noisy decaying wave with zero boundary values, observed in full,
/// with c, φ and a 1-32-32-1 network unknown.
class Workload {
 public:
  explicit Workload(const Configuration& configuration);

  [[nodiscard]] Iterate& iterate() const { return iterate_; }
  /// Sets the operator's norms as well. The workload must outlive the result.
  [[nodiscard]] std::shared_ptr<LandweberIteration> landweber(bool plain);
  /// Nodes times levels, without padding.
  [[nodiscard]] double points() const;

 private:
  Problem problem_;
  Setup setup_;
  Iterate& iterate_;
  Options plain_options_;
};

}  // namespace pdeid::bench
