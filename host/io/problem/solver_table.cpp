#include "io/problem/solver_table.hpp"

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

}  // namespace

Options read_options(const Setting& solver) {
  solver.allow_keys({"method", "device", "precision", "order", "refine", "time_steps", "max_iterations",
                     "network", "noise_model", "kappa", "beta", "gamma", "landweber"});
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
  if (const Setting* network = solver.find("network"); network && !network->is("auto"))
    for (const Setting& layer : network->list()) options.network.push_back(read_layer(layer));
  if (const Setting* gamma = solver.find("gamma")) {
    gamma->allow_keys({"reaction", "potential", "source", "initial"});
    gamma->read("reaction", options.gamma.reaction);
    gamma->read("potential", options.gamma.potential);
    gamma->read("source", options.gamma.source);
    gamma->read("initial", options.gamma.initial);
  }
  if (const Setting* landweber = solver.find("landweber")) {
    landweber->allow_keys({"plain", "stopping", "discrepancy_factor"});
    landweber->read("plain", options.landweber.plain);
    landweber->read("stopping", options.landweber.stopping);
    landweber->read("discrepancy_factor", options.landweber.discrepancy_factor);
  }
  return options;
}

}  // namespace pdeid::io
