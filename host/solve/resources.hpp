#pragma once

#include <memory>

#include "model/operator.hpp"

namespace pdeid {

/// A back end on the device and in the precision asked for. Fills in both where they are automatic.
std::unique_ptr<Backend> open_backend(Discretisation& discretisation, Precision automatic);

/// About the bytes that a fit needs, on the back end and on the host, before its time steps are refined.
struct Footprint {
  double device = 0;
  double host = 0;
};

Footprint footprint(const Problem& problem, const Options& options, std::size_t real_bytes);
Footprint simulation_footprint(const Problem& problem, const Discretisation& discretisation,
                               std::size_t real_bytes);

/// The back end's share once the time steps are these.
double bytes_for(const Operator& op, const std::vector<Schedule>& schedules, Method method);

/// How many more vectors Tikhonov may take within 16 reals a point, or on a small grid within 32 MiB.
Index spare_vectors(const Operator& op);

/// Throws InputError, with the bytes needed, if the back end or the host lacks them.
void require_memory(const Backend& backend, Device device, const Footprint& needed);
void require_memory(const Backend& backend, double bytes);

}  // namespace pdeid
