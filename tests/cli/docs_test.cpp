// Follows each page as a reader would, in a folder that has the examples and the built command.
#include <regex>
#include <sstream>

#include "io/problem/problem_file.hpp"
#include "tests/cli/commands.hpp"

namespace pdeid::test {
namespace {

namespace fs = std::filesystem;

struct Snippet {
  std::string language;
  std::string text;
};

std::vector<Snippet> snippets_of(const std::string& page) {
  std::istringstream lines(io::read_text(PDEID_SOURCE "/" + page));
  std::vector<Snippet> snippets;
  bool inside = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) snippets.push_back({line.substr(3)});
    } else if (inside) {
      snippets.back().text += line + '\n';
    }
  }
  return snippets;
}

class Docs : public Commands {
 protected:
  void SetUp() override {
    Commands::SetUp();
    fs::copy(PDEID_SOURCE "/examples", folder / "examples", fs::copy_options::recursive);
    fs::copy(folder / "examples/allen_cahn/AC.mat", folder);
    fs::create_directory(folder / "build");
    fs::create_directory_symlink(PDEID_BIN, folder / "build/bin");
    save("my_data.npy", counting({6, 7}));
  }

  /// A TOML snippet is saved as the file that its first comment names, or else as problem.toml. Without a
  /// [grid], it is added to that file.
  void take_toml(const std::string& toml) {
    std::smatch named;
    const std::string name =
        std::regex_search(toml, named, std::regex(R"(^# (\S+\.toml))")) ? named.str(1) : "problem.toml";
    const bool whole = toml.find("[grid]") != std::string::npos;
    write(name, whole ? toml : text(name) + toml);
    EXPECT_EQ(refusal([&] { io::read_problem_file(folder / name, io::Purpose::simulate); }),
              "nothing was refused")
        << toml;
  }

  /// Lines that build or install are left to the build itself.
  void take_shell(const std::string& lines, const std::string& completed_problem) {
    const std::regex installs(R"(^(make|cmake|sudo|git|pip|python3? -m pip|export PATH)\b)");
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) {
      if (line.empty() || std::regex_search(line, installs)) continue;
      const bool starts_problem = line.find("pdeid init") != std::string::npos;
      if (starts_problem) fs::remove(folder / "problem.toml");
      EXPECT_EQ(finish(start_script(line)), 0) << line << '\n' << output;
      if (starts_problem) write("problem.toml", completed_problem);
      ++commands_run;
    }
  }

  void follow(const std::string& page) {
    const std::vector<Snippet> snippets = snippets_of(page);
    const auto problem = std::ranges::find(snippets, "toml", &Snippet::language);
    for (const auto& [language, lines] : snippets) {
      if (language == "toml") take_toml(lines);
      if (language == "sh") take_shell(lines, problem == snippets.end() ? "" : problem->text);
    }
    EXPECT_GT(commands_run, 0);
  }

  int commands_run = 0;
};

TEST_F(Docs, Readme) {
  follow("README.md");
}

TEST_F(Docs, Tutorial) {
  follow("docs/tutorial.md");
  EXPECT_THAT(text("result/summary.json"), HasSubstr("*u^3\""));
}

TEST_F(Docs, Commands) {
  follow("docs/commands.md");
}

TEST_F(Docs, Troubleshooting) {
  follow("docs/troubleshooting.md");
}

TEST_F(Docs, ThePythonOfTheResultsPageEvaluatesEachFormatOfNetwork) {
  write("network.py", snippets_of("docs/results.md").at(0).text + R"(
import csv, sys
row = list(csv.DictReader(open(sys.argv[1] + "/result_1/reaction.csv")))[100]
assert abs(reaction(float(row["u"]), path=sys.argv[1] + "/result_1/network.json") - float(row["f"])) < 1e-6
print(reaction(3, [5, 1], sys.argv[1] + "/network_2.json"))
print(reaction([1, 2], [5], sys.argv[1] + "/network_3.json"))
)");
  ASSERT_EQ(finish(start_script("python3 network.py '" PDEID_SOURCE "/tests/io/fixtures/stored'")), 0)
      << output;
  EXPECT_EQ(output, "49.5\n[21.0, 18.0]\n");
}

}  // namespace
}  // namespace pdeid::test
