// Whole problem files, their [model], [solver] and [truth], and what is refused.
#include "tests/io/problem_file.hpp"

#include <cmath>
#include <numbers>

#include "io/starter.hpp"

namespace pdeid::test {
namespace {

TEST_F(ProblemFile, ReadsTheAllenCahnExample) {
  const Problem problem = io::read_problem_file(PDEID_EXAMPLES "/allen_cahn/problem.toml").problem;
  const Axis& x = problem.axes.at(0);
  EXPECT_EQ(x.first, -1);
  EXPECT_EQ(x.last, 0.99609375);
  EXPECT_EQ(x.high.kind, Boundary::periodic);
  EXPECT_TRUE(std::holds_alternative<Unknown>(problem.model.diffusion));
  const Array& data = problem.experiments.at(0).data.at(0);
  EXPECT_THAT(data.shape, ElementsAre(201, 512));
  // The simulation starts from x² cos(πx).
  EXPECT_NEAR(data.values[64], 0.5625 * std::cos(0.75 * std::numbers::pi), 1e-6);
}

TEST_F(ProblemFile, ReadsEveryScratchAssay) {
  const auto read_assay = [](int thousands) {
    return io::read_problem_file(PDEID_EXAMPLES "/scratch_assay/seeded_" + std::to_string(thousands) +
                                 "k.toml")
        .problem;
  };
  for (int thousands = 10; thousands <= 20; thousands += 2) {
    const Problem problem = read_assay(thousands);
    EXPECT_EQ(problem.axes.at(0).size, 37);
    EXPECT_EQ(problem.axes.at(0).first, 75);
    EXPECT_THAT(problem.experiments.at(0).times, ElementsAre(0, 12, 24, 36, 48));
    EXPECT_EQ(problem.experiments.at(0).data.size(), 3);
  }
  EXPECT_NEAR(read_assay(10).experiments.at(0).data.at(1).values.at(0), 19 / 0.0715, 1e-6);
}

TEST_F(ProblemFile, ReadsTheModel) {
  const Model model =
      read({.model = "diffusion = { lower = 0.5, upper = 2 }\npotential = 'sin(pi*x) + x**2'\n"
                     "source = 'u.npy'\ninitial = 'unknown'\nknown_sink = '-u^2'\n"
                     "pins = [{ u = 1, f = 2 }]"})
          .problem.model;
  EXPECT_EQ(std::get<Unknown>(model.diffusion).lower, 0.5);
  EXPECT_EQ(std::get<Unknown>(model.diffusion).upper, 2);
  EXPECT_DOUBLE_EQ(std::get<Function>(model.potential).evaluate(0, 0.5, 0, 0), 1.25);
  EXPECT_FALSE(std::get<Function>(model.potential).depends_on_time);
  EXPECT_THAT(std::get<Array>(model.source).shape, ElementsAre(3, 4));
  EXPECT_TRUE(std::holds_alternative<Unknown>(model.initial.value()));
  EXPECT_EQ(model.known_sink(3), -9);
  EXPECT_EQ(model.pins.at(0).f, 2);
}

TEST_F(ProblemFile, TheTruthReplacesTheUnknowns) {
  Parts parts{.axes = sized_axes,
              .model = "diffusion = 'unknown'\npotential = 7",
              .data = "alpha = ['unknown', 1]\n[[experiment]]\nalpha = [2, 3]\ndiffusion = 'unknown'",
              .more = "[truth]\nreaction = 'alpha_0*u + alpha_1'\ndiffusion = 0.5\ninitial = ['x', 4]\n"};
  EXPECT_THAT(refusal([&] { read(parts, io::Purpose::study); }),
              HasSubstr("\"alpha\" is unknown in experiment 0"));
  parts.more += "alpha = [[5, 1], [2, 3]]";
  const auto file = read(parts, io::Purpose::study);
  const auto& [problem, laws] = file.truth.value();
  const auto at = [](const JointLaw& law, double u) {
    double f = 0;
    law({&u, 1}, {&f, 1});
    return f;
  };
  EXPECT_TRUE(std::holds_alternative<Unknown>(file.problem.model.diffusion));
  EXPECT_EQ(std::get<double>(problem.model.diffusion), 0.5);
  EXPECT_FALSE(problem.experiments.at(1).diffusion);
  EXPECT_EQ(std::get<double>(problem.model.potential), 7);
  EXPECT_EQ(std::get<Function>(problem.experiments[0].initial.value()).evaluate(0, 2, 0, 0), 2);
  EXPECT_EQ(std::get<double>(problem.experiments[1].initial.value()), 4);
  EXPECT_EQ(at(laws.at(0), 10), 51);
  EXPECT_EQ(at(laws.at(1), 10), 23);

  const std::string partial = "alpha = 3\n[truth]\nreaction = 'alpha*u'\n";
  EXPECT_FALSE(read({.more = partial}).truth);
  EXPECT_THAT(refusal([&] { read({.more = partial}, io::Purpose::study); }),
              HasSubstr("\"initial\" is unknown"));
  EXPECT_EQ(at(read({.more = partial + "initial = 0"}, io::Purpose::study).truth.value().laws.at(0), 2), 6);
}

TEST_F(ProblemFile, ReadsEverySolverOption) {
  const Options options = read({.more = R"([solver]
method = "landweber"
device = "cpu"
precision = "single"
order = 2
refine = 3
time_steps = 40
max_iterations = 7
network = [8, { width = 4, activation = "softplus" }]
noise_model = "robust"
kappa = 5
beta = "auto"
gamma = { reaction = 1, potential = 2, source = 3, initial = 4, state = 5 }
norm = { reaction = "l1", sobolev_order = 2.5, potential = "total_variation", source = "dual", initial = "h1", state = "bochner" }
weights = { lower = -3 }
a_priori = true
tolerance = 0.25
landweber = { plain = true, stopping = "discrepancy", discrepancy_factor = 1.5, kaczmarz = true, alpha_order = 4, state_order = 1 })"})
                              .options;
  EXPECT_EQ(options.method, Method::landweber);
  EXPECT_THAT(options.discretisation, testing::FieldsAre(Device::cpu, Precision::float32, 2, 3, 40, nullptr));
  EXPECT_EQ(options.max_iterations, 7);
  EXPECT_THAT(options.network, ElementsAre(testing::FieldsAre(8, Activation::tanh),
                                           testing::FieldsAre(4, Activation::softplus)));
  EXPECT_EQ(options.noise_model, NoiseModel::robust);
  EXPECT_EQ(options.kappa, 5);
  EXPECT_FALSE(options.beta);
  EXPECT_THAT(options.gamma, testing::FieldsAre(1, 2, 3, 4, 5, std::nullopt));
  EXPECT_THAT(options.norms, testing::FieldsAre(LawNorm::l1, 2.5, FieldNorm::total_variation, FieldNorm::dual,
                                                FieldNorm::h1, StateNorm::bochner, FieldNorm::automatic));
  EXPECT_THAT(options.weights, testing::FieldsAre(-3, HUGE_VAL, std::nullopt));
  EXPECT_TRUE(options.a_priori);
  EXPECT_EQ(options.tolerance, 0.25);
  EXPECT_THAT(options.landweber, testing::FieldsAre(true, Stopping::discrepancy, 1.5, true, 4, 1));
}

TEST_F(ProblemFile, RefusalsNameTheFileTheKeyAndTheCause) {
  save("infinite.npy", {{3, 4}, std::vector(12, -HUGE_VAL)});
  save("wider.npy", counting({3, 5}));
  const std::vector<std::pair<Parts, std::string>> cases{
      {{.model = "difusion = 1"},
       "problem.toml: line 6: model.difusion: unknown key; did you mean \"diffusion\"?"},
      {{.model = ""}, "\"diffusion\" is missing"},
      {{.model = "diffusion = "}, "line 6: not valid TOML"},
      {{.model = "diffusion = -1"}, "must not be negative"},
      {{.model = "diffusion = nan"}, "expected a finite number"},
      {{.model = "diffusion = { lower = 2, upper = 1 }"}, "lower bound"},
      {{.more = "potential = 't*x'"}, "potential: \"t*x\" is not a formula in x"},
      {{.more = "source = '0,5'"}, "stray comma"},
      {{.more = "source = 'x = 1'"}, "compare with =="},
      {{.more = "potential = 'u.npy'"}, "has shape (3, 4), but the grid has (4) over (x)"},
      {{.more = "weights = 'infinite.npy'"}, "weights must be finite"},
      {{.more = "alpha = [1, 'u.npy']"}, "alpha[1]: expected a number or"},
      {{.more = "start = -1\ninitial = 'first_frame'"}, "is not the state at \"start\""},
      {{.more = "observe = { trace = 'all' }"}, "grid.x: no data cover this axis"},
      {{.axes = sized_axes, .more = "observe = { trace = 'all' }"}, "each of the letters \"ts\" once"},
      {{.axes = sized_axes, .more = "observe = { trace = 'y_low' }"}, "\"y_low\" is not a face"},
      {{.axes = sized_axes, .more = "observe = { trace = 'all', blur = 1 }"}, "give one of"},
      {{.axes = sized_axes, .more = "observe = { sensors = [[1, 2]] }"}, "expected 1 coordinates"},
      {{.axes = sized_axes, .more = "observe = { matrix = 'wider.npy' }"}, "each of the grid's 4 nodes"},
      {{.axes = sized_axes, .more = "observe = { pixel = 2 }"}, "has shape (3, 4), but the grid has (3, 2)"},
      {{.axes = sized_axes, .more = "observe = { blur = 1 }\ninitial = 'first_frame'"}, "the whole state"},
      {{.axes = "t = [0, 1]\nx = [3, 2, 1, 0]", .more = "observe = { trace = 'all' }"}, "rising positions"},
      {{.data = "data = 'u.npy'\naxes = 'x'"}, "each of the letters \"tx\" once"},
      {{.more = "[solver]\nmethod = 'tikonov'"}, "did you mean \"tikhonov\"?"},
      {{.more = "[solver]\norder = 2.5"}, "solver.order: expected a whole number"},
      {{.more = "[[experiment]]\ndata = 'wider.npy'\naxes = 'tx'"},
       "experiment[1]: experiments share one grid"},
      {{.data = "data = 'u.npy'"}, "\"axes\" is missing"},
      {{.data = "data = 'u.npy'\naxes = 'xx'"}, "each of the letters \"tx\" once"},
      {{.data = "data = 'plane.npy'\naxes = 'tx'"}, "names 2 axes, but plane.npy has shape (2, 3, 4)"},
      {{.data = "data = 'absent.npy'\naxes = 'tx'"}, "experiment[0].data: absent.npy: cannot be read"},
      {{.data = "data = 'infinite.npy'\naxes = 'tx'"}, "infinite values"},
      {{.data = "data = ['u.npy', 'wider.npy']\naxes = 'tx'"}, "data[1]: the array has shape (3, 5)"},
      {{.axes = "t = [0, 1, 2, 3]\nx = [0, 1]"}, "4 coordinates, but the data have 3"},
      {{.axes = "t = [0, 2, 1]\nx = [0, 1]"}, "must rise or fall"},
      {{.axes = "t = 'u.npy'\nx = [0, 1]"}, "nor a mesh grid"},
      {{.axes = "t = [0, 1]\nx = [0, 1]\ncrop = { x = [5, 6] }"}, "no samples are left along x"},
      {{.boundary = ""}, "\"boundary\" is missing"},
      {{.boundary = "boundary = { x_low = 'neumann' }"}, "nothing is set for the face x_high"},
      {{.boundary = "boundary = { x = 'neumann', x_low = 'periodic' }"}, "at both faces or at neither"},
      {{.boundary = "boundary = 'periodic'\nboundary_value = 0"}, "takes no boundary value"},
      {{.boundary = "boundary = 'neumann'\nrepeats_end = true"}, "only a periodic axis"}};
  for (const auto& [parts, cause] : cases) EXPECT_THAT(complaint(parts), HasSubstr(cause));
}

TEST_F(ProblemFile, AStarterIsRefusedUntilItIsCompleted) {
  std::filesystem::copy(PDEID_EXAMPLES "/allen_cahn/AC.mat", folder);
  save("square.npy", counting({4, 4}));
  write("a \"long\" table.csv", "Time (h),x_um,n\n0,0,1\n0,1,2\n2,0,3\n2,1,4\n");
  const std::vector<std::pair<std::string, io::Shape>> cases{
      {"AC.mat", {201, 512}}, {"square.npy", {4, 4}}, {"a \"long\" table.csv", {2, 2}}};
  for (const auto& [name, shape] : cases) {
    const std::string starter = io::starter_problem(name, io::ArrayFiles(folder).entries(name));
    write("problem.toml", starter);
    EXPECT_THAT(refusal([&] { io::read_problem_file(folder / "problem.toml"); }), HasSubstr("is missing"));
    write("problem.toml", io::replace_all(starter, "\n# SET ", "\n"));
    EXPECT_EQ(io::read_problem_file(folder / "problem.toml").problem.experiments.at(0).data.at(0).shape,
              shape);
  }
}

}  // namespace
}  // namespace pdeid::test
