#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <map>

#include "bench/records.hpp"
#include "bench/timing.hpp"

namespace pdeid::bench {
namespace {

void usage() {
  fmt::print(R"(pdeid_bench [SCENARIO ...]      checks and times every pass, as DEVICE/PRECISION/SCENARIO/PASS
pdeid_bench solve SCENARIO      fits a noisy problem, and prints the time, the error and the memory
pdeid_bench data SCENARIO       writes that problem's data as raw float32
pdeid_bench iterates SCENARIO   prints the first plain Landweber iterates, for a peer to match

A scenario is a size such as 49x49x40, the nodes along each axis and then the time steps, and after
commas any of these words:
  cpu, cuda, order=N               the device, and the order of the differences
  landweber, iterations=N          for solve, the method and its limit
and, but for solve and data:
  plateaus, deep, experiments=N    a flat state, a 4 x 128 network, a batch
  the faces                        dirichlet, nodes, free, neumann, periodic, mixed, robin or radial
  a further term                   two_species, three_species, gradient_square, gradient, diffusion_factor,
                                   time_factor, advection, known_field, unknown_field, domain or known_law

--benchmark_filter=REGEX selects among the passes. Google Benchmark's other flags apply too.
)");
}

bool run(std::vector<std::string> words) {
  const std::map<std::string, void (*)(const Scenario&)> printers{
      {"solve", print_solve}, {"data", print_data}, {"iterates", print_iterates}};
  if (words.size() == 2 && printers.contains(words[0])) {
    printers.at(words[0])(Scenario(words[1]));
    return true;
  }
  if (words.empty()) words = {"63x50", "128x128x64", "211x307x101", "128x128x128x32", "512x512x256"};
  return time_passes(std::vector<Scenario>(words.begin(), words.end()));
}

}  // namespace
}  // namespace pdeid::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv, pdeid::bench::usage);
  try {
    return pdeid::bench::run({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    fmt::print(stderr, "pdeid_bench: {}\n", error.what());
    return 1;
  }
}
