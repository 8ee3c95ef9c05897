#include <sys/resource.h>

#include <array>
#include <cmath>
#include <csignal>
#include <nlohmann/json.hpp>

#include "io/report/report.hpp"
#include "io/result/forward_law.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/network_json.hpp"
#include "io/result/paraview.hpp"
#include "io/result/result_folder.hpp"
#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

using nlohmann::json;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A made-up result for data that are stored as (x, t), with x descending.
class ResultFolder : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    save("u.npy", counting({4, 3}));
    write("problem.toml",
          "[grid]\nt = [0, 1]\nx = [3, 0]\nboundary = 'neumann'\n"
          "[model]\ndiffusion = 'unknown'\nsource = 'unknown'\n"
          "[[experiment]]\ndata = 'u.npy'\naxes = 'xt'\npotential = 'unknown'\n");
    file = io::read_problem_file(folder / "problem.toml");
    result = {
        .network = {1, 2, 3, {{Activation::tanh, {0.1, 0.2}, {3, 4}}, {Activation::identity, {5, 6}, {7}}}},
        .reaction = {{0, 11}, {0.5, 1e-9}, {0, -1}, {1, 2}},
        .shared = {.diffusion = 0.25, .diffusion_interval = Interval{0.2, 0.3}, .source = counting({4})},
        .experiments = {
            {.state = file.problem.experiments[0].data[0], .own = {.potential = Array{{4}, {9, 8, 7, 6}}}}}};
  }

  void store(const std::string& name = "out") const {
    io::OutputFolder out = io::open_result_folder(folder / name, io::species_names(file.problem));
    io::write_result(out, file, result);
    out.commit();
  }

  /// What the report's scripts are given.
  static json content_of(const std::string& page) {
    const std::string opening = R"(type="application/json">)";
    const auto start = page.find(opening) + opening.size();
    return json::parse(page.substr(start, page.find("</script>", start) - start));
  }

  io::ProblemFile file;
  Result result;
};

TEST_F(ResultFolder, HoldsTheResultInTheUsersLayout) {
  result.summary.settings.discretisation.device = Device::cpu;
  result.summary.settings.gamma.reaction = 4;
  store();
  EXPECT_THAT(files_in("out"), ElementsAre("network.json", "potential_0.npy", "reaction.csv", "source.npy",
                                           "state_0.npy", "summary.json"));
  EXPECT_EQ(text("out/state_0.npy"), text("u.npy"));
  EXPECT_THAT(load("out/source.npy").values, ElementsAre(3, 2, 1, 0));
  EXPECT_EQ(text("out/reaction.csv"), "u,f,lower,upper\n0,0.5,0,1\n11,1e-09,-1,2\n");
  const json summary = json::parse(text("out/summary.json"));
  EXPECT_EQ(summary["format"], 1);
  EXPECT_EQ(summary["diffusion"], 0.25);
  EXPECT_EQ(summary["diffusion_interval"], json::array({0.2, 0.3}));
  EXPECT_EQ(summary["device"], "cpu");
  EXPECT_EQ(summary["settings"]["gamma"]["reaction"], 4);
  for (const char* key : {"noise", "converged", "stop_reason", "iterations", "solve_seconds",
                          "operator_applications", "warnings"})
    EXPECT_TRUE(summary.contains(key)) << key;
}

TEST_F(ResultFolder, ANewResultRemovesOnlyOurStaleFiles) {
  store();
  write("out/notes.txt", "mine");
  result.shared.source.reset();
  result.reaction.lower = result.reaction.upper = {};
  store();
  EXPECT_THAT(files_in("out"), ElementsAre("network.json", "notes.txt", "potential_0.npy", "reaction.csv",
                                           "state_0.npy", "summary.json"));
  EXPECT_EQ(text("out/reaction.csv"), "u,f\n0,0.5\n11,1e-09\n");
}

