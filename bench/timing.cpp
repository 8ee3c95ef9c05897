#include "bench/timing.hpp"

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <optional>

#include "bench/passes.hpp"

namespace pdeid::bench {
namespace {

/// Holds one workload and one pass at a time, since the large ones fill the memory and are slow to build.
class Runner {
 public:
  void measure(benchmark::State& state, const std::string& name, const Configuration& configuration,
               const NamedPass& named) {
    try {
      prepare(name, configuration, named);
      time(state);
    } catch (const std::exception& error) {
      failed_ = true;
      state.SkipWithError(error.what());
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void prepare(const std::string& name, const Configuration& configuration, const NamedPass& named) {
    const bool same_workload = workload_ && workload_name_ == name;
    if (same_workload && pass_name_ == named.name) return;
    pass_ = {};
    pass_name_ = {};
    if (!same_workload) {
      workload_.emplace(configuration);
      workload_name_ = name;
    }
    pass_ = named.prepare(*workload_);
    pass_name_ = named.name;
  }

  void time(benchmark::State& state) const {
    double seconds = 0;
    while (state.KeepRunningBatch(workload_->batch())) seconds += workload_->seconds_for_batch(pass_);
    const double each = seconds / static_cast<double>(state.iterations());
    state.SetLabel(workload_->iterate().backend().name());
    if (pass_.trips == 0) return;
    if (workload_->problem().has_joint_law())
      state.counters["units"] = workload_->iterate().hidden().front().width;
    state.counters["points"] = workload_->points();
    state.counters["ps_a_point"] = 1e12 * each / workload_->points();
    state.counters["bytes_a_second"] = workload_->bytes(pass_) / each;
    state.counters["percent_of_copy"] = 100 * workload_->bytes(pass_) / each / workload_->copy_bandwidth();
  }

  std::optional<Workload> workload_;
  std::string workload_name_;
  Pass pass_;
  std::string_view pass_name_;
  bool failed_ = false;
};

void register_passes(Runner& runner, Device device, const Scenario& scenario) {
  Configuration configuration = scenario.configuration;
  if (configuration.discretisation.device != Device::automatic &&
      configuration.discretisation.device != device)
    return;
  configuration.discretisation.device = device;
  for (const Precision precision : {Precision::float32, Precision::float64}) {
    configuration.discretisation.precision = precision;
    const std::string name =
        fmt::format("{}/{}/{}", device == Device::cuda ? "cuda" : "cpu",
                    precision == Precision::float32 ? "float32" : "float64", scenario.text);
    for (const NamedPass& pass : passes(configuration)) {
      benchmark::RegisterBenchmark(fmt::format("{}/{}", name, pass.name).c_str(),
                                   [&runner, name, configuration, pass](benchmark::State& state) {
                                     runner.measure(state, name, configuration, pass);
                                   })
          ->UseRealTime()
          ->Unit(benchmark::kMicrosecond);
    }
  }
}

}  // namespace

bool time_passes(const std::vector<Scenario>& scenarios) {
  Runner runner;
  for (const Scenario& scenario : scenarios) register_passes(runner, Device::cpu, scenario);
  if (const std::string obstacle = kernels::cuda_obstacle(); obstacle.empty()) {
    for (const Scenario& scenario : scenarios) register_passes(runner, Device::cuda, scenario);
  } else {
    benchmark::AddCustomContext("cuda", "SKIPPED, since " + obstacle);
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return !runner.failed() && matched > 0;
}

}  // namespace pdeid::bench
