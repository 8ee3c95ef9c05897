#pragma once
// Runs the built command as a user would.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <csignal>
#include <map>
#include <nlohmann/json.hpp>
#include <thread>
#include <vector>

#include "tests/io/scratch.hpp"

namespace pdeid::test {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;

inline const std::string grid = R"([grid]
t = { first = 0, last = 1, size = 21 }
x = { first = 0, last = 1, size = 41 }
boundary = "neumann"
)";

inline double rms_difference(const Array& a, const Array& b) {
  double squares = 0;
  for (std::size_t i = 0; i < a.values.size(); ++i) squares += std::pow(a.values[i] - b.values.at(i), 2);
  return std::sqrt(squares / static_cast<double>(a.values.size()));
}

class Commands : public Scratch {
 protected:
  /// Starts a shell script in the test's folder, with the command on its path.
  [[nodiscard]] pid_t start_script(const std::string& script) const {
    const std::string lines =
        "exec >output 2>&1; export OMP_NUM_THREADS=1 PATH='" PDEID_BIN "':$PATH\n" + script;
    const pid_t child = fork();
    if (child != 0) return child;
    // A write past the limit on a file's size then fails, as on a full disk.
    std::signal(SIGXFSZ, SIG_IGN);
    for (const auto& [resource, most] : limits) {
      const rlimit limit{most, most};
      if (setrlimit(resource, &limit) != 0) _exit(126);
    }
    _exit(chdir(folder.c_str()) == 0 ? execl("/bin/sh", "sh", "-ec", lines.c_str(), nullptr) : 126);
  }

  [[nodiscard]] pid_t start(const std::string& arguments) const {
    return start_script("exec pdeid " + arguments);
  }

  /// Gives up after a minute.
  template <class Condition>
  static bool wait_until(const Condition& condition) {
    for (int i = 0; i < 60000; ++i) {
      if (condition()) return true;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
  }

  /// The exit status, or -1 for death by a signal.
  int finish(pid_t child) {
    int status = 0;
    waitpid(child, &status, 0);
    std::ifstream stream(folder / "output");
    output.assign(std::istreambuf_iterator<char>(stream), {});
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  }

  int run(const std::string& arguments) { return finish(start(arguments)); }

  /// Simulates logistic growth into truth/, and writes problem.toml to fit its noisy data.
  void make_problem(const std::string& solver = "") {
    write("truth.toml", grid +
                            "[model]\ndiffusion = 0.01\n[[experiment]]\naxes = 'xt'\n"
                            "initial = '0.05 + 0.8*exp(-40*(x - 0.4)^2)'\n");
    ASSERT_EQ(run("simulate truth.toml --reaction '3*u*(1 - u)' --noise 0.005 --out truth"), 0) << output;
    write("problem.toml", grid +
                              "[model]\ndiffusion = 'unknown'\n[[experiment]]\naxes = 'xt'\n"
                              "data = 'truth/data_0.npy'\n[solver]\n" +
                              solver);
  }

  /// The same for predators and prey, with these further keys in the fit's [model].
  void make_system(const std::string& model = "") {
    const std::string system = grid + "[model]\nspecies = ['u', 'v']\n";
    write("truth.toml", system +
                            "diffusion = { u = 0.01, v = 0.02 }\n[[experiment]]\n"
                            "initial = { u = '1 + 0.6*cos(2*pi*x)', v = '0.8 + 0.5*cos(pi*x)' }\n");
    ASSERT_EQ(run("simulate truth.toml --reaction '2*u*(1 - v)' --reaction '2*v*(u - 1)' --noise 0.002 --out "
                  "truth"),
              0)
        << output;
    write("problem.toml", system + model +
                              "\ndiffusion = 'unknown'\n[[experiment]]\naxes = 'tx'\n"
                              "data = { u = 'truth/data_0_u.npy', v = 'truth/data_0_v.npy' }\n");
  }

  [[nodiscard]] json summary() const { return json::parse(text("out/summary.json")); }

  /// Makes an experiment of each list of keys, simulates them with this law, and writes problem.toml for
  /// them.
  void make_experiments(const std::string& box, const std::vector<std::string>& experiments,
                        const std::string& law) {
    std::string truth = box + "[model]\ndiffusion = 0.01\ninitial = '0.1 + 0.7*exp(-20*(x - 0.3)^2)'\n";
    std::string problem = truth;
    for (std::size_t m = 0; m < experiments.size(); ++m) {
      truth += "[[experiment]]\n" + experiments[m] + "\n";
      problem +=
          "[[experiment]]\ndata = 'truth/data_" + std::to_string(m) + ".npy'\n" + experiments[m] + "\n";
    }
    write("truth.toml", truth);
    write("problem.toml", problem);
    ASSERT_EQ(run("simulate truth.toml --noise 0.002 --out truth --reaction '" + law + "'"), 0) << output;
  }

  std::string output;
  /// For setrlimit, in what is started from now on.
  std::map<decltype(RLIMIT_AS), rlim_t> limits;
};

}  // namespace pdeid::test