TEST_F(ResultFolder, AResultWithNanLeavesTheEarlierOneWhole) {
  store();
  const std::string earlier = text("out/reaction.csv");
  result.reaction.f[0] = 99;
  result.experiments[0].state.values[5] = std::nan("");
  EXPECT_THROW(store(), std::runtime_error);
  EXPECT_EQ(text("out/reaction.csv"), earlier);
  EXPECT_EQ(text("out/state_0.npy"), text("u.npy"));
  EXPECT_THROW(store("new"), std::runtime_error);
  EXPECT_FALSE(std::filesystem::exists(folder / "new"));
}

TEST_F(ResultFolder, SparesAFileThatTheDiskTakesForOneOfOurs) {
  save("Source.npy", counting({4}));
  if (!std::filesystem::exists(folder / "source.npy")) {
    EXPECT_NO_THROW(store("."));
    // A second name imitates a disk that ignores case.
    std::filesystem::create_hard_link(folder / "Source.npy", folder / "sOURCE.NPY");
  }
  EXPECT_THAT(refusal([&] { store("."); }), HasSubstr("has the name of a result file"));
}

TEST_F(ResultFolder, RefusesAFolderThatIsNotOursToWrite) {
  EXPECT_THAT(refusal([&] { store("u.npy/out"); }), HasSubstr("cannot write a result here"));
  save("source.npy", counting({4}));
  EXPECT_THAT(refusal([&] { store("."); }), HasSubstr("source.npy: has the name of a result file"));
  store();
  EXPECT_THAT(refusal([&] { return io::OutputFolder(folder / "out", "simulate", "state_0.npy"); }),
              HasSubstr("holds the output of \"pdeid fit\""));
  const io::OutputFolder first = io::open_result_folder(folder / "out");
  EXPECT_THAT(refusal([&] { store(); }), HasSubstr("another run"));
}

