#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "cli/commands.hpp"
#include "io/errors.hpp"
#include "io/formula.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/result_folder.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::cli {
namespace {

Interval range_of(const Array& array) {
  const auto [lower, upper] = std::ranges::minmax(array.values);
  return {lower, upper};
}

/// A network says nothing about values of u that its fit never saw.
void warn_of_extrapolation(const Array& state, const Result& learnt, std::size_t experiment) {
  Interval seen = range_of(learnt.experiments.front().state);
  for (const auto& fitted : learnt.experiments) {
    const Interval range = range_of(fitted.state);
    seen = {std::min(seen.lower, range.lower), std::max(seen.upper, range.upper)};
  }
  const Interval reached = range_of(state);
  const double margin = 0.05 * (seen.upper - seen.lower);
  if (reached.lower < seen.lower - margin || reached.upper > seen.upper + margin)
    fmt::print(
        stderr,
        "pdeid: warning: experiment {} runs from u = {:.4g} to {:.4g}, but the law was learnt only from "
        "{:.4g} to {:.4g}\n",
        experiment, reached.lower, reached.upper, seen.lower, seen.upper);
}

}  // namespace

Status run_simulate(const Arguments& arguments) {
  if (!std::isfinite(arguments.noise) || arguments.noise < 0) io::reject("--noise must be zero or positive");
  io::ProblemFile file = load_problem(arguments, io::Purpose::simulate);
  const bool learnt_law = arguments.reaction.empty() && !arguments.from.empty();
  const Result learnt = arguments.from.empty() ? Result{} : io::read_result(arguments.from);
  const std::function<double(double)> reaction =
      learnt_law ? learnt.network
                 : io::within("--reaction", [&] { return io::parse_law_formula(arguments.reaction); });
  io::OutputFolder folder(arguments.out, "simulate", R"((state|times|data)_\d+\.npy)");
  std::mt19937_64 generator(arguments.seed);
  for (std::size_t m = 0; m < file.problem.experiments.size(); ++m) {
    Experiment& experiment = file.problem.experiments[m];
    Array state = io::within(fmt::format("{}: experiment[{}]", arguments.input, m), [&] {
      Problem forward = io::forward_problem(file.problem, m, learnt);
      forward.experiments.front().data = std::move(experiment.data);
      return simulate(forward, 0, reaction, file.options.discretisation);
    });
    if (learnt_law) warn_of_extrapolation(state, learnt, m);
    const io::Layout& layout = file.layouts[m];
    folder.write(fmt::format("state_{}.npy", m), layout.to_file(state));
    Array times{{experiment.times.size()}, experiment.times};
    if (layout.axes.front().descending) std::ranges::reverse(times.values);
    folder.write(fmt::format("times_{}.npy", m), times);
    if (arguments.noise == 0) continue;
    std::normal_distribution<double> noise(0, arguments.noise);
    for (double& value : state.values) value += noise(generator);
    folder.write(fmt::format("data_{}.npy", m), layout.to_file(state));
  }
  folder.commit();
  fmt::print("The simulation is in {}\n", arguments.out);
  return Status::success;
}

}  // namespace pdeid::cli
