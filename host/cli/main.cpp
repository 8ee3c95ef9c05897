#include <CLI/CLI.hpp>
#include <iostream>
#include <limits>
#include <new>

#include "cli/commands.hpp"
#include "io/names.hpp"

namespace pdeid::cli {
namespace {

void add_device(CLI::App& command, Arguments& arguments) {
  command.add_option("--device", arguments.device, "auto takes the GPU where there is one")
      ->check(CLI::IsMember(io::names(Device{})));
  command
      .add_option("--precision", arguments.precision, "auto takes the fastest that gives the right answer")
      ->check(CLI::IsMember(io::names(Precision{})));
}

void add_problem(CLI::App& command, Arguments& arguments) {
  command.add_option("problem", arguments.input, "The problem file")->type_name("FILE")->required();
  add_device(command, arguments);
}

void add_method(CLI::App& command, Arguments& arguments, const char* help = "The default is tikhonov") {
  command.add_option("--method", arguments.method, help)->check(CLI::IsMember(io::names(Method{})));
  command.add_option("--max-iterations", arguments.max_iterations, "Counts Gauss-Newton or Landweber steps")
      ->check(CLI::Range(0, std::numeric_limits<int>::max()).description(""));
}

void add_out_folder(CLI::App& command, Arguments& arguments) {
  command.add_option("--out", arguments.out, "The folder to write to")->type_name("DIR")->required();
}

void add_law(CLI::App& command, Arguments& arguments) {
  auto* law = command.add_option_group("Law");
  law->add_option("--from", arguments.from, "A fit's result, which gives f and what the file leaves unknown")
      ->type_name("DIR");
  law->add_option("--reaction", arguments.reactions,
                  "f as a formula in u, in place of the result's; once for each species")
      ->type_name("FORMULA")
      ->allow_extra_args(false);
}

void add_sweep(CLI::App& command, Arguments& arguments) {
  command
      .add_option("--noise", arguments.noise_levels,
                  "Noise levels, as shares of the data's standard deviation")
      ->delimiter(',')
      ->capture_default_str();
  command.add_option("--seeds", arguments.seeds, "Draws of the noise at each level")
      ->check(CLI::Range(1, 10000))
      ->capture_default_str();
  command.add_option("--finer", arguments.finer, "How many times finer than the fit's the truth's grid is")
      ->check(CLI::Range(1, 15))
      ->capture_default_str();
  command.add_flag("--data-driven", arguments.data_driven,
                   "Choose the parameters from the data, not a priori");
}

Status run(int argc, char** argv) {
  CLI::App app("Learns the reaction law f of u_t - D Δu + c u + h(u) = f(u) + φ from noisy data.", "pdeid");
  app.set_version_flag("--version", "pdeid " PDEID_VERSION);
  app.require_subcommand(0, 1);
  Arguments arguments;

  auto* init = app.add_subcommand("init", "List a data file's arrays, and write a problem file for them");
  init->add_option("data", arguments.input, "A NumPy, MATLAB, HDF5, TIFF or CSV file")
      ->type_name("FILE")
      ->required();
  init->add_option("--out", arguments.out, "The problem file to write; the default is problem.toml")
      ->type_name("FILE");

  auto* check = app.add_subcommand("check", "Validate a problem, and estimate its memory");
  add_problem(*check, arguments);
  add_method(*check, arguments);

  auto* fit = app.add_subcommand("fit", "Learn the law, and write a result folder");
  add_problem(*fit, arguments);
  add_method(*fit, arguments);
  add_out_folder(*fit, arguments);
  fit->add_flag("--resume", arguments.resume, "Go on from the folder's checkpoint, if it has one");
  fit->add_option("--checkpoint-seconds", arguments.checkpoint_seconds, "The time between checkpoints")
      ->capture_default_str();
  fit->add_flag("--paraview", arguments.paraview, "Write HDF5 and XDMF even for a small state");

  auto* simulate = app.add_subcommand("simulate", "Run a learnt or given law forward");
  add_problem(*simulate, arguments);
  add_out_folder(*simulate, arguments);
  add_law(*simulate, arguments);
  auto* noise = simulate->add_option("--noise", arguments.noise,
                                     "Also write data with Gaussian noise of this standard deviation");
  simulate->add_option("--seed", arguments.seed, "The seed of the noise; the default is 0")->needs(noise);

  auto* study =
      app.add_subcommand("study", "Sweep the noise on a problem with a [truth], and plot the errors");
  add_problem(*study, arguments);
  add_method(*study, arguments, "The default is both");
  add_out_folder(*study, arguments);
  add_sweep(*study, arguments);

  auto* bench = app.add_subcommand("bench", "Time a Landweber iteration and a default solve here");
  add_device(*bench, arguments);
  bench->add_option("--size", arguments.sizes, "Nodes along each axis and then time steps, as in 128x128x64")
      ->type_name("SIZE");

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Status::success : Status::bad_input;
  }
  if (*init) return run_init(arguments);
  if (*check) return run_check(arguments);
  if (*fit) return run_fit(arguments);
  if (*simulate) return run_simulate(arguments);
  if (*study) return run_study(arguments);
  if (*bench) return run_bench(arguments);
  std::cerr << app.help();
  return Status::bad_input;
}

int report(const char* message, Status status) {
  std::cerr << "pdeid: " << message << '\n';
  return static_cast<int>(status);
}

}  // namespace
}  // namespace pdeid::cli

int main(int argc, char** argv) {
  using pdeid::cli::report;
  using pdeid::cli::Status;
  try {
    return static_cast<int>(pdeid::cli::run(argc, argv));
  } catch (const pdeid::InputError& error) {
    return report(error.what(), Status::bad_input);
  } catch (const std::bad_alloc&) {
    return report("out of memory", Status::failure);
  } catch (const std::exception& error) {
    return report(error.what(), Status::failure);
  }
}