TEST_F(ResultFolder, SuppliesTheUnknownsOfASimulation) {
  store();
  const Result stored = io::read_result(folder / "out").result;
  EXPECT_EQ(io::network_to_json(stored.network), io::network_to_json(result.network));
  const Model model = io::forward_problem(file.problem, 0, stored).model;
  EXPECT_EQ(std::get<double>(model.diffusion), 0.25);
  EXPECT_THAT(std::get<Array>(model.source).values, ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(std::get<Array>(model.potential).values, ElementsAre(9, 8, 7, 6));
  EXPECT_THAT(std::get<Array>(model.initial.value()).values, ElementsAre(9, 6, 3, 0));

  file.problem.model.diffusion = 2.0;
  EXPECT_EQ(std::get<double>(io::forward_problem(file.problem, 0, stored).model.diffusion), 2);
  EXPECT_THAT(refusal([&] { io::forward_problem(file.problem, 0, {}); }),
              HasSubstr("\"potential\" is unknown"));
  file.problem.axes[0].size = 5;
  EXPECT_THAT(refusal([&] { io::forward_problem(file.problem, 0, stored); }),
              HasSubstr("(4) instead of (5)"));
}

TEST_F(ResultFolder, SuppliesConstantsByTheirNames) {
  KnownLaw& form = file.problem.model.known_law.emplace(
      KnownLaw{.constants = {Unknown{}, Unknown{}},
               .names = {"K", "r"},
               .evaluate = [](double, std::span<const double> constants) { return constants[0]; }});
  result.shared.law_constants = {{2}, {3}};
  store();
  const auto first_constant = [&] {
    std::array<double, 1> f{};
    io::known_law_of(file.problem, io::read_result(folder / "out").constants)(std::array{0.0}, f);
    return f[0];
  };
  form.names = {"r", "s"};
  EXPECT_THAT(refusal(first_constant), HasSubstr("the constant s is unknown"));
  form.constants[1] = 1.0;
  EXPECT_EQ(first_constant(), 3);
}

TEST_F(ResultFolder, NeverTakesTheFirstFrameForAnEarlierStart) {
  const auto initial = [&] {
    return std::get<Array>(
        io::forward_problem(file.problem, 0, io::read_result(folder / "out").result).model.initial.value());
  };
  store();
  file.problem.experiments[0].start = -1;
  EXPECT_THAT(initial().values, ElementsAre(9, 6, 3, 0));
  store();
  EXPECT_THAT(refusal(initial), HasSubstr("\"initial\" is unknown"));
  result.experiments[0].own.initial = counting({4});
  store();
  EXPECT_THAT(initial().values, ElementsAre(0, 1, 2, 3));
}

TEST_F(ResultFolder, HoldsWhatEachAlphaAndObservationAdds) {
  ExperimentResult& found = result.experiments[0];
  found.alpha = {{2, Interval{1, 3}}, {5}};
  found.reaction = Reaction{{0, 1}, {2, 3}};
  found.predicted = found.state;
  result.shared.parameters = {{7, Interval{6, 8}}};
  store();
  EXPECT_EQ(text("out/reaction_0.csv"), "u,f\n0,2\n1,3\n");
  EXPECT_EQ(text("out/predicted_0.npy"), text("u.npy"));
  const json summary = json::parse(text("out/summary.json"));
  EXPECT_EQ(summary["experiments"][0]["alpha_intervals"], json::parse("[[1, 3], null]"));
  EXPECT_EQ(summary["parameter_intervals"], json::parse("[[6, 8]]"));
  file.problem.experiments[0].alpha = {Unknown{}, 4.0};
  EXPECT_THAT(io::alpha_of(file.problem, 0, io::read_result(folder / "out").result), ElementsAre(2, 4));
  EXPECT_THAT(refusal([&] { io::alpha_of(file.problem, 0, {}); }), HasSubstr("\"alpha\" is unknown"));
  EXPECT_THAT(refusal([&] { io::law_at(result.network, {1}); }), HasSubstr("learnt with 0"));
}

TEST_F(ResultFolder, GivesParaViewFramesWithXRunningFastest) {
  file.problem = {.axes = {{.size = 3, .first = 1, .last = 2}, {.size = 2}},
                  .experiments = {{.times = {0, 0.5}}}};
  result = {.shared = {.source = counting({3, 2})}, .experiments = {{.state = counting({2, 3, 2})}}};
  io::OutputFolder out = io::open_result_folder(folder / "out");
  io::write_paraview(out, file.problem, result, 0);
  out.commit();
  EXPECT_THAT(load("out/fields_0.h5:u_1").shape, ElementsAre(1, 2, 3));
  EXPECT_THAT(load("out/fields_0.h5:u_1").values, ElementsAre(6, 8, 10, 7, 9, 11));
  EXPECT_THAT(load("out/fields_0.h5:source").values, ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT(load("out/fields_0.h5:x").values, ElementsAre(1, 1.5, 2));
  for (const char* part :
       {R"("3DRectMesh" Dimensions="1 2 3")", R"(<Time Value="0.5"/>)", ">fields_0.h5:/u_1<"})
    EXPECT_THAT(text("out/fields_0.xdmf"), HasSubstr(part));
}

TEST_F(ResultFolder, AFullDiskUnderHdf5IsAnErrorAndNoCrash) {
  // matio starts HDF5 for this file, before our own code would.
  io::ArrayFiles(PDEID_FIXTURES).read("version73.mat:run.u");
  const auto write_within = [&](rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_FSIZE, &limit);
    try {
      io::OutputFolder out = io::open_result_folder(folder / "out");
      io::write_paraview(out, file.problem, result, 0);
    } catch (const std::runtime_error& error) {
      std::cerr << error.what();
      std::exit(0);
    }
  };
  for (const rlim_t bytes : {1000, 3000})
    EXPECT_EXIT(write_within(bytes), testing::ExitedWithCode(0), "cannot write .*fields_0.h5");
}

/// The same for a system in a domain, with v in the other order of axes.
class SystemFolder : public ResultFolder {
 protected:
  void SetUp() override {
    ResultFolder::SetUp();
    save("v.npy", counting({3, 4}));
    write("problem.toml",
          "[grid]\nt = [0, 1]\nx = [0, 3]\nboundary = 'neumann'\ndomain = 'x > 0'\n"
          "[model]\nspecies = ['u', 'v']\ndiffusion = 'unknown'\nsource = { v = 'unknown' }\ndiffusion_field "
          "= 'unknown'\n"
          "[[experiment]]\ndata = { u = 'u.npy', v = 'v.npy' }\naxes = { u = 'xt', v = 'tx' }\n"
          "potential = { u = 'unknown' }\nsum = { v = { u = 2, v = 1 } }\n");
    file = io::read_problem_file(folder / "problem.toml");
    const Array state = counting({3, 4});
    result = {.network = {.layers = {{Activation::identity, {1, 2, 3, 4}, {0, 0}}}},
              .reaction = {{1, 2}, {3, 4}, {5, 6}, {7, 8}, 2, 2},
              .shared = {.diffusion_field = Array{{4}, {0, 1, 2, 6}}},
              .experiments = {{.state = state, .own = {.potential = counting({4})}},
                              {.state = state, .predicted = state}},
              .species = {{.diffusion = 0.5},
                          {.diffusion = 2, .diffusion_interval = Interval{1, 3}, .source = counting({4})}}};
  }
};

TEST_F(SystemFolder, NamesFilesAndColumnsBySpecies) {
  store();
  EXPECT_THAT(files_in("out"),
              ElementsAre("diffusion_field.npy", "network.json", "potential_0_u.npy", "predicted_0_v.npy",
                          "reaction.csv", "source_v.npy", "state_0_u.npy", "state_0_v.npy", "summary.json"));
  EXPECT_THAT(load("out/state_0_u.npy").shape, ElementsAre(4, 3));
  EXPECT_EQ(text("out/state_0_v.npy"), text("v.npy"));
  EXPECT_EQ(text("out/reaction.csv"), "u,v,f_u,f_v,lower_u,upper_u,lower_v,upper_v\n1,2,3,4,5,7,6,8\n");
  const json summary = json::parse(text("out/summary.json"));
  EXPECT_EQ(summary["species"][1],
            json::parse(R"({"name": "v", "diffusion": 2, "diffusion_interval": [1, 3]})"));
  EXPECT_EQ(summary["experiments"][1]["experiment"], 0);
  EXPECT_EQ(summary["experiments"][1]["species"], "v");
}

TEST_F(SystemFolder, ReplacesTheFilesOfOtherSpeciesAndNoneOfTheUsers) {
  store();
  save("out/source_measured.npy", counting({4}));
  file.problem.model.species[1].name = "measured";
  EXPECT_THAT(refusal([&] { store(); }), HasSubstr("source_measured.npy: has the name of a result file"));
  file.problem.model.species[1].name = "w";
  store();
  EXPECT_THAT(files_in("out"), testing::IsSupersetOf({"source_measured.npy", "source_w.npy"}));
  EXPECT_FALSE(files_in("out").contains("source_v.npy"));
}

TEST_F(SystemFolder, SuppliesTheUnknownsOfEachSpecies) {
  store();
  const io::StoredResult stored = io::read_result(folder / "out");
  const Model model = io::forward_problem(file.problem, 0, stored.result).model;
  EXPECT_EQ(std::get<double>(model.species.at(1).diffusion.value()), 2);
  EXPECT_THAT(std::get<Array>(model.species[0].potential.value()).values, ElementsAre(2, 1, 2, 3));
  EXPECT_THAT(std::get<Array>(model.species[1].source.value()).values, ElementsAre(2, 1, 2, 3));
  EXPECT_THAT(std::get<Array>(model.diffusion_field.value()).values, ElementsAre(3, 1, 2, 6));
  std::swap(file.problem.model.species[0], file.problem.model.species[1]);
  EXPECT_THAT(refusal([&] { io::require_same_species(file.problem, stored.names); }),
              HasSubstr("species u, v, but the problem has v, u"));
  std::filesystem::copy_file(PDEID_FIXTURES "/stored/network_2.json", folder / "out/network.json",
                             std::filesystem::copy_options::overwrite_existing);
  EXPECT_THAT(refusal([&] { io::read_result(folder / "out"); }), HasSubstr("not those of network.json"));
}

TEST_F(SystemFolder, GivesParaViewEverySpeciesInOneFile) {
  result.experiments[1].state.values[4] = -1;
  io::OutputFolder out = io::open_result_folder(folder / "out");
  io::write_paraview(out, file.problem, result, 0);
  out.commit();
  EXPECT_THAT(load("out/fields_0.h5:u_1").values, ElementsAre(4, 5, 6, 7));
  EXPECT_THAT(load("out/fields_0.h5:v_1").values, ElementsAre(-1, 5, 6, 7));
  EXPECT_THAT(load("out/fields_0.h5:domain").values, ElementsAre(0, 1, 1, 1));
  for (const std::string name : {"source_v", "potential_u", "diffusion_field", "v"})
    EXPECT_THAT(text("out/fields_0.xdmf"), HasSubstr("Attribute Name=\"" + name + '"'));
}

TEST_F(SystemFolder, TheReportBlanksTheOutsideAndSkipsASlowSimulation) {
  const auto report = [&] {
    return content_of(io::render_report(file, result, [&](const Problem&, const JointLaw&) {
      return std::vector(2, Array{{3, 4}, std::vector(12, 1.0)});
    }));
  };
  const json content = report();
  EXPECT_EQ(content["joint_law"]["columns"][3][0], 4);
  const json& of_sum = content["experiments"][1]["observed"]["forward"];
  EXPECT_EQ(of_sum["low"], 3);
  EXPECT_EQ(of_sum["codes"][4], -2);
  EXPECT_EQ(content["fields"].size(), 3);
  file.problem.model.gradient = GradientInput::square;
  result.experiments[0].time_steps = 1'000'000;
  EXPECT_THAT(report()["experiments"][1]["no_forward"].get<std::string>(), HasSubstr("three or more inputs"));
}

TEST_F(SystemFolder, TheReportGivesUpOnAStateThatRunsAway) {
  const json content = content_of(io::render_report(file, result, [&](const Problem&, const JointLaw& law) {
    std::vector<double> rates(2);
    law(std::vector{1e3, 1.0}, rates);
    return std::vector(2, Array{{3, 4}, std::vector(12, 1.0)});
  }));
  EXPECT_THAT(content["experiments"][1]["no_forward"].get<std::string>(), HasSubstr("far beyond the data"));
}

using Report = ResultFolder;

TEST_F(Report, CarriesTheFitAndItsSimulation) {
  const json content = content_of(io::render_report(file, result, [&](const Problem&, const JointLaw&) {
    Array state = result.experiments[0].state;
    for (double& value : state.values) value += 0.5;
    return std::vector{state};
  }));
  const json& experiment = content["experiments"][0];
  EXPECT_EQ(experiment["forward_gap"], 0.5);
  const json& fit = experiment["state"]["fit"];
  EXPECT_NEAR(fit["low"].get<double>() + fit["step"].get<double>() * fit["codes"][1].get<double>(), 6, 1e-3);
  EXPECT_EQ(content["fields"].size(), 2);
  const auto counts = content["histogram"].get<std::vector<int>>();
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 12);
}

