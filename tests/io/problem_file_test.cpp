#include "io/problem/problem_file.hpp"

#include <cmath>
#include <numbers>

#include "io/starter.hpp"
#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

/// The lines of each table. The defaults read `counting({3, 4})`.
struct Parts {
  std::string axes = "t = [0, 1]\nx = [0, 3]";
  std::string boundary = "boundary = 'neumann'";
  std::string model = "diffusion = 1";
  std::string data = "data = 'u.npy'\naxes = 'tx'";
  std::string more;
};

const std::string plane_axes = "t = [0, 1]\nx = [0, 2]\ny = [0, 3]";
const std::string sized_axes = "t = [0, 1]\nx = [0, 1, 2, 3]";
const std::string sized_plane = "t = [0, 1]\nx = [0, 1, 2]\ny = [0, 1, 2, 3]";
const std::string plane_data = "data = 'plane.npy'\naxes = 'txy'";

class ProblemFile : public Scratch {
 protected:
  io::ProblemFile read(const Parts& parts, io::Purpose purpose = io::Purpose::fit) {
    save("u.npy", counting({3, 4}));
    save("plane.npy", counting({2, 3, 4}));
    write("problem.toml", "[grid]\n" + parts.axes + "\n" + parts.boundary + "\n[model]\n" + parts.model +
                              "\n[[experiment]]\n" + parts.data + "\n" + parts.more + "\n");
    return io::read_problem_file(folder / "problem.toml", purpose);
  }
  std::string complaint(const Parts& parts) {
    return refusal([&] { read(parts); });
  }
};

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

TEST_F(ProblemFile, PermutesAndFlipsArraysBothWays) {
  const Array stored = counting({4, 1, 2, 3});
  save("turned.npy", stored);
  save("c.npy", counting({4, 3}));
  const auto file = read({.axes = "t = [0, 1]\nx = [2, 0]\ny = [0, 3]",
                          .model = "diffusion = 1\npotential = 'c.npy'",
                          .data = "data = 'turned.npy'\naxes = 'ytx'"});
  EXPECT_EQ(file.problem.axes[0].first, 0);
  const Array& data = file.problem.experiments[0].data[0];
  EXPECT_THAT(data.shape, ElementsAre(2, 3, 4));
  EXPECT_THAT(data.values, ElementsAre(2, 8, 14, 20, 1, 7, 13, 19, 0, 6, 12, 18, 5, 11, 17, 23, 4, 10, 16, 22,
                                       3, 9, 15, 21));
  EXPECT_EQ(file.layouts[0].to_file(data).shape, stored.shape);
  EXPECT_EQ(file.layouts[0].to_file(data).values, stored.values);
  const auto& potential = std::get<Array>(file.problem.model.potential);
  EXPECT_THAT(potential.values, ElementsAre(2, 5, 8, 11, 1, 4, 7, 10, 0, 3, 6, 9));
  EXPECT_EQ(file.layouts[0].to_file(potential).values, counting({4, 3}).values);
}

TEST_F(ProblemFile, TakesCoordinatesAsColumnsMeshGridsAndLists) {
  save("t.npy", {{3, 1}, {0, 1, 5}});
  save("x.npy", {{3, 4}, {1, 3, 5, 7, 1, 3, 5, 7, 1, 3, 5, 7}});
  for (const char* axes :
       {"t = 't.npy'\nx = 'x.npy'", "t = [0, 1, 5]\nx = { first = 1, last = 7, size = 4 }"}) {
    const Problem problem = read({.axes = axes}).problem;
    EXPECT_THAT(problem.experiments[0].times, ElementsAre(0, 1, 5));
    EXPECT_EQ(problem.axes[0].first, 1);
    EXPECT_EQ(problem.axes[0].last, 7);
  }
}

TEST_F(ProblemFile, ToleratesRoundedCoordinatesOnly) {
  Array single{{4}, {}};
  for (int i = 0; i < 4; ++i) single.values.push_back(static_cast<float>(1000 + i * 0.00102));
  save("x.npy", single);
  EXPECT_EQ(read({.axes = "t = [0, 1]\nx = 'x.npy'"}).problem.axes[0].size, 4);
  EXPECT_EQ(read({.axes = "t = [0, 1]\nx = [0, 0.008, 0.017, 0.025]"}).problem.axes[0].size, 4);
  EXPECT_THAT(complaint({.axes = "t = [0, 1]\nx = [0, 1, 2.1234, 3]"}),
              HasSubstr("grid.x: the spacing is uneven"));
  EXPECT_THAT(complaint({.axes = "t = [0, 1]\nx = [0, 1, 2, 4]"}), HasSubstr("uneven"));
}

