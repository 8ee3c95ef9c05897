#pragma once
// The forms in which a problem file gives the equation's terms.

#include <optional>
#include <vector>

#include "io/problem/array_source.hpp"
#include "io/problem/domain.hpp"
#include "io/problem/layout.hpp"
#include "io/problem/setting.hpp"
#include "io/problem/species.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::io {

/// { lower, upper }, of which either may be left out.
Unknown read_bounds(const Setting& setting);

Diffusion read_diffusion(const Setting& setting);

/// What it takes to read a field.
struct FieldSource {
  const Layout& layout;
  const Domain& domain;
  ArraySource& arrays;
};

Coefficient read_coefficient(const Setting& setting, bool may_vary_in_time, const FieldSource& source);

/// Reads the terms that the model, a species and an experiment all have, but for an initial "first_frame".
template <class Scope>
void read_terms(const Setting& table, const FieldSource& fields, Scope& scope) {
  if (const Setting* diffusion = table.find("diffusion")) scope.diffusion = read_diffusion(*diffusion);
  if (const Setting* potential = table.find("potential"))
    scope.potential = read_coefficient(*potential, false, fields);
  if (const Setting* source = table.find("source")) scope.source = read_coefficient(*source, true, fields);
  if (const Setting* initial = table.find("initial"); initial && !initial->is("first_frame"))
    scope.initial = read_coefficient(*initial, false, fields);
}

/// A list, or its only entry.
std::vector<Constant> read_constants(const Setting& setting);

/// Those of `diffusion_factor`, `diffusion_field`, `time_factor` and `velocity` that the table has.
void read_transport(const Setting& table, const FieldSource& fields, Model& model);
/// From `reaction`, `constants` and `correction`, for a problem whose axes, species and gradient are set.
std::optional<KnownLaw> read_known_law(const Setting& table, const SpeciesNames& species,
                                       const Problem& problem);

/// A formula in u, or a number.
std::function<double(double u)> read_function_of_u(const Setting& setting);
/// The same for each species, in these inputs and the entries of `alpha`.
JointLaw read_laws(const Setting& setting, const SpeciesNames& species, const Names& inputs,
                   const std::vector<double>& alpha);

}  // namespace pdeid::io