TEST_F(Report, EscapesTextAndSurvivesAFailedSimulation) {
  const std::string markup = "</script><i>{{content}}";
  file.path = markup + "\xff";
  result.summary.warnings = {markup};
  const std::string page = io::render_report(
      file, result, [&](const Problem&, const JointLaw&) -> std::vector<Array> { throw InputError(markup); });
  EXPECT_THAT(page, Not(HasSubstr("<i>")));
  EXPECT_EQ(content_of(page)["summary"]["warnings"][0], markup);
  EXPECT_EQ(content_of(page)["experiments"][0]["no_forward"], markup);
}

TEST_F(Report, ThinsALargeGrid) {
  const Array state = counting({20, 150, 130, 3});
  file.problem = {.axes = {{.size = 150}, {.size = 130}, {.size = 3}},
                  .experiments = {{.times = counting({20}).values, .data = {state}}}};
  result.shared.source.reset();
  result.experiments = {{.state = state}};
  const std::string page =
      io::render_report(file, result, [&](const Problem&, const JointLaw&) { return std::vector{state}; });
  EXPECT_LT(page.size(), 5'000'000);
  EXPECT_EQ(content_of(page)["experiments"][0]["state"]["forward"]["shape"], json::array({16, 112, 112, 1}));
}

}  // namespace
}  // namespace pdeid::test
