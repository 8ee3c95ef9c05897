#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>

#include "cli/commands.hpp"
#include "io/names.hpp"
#include "io/report/report.hpp"
#include "io/result/result_folder.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::cli {
namespace {

std::atomic<bool> interrupted = false;

/// The first Ctrl-C ends the fit at its next progress call, and a second ends the process.
void catch_interrupt() {
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND) | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
}

/// Rewrites one line on a terminal, and clears it at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { replace(""); }

  void show(const Progress& progress) const {
    replace(fmt::format("iteration {}   misfit {:.4g}   residual {:.3g}", progress.iteration, progress.misfit,
                        progress.residual));
  }

 private:
  void replace(const std::string& text) const {
    if (on_terminal_) std::fprintf(stderr, "\r\033[K%s", text.c_str());
  }

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

Result solve(const io::ProblemFile& file) {
  const ProgressLine line;
  Options options = file.options;
  options.progress = [&](const Progress& progress) {
    line.show(progress);
    return !interrupted;
  };
  return io::within(file.path.string(), [&] { return fit(file.problem, options); });
}

void print_diffusion(const Estimates& estimates, const std::string& label) {
  if (!estimates.diffusion) return;
  fmt::print("{:<12}{:.5g}", label, *estimates.diffusion);
  if (const auto& interval = estimates.diffusion_interval)
    fmt::print(" (95%: {:.5g} to {:.5g})", interval->lower, interval->upper);
  fmt::print("\n");
}

void print_summary(const Result& result, const std::filesystem::path& folder) {
  const Summary& summary = result.summary;
  const Discretisation& used = summary.settings.discretisation;
  fmt::print("Device      {} ({}), {} precision\n", io::name_of(used.device), summary.device_name,
             io::name_of(used.precision));
  fmt::print("Solver      {}, {} iterations in {:.3g} s: {}\n", io::name_of(summary.settings.method),
             summary.iterations, summary.solve_seconds,
             summary.converged ? "converged" : "not converged (" + io::name_of(summary.stop_reason) + ")");
  print_diffusion(result.shared, "Diffusion");
  for (std::size_t m = 0; m < result.experiments.size(); ++m)
    print_diffusion(result.experiments[m].own, fmt::format("Diffusion {}", m));
  fmt::print("Noise       {:.3g}\n", summary.noise);
  fmt::print("Verdict     {}. {}\n", io::name_of(summary.verdict), summary.explanation);
  fmt::print("Result      {}\n", (folder / "report.html").string());
  std::fflush(stdout);
  for (const auto& warning : summary.warnings) fmt::print(stderr, "pdeid: warning: {}\n", warning);
  if (!summary.converged)
    fmt::print(stderr, "pdeid: the fit did not converge ({})\n", io::name_of(summary.stop_reason));
}

}  // namespace

Status run_fit(const Arguments& arguments) {
  const io::ProblemFile file = load_problem(arguments, io::Purpose::fit);
  catch_interrupt();
  io::OutputFolder folder = io::open_result_folder(arguments.out);
  const Result result = solve(file);
  io::write_result(folder, file, result);
  folder.write("report.html", io::render_report(file, result, [&](const Problem& forward) {
                 Discretisation discretisation = result.summary.settings.discretisation;
                 discretisation.precision = Precision::float64;
                 return simulate(forward, 0, result.network, discretisation);
               }));
  folder.commit();
  print_summary(result, arguments.out);
  return result.summary.converged ? Status::success : Status::not_converged;
}

}  // namespace pdeid::cli
