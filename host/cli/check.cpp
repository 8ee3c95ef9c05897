#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/commands.hpp"
#include "io/law_names.hpp"
#include "io/problem/domain.hpp"
#include "io/result/forward_problem.hpp"
#include "io/text.hpp"
#include "model/terms.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::cli {
namespace {

std::string describe(double value) {
  return fmt::format("{:.7g}", value);
}
std::string describe(const Unknown&) {
  return "unknown";
}
std::string describe(const Array&) {
  return "an array";
}
std::string describe(const Function&) {
  return "a formula";
}
std::string describe(const KnownFactor&) {
  return "a formula";
}

template <class... Forms>
std::string describe_term(const std::variant<Forms...>& term) {
  return std::visit([](const auto& form) { return describe(form); }, term);
}

void print_law(const Problem& problem) {
  const auto [inputs, species] = io::law_names(problem);
  const Model& model = problem.model;
  const std::optional<KnownLaw>& law = model.known_law;
  for (std::size_t s = 0; s < species.size(); ++s) {
    const bool known = has_known_form(model, s);
    const char* form = known && law->corrected ? "a formula with a correction" : "a formula";
    fmt::print("  f{}({}): {}\n", species.size() > 1 ? "_" + species[s] : "", fmt::join(inputs, ", "),
               known ? form : "unknown");
  }
  for (std::size_t i = 0; law && i < law->names.size(); ++i)
    fmt::print("  constant {}: {}\n", law->names[i], describe_term(law->constants[i]));
  for (const auto& row : model.stoichiometry) fmt::print("  stoichiometry: {}\n", fmt::join(row, ", "));
  for (const auto& row : model.conserved) fmt::print("  conserved: {}\n", fmt::join(row, ", "));
  if (model.positive) fmt::print("  positive: true\n");
  for (const Pin& pin : model.pins) fmt::print("  pin: f({:.7g}) = {:.7g}\n", pin.u, pin.f);
  if (model.known_sink) fmt::print("  known_sink: a formula\n");
}

void print_model(const Problem& problem) {
  const Model& model = problem.model;
  fmt::print("Model\n");
  print_law(problem);
  if (model.diffusion_factor) fmt::print("  diffusion_factor: {}\n", describe_term(*model.diffusion_factor));
  if (model.diffusion_field) fmt::print("  diffusion_field: {}\n", describe_term(*model.diffusion_field));
  if (model.time_factor)
    fmt::print("  time_factor: {}, on {}\n", describe_term(*model.time_factor), io::name_of(model.timed));
  for (std::size_t a = 0; a < model.velocity.size(); ++a)
    fmt::print("  velocity along {}: {}\n", io::axis_letters[a + 1], describe_term(model.velocity[a]));
}

/// Of the samples inside the domain.
void print_data(const Experiment& entry, const std::string& label, const io::Domain& domain) {
  std::size_t seen = 0;
  std::size_t missing = 0;
  double sum = 0;
  double lowest = std::nan("");
  double highest = std::nan("");
  for (const Array& replicate : entry.data) {
    for (std::size_t i = 0; i < replicate.values.size(); ++i) {
      if (!entry.observation && !io::is_inside(domain, i)) continue;
      const double value = replicate.values[i];
      ++(std::isnan(value) ? missing : seen);
      if (!std::isnan(value)) sum += value;
      lowest = std::fmin(lowest, value);
      highest = std::fmax(highest, value);
    }
  }
  fmt::print("  {}: from {:.7g} to {:.7g}, mean {:.7g}\n", label, lowest, highest,
             sum / static_cast<double>(seen));
  fmt::print("  samples: {}, missing: {}, replicates: {}\n", seen, missing, entry.data.size());
}

void print_experiment(const Problem& problem, std::size_t m) {
  const io::Names species = io::law_names(problem).outputs;
  const std::vector<double>& times = problem.experiments[m * species.size()].times;
  fmt::print("Experiment {}\n  t: {} times from {:.7g} to {:.7g}\n", m, times.size(), times.front(),
             times.back());
  for (std::size_t s = 0; s < species.size(); ++s) {
    const std::size_t entry = m * species.size() + s;
    const Experiment& given = problem.experiments[entry];
    const std::string observed = species.size() > 1 ? "observed under " + species[s] : "observed";
    if (given.data.empty())
      fmt::print("  {}: not observed\n", species[s]);
    else
      print_data(given, io::is_indirect(given) ? observed : species[s], problem.domain);
    fmt::print("  diffusion: {}, potential: {}, source: {}, initial: {}\n",
               describe_term(diffusion_of(problem, entry).term),
               describe_term(potential_of(problem, entry).term),
               describe_term(source_of(problem, entry).term), describe_term(initial_of(problem, entry).term));
  }
}

}  // namespace

Status run_check(const Arguments& arguments) {
  const io::ProblemFile file = load_problem(arguments, io::Purpose::fit);
  const auto bytes = io::within(arguments.input, [&] { return check(file.problem, file.options); });
  fmt::print("Grid\n");
  for (std::size_t i = 0; i < file.problem.axes.size(); ++i) {
    const Axis& axis = file.problem.axes[i];
    fmt::print("  {}: {} samples from {:.7g} to {:.7g}, {} / {}, {}-centred{}\n", io::axis_letters[i + 1],
               axis.size, axis.first, axis.last,
               axis.starts_at_centre() ? "centre" : io::name_of(axis.low.kind), io::name_of(axis.high.kind),
               io::name_of(axis.centering),
               axis.symmetry == Symmetry::none ? "" : ", " + std::string(io::name_of(axis.symmetry)));
  }
  if (const auto& domain = file.problem.domain)
    fmt::print("  domain: {} of {} nodes\n", std::ranges::count(domain->values, 1), domain->values.size());
  print_model(file.problem);
  for (std::size_t m = 0; m < io::experiment_count(file.problem); ++m) print_experiment(file.problem, m);
  fmt::print("The problem is valid, and its fit needs about {} of memory.\n",
             io::describe_bytes(static_cast<double>(bytes)));
  return Status::success;
}

}  // namespace pdeid::cli
