#pragma once

// Which of a problem's terms holds for one of its entries: the entry's own, its species', or the model's.

#include <algorithm>

#include "pdeid/problem.hpp"

namespace pdeid {

template <class Term>
struct Chosen {
  const Term& term;
  /// Whether it is not the entry's own.
  bool shared = true;
};

template <class Term>
Chosen<Term> choose(const Problem& problem, std::size_t entry, std::optional<Term> Experiment::* own,
                    std::optional<Term> Species::* of_species, const Term& otherwise) {
  if (const auto& term = problem.experiments[entry].*own) return {*term, false};
  const std::vector<Species>& species = problem.model.species;
  if (species.empty()) return {otherwise};
  const auto& term = species[entry % species.size()].*of_species;
  return {term ? *term : otherwise};
}

inline Chosen<Diffusion> diffusion_of(const Problem& problem, std::size_t entry) {
  return choose(problem, entry, &Experiment::diffusion, &Species::diffusion, problem.model.diffusion);
}

inline Chosen<Coefficient> potential_of(const Problem& problem, std::size_t entry) {
  return choose(problem, entry, &Experiment::potential, &Species::potential, problem.model.potential);
}

inline Chosen<Coefficient> source_of(const Problem& problem, std::size_t entry) {
  return choose(problem, entry, &Experiment::source, &Species::source, problem.model.source);
}

/// Where nothing is said of it, it is the entry's own unknown.
inline Chosen<Coefficient> initial_of(const Problem& problem, std::size_t entry) {
  static const Coefficient unknown = Unknown{};
  const auto& otherwise = problem.model.initial;
  const auto chosen =
      choose(problem, entry, &Experiment::initial, &Species::initial, otherwise ? *otherwise : unknown);
  return {chosen.term, chosen.shared && &chosen.term != &unknown};
}

inline Unknown state_bounds_of(const Problem& problem, std::size_t entry) {
  const Model& model = problem.model;
  return model.species.empty() ? model.state
                               : model.species[entry % model.species.size()].state.value_or(model.state);
}

/// For messages: "experiment 2", or "v in experiment 2".
std::string entry_name(const Problem& problem, std::size_t entry);

/// Whether a known form gives this species' f, perhaps but for a correction.
inline bool has_known_form(const Model& model, std::size_t species) {
  return model.known_law && std::ranges::count(model.known_law->left_out, species) == 0;
}

/// Whether a known form is the whole law.
inline bool has_rigid_law(const Model& model) {
  return model.known_law && !model.known_law->corrected && model.known_law->left_out.empty();
}

/// Whether a face's datum is left out or plainly zero, for every species.
bool has_zero_datum(const Face& face);

template <class Term>
bool is_unknown(const Term& term) {
  return std::holds_alternative<Unknown>(term);
}

}  // namespace pdeid
