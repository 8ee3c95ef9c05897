// Times every pass as DEVICE/PRECISION/SIZE/PASS. Choose some with --benchmark_filter, and other sizes
// with arguments such as 65x50 or 49x49x40: the nodes along each axis, and then the time steps.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <optional>
#include <sstream>

#include "bench/passes.hpp"

namespace pdeid::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// Holds one workload and one pass at a time, since the large ones fill the memory and are slow to build.
class Runner {
 public:
  void measure(benchmark::State& state, const Configuration& configuration, const NamedPass& named) {
    try {
      prepare(configuration, named);
      time(state);
    } catch (const std::exception& error) {
      failed_ = true;
      state.SkipWithError(error.what());
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void prepare(const Configuration& configuration, const NamedPass& named) {
    const bool same_workload = workload_ && workload_name_ == configuration.name();
    if (same_workload && pass_name_ == named.name) return;
    pass_ = {};
    pass_name_ = {};
    if (!same_workload) {
      workload_.emplace(configuration);
      workload_name_ = configuration.name();
      batch_points_ = configuration.device == Device::cuda ? 1e9 : 1e5;
      copy_rate_ = best_rate(passes().front().prepare(*workload_));
    }
    pass_ = named.prepare(*workload_);
    pass_name_ = named.name;
  }

  /// Enough runs between waits for the wait not to count.
  [[nodiscard]] int batch() const {
    return static_cast<int>(std::clamp(batch_points_ / workload_->points(), 1.0, 100.0));
  }

  [[nodiscard]] double seconds_for_batch(const Pass& pass) const {
    const Clock::time_point began = Clock::now();
    for (int run = 0; run < batch(); ++run) pass.run();
    benchmark::DoNotOptimize(workload_->iterate().unknowns().read(0, 1));
    return std::chrono::duration<double>(Clock::now() - began).count();
  }

  [[nodiscard]] double bytes(const Pass& pass) const {
    return workload_->points() * pass.trips *
           static_cast<double>(workload_->iterate().backend().real_bytes());
  }

  [[nodiscard]] double best_rate(const Pass& pass) const {
    double rate = 0;
    for (int trial = 0; trial < 5; ++trial)
      rate = std::max(rate, batch() * bytes(pass) / seconds_for_batch(pass));
    return rate;
  }

  void time(benchmark::State& state) const {
    double seconds = 0;
    while (state.KeepRunningBatch(batch())) seconds += seconds_for_batch(pass_);
    const double each = seconds / static_cast<double>(state.iterations());
    state.SetLabel(workload_->iterate().backend().name());
    if (pass_.trips == 0) return;
    state.counters["ps_a_point"] = 1e12 * each / workload_->points();
    state.counters["bytes_a_second"] = bytes(pass_) / each;
    state.counters["percent_of_copy"] = 100 * bytes(pass_) / each / copy_rate_;
  }

  std::optional<Workload> workload_;
  std::string workload_name_;
  double batch_points_ = 0;
  double copy_rate_ = 0;
  Pass pass_;
  std::string_view pass_name_;
  bool failed_ = false;
};

std::optional<Configuration> parse_size(const std::string& text) {
  std::vector<int> counts;
  std::istringstream parts(text + 'x');
  for (std::string part; std::getline(parts, part, 'x');) {
    const char* end = part.data() + part.size();
    int& count = counts.emplace_back();
    if (std::from_chars(part.data(), end, count).ptr != end || count <= 0) return std::nullopt;
  }
  if (counts.size() < 2 || counts.size() > 4) return std::nullopt;
  return Configuration{{counts.begin(), counts.end() - 1}, counts.back()};
}

void register_passes(Runner& runner, Device device, const std::vector<Configuration>& sizes) {
  for (Configuration configuration : sizes) {
    for (const Precision precision : {Precision::float32, Precision::float64}) {
      configuration.device = device;
      configuration.precision = precision;
      for (const NamedPass& pass : passes()) {
        benchmark::RegisterBenchmark(fmt::format("{}/{}", configuration.name(), pass.name).c_str(),
                                     [&runner, configuration, pass](benchmark::State& state) {
                                       runner.measure(state, configuration, pass);
                                     })
            ->UseRealTime()
            ->Unit(benchmark::kMicrosecond);
      }
    }
  }
}

}  // namespace
}  // namespace pdeid::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  std::vector<pdeid::bench::Configuration> sizes;
  for (int i = 1; i < argc; ++i) {
    const auto size = pdeid::bench::parse_size(argv[i]);
    if (!size) {
      fmt::print(stderr, "{} is neither an option nor a size such as 49x49x40\n", argv[i]);
      return 2;
    }
    sizes.push_back(*size);
  }
  if (sizes.empty()) {
    sizes = {{{63}, 50}, {{128, 128}, 64}, {{211, 307}, 101}, {{128, 128, 128}, 32}, {{512, 512}, 256}};
  }
  pdeid::bench::Runner runner;
  pdeid::bench::register_passes(runner, pdeid::Device::cpu, sizes);
  if (const std::string obstacle = pdeid::kernels::cuda_obstacle(); obstacle.empty()) {
    pdeid::bench::register_passes(runner, pdeid::Device::cuda, sizes);
  } else {
    benchmark::AddCustomContext("cuda", "SKIPPED, since " + obstacle);
  }
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return runner.failed() || matched == 0 ? 1 : 0;
}
