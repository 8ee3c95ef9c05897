#include "io/problem/experiment_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/problem/keys.hpp"
#include "io/problem/terms.hpp"
#include "pdeid/kernels.hpp"

namespace pdeid::io {
namespace {

constexpr std::array keys_of_data{"axes",      "noise",  "weights", "mask", "scale",
                                  "nan_means", "misfit", "observe", "sum"};

/// The mean of the replicates at the first time.
Array measured_start(const Experiment& experiment, const Domain& domain, void* stream) {
  if (experiment.data.empty()) reject("\"first_frame\" needs data");
  if (experiment.observation) reject("\"first_frame\" needs data of the whole state, and not an observation");
  if (!experiment.sum.empty()) reject("\"first_frame\" needs data of this species alone, and not of a sum");
  if (experiment.start && *experiment.start < experiment.times.front())
    reject("\"first_frame\" is not the state at \"start\", which is earlier");
  Experiment first{.weights = experiment.weights};
  for (const Array& replicate : experiment.data) {
    const Array frame = section(replicate, 0, 0);
    first.data.push_back({frame.shape, values_of(frame, stream)});
  }
  Array start = fill_outside(first_frame(mean_of_replicates(first)), domain);
  if (std::ranges::any_of(start.values, [](double value) { return std::isnan(value); }))
    reject("the first frame has missing or masked samples; leave the initial state out to have it estimated");
  return start;
}

std::vector<double> read_sum(const Setting& table, const Names& species) {
  table.allow_keys(species);
  std::vector<double> weights(species.size());
  for (std::size_t s = 0; s < species.size(); ++s) table.read(species[s], weights[s]);
  return weights;
}

}  // namespace

ExperimentTable::ExperimentTable(const Setting& table, const SpeciesNames& species, Purpose purpose)
    : species_(&species) {
  table.allow_keys(keys_of("experiment"));
  const Setting* data = table.find("data");
  if (purpose == Purpose::fit && !data) table.reject("\"data\" is missing: give an array's file");
  if (data && !species.names().empty() && !species.splits(data))
    data->reject(R"(give the data by species, as in {{ {} = "data.npy" }})", species.names().front());
  if (const Setting* sum = table.find("sum"); sum && !species.splits(sum))
    sum->reject("expected a table by species of a system, as in {{ v = {{ u = 1, v = 1 }} }}");
  for (std::size_t s = 0; s < species.count(); ++s) entries_.push_back(species.project(table, s));
  while (data && !entries_[leading_].find("data")) ++leading_;
  for (std::size_t s = 0; s < species.count(); ++s) {
    if (is_observed(s)) continue;
    for (const char* key : keys_of_data) {
      if (const Setting* stray = entries_[s].find(key); stray && species.splits(table.find(key)))
        stray->reject("there are no data of {}", species.names()[s]);
      entries_[s].replace(key, nullptr);
    }
  }
}

bool ExperimentTable::is_observed(std::size_t species) const {
  return entries_[species].find("data") || !leading().find("data");
}

std::vector<Samples> ExperimentTable::samples(const GridTable& grid, ArraySource& arrays,
                                              Domain& domain) const {
  std::vector<Samples> all(entries_.size());
  for (std::size_t s = 0; s < all.size(); ++s)
    if (is_observed(s))
      all[s] = species_->blame(s, [&] { return read_samples(entries_[s], grid, arrays, domain); });
  const Samples& lead = all[leading_];
  for (std::size_t s = 0; s < all.size(); ++s)
    if (!is_observed(s))
      all[s] = {.layout = lead.layout, .data_layout = lead.layout, .positions = lead.positions};
  return all;
}

Experiment ExperimentTable::entry(std::size_t species, const Setting& model, Samples& samples,
                                  ArraySource& arrays, const Domain& domain) const {
  const Setting& table = entries_[species];
  Experiment experiment{.times = samples.positions.front(),
                        .data = std::move(samples.replicates),
                        .weights = std::move(samples.weights),
                        .observation = std::move(samples.observation)};
  if (const Setting* alpha = table.find("alpha")) experiment.alpha = read_constants(*alpha);
  if (const Setting* sum = table.find("sum")) experiment.sum = read_sum(*sum, species_->names());
  table.read("start", experiment.start);
  Misfit misfit = Misfit::least_squares;
  table.read("misfit", misfit);
  if (misfit == Misfit::kullback_leibler) table.read("scale", experiment.count_unit.emplace(1));
  table.read("noise", experiment.noise);
  if (experiment.noise && *experiment.noise <= 0)
    table.find("noise")->reject("the noise must be positive; leave it out to have it estimated");
  read_terms(table, {samples.layout, domain, arrays}, experiment);
  const auto in_force = [&](const char* key) {
    return table.find(key) ? table.find(key) : species_->pick(model.find(key), species);
  };
  if (const Setting* initial = in_force("initial"); initial && initial->is("first_frame"))
    experiment.initial = initial->blame([&] { return measured_start(experiment, domain, arrays.stream); });
  if (!in_force("diffusion")) model.reject(R"("diffusion" is missing: give a number or "unknown")");
  return experiment;
}

}  // namespace pdeid::io
