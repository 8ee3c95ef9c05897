#include "model/validate_system.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "kernels/joint_law.hpp"
#include "model/dense.hpp"
#include "model/equation.hpp"
#include "model/joint_law.hpp"
#include "model/require.hpp"

namespace pdeid {
namespace {

constexpr std::size_t kMostReactions = 64;
/// The weights of all species must fit in a GPU's bins.
constexpr int kWidestJointLayer = 500;

void check_names(const std::vector<Species>& species) {
  require(species.size() != 1 && species.size() <= kernels::kMostInputs,
          "there are {} species; a system has from 2 to {}", species.size(), kernels::kMostInputs);
  for (const Species& one : species) {
    const auto plain = [](unsigned char letter) { return letter < 128 && std::isalnum(letter) != 0; };
    require(!one.name.empty() && std::ranges::all_of(one.name, plain) && std::isalpha(one.name[0]) != 0,
            "a species is named \"{}\"; a name is a letter, and then letters and digits", one.name);
    require(std::ranges::count(species, one.name, &Species::name) == 1, "two species are named {}", one.name);
  }
}

void check_row(const Values& row, std::size_t species, const std::string& name) {
  require(row.size() == species, "{} has {} entries, but there are {} species", name, row.size(), species);
  require(to_vector(row).allFinite() && !to_vector(row).isZero(0),
          "{} is ({}); it must be finite and not all zero", name, fmt::join(row, ", "));
}

void check_structure(const Model& model) {
  if (model.stoichiometry.empty() && model.conserved.empty()) return;
  const std::size_t species = model.species.size();
  require(species > 0, "a stoichiometry or a conserved sum needs several species");
  require(std::max(model.stoichiometry.size(), model.conserved.size()) <= kMostReactions,
          "the limit is {} reactions, and as many conserved sums", kMostReactions);
  require(!model.known_law || (model.known_law->corrected && model.known_law->left_out.empty()),
          "a stoichiometry or a conserved sum shapes the network alone, so a known law beside it must cover "
          "every "
          "species and have a correction");
  for (const Values& reaction : model.stoichiometry)
    check_row(reaction, species, "a row of the stoichiometry");
  Matrix products = Matrix::Zero(std::ssize(model.species), std::ssize(model.species));
  for (const Values& sum : model.conserved) {
    check_row(sum, species, "a conserved sum");
    const Vector weights = to_vector(sum).stableNormalized();
    products += weights * weights.transpose();
    for (const Values& reaction : model.stoichiometry) {
      const Vector terms = weights.cwiseProduct(to_vector(reaction));
      require(std::abs(terms.sum()) <= 1e-6 * terms.lpNorm<1>(),
              "the reaction ({}) does not conserve the sum ({})", fmt::join(reaction, ", "),
              fmt::join(sum, ", "));
    }
  }
  require(symmetric_spectrum(products).values.minCoeff() < 1e-12,
          "the conserved sums leave no species free to react");
}

void check_joint_terms(const Problem& problem) {
  const Model& model = problem.model;
  const std::vector<std::string> inputs = law_inputs(problem);
  require(inputs.size() <= kernels::kMostInputs, "the law has the {} inputs {}; the limit is {}",
          inputs.size(), fmt::join(inputs, ", "), kernels::kMostInputs);
  const auto refuse = [](bool present, const char* term, const char* advice) {
    require(!present, "{} does not go with several species or a law of the gradient{}", term, advice);
  };
  refuse(!model.pins.empty(), "a pin", "");
  refuse(model.known_sink != nullptr, "a known_sink", "; give it as a known law with a correction");
  refuse(model.known_part.has_value(), "a known part", "");
  refuse(model.diffusion_factor.has_value(), "a diffusion_factor", "");
  require(model.velocity.empty() || model.gradient != GradientInput::components,
          "a law of the gradient's components holds the advection, so leave the velocity out");
}

void check_entry(const Problem& problem, std::size_t entry) {
  const std::size_t species = problem.species_count();
  const Experiment& given = problem.experiments[entry];
  const Experiment& first = problem.experiments[entry - entry % species];
  const std::string name = entry_name(problem, entry);
  const auto same = [](const Constant& a, const Constant& b) {
    return a.index() == b.index() && (is_unknown(a) || std::get<double>(a) == std::get<double>(b));
  };
  require(&given == &first || (given.times == first.times && given.start == first.start &&
                               std::ranges::equal(given.alpha, first.alpha, same)),
          "{} has other times, another start or another alpha than the first species; mark the frames that a "
          "species lacks with NaN",
          name);
  if (given.sum.empty()) return;
  require(species > 1, "{} observes a sum, but there is only one species", name);
  check_row(given.sum, species, "the sum of " + name);
  require(given.sum[entry % species] > 0, "the sum of {} must give that species a positive weight", name);
}

/// Nothing but its known terms gives such a species a scale.
void check_unobserved(const Problem& problem, std::size_t entry) {
  const std::string name = entry_name(problem, entry);
  require(!is_unknown(initial_of(problem, entry).term), "{} has no data, so it needs a known initial state",
          name);
  require(!is_unknown(potential_of(problem, entry).term) && !is_unknown(source_of(problem, entry).term),
          "{} has no data, so its potential and its source must be known", name);
  const std::size_t species = problem.species_count();
  for (const Axis& axis : problem.axes) {
    for (const Face& face : {axis.low, axis.high})
      require(face.kind != Boundary::dirichlet || face.value_of(entry % species) != nullptr,
              "{} has no data, so the Dirichlet faces need values", name);
  }
}

}  // namespace

void validate_system(const Problem& problem) {
  const Model& model = problem.model;
  const std::size_t species = problem.species_count();
  check_names(model.species);
  require(problem.experiments.size() % species == 0,
          "there are {} entries, but each experiment needs one for each of the {} species",
          problem.experiments.size(), species);
  for (const Axis& axis : problem.axes) {
    for (const Face& face : {axis.low, axis.high})
      require(face.species_values.empty() || face.species_values.size() == model.species.size(),
              "a face has values for {} species, but there are {}", face.species_values.size(),
              model.species.size());
  }
  if (model.known_law) {
    for (const std::size_t left_out : model.known_law->left_out)
      require(left_out < model.species.size(), "the known law leaves out species {}, but there are {}",
              left_out, model.species.size());
  }
  check_structure(model);
  if (problem.has_joint_law()) check_joint_terms(problem);
  for (std::size_t entry = 0; entry < problem.experiments.size(); ++entry) check_entry(problem, entry);
}

void validate_flat_start(const Problem& problem, std::size_t species) {
  const Model& model = problem.model;
  bool scaled = has_known_form(model, species) || !is_learnt_freely(model, species);
  for (const Axis& axis : problem.axes)
    scaled = scaled || axis.low.value_of(species) != nullptr || axis.high.value_of(species) != nullptr;
  for (std::size_t entry = 0; entry < problem.experiments.size(); ++entry) {
    const Experiment& given = problem.experiments[entry];
    scaled = scaled || (!given.sum.empty() && given.sum[species] != 0);
    if (entry % problem.species_count() != species) continue;
    scaled = scaled || !given.data.empty() || !std::holds_alternative<double>(source_of(problem, entry).term);
  }
  require(scaled,
          "{} has no data and starts flat, so nothing fixes the scale of its law; give that law, or a start "
          "that varies",
          model.species[species].name);
}

void validate_system_fit(const Problem& problem, const Options& options) {
  const std::size_t species = problem.species_count();
  const auto has_data = [](const Experiment& entry) { return !entry.data.empty(); };
  for (std::size_t first = 0; first < problem.experiments.size(); first += species) {
    require(std::ranges::any_of(std::span(problem.experiments).subspan(first, species), has_data),
            "experiment {} has no data", first / species);
  }
  for (std::size_t entry = 0; entry < problem.experiments.size(); ++entry) {
    const Experiment& given = problem.experiments[entry];
    if (has_data(given)) continue;
    require(given.sum.empty() && !given.observation && !given.count_unit,
            "{} says how it is observed, but has no data", entry_name(problem, entry));
    check_unobserved(problem, entry);
  }
  require(!problem.model.positive || !is_bounded(options.weights),
          "`positive` does not go with bounds on the weights");
  const std::vector<HiddenLayer>& network = options.network;
  if (!problem.has_joint_law() || network.empty()) return;
  require(network.size() == 1 && network[0].activation == Activation::tanh &&
              network[0].width <= kWidestJointLayer,
          "the network of several species or of the gradient is one tanh layer, of at most {} units",
          kWidestJointLayer);
}

}  // namespace pdeid
