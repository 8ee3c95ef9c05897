#include "io/problem/solver_table.hpp"

#include "io/problem/keys.hpp"
#include "io/problem/terms.hpp"

namespace pdeid::io {
namespace {

HiddenLayer read_layer(const Setting& setting) {
  if (!setting.is(Setting::Type::table)) return {.width = setting.integer()};
  setting.allow_keys({"width", "activation"});
  HiddenLayer layer;
  setting.read("width", layer.width);
  setting.read("activation", layer.activation);
  return layer;
}

Norms read_norms(const Setting& table) {
  table.allow_keys(
      {"reaction", "sobolev_order", "potential", "source", "initial", "state", "diffusion_field"});
  Norms norms;
  table.read("reaction", norms.reaction);
  table.read("sobolev_order", norms.sobolev_order);
  table.read("potential", norms.potential);
  table.read("source", norms.source);
  table.read("initial", norms.initial);
  table.read("state", norms.state);
  table.read("diffusion_field", norms.diffusion_field);
  return norms;
}

}  // namespace

Options read_options(const Setting& solver) {
  solver.allow_keys(keys_of("solver"));
  Options options;
  solver.read("method", options.method);
  solver.read("device", options.discretisation.device);
  solver.read("precision", options.discretisation.precision);
  solver.read("order", options.discretisation.order);
  solver.read("refine", options.discretisation.refine);
  solver.read("time_steps", options.discretisation.time_steps);
  solver.read("max_iterations", options.max_iterations);
  solver.read("noise_model", options.noise_model);
  solver.read("kappa", options.kappa);
  solver.read("beta", options.beta);
  solver.read("a_priori", options.a_priori);
  solver.read("tolerance", options.tolerance);
  if (const Setting* norm = solver.find("norm")) options.norms = read_norms(*norm);
  if (const Setting* weights = solver.find("weights")) options.weights = read_bounds(*weights);
  if (const Setting* network = solver.find("network"); network && !network->is("auto"))
    for (const Setting& layer : network->list()) options.network.push_back(read_layer(layer));
  if (const Setting* gamma = solver.find("gamma")) {
    gamma->allow_keys({"reaction", "potential", "source", "initial", "state", "diffusion_field"});
    gamma->read("reaction", options.gamma.reaction);
    gamma->read("potential", options.gamma.potential);
    gamma->read("source", options.gamma.source);
    gamma->read("initial", options.gamma.initial);
    gamma->read("state", options.gamma.state);
    gamma->read("diffusion_field", options.gamma.diffusion_field);
  }
  if (const Setting* landweber = solver.find("landweber")) {
    landweber->allow_keys(
        {"plain", "stopping", "discrepancy_factor", "kaczmarz", "alpha_order", "state_order"});
    landweber->read("plain", options.landweber.plain);
    landweber->read("stopping", options.landweber.stopping);
    landweber->read("discrepancy_factor", options.landweber.discrepancy_factor);
    landweber->read("kaczmarz", options.landweber.kaczmarz);
    landweber->read("alpha_order", options.landweber.alpha_order);
    landweber->read("state_order", options.landweber.state_order);
  }
  return options;
}

}  // namespace pdeid::io
