#include "io/problem/truth_table.hpp"

#include <algorithm>

#include "io/law_names.hpp"
#include "io/problem/terms.hpp"
#include "model/terms.hpp"

namespace pdeid::io {
namespace {

const std::vector<Setting>& one_each(const Setting& setting, const Problem& problem) {
  const std::size_t count = experiment_count(problem);
  if (setting.list().size() != count)
    setting.reject("expected an entry for each of the {} experiments", count);
  return setting.list();
}

/// Replaces the terms of one species.
struct TermReplacer {
  const Setting& table;
  const SpeciesNames& names;
  std::size_t species;
  Problem& problem;

  /// One value replaces the shared term and every unknown one. A list replaces each experiment's.
  template <class Term, class Read>
  void replace(const char* key, Term& shared, std::optional<Term> Experiment::* own, const Read& read) const {
    const Setting* given = names.pick(table.find(key), species);
    const bool listed = given && given->is(Setting::Type::list);
    if (given && !listed) shared = read(*given, species);
    for (std::size_t m = 0, entry = species; entry < problem.experiments.size();
         ++m, entry += names.count()) {
      std::optional<Term>& term = problem.experiments[entry].*own;
      if (const Setting* value = listed ? names.pick(&one_each(*given, problem)[m], species) : nullptr)
        term = read(*value, entry);
      else if (given && !listed && term && is_unknown(*term))
        term.reset();
      if (is_unknown(term ? *term : shared))
        table.reject("\"{}\" is unknown in experiment {}, so give its true value here", key, m);
    }
    // No experiment uses it.
    if (is_unknown(shared)) shared = 0.0;
  }
};

template <class Term>
Term& filled(std::optional<Term>& term, const std::type_identity_t<Term>& otherwise) {
  return term ? *term : term.emplace(otherwise);
}

void replace_terms(const TermReplacer& replacer, const ProblemFile& file, ArraySource& arrays) {
  const auto field = [&](bool may_vary_in_time) {
    return [&, may_vary_in_time](const Setting& setting, std::size_t entry) {
      return read_coefficient(setting, may_vary_in_time, {file.layouts[entry], file.problem.domain, arrays});
    };
  };
  Model& model = replacer.problem.model;
  Species* own = model.species.empty() ? nullptr : &model.species[replacer.species];
  replacer.replace("diffusion", own ? filled(own->diffusion, model.diffusion) : model.diffusion,
                   &Experiment::diffusion,
                   [](const Setting& setting, std::size_t) { return read_diffusion(setting); });
  replacer.replace("potential", own ? filled(own->potential, model.potential) : model.potential,
                   &Experiment::potential, field(false));
  replacer.replace("source", own ? filled(own->source, model.source) : model.source, &Experiment::source,
                   field(true));
  replacer.replace("initial", filled(own ? own->initial : model.initial, Unknown{}), &Experiment::initial,
                   field(false));
}

/// Puts an experiment's true α in each of its entries, and returns it.
std::vector<double> replace_alpha(const Setting& table, Problem& problem, std::size_t m) {
  const auto entries =
      std::span(problem.experiments).subspan(m * problem.species_count(), problem.species_count());
  if (const Setting* given = table.find("alpha")) {
    const Setting& own = one_each(*given, problem)[m];
    if (own.entries().size() != entries.front().alpha.size())
      own.reject("the experiment's alpha has {} entries", entries.front().alpha.size());
    for (Experiment& entry : entries) entry.alpha = read_constants(own);
  }
  std::vector<double> values;
  for (const Constant& entry : entries.front().alpha) {
    if (is_unknown(entry))
      table.reject("\"alpha\" is unknown in experiment {}, so give its true value here", m);
    values.push_back(std::get<double>(entry));
  }
  return values;
}

}  // namespace

Truth read_truth(const Setting& table, const SpeciesNames& species, const ProblemFile& file,
                 ArraySource& arrays) {
  table.allow_keys({"reaction", "diffusion", "potential", "source", "initial", "alpha", "diffusion_factor",
                    "diffusion_field", "time_factor", "velocity"});
  Truth truth{.problem = file.problem};
  Problem& problem = truth.problem;
  Model& model = problem.model;
  model.known_law.reset();
  read_transport(table, {file.layouts.front(), problem.domain, arrays}, model);
  const auto require_known = [&](bool unknown, const char* key) {
    if (unknown) table.reject("\"{}\" is unknown, so give its true value here", key);
  };
  require_known(model.diffusion_factor && is_unknown(*model.diffusion_factor), "diffusion_factor");
  require_known(model.diffusion_field && is_unknown(*model.diffusion_field), "diffusion_field");
  require_known(model.time_factor && is_unknown(*model.time_factor), "time_factor");
  require_known(std::ranges::any_of(model.velocity, is_unknown<Constant>), "velocity");
  for (std::size_t s = 0; s < species.count(); ++s)
    species.blame(s, [&] { replace_terms({table, species, s, problem}, file, arrays); });

  const Setting& reaction = table.require("reaction", "give the true law as a formula in u");
  for (std::size_t m = 0; m < experiment_count(problem); ++m) {
    const std::vector<double> alpha = replace_alpha(table, problem, m);
    truth.laws.push_back(read_laws(reaction, species, law_inputs(problem), alpha));
  }
  return truth;
}

}  // namespace pdeid::io
