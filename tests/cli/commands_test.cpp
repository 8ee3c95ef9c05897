// Runs the built command as a user would.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>
#include <numbers>
#include <thread>

#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;

const std::string grid = R"([grid]
t = { first = 0, last = 1, size = 21 }
x = { first = 0, last = 1, size = 41 }
boundary = "neumann"
)";

double rms_difference(const Array& a, const Array& b) {
  double squares = 0;
  for (std::size_t i = 0; i < a.values.size(); ++i) squares += std::pow(a.values[i] - b.values.at(i), 2);
  return std::sqrt(squares / static_cast<double>(a.values.size()));
}

class Commands : public Scratch {
 protected:
  /// Starts the command in the test's folder.
  [[nodiscard]] pid_t start(const std::string& arguments) const {
    const std::string line = "cd '" + folder.string() + "' && OMP_NUM_THREADS=1 exec '" PDEID_COMMAND "' " +
                             arguments + " >output 2>&1";
    const pid_t child = fork();
    if (child == 0) _exit(execl("/bin/sh", "sh", "-c", line.c_str(), nullptr));
    return child;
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

  [[nodiscard]] json summary() const { return json::parse(text("out/summary.json")); }

  std::string output;
};

TEST_F(Commands, BadUsageExitsWithTwo) {
  EXPECT_EQ(run("--help"), 0);
  for (const char* arguments :
       {"", "fits", "fit problem.toml", "fit problem.toml --out out --device gpu",
        "fit problem.toml --out out --max-iterations -1", "simulate problem.toml --out out"})
    EXPECT_EQ(run(arguments), 2) << arguments;
  EXPECT_EQ(run("fit absent.toml --out out"), 2);
  EXPECT_THAT(output, HasSubstr("absent.toml: cannot be read"));
}

TEST_F(Commands, InitListsArraysAndNeverOverwrites) {
  std::filesystem::create_directory(folder / "work");
  save("u.npy", counting({6, 7}));
  ASSERT_EQ(run("init u.npy --out work/problem.toml"), 0) << output;
  EXPECT_THAT(output, HasSubstr("(6, 7)"));
  EXPECT_THAT(text("work/problem.toml"), HasSubstr("data = \"../u.npy\""));
  write("problem.toml", "mine");
  EXPECT_EQ(run("init u.npy"), 2);
  EXPECT_EQ(text("problem.toml"), "mine");
}

TEST_F(Commands, SimulateFollowsAnExactSolution) {
  write("wave.toml", grid + "[model]\ndiffusion = 0.1\ninitial = 'cos(pi*x)'\n[[experiment]]\n");
  ASSERT_EQ(run("simulate wave.toml --reaction '-u' --precision double --out out"), 0) << output;
  EXPECT_THAT(files_in("out"), ElementsAre("state_0.npy", "times_0.npy"));
  const Array state = load("out/state_0.npy");
  ASSERT_THAT(state.shape, ElementsAre(21, 41));
  EXPECT_NEAR(state.values.back(), -std::exp(-1 - 0.1 * std::pow(std::numbers::pi, 2)), 5e-4);
}

TEST_F(Commands, SimulatedNoiseHasItsLevelAndFollowsTheSeed) {
  make_problem();
  EXPECT_NEAR(rms_difference(load("truth/data_0.npy"), load("truth/state_0.npy")), 0.005, 5e-4);
  const std::string again = "simulate truth.toml --reaction '3*u*(1 - u)' --noise 0.005 --out again --seed ";
  ASSERT_EQ(run(again + "0"), 0);
  EXPECT_EQ(load("again/data_0.npy").values, load("truth/data_0.npy").values);
  ASSERT_EQ(run(again + "1"), 0);
  EXPECT_NE(load("again/data_0.npy").values, load("truth/data_0.npy").values);
}

TEST_F(Commands, SimulateRefusesWhatIsUnknown) {
  write("open.toml", grid + "[model]\ndiffusion = 1\n[[experiment]]\n");
  EXPECT_EQ(run("simulate open.toml --reaction u --out out"), 2);
  EXPECT_THAT(output, HasSubstr("open.toml: experiment[0]: \"initial\" is unknown"));
  EXPECT_EQ(run("simulate open.toml --reaction 'u +' --out out"), 2);
  EXPECT_THAT(output, HasSubstr("--reaction"));
}

TEST_F(Commands, CheckDescribesAValidProblemAndNamesTheFileOfABadOne) {
  make_problem();
  ASSERT_EQ(run("check problem.toml"), 0) << output;
  EXPECT_THAT(output, HasSubstr("x: 41 samples from 0 to 1"));
  EXPECT_THAT(output, HasSubstr("of memory"));
  make_problem("order = 3");
  EXPECT_EQ(run("check problem.toml"), 2);
  EXPECT_THAT(output, testing::ContainsRegex("problem.toml: .*order"));
}

TEST_F(Commands, AFitPredictsItsOwnData) {
  make_problem();
  ASSERT_EQ(run("fit problem.toml --out out --device cpu"), 0) << output;
  EXPECT_THAT(output, testing::ContainsRegex("Device +cpu"));
  EXPECT_THAT(files_in("out"),
              IsSupersetOf({"network.json", "reaction.csv", "report.html", "state_0.npy", "summary.json"}));
  EXPECT_NEAR(summary()["diffusion"].get<double>(), 0.01, 0.001);
  EXPECT_GE(load("out/reaction.csv:upper").values.size(), 256);
  EXPECT_THAT(load("out/state_0.npy").shape, ElementsAre(41, 21));
  EXPECT_THAT(text("out/report.html"), HasSubstr("\"forward_gap\":"));
  ASSERT_EQ(run("simulate problem.toml --from out --out forward"), 0) << output;
  EXPECT_LT(rms_difference(load("forward/state_0.npy"), load("truth/state_0.npy")), 0.005);
}

TEST_F(Commands, AFitThatStopsShortExitsWithThreeAndAFailedOneKeepsIt) {
  make_problem("max_iterations = 500");
  ASSERT_EQ(run("fit problem.toml --out out --method landweber --precision double --max-iterations 2"), 3)
      << output;
  const json earlier = summary();
  EXPECT_EQ(earlier["converged"], false);
  EXPECT_EQ(earlier["iterations"], 2);
  EXPECT_EQ(earlier["settings"]["method"], "landweber");
  EXPECT_EQ(earlier["settings"]["precision"], "double");
  make_problem("order = 3");
  EXPECT_EQ(run("fit problem.toml --out out"), 2);
  EXPECT_EQ(summary(), earlier);
}

TEST_F(Commands, CtrlCEndsTheFitWithItsResult) {
  make_problem("method = 'landweber'\nmax_iterations = 100000\nlandweber = { stopping = 'count' }");
  const pid_t child = start("fit problem.toml --out out");
  // The command catches the signal by the time that it makes the folder.
  for (int i = 0; i < 3000 && !std::filesystem::exists(folder / "out"); ++i)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  kill(child, SIGINT);
  ASSERT_EQ(finish(child), 3) << output;
  EXPECT_EQ(summary()["stop_reason"], "cancelled");
}

}  // namespace
}  // namespace pdeid::test
