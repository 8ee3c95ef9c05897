#include "cli/commands.hpp"

#include "io/names.hpp"

namespace pdeid::cli {

void choose_device(const Arguments& arguments, Discretisation& discretisation) {
  if (!arguments.device.empty()) discretisation.device = io::named<Device>(arguments.device);
  if (!arguments.precision.empty()) discretisation.precision = io::named<Precision>(arguments.precision);
}

io::ProblemFile load_problem(const Arguments& arguments, io::Purpose purpose) {
  io::ProblemFile file = io::read_problem_file(arguments.input, purpose);
  Options& options = file.options;
  choose_device(arguments, options.discretisation);
  if (!arguments.method.empty()) options.method = io::named<Method>(arguments.method);
  if (arguments.max_iterations) options.max_iterations = arguments.max_iterations;
  return file;
}

}  // namespace pdeid::cli