TEST_F(ProblemFile, SetsBoundariesByAxisAndFace) {
  const auto axes = read({.axes = plane_axes,
                          .boundary = "boundary = { x = 'periodic', y = 'neumann', y_high = 'dirichlet' }\n"
                                      "boundary_value = { y_low = 2, y_high = 't + 10*x' }\n"
                                      "centering = { y = 'cell' }",
                          .data = plane_data})
                        .problem.axes;
  EXPECT_EQ(axes[0].low.kind, Boundary::periodic);
  EXPECT_EQ(axes[0].centering, Centering::node);
  EXPECT_EQ(axes[1].centering, Centering::cell);
  EXPECT_EQ(axes[1].low.kind, Boundary::neumann);
  EXPECT_EQ(std::get<double>(axes[1].low.value.value()), 2);
  EXPECT_EQ(axes[1].high.kind, Boundary::dirichlet);
  const auto& value = std::get<Function>(axes[1].high.value.value());
  EXPECT_TRUE(value.depends_on_time);
  EXPECT_EQ(value.evaluate(1, 2, 0, 0), 21);
}

TEST_F(ProblemFile, NoticesARepeatedPeriodicEndPoint) {
  const Array ring{{2, 4}, {1, 2, 4, 1, 3, 5, 9, 3}};
  save("ring.npy", ring);
  Parts parts{.boundary = "boundary = 'periodic'", .data = "data = 'ring.npy'\naxes = 'tx'"};
  EXPECT_THAT(complaint(parts), HasSubstr("repeats_end"));
  parts.boundary = "boundary = 'periodic'\nrepeats_end = false";
  EXPECT_EQ(read(parts).problem.axes[0].size, 4);
  parts.boundary = "boundary = 'periodic'\nrepeats_end = true";
  const auto file = read(parts);
  EXPECT_EQ(file.problem.axes[0].last, 2);
  EXPECT_THAT(file.problem.experiments[0].data[0].values, ElementsAre(1, 2, 4, 3, 5, 9));
  EXPECT_EQ(file.layouts[0].to_file(file.problem.experiments[0].data[0]).values, ring.values);
}

