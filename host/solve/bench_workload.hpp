#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "solve/bench_problems.hpp"
#include "solve/landweber.hpp"
#include "solve/setup.hpp"

namespace pdeid::bench {

struct Configuration {
  Size size;
  Discretisation discretisation;
  Wave wave;
  /// Of a law of u alone. A joint law has the library's own.
  std::vector<HiddenLayer> network{{.width = 32}, {.width = 32}};
};

/// Something to time, which owns its memory.
struct Pass {
  std::function<void()> run;
  /// The arrays of the size of the state that it must read or write. Zero for a pass over the knots alone.
  int trips = 0;
};

/// The wave problem, ready to iterate. It must outlive all that it hands out.
class Workload {
 public:
  explicit Workload(const Configuration& configuration);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] Device device() const { return setup_.options().discretisation.device; }
  [[nodiscard]] Iterate& iterate() const { return iterate_; }
  /// Sets the operator's norms as well.
  [[nodiscard]] std::shared_ptr<LandweberIteration> landweber(bool plain);
  /// Throws unless the first few iterations lower the cost.
  [[nodiscard]] Pass iteration(bool plain);

  /// Nodes times levels, without padding. A point holds all the species.
  [[nodiscard]] double points() const;
  [[nodiscard]] double bytes(const Pass& pass) const;
  /// The bytes a second that a plain copy of the state reads and writes.
  [[nodiscard]] double copy_bandwidth() const { return copy_bandwidth_; }

  /// Enough runs between waits for the wait not to count.
  [[nodiscard]] int batch() const;
  [[nodiscard]] double seconds_for_batch(const Pass& pass) const;
  /// Of one run, over at least three batches.
  [[nodiscard]] double median_seconds(const Pass& pass, double least_total) const;

 private:
  Problem problem_;
  Setup setup_;
  Iterate& iterate_;
  Options plain_options_;
  double copy_bandwidth_ = 0;
};

}  // namespace pdeid::bench
