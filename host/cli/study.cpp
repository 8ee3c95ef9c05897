#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

#include "cli/commands.hpp"
#include "cli/study_plot.hpp"
#include "io/names.hpp"
#include "io/problem/domain.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/output_folder.hpp"
#include "pdeid/pdeid.hpp"

namespace pdeid::cli {
namespace {

/// The true states, and data that are drawn around them.
class Source {
 public:
  Source(const io::Truth& truth, Discretisation discretisation, int finer) {
    discretisation = {.device = discretisation.device,
                      .precision = Precision::float64,
                      .refine = std::min(discretisation.refine, 1000) * finer};
    const Problem& problem = truth.problem;
    for (std::size_t m = 0; m < io::experiment_count(problem); ++m) {
      const auto run = io::within(fmt::format("the truth of experiment {}, at --finer times refine", m), [&] {
        return simulate_joint(io::forward_problem(problem, m, {}), 0, truth.laws[m], discretisation);
      });
      const auto entries = std::span(problem.experiments).subspan(states.size(), run.size());
      // Where the file has data, they say which species are observed.
      const bool all_observed =
          std::ranges::all_of(entries, [](const Experiment& one) { return one.data.empty(); });
      for (std::size_t s = 0; s < run.size(); ++s) {
        Array& exact = exact_.emplace_back();
        if (all_observed || !entries[s].data.empty()) exact = io::measure(problem, states.size(), run);
        if (!entries[s].observation) exact = io::blank_outside(std::move(exact), problem.domain);
        states.push_back(run[s]);
      }
    }
    scales_.resize(problem.species_count());
    for (std::size_t s = 0; s < scales_.size(); ++s) {
      const double mean = mean_of(s, [](double value) { return value; });
      scales_[s] = {std::sqrt(mean_of(s, [&](double value) { return (value - mean) * (value - mean); })),
                    mean_of(s, [](double value) { return std::max(value, 0.0); })};
      if (scales_[s].deviation == 0) io::reject("the true data are constant, so they determine no law");
    }
  }

  /// Of the first observed species' data without noise.
  [[nodiscard]] double deviation() const {
    return std::ranges::find_if(scales_, [](const Scale& scale) { return scale.deviation > 0; })->deviation;
  }

  /// A seed gives the same pattern at every level, so that the errors differ by the level alone.
  void draw(Problem& problem, double level, int seed, bool tell_noise) const {
    std::mt19937_64 generator(seed);
    for (std::size_t m = 0; m < exact_.size(); ++m) {
      if (exact_[m].values.empty()) continue;
      const double sigma = level * scales_[m % scales_.size()].deviation;
      const double mean_count = scales_[m % scales_.size()].mean_count;
      Experiment& experiment = problem.experiments[m];
      experiment.data = {exact_[m]};
      experiment.noise = tell_noise && !experiment.count_unit ? std::optional(sigma) : std::nullopt;
      std::vector<double>& values = experiment.data.front().values;
      if (experiment.count_unit) {
        // Counts of this unit have the mean variance σ².
        const double unit = experiment.count_unit.emplace(sigma * sigma / mean_count);
        if (mean_count == 0 || mean_count / unit > 1e15)
          io::reject("the truth gives no counts at the noise level {}", level);
        for (double& value : values)
          value = value > 0 ? unit * static_cast<double>(
                                         std::poisson_distribution<std::int64_t>(value / unit)(generator))
                            : 0;
        continue;
      }
      std::normal_distribution<double> noise(0, sigma);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double weight =
            experiment.weights ? experiment.weights->values[i % experiment.weights->values.size()] : 1;
        values[i] += weight > 0 ? noise(generator) / std::sqrt(weight) : 0;
      }
    }
  }

  /// For each of the problem's entries.
  std::vector<Array> states;

 private:
  /// Of a species' data. NaN if it is never observed.
  struct Scale {
    double deviation = 0;
    double mean_count = 0;
  };