TEST_F(ProblemFile, CropsInTimeAndSpace) {
  const Problem problem =
      read({.axes = "t = [0, 1]\nx = [3, 0]\ncrop = { t = [0.5, 9], x = [0, 2] }"}).problem;
  EXPECT_THAT(problem.experiments[0].times, ElementsAre(0.5, 1));
  EXPECT_THAT(problem.experiments[0].data[0].values, ElementsAre(7, 6, 5, 11, 10, 9));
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

TEST_F(ProblemFile, AnExperimentOverridesTheModel) {
  const auto experiments =
      read({.more = "[[experiment]]\ndata = 'u.npy'\naxes = 'tx'\nt = [5, 7]\nnoise = 0.1\n"
                    "diffusion = 'unknown'\nsource = 3"})
          .problem.experiments;
  EXPECT_FALSE(experiments.at(0).diffusion || experiments.at(0).source || experiments.at(0).noise);
  EXPECT_THAT(experiments.at(1).times, ElementsAre(5, 6, 7));
  EXPECT_EQ(experiments[1].noise, 0.1);
  EXPECT_TRUE(std::holds_alternative<Unknown>(experiments[1].diffusion.value()));
  EXPECT_EQ(std::get<double>(experiments[1].source.value()), 3);
}

TEST_F(ProblemFile, StartsFromTheMeanOfTheReplicates) {
  Array other{{3, 4}, std::vector(12, 10.0)};
  other.values[1] = std::nan("");
  save("v.npy", other);
  Parts parts{.model = "diffusion = 1\ninitial = 'first_frame'",
              .data = "data = ['u.npy', 'v.npy']\naxes = 'tx'"};
  EXPECT_THAT(std::get<Array>(read(parts).problem.experiments[0].initial.value()).values,
              ElementsAre(5, 1, 6, 6.5));
  parts.data = "data = 'v.npy'\naxes = 'tx'";
  EXPECT_THAT(complaint(parts), HasSubstr("the first frame has missing"));
  parts.more = "nan_means = 4\nscale = 2";
  EXPECT_THAT(std::get<Array>(read(parts).problem.experiments[0].initial.value()).values,
              ElementsAre(20, 8, 20, 20));
}

TEST_F(ProblemFile, AMaskMultipliesTheWeights) {
  save("mask.npy", {{4}, {255, 0, 255, std::nan("")}});
  EXPECT_THAT(read({.more = "mask = 'mask.npy'"}).problem.experiments[0].weights.value().values,
              ElementsAre(1, 0, 1, 0));
  EXPECT_THAT(
      read({.more = "mask = 'mask.npy'\nweights = 'u.npy'"}).problem.experiments[0].weights.value().values,
      ElementsAre(0, 0, 2, 0, 4, 0, 6, 0, 8, 0, 10, 0));
}

TEST_F(ProblemFile, ALongTableMayBeShuffledRepeatedAndIncomplete) {
  write("long.csv", "h,pos,n\n3,20,6\n0,10,2\n0,0,1\n3,0,4\n0,20,3\n0,10,9\n");
  const Parts parts{.axes = "", .data = "data = 'long.csv:n'\ncolumns = { t = 'h', x = 'pos' }"};
  const Experiment experiment = read(parts).problem.experiments.at(0);
  EXPECT_THAT(experiment.times, ElementsAre(0, 3));
  EXPECT_THAT(experiment.data.at(0).values, ElementsAre(1, 2, 3, 4, IsNan(), 6));
  EXPECT_THAT(experiment.data.at(1).values, ElementsAre(IsNan(), 9, IsNan(), IsNan(), IsNan(), IsNan()));
  write("long.csv", "h,pos,n\n0,0,1\n0,10,2\n3,30,3\n");
  EXPECT_THAT(complaint(parts), HasSubstr("columns.x: the spacing is uneven"));
  write("long.csv", "h,pos,n\n0,0,1\n,10,2\n3,20,3\n");
  EXPECT_THAT(complaint(parts), HasSubstr("row 2 of the data has no t"));
}

TEST_F(ProblemFile, ASimulationNeedsNoData) {
  Parts parts{.axes = "t = [0, 2]\nx = { first = 0, last = 1, size = 9 }", .data = "initial = 'x'"};
  const Problem problem = read(parts, io::Purpose::simulate).problem;
  EXPECT_EQ(problem.axes.at(0).size, 9);
  EXPECT_TRUE(problem.experiments.at(0).data.empty());
  EXPECT_THAT(complaint(parts), HasSubstr("\"data\" is missing"));
  parts.axes = Parts{}.axes;
  EXPECT_THAT(refusal([&] { read(parts, io::Purpose::simulate); }), HasSubstr("give the number of samples"));
}

TEST_F(ProblemFile, ReadsAlphaCountsAndBoundsOnTheState) {
  const Problem problem = read({.model = "diffusion = 1\nstate = { lower = 0 }",
                                .more = "alpha = [0.5, 'unknown', { start = 1, lower = 0 }]\nscale = 0.25\n"
                                        "misfit = 'kullback_leibler'"})
                              .problem;
  const Experiment& experiment = problem.experiments.at(0);
  EXPECT_EQ(problem.model.state.lower, 0);
  EXPECT_EQ(std::get<double>(experiment.alpha.at(0)), 0.5);
  EXPECT_FALSE(std::get<Unknown>(experiment.alpha.at(1)).start);
  EXPECT_THAT(std::get<Unknown>(experiment.alpha.at(2)), testing::FieldsAre(0, HUGE_VAL, 1));
  EXPECT_EQ(experiment.count_unit, 0.25);
  EXPECT_EQ(read({.more = "misfit = 'kullback_leibler'"}).problem.experiments[0].count_unit, 1);
  const Experiment plain = read({.more = "alpha = 2\nscale = 3"}).problem.experiments[0];
  EXPECT_EQ(plain.alpha.size(), 1);
  EXPECT_FALSE(plain.count_unit);
}

TEST_F(ProblemFile, DataAtOneTimeMayLackItsAxis) {
  for (const auto& [shape, axes] : {std::pair{io::Shape{4}, "'x'"}, {{4, 1}, "'xt'"}, {{1, 4}, "'x'"}}) {
    save("last.npy", counting(shape));
    const auto file = read(
        {.axes = "t = 2\nx = [0, 3]", .data = "start = 0\ndata = 'last.npy'\naxes = " + std::string(axes)});
    const Experiment& experiment = file.problem.experiments.at(0);
    EXPECT_THAT(experiment.times, ElementsAre(2));
    EXPECT_EQ(experiment.start, 0);
    EXPECT_THAT(experiment.data.at(0).shape, ElementsAre(1, 4));
    EXPECT_EQ(file.layouts[0].to_file(experiment.data[0]).shape, shape);
  }
}

TEST_F(ProblemFile, ReadsEveryObservation) {
  const auto observation = [&](const std::string& table) {
    return read({.axes = sized_plane, .data = "observe = " + table}, io::Purpose::simulate)
        .problem.experiments.at(0)
        .observation.value();
  };
  using testing::FieldsAre;
  EXPECT_THAT(std::get<Subdomain>(observation("{ subdomain = { y = [1, 2] } }")),
              FieldsAre(ElementsAre(0, 1), ElementsAre(2, 2)));
  EXPECT_THAT(std::get<Trace>(observation("{ trace = ['y_high', 'x_low'] }")),
              FieldsAre(ElementsAre(FieldsAre(1, true), FieldsAre(0, false)), false));
  EXPECT_THAT(std::get<Trace>(observation("{ flux = 'all' }")), FieldsAre(ElementsAre(), true));
  EXPECT_THAT(std::get<Blur>(observation("{ blur = 0.5, pixel = { y = 2 } }")),
              FieldsAre(ElementsAre(0.5, 0.5, 0), ElementsAre(1, 2, 1)));
  save("points.npy", counting({2, 2}));
  for (const char* table : {"{ sensors = [[0, 1], [2, 3]] }", "{ sensors = 'points.npy' }"})
    EXPECT_THAT(std::get<Sensors>(observation(table)).positions,
                ElementsAre(ElementsAre(0, 1, 0), ElementsAre(2, 3, 0)));
  Array dense{{2, 12}, std::vector(24, 0.0)};
  dense.values[5] = 0.5;
  dense.values[19] = -2;
  save("dense.npy", dense);
  write("m.csv", "i,j,v\n0,5,0.5\n1,7,-2\n");
  for (const char* table : {"{ matrix = 'dense.npy' }",
                            "{ matrix = { rows = 'm.csv:i', columns = 'm.csv:j', values = 'm.csv:v' } }"})
    EXPECT_THAT(std::get<SparseMatrix>(observation(table)),
                FieldsAre(2, ElementsAre(0, 1), ElementsAre(5, 7), ElementsAre(0.5, -2)));
}

TEST_F(ProblemFile, ObservedDataHaveALayoutOfTheirOwn) {
  save("mask.npy", {{3}, {1, 0, 1}});
  const auto file = read({.axes = sized_plane,
                          .data = "data = 'u.npy'\naxes = 'st'\nmask = 'mask.npy'",
                          .more = "observe = { sensors = [[0, 0], [1, 1], [2, 2]] }"});
  const Experiment& experiment = file.problem.experiments.at(0);
  EXPECT_THAT(experiment.data.at(0).values, ElementsAre(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11));
  EXPECT_THAT(experiment.weights.value().values, ElementsAre(1, 0, 1));
  EXPECT_EQ(file.data_layouts.at(0).to_file(experiment.data[0]).values, counting({3, 4}).values);
  EXPECT_THAT(file.layouts.at(0).to_file(counting({4, 3, 4})).shape, ElementsAre(4, 3, 4));

  save("one.npy", counting({5}));
  EXPECT_THAT(
      read({.axes = sized_axes, .data = "data = 'one.npy'\naxes = 'ts'\nobserve = { sensors = [0.5] }"})
          .problem.experiments[0]
          .data[0]
          .shape,
      ElementsAre(5, 1));
  save("half.npy", counting({2, 2}));
  EXPECT_THAT(read({.axes = "t = [0, 1]\nx = [3, 2, 1, 0]",
                    .data = "data = 'half.npy'\naxes = 'tx'\nobserve = { subdomain = { x = [0, 1] } }"})
                  .problem.experiments[0]
                  .data[0]
                  .values,
              ElementsAre(1, 0, 3, 2));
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
