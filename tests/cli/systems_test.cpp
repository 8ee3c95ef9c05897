// Systems, laws of the gradient, diffusion fields and domains, from the problem file to the result.
#include "tests/cli/commands.hpp"

namespace pdeid::test {
namespace {

using testing::Each;
using testing::Lt;

class Systems : public Commands {
 protected:
  [[nodiscard]] std::vector<double> column(const std::string& reference) const {
    return load(reference).values;
  }
};

TEST_F(Systems, ASimulationFollowsTheExactSolutionOfAnExchange) {
  write("exchange.toml",
        grid +
            "[model]\nspecies = ['a', 'b']\ndiffusion = 0.02\nreaction = { a = '-k*a', b = 'k*a' }\n"
            "constants = { k = 2 }\n[[experiment]]\ninitial = { a = '1 + cos(pi*x)', b = 0 }\nsum = { b = { "
            "a = 1, b = 1 } }");
  ASSERT_EQ(run("simulate exchange.toml --noise 0.1 --out out"), 0) << output;
  EXPECT_THAT(files_in("out"), ElementsAre("data_0_a.npy", "data_0_b.npy", "observed_0_b.npy",
                                           "state_0_a.npy", "state_0_b.npy", "times_0.npy"));
  const double total = 1 - std::exp(-0.02 * M_PI * M_PI);
  EXPECT_NEAR(column("out/observed_0_b.npy").back(), total, 1e-4);
  EXPECT_NEAR(column("out/state_0_a.npy").back(), total * std::exp(-2), 1e-4);
  ASSERT_EQ(run("simulate --reaction -a --reaction 0 exchange.toml --out out"), 0) << output;
  EXPECT_NEAR(column("out/state_0_a.npy").back(), total * std::exp(-1), 1e-4);
  EXPECT_EQ(run("simulate exchange.toml --reaction a --out out"), 2);
  EXPECT_THAT(output, HasSubstr("one formula for each of a, b, but found 1"));
}

TEST_F(Systems, AFitLearnsBothLawsAndItsResultRunsForward) {
  make_system();
  ASSERT_EQ(run("check problem.toml"), 0) << output;
  EXPECT_THAT(output, HasSubstr("f_v(u, v): unknown"));
  ASSERT_EQ(run("fit problem.toml --out out --paraview"), 0) << output;
  EXPECT_THAT(output, HasSubstr("Diffusion v"));
  EXPECT_THAT(files_in("out"), ElementsAre("fields_0.h5", "fields_0.xdmf", "network.json", "reaction.csv",
                                           "report.html", "state_0_u.npy", "state_0_v.npy", "summary.json"));
  EXPECT_NEAR(summary()["species"][0]["diffusion"].get<double>(), 0.01, 0.001);
  EXPECT_NEAR(summary()["species"][1]["diffusion"].get<double>(), 0.02, 0.002);
  const auto u = column("out/reaction.csv:u");
  const auto v = column("out/reaction.csv:v");
  Array wanted;
  for (std::size_t i = 0; i < u.size(); ++i) wanted.values.push_back(2 * v[i] * (u[i] - 1));
  EXPECT_LT(rms_difference(load("out/reaction.csv:f_v"), wanted), 0.03);

  ASSERT_EQ(run("simulate problem.toml --from out --out forward"), 0) << output;
  EXPECT_LT(rms_difference(load("forward/state_0_v.npy"), load("truth/state_0_v.npy")), 0.002);
  write("swapped.toml", io::replace_all(text("problem.toml"), "['u', 'v']", "['v', 'u']"));
  EXPECT_EQ(run("simulate swapped.toml --from out --out forward"), 2);
  EXPECT_THAT(output, HasSubstr("species u, v, but the problem has v, u"));
  write("steep.toml", io::replace_all(text("problem.toml"), "[model]", "[model]\ngradient = 'square'"));
  EXPECT_EQ(run("simulate steep.toml --from out --out forward"), 2);
  EXPECT_THAT(output, HasSubstr("gives it u, v, u_grad2, v_grad2"));
}

TEST_F(Systems, TheNetworkOfAPartlyKnownLawIsTheWholeLaw) {
  make_system("reaction = { v = 'k*v*(u - 1)' }\nconstants = { k = { start = 1 } }");
  ASSERT_EQ(run("fit problem.toml --out out"), 0) << output;
  EXPECT_NEAR(summary()["constants"][0]["value"].get<double>(), 2, 0.02);
  ASSERT_EQ(run("simulate truth.toml --from out --out forward"), 0) << output;
  EXPECT_LT(rms_difference(load("forward/state_0_v.npy"), load("truth/state_0_v.npy")), 0.003);
  EXPECT_EQ(run("simulate problem.toml --out forward"), 2);
  EXPECT_THAT(output, HasSubstr("for every species"));
}

TEST_F(Systems, AStudyScoresEachSpeciesAndWithholdsTheUnobserved) {
  make_system();
  const std::string truth =
      "[truth]\nreaction = { u = '2*u*(1 - v)', v = '2*v*(u - 1)' }\ndiffusion = { u = 0.01, v = 0.02 }\n"
      "initial = { u = '1 + 0.6*cos(2*pi*x)', v = '0.8 + 0.5*cos(pi*x)' }\n";
  write("study.toml", text("problem.toml") + truth);
  const std::string study =
      "study study.toml --out study --method tikhonov --noise 0.003 --seeds 1 --data-driven";
  ASSERT_EQ(run(study), 0) << output;
  for (const std::string name : {"reaction_u", "reaction_v", "diffusion_u", "diffusion_v", "state_v"})
    EXPECT_THAT(column("study/study.csv:" + name), ElementsAre(testing::AllOf(testing::Gt(0), Lt(0.05))))
        << name;
  write("study.toml", io::replace_all(text("study.toml"), ", v = 'truth/data_0_v.npy'", ""));
  EXPECT_EQ(run(study), 2);
  EXPECT_THAT(output, HasSubstr("initial"));
}

TEST_F(Systems, AStudyScoresALawOfTheGradientAtTheTrueStates) {
  write("study.toml", grid +
                          "[model]\ndiffusion = 0.03\ngradient = 'components'\n[[experiment]]\n"
                          "[truth]\nreaction = '-0.3*u*u_x'\ninitial = 'cos(pi*x) + 0.5*cos(2*pi*x)'");
  ASSERT_EQ(run("study study.toml --out study --method tikhonov --noise 0.001 --seeds 1 --data-driven"), 0)
      << output;
  EXPECT_THAT(column("study/study.csv:reaction"), ElementsAre(Lt(0.05)));
}

TEST_F(Systems, ADiffusionFieldIsLearntInsideADomain) {
  const std::string box = grid + "domain = 'x < 0.81'\n[model]\n";
  const std::string field = "diffusion = 0.01\ndiffusion_field = '2 + 2*x'\n";
  const std::string start = "initial = '0.45 + 0.4*cos(pi*x/0.8125*4)'\n";
  write("truth.toml", box + field + start + "[[experiment]]");
  ASSERT_EQ(run("simulate truth.toml --reaction 'u*(1 - u)' --noise 0.0005 --out truth"), 0) << output;
  write("problem.toml", box +
                            "diffusion = 'unknown'\ndiffusion_field = 'unknown'\n[[experiment]]\ndata = "
                            "'truth/data_0.npy'\naxes = 'tx'\n"
                            "[truth]\nreaction = 'u*(1 - u)'\n" +
                            field + start);
  ASSERT_EQ(run("check problem.toml"), 0) << output;
  for (const char* part : {"domain: 33 of 41 nodes", "diffusion_field: unknown", "samples: 693, missing: 0"})
    EXPECT_THAT(output, HasSubstr(part));
  ASSERT_EQ(run("fit problem.toml --out out"), 0) << output;
  const auto b = column("out/diffusion_field.npy");
  EXPECT_NEAR(b[20] * summary()["diffusion"].get<double>(), 0.03, 0.002);
  EXPECT_THAT(std::vector(b.begin() + 33, b.end()), Each(0));
  ASSERT_EQ(run("simulate problem.toml --from out --out forward"), 0) << output;
  EXPECT_THAT(output, Not(HasSubstr("warning")));
  EXPECT_LT(rms_difference(load("forward/state_0.npy"), load("truth/state_0.npy")), 0.001);
  ASSERT_EQ(
      run("study problem.toml --out study --method tikhonov --noise 0.003 --seeds 1 --data-driven --finer 1"),
      0)
      << output;
  for (const std::string name : {"reaction", "diffusion", "diffusion_field"})
    EXPECT_THAT(column("study/study.csv:" + name), ElementsAre(Lt(0.05))) << name;
}

TEST_F(Systems, CheckPrintsEachTermOfTheModel) {
  make_problem();
  write("problem.toml",
        io::replace_all(text("problem.toml"), "[model]",
                        "[model]\nreaction = 'r*u'\nconstants = { r = { start = 1 } }\ncorrection = true\n"
                        "diffusion_factor = '1 + u'\ntime_factor = 'unknown'\ntime_factor_on = "
                        "'diffusion'\nvelocity = 0.5"));
  ASSERT_EQ(run("check problem.toml"), 0) << output;
  for (const char* part :
       {"f(u): a formula with a correction", "constant r: unknown", "diffusion_factor: a formula",
        "time_factor: unknown, on diffusion", "velocity along x: 0.5", "diffusion: unknown"})
    EXPECT_THAT(output, HasSubstr(part));
}

}  // namespace
}  // namespace pdeid::test