  template <class Function>
  [[nodiscard]] double mean_of(std::size_t species, const Function& function) const {
    double sum = 0;
    double count = 0;
    for (std::size_t entry = species; entry < exact_.size(); entry += scales_.size()) {
      for (const double value : exact_[entry].values) {
        if (std::isnan(value)) continue;
        sum += function(value);
        ++count;
      }
    }
    return sum / count;
  }

  /// Empty for a species that is not observed, and NaN outside the domain.
  std::vector<Array> exact_;
  std::vector<Scale> scales_;
};

/// Collects the trials, and shows each as it ends.
class TrialTable {
 public:
  void add(Trial trial, double sigma, int seed, const Summary& summary) {
    if (trials.empty()) start(trial);
    csv += fmt::format("{},{},{},{}", io::name_of(trial.method), trial.noise, sigma, seed);
    fmt::print("{:<11}{:<9.3g}{:<6}", io::name_of(trial.method), trial.noise, seed);
    for (const NamedError& error : trial.errors) {
      csv += fmt::format(",{:.6g}", error.value);
      fmt::print("{:<{}.2e}", error.value, width_of(error));
    }
    csv += fmt::format(",{},{:.4g},{}\n", summary.iterations, summary.solve_seconds,
                       io::name_of(summary.stop_reason));
    fmt::print("{:<12}{}\n", summary.iterations, io::name_of(summary.stop_reason));
    std::fflush(stdout);
    trials.push_back(std::move(trial));
  }

  std::vector<Trial> trials;
  std::string csv = "method,noise,sigma,seed";

 private:
  static std::size_t width_of(const NamedError& error) {
    return std::max<std::size_t>(error.name.size() + 2, 11);
  }

  void start(const Trial& first) {
    fmt::print("method     noise    seed  ");
    for (const NamedError& error : first.errors) {
      csv += "," + error.name;
      fmt::print("{:<{}}", error.name, width_of(error));
    }
    csv += ",iterations,seconds,stop_reason\n";
    fmt::print("iterations  stop_reason\n");
  }
};

Status sweep(io::ProblemFile& file, const io::Truth& truth, const Arguments& arguments, TrialTable& table) {
  const Source source(truth, file.options.discretisation, arguments.finer);
  std::vector<Method> methods{Method::tikhonov, Method::landweber};
  if (!arguments.method.empty()) methods = {file.options.method};
  Options& options = file.options;
  options.a_priori = !arguments.data_driven;
  // What one method refuses should not come to light only after the other's fits.
  source.draw(file.problem, std::ranges::min(arguments.noise_levels), 0, options.a_priori);
  for (const Method method : methods) {
    options.method = method;
    check(file.problem, options);
  }
  Status status = Status::success;
  for (const Method method : methods) {
    options.method = method;
    for (const double level : arguments.noise_levels) {
      for (int seed = 1; seed <= arguments.seeds; ++seed) {
        source.draw(file.problem, level, seed, options.a_priori);
        try {
          const Result result = fit(file.problem, options);
          table.add({method, level, errors_of(result, file.problem, truth, source.states)},
                    level * source.deviation(), seed, result.summary);
          if (!result.summary.converged) status = Status::not_converged;
        } catch (const std::runtime_error& error) {
          warn("{} gave no result at the noise level {} with seed {}: {}", io::name_of(method), level, seed,
               error.what());
          status = Status::not_converged;
        }
      }
    }
  }
  return status;
}

}  // namespace

Status run_study(const Arguments& arguments) {
  if (!std::ranges::all_of(arguments.noise_levels,
                           [](double level) { return level > 0 && std::isfinite(level); }))
    io::reject("--noise takes positive levels");
  io::ProblemFile file = load_problem(arguments, io::Purpose::study);
  io::OutputFolder folder(arguments.out, "study", R"(study\.(csv|svg))");
  TrialTable table;
  const Status status =
      io::within(arguments.input, [&] { return sweep(file, file.truth.value(), arguments, table); });
  if (table.trials.empty()) throw std::runtime_error("no fit gave a result");
  folder.write("study.csv", table.csv);
  folder.write("study.svg", plot_study(table.trials));
  folder.commit();
  fmt::print("The study is in {}\n", arguments.out);
  return status;
}

}  // namespace pdeid::cli
