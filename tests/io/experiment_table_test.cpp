// An [[experiment]]: its data, their layout, and what they observe.
#include <cmath>

#include "tests/io/problem_file.hpp"

namespace pdeid::test {
namespace {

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

}  // namespace
}  // namespace pdeid::test
