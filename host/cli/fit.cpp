#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "cli/commands.hpp"
#include "io/names.hpp"
#include "io/report/report.hpp"
#include "io/result/checkpoint_file.hpp"
#include "io/result/paraview.hpp"
#include "io/result/result_folder.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::cli {
namespace {

std::atomic<bool> interrupted = false;

/// The first Ctrl-C or SIGTERM ends the fit at its next progress call, and a second ends the process.
void catch_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND) | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

/// Rewrites one line on a terminal, and clears it at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void show(const Progress& progress) const {
    replace(fmt::format("iteration {}   misfit {:.4g}   residual {:.3g}", progress.iteration, progress.misfit,
                        progress.residual));
  }

  void clear() const { replace(""); }

 private:
  void replace(const std::string& text) const {
    if (on_terminal_) std::fprintf(stderr, "\r\033[K%s", text.c_str());
  }

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

std::optional<Checkpoint> starting_point(const std::filesystem::path& path, bool resume) {
  const bool found = std::filesystem::exists(path);
  if (found && resume) {
    Checkpoint checkpoint = io::load_checkpoint(path);
    fmt::print(stderr, "pdeid: resuming from {}\n", path.string());
    return checkpoint;
  }
  if (found) warn("starting afresh, and {} will be replaced; --resume goes on from it", path.string());
  if (resume)
    fmt::print(stderr, "pdeid: there is no checkpoint {}, so the fit starts afresh\n", path.string());
  return std::nullopt;
}

Result solve(const io::ProblemFile& file, io::OutputFolder& folder, const Arguments& arguments) {
  const std::optional<Checkpoint> start =
      starting_point(std::filesystem::path(arguments.out) / io::checkpoint_name, arguments.resume);
  const ProgressLine line;
  Options options = file.options;
  options.checkpoints = {.seconds = arguments.checkpoint_seconds, .resume = start ? &*start : nullptr};
  options.checkpoints.save = [&](const Checkpoint& checkpoint) {
    try {
      io::save_checkpoint(folder, checkpoint);
    } catch (const std::runtime_error& error) {
      // There may be room again by the next one, or by the end.
      line.clear();
      warn("no new checkpoint was saved: {}", error.what());
    }
  };
  options.progress = [&](const Progress& progress) {
    line.show(progress);
    return !interrupted;
  };
  return io::within(file.path.string(), [&] { return fit(file.problem, options); });
}

void print_estimate(const std::string& label, double value, const std::optional<Interval>& interval) {
  // Enough digits to tell the ends of the interval apart.
  const double sharpness = interval ? std::abs(value) / (interval->upper - interval->lower) : 0;
  const int digits = sharpness > 1e3 && sharpness < 1e9 ? static_cast<int>(std::log10(sharpness)) + 3 : 5;
  fmt::print("{:<11} {:.{}g}", label, value, digits);
  if (interval) fmt::print(" (95%: {:.{}g} to {:.{}g})", interval->lower, digits, interval->upper, digits);
  fmt::print("\n");
}

void print_estimates(const Problem& problem, const Result& result) {
  const Model& model = problem.model;
  for (std::size_t i = 0; i < result.shared.law_constants.size(); ++i)
    print_estimate(model.known_law->names[i], result.shared.law_constants[i].value,
                   result.shared.law_constants[i].interval);
  for (std::size_t a = 0; a < result.shared.velocity.size(); ++a)
    print_estimate(fmt::format("Velocity {}", "xyz"[a]), result.shared.velocity[a].value,
                   result.shared.velocity[a].interval);
  if (result.formula) {
    fmt::print("Formula     f(u) = {}\n", result.formula->text);
    for (const auto& [name, value, interval] : result.formula->constants)
      print_estimate("  " + name, value, interval);
  }
  if (const Estimates& shared = result.shared; shared.diffusion)
    print_estimate("Diffusion", *shared.diffusion, shared.diffusion_interval);
  for (std::size_t s = 0; s < result.species.size(); ++s)
    if (const Estimates& shared = result.species[s]; shared.diffusion)
      print_estimate("Diffusion " + model.species[s].name, *shared.diffusion, shared.diffusion_interval);
  for (std::size_t entry = 0; entry < result.experiments.size(); ++entry) {
    const auto& [own, alpha] = std::tie(result.experiments[entry].own, result.experiments[entry].alpha);
    const std::size_t m = entry / problem.species_count();
    const std::size_t s = entry % problem.species_count();
    if (own.diffusion)
      print_estimate(
          fmt::format("Diffusion {}{}", m, model.species.empty() ? "" : " " + model.species[s].name),
          *own.diffusion, own.diffusion_interval);
    if (s > 0) continue;
    for (std::size_t i = 0; i < alpha.size(); ++i)
      print_estimate(alpha.size() > 1 ? fmt::format("Alpha {}[{}]", m, i) : fmt::format("Alpha {}", m),
                     alpha[i].value, alpha[i].interval);
  }
}

void print_summary(const Problem& problem, const Result& result, const std::filesystem::path& folder) {
  const Summary& summary = result.summary;
  const Discretisation& used = summary.settings.discretisation;
  fmt::print("Device      {} ({}), {} precision\n", io::name_of(used.device), summary.device_name,
             io::name_of(used.precision));
  fmt::print("Solver      {}, {} iterations in {:.3g} s: {}\n", io::name_of(summary.settings.method),
             summary.iterations, summary.solve_seconds,
             summary.converged ? "converged" : "not converged (" + io::name_of(summary.stop_reason) + ")");
  print_estimates(problem, result);
  fmt::print("Noise       {:.3g}\n", summary.noise);
  fmt::print("Verdict     {}. {}\n", io::name_of(summary.verdict), summary.explanation);
  fmt::print("Result      {}\n", (folder / "report.html").string());
  std::fflush(stdout);
  for (const auto& warning : summary.warnings) warn("{}", warning);
  if (!summary.converged)
    fmt::print(stderr, "pdeid: the fit did not converge ({})\n", io::name_of(summary.stop_reason));
}

}  // namespace

Status run_fit(const Arguments& arguments) {
  if (!(arguments.checkpoint_seconds >= 0)) io::reject("--checkpoint-seconds must be zero or positive");
  const io::ProblemFile file = load_problem(arguments, io::Purpose::fit);
  catch_interrupt();
  io::OutputFolder folder = io::open_result_folder(arguments.out, io::species_names(file.problem));
  const Result result = solve(file, folder, arguments);
  io::write_result(folder, file, result);
  for (std::size_t m = 0; m < io::experiment_count(file.problem); ++m)
    if (arguments.paraview || io::is_large_field(result.experiments[m * file.problem.species_count()].state))
      io::write_paraview(folder, file.problem, result, m);
  folder.write("report.html",
               io::render_report(file, result, io::quick_simulator(result.summary.settings.discretisation)));
  folder.commit();
  print_summary(file.problem, result, arguments.out);
  const std::filesystem::path checkpoint = std::filesystem::path(arguments.out) / io::checkpoint_name;
  if (result.summary.stop_reason != StopReason::cancelled)
    std::filesystem::remove(checkpoint);
  else if (std::filesystem::exists(checkpoint))
    fmt::print(stderr, "pdeid: add --resume to go on from {}\n", checkpoint.string());
  return result.summary.converged ? Status::success : Status::not_converged;
}

}  // namespace pdeid::cli
