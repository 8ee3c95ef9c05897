#include "tests/cli/commands.hpp"

namespace pdeid::test {
namespace {

namespace fs = std::filesystem;

const std::string checkpoint = "out/pdeid-checkpoint.npz";
const std::string often = "fit problem.toml --out out --checkpoint-seconds 0 ";

class Checkpoints : public Commands {
 protected:
  /// Fits into whole/ without a break.
  void prepare(const std::string& method) {
    make_problem("method = '" + method + "'\n" +
                 (method == "landweber" ? "max_iterations = 600\nlandweber = { stopping = 'count' }" : ""));
    ASSERT_EQ(run("fit problem.toml --out whole"), 0) << output;
  }

  /// Lets the fit go on until it has saved this many more checkpoints, and then a moment longer.
  int interrupt(int signal, int saves, int microseconds = 0) {
    const auto stamp = [&] {
      std::error_code absent;
      return fs::last_write_time(folder / checkpoint, absent);
    };
    auto seen = stamp();
    const pid_t child = start(often + "--resume");
    EXPECT_TRUE(wait_until([&] {
      siginfo_t ended{};
      waitid(P_PID, child, &ended, WEXITED | WNOHANG | WNOWAIT);
      if (const auto now = stamp(); std::exchange(seen, now) != now) --saves;
      return saves <= 0 || ended.si_pid != 0;
    }));
    std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
    kill(child, signal);
    return finish(child);
  }

  /// Leaves a checkpoint from early in the fit, even if this test is kept waiting while the fit runs on.
  void stop_early(int signal) {
    for (int attempt = 0; attempt < 20 && !fs::exists(folder / checkpoint); ++attempt)
      status = interrupt(signal, 1);
    ASSERT_TRUE(fs::exists(folder / checkpoint)) << output;
  }

  void expect_the_whole_result() {
    ASSERT_EQ(run("fit problem.toml --out out --resume"), 0) << output;
    EXPECT_EQ(files_in("out"), files_in("whole"));
    for (const std::string& name : files_in("whole"))
      EXPECT_TRUE(name == "summary.json" || name == "report.html" ||
                  text("out/" + name) == text("whole/" + name))
          << name;
    for (const char* key : {"diffusion", "iterations", "history"})
      EXPECT_EQ(summary()[key], json::parse(text("whole/summary.json"))[key]) << key;
  }

  int status = 0;
};

TEST_F(Checkpoints, ASystemResumesToTheUninterruptedResult) {
  make_system();
  ASSERT_EQ(run("fit problem.toml --out whole"), 0) << output;
  stop_early(SIGTERM);
  expect_the_whole_result();
}

class Resuming : public Checkpoints, public testing::WithParamInterface<const char*> {};
INSTANTIATE_TEST_SUITE_P(, Resuming, testing::Values("tikhonov", "landweber"),
                         [](const auto& named) { return named.param; });

TEST_P(Resuming, AfterKillsGivesTheUninterruptedResult) {
  prepare(GetParam());
  for (const int saves : {1, 2, 4}) {
    fs::remove_all(folder / "out");
    stop_early(SIGKILL);
    interrupt(SIGKILL, saves, 700 * saves);
    expect_the_whole_result();
  }
}

TEST_P(Resuming, AfterSigtermGivesTheUninterruptedResult) {
  prepare(GetParam());
  stop_early(SIGTERM);
  EXPECT_EQ(status, 3) << output;
  EXPECT_THAT(output, HasSubstr("add --resume"));
  expect_the_whole_result();
  EXPECT_THAT(output, HasSubstr("resuming from"));
}

TEST_F(Checkpoints, WithoutOneTheFitStartsAfreshAndSaysSo) {
  prepare("tikhonov");
  expect_the_whole_result();
  EXPECT_THAT(output, HasSubstr("starts afresh"));
}

TEST_F(Checkpoints, OneOfFormatOneIsResumed) {
  const std::string stored = PDEID_SOURCE "/tests/io/fixtures/stored/";
  fs::copy(stored + "interrupted_1", folder / "out");
  ASSERT_EQ(run("fit out/problem.toml --out out --resume"), 0) << output;
  EXPECT_THAT(output, HasSubstr("resuming from"));
  EXPECT_LT(rms_difference(load("out/state_0.npy"), load(stored + "result_1/state_0.npy")), 0.001);
}

TEST_F(Checkpoints, AFullDiskLosesNothing) {
  prepare("tikhonov");
  fs::copy(folder / "whole", folder / "out");
  const std::string report = text("out/report.html");
  limits[RLIMIT_FSIZE] = 12000;
  EXPECT_EQ(run("fit problem.toml --out out"), 1);
  EXPECT_THAT(output, HasSubstr("cannot write"));
  EXPECT_TRUE(text("out/report.html") == report);

  limits.clear();
  stop_early(SIGKILL);
  const std::string saved = text(checkpoint);
  limits[RLIMIT_FSIZE] = 2000;
  EXPECT_EQ(run(often + "--resume"), 1);
  EXPECT_THAT(output, HasSubstr("no new checkpoint was saved"));
  EXPECT_TRUE(text(checkpoint) == saved);
  limits.clear();
  expect_the_whole_result();
}

TEST_F(Checkpoints, ADamagedOrForeignOneIsRefusedAndKept) {
  prepare("tikhonov");
  stop_early(SIGKILL);
  const std::string saved = text(checkpoint);
  write("other.toml", io::replace_all(text("problem.toml"), "data_0", "state_0"));
  EXPECT_EQ(run("fit other.toml --out out --resume"), 2);
  EXPECT_THAT(output, HasSubstr("checkpoint"));
  EXPECT_TRUE(text(checkpoint) == saved);
  write(checkpoint, saved.substr(0, saved.size() / 2));
  EXPECT_EQ(run("fit problem.toml --out out --resume"), 2);
  EXPECT_THAT(output, HasSubstr("pdeid-checkpoint.npz: the file is truncated"));
}

}  // namespace
}  // namespace pdeid::test
