// The [grid], and the example that has a Robin face and a symmetry.

#include <cmath>

#include "pdeid/pdeid.hpp"
#include "tests/io/problem_file.hpp"

namespace pdeid::test {
namespace {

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

class Geometry : public ProblemFile {
 protected:
  std::vector<Axis> axes_for(const std::string& keys) {
    return read({.axes = "t = [0, 1]\ny = [0, 3]", .boundary = keys, .data = plane_data}).problem.axes;
  }
};

TEST_F(Geometry, SetsTransfersByAxisAndFace) {
  const auto axes = axes_for(
      "x = [1, 2]\nsymmetry = 'radial'\nboundary = { x = 'robin', y = 'neumann', y_high = 'robin' }\n"
      "boundary_transfer = { x = 2, x_high = 3, y = 4 }");
  EXPECT_EQ(axes[0].symmetry, Symmetry::radial);
  EXPECT_EQ(axes[1].symmetry, Symmetry::none);
  EXPECT_EQ(axes[0].low.transfer, 2);
  EXPECT_EQ(axes[0].high.transfer, 3);
  EXPECT_EQ(axes[1].low.transfer, 0);
  EXPECT_EQ(axes[1].high.transfer, 4);
}

TEST_F(Geometry, TheCentreTakesNoCondition) {
  for (const std::string keys :
       {"x = [0, 2]\nboundary = 'dirichlet'\nboundary_value = 1",
        "x = [0.5, 2.5]\ncentering = 'cell'\nboundary = { x_high = 'dirichlet', y = 'periodic' }"}) {
    const Axis radius = axes_for("symmetry = 'radial'\n" + keys)[0];
    EXPECT_EQ(radius.low.kind, Boundary::neumann);
    EXPECT_FALSE(radius.low.value);
    EXPECT_EQ(radius.high.kind, Boundary::dirichlet);
  }
}

TEST_F(Geometry, NamesTheCause) {
  const auto complaint = [&](const std::string& keys) {
    return refusal([&] { axes_for("x = [0, 2]\n" + keys); });
  };
  EXPECT_THAT(complaint("boundary = 'robin'"), HasSubstr("needs a boundary_transfer"));
  EXPECT_THAT(complaint("boundary = 'neumann'\nboundary_transfer = 1"), HasSubstr("only a Robin face"));
  EXPECT_THAT(
      complaint("boundary = { x = 'robin', y = 'neumann' }\nboundary_transfer = { x = 1, y_low = 1 }"),
      HasSubstr("y_low: only a Robin face"));
  EXPECT_THAT(complaint("symmetry = 'radial'\nboundary = 'periodic'"), HasSubstr("x is a radius"));
  EXPECT_THAT(complaint("symmetry = 'radial'\nboundary = 'neumann'\nboundary_value = { x_low = 1 }"),
              HasSubstr("x_low: x starts at the centre"));
  EXPECT_THAT(complaint("symmetry = 'polar'\nboundary = 'neumann'"), HasSubstr("spherical"));
}

TEST(RadialExample, ConvergesOnDefaultSettings) {
  const io::ProblemFile file = io::read_problem_file(PDEID_EXAMPLES "/radial/problem.toml");
  const Result result = fit(file.problem, file.options);
  EXPECT_TRUE(result.summary.converged);
  EXPECT_EQ(result.summary.verdict, Verdict::sound) << result.summary.explanation;
  EXPECT_NEAR(result.shared.diffusion.value() / 0.005, 1, 0.03);
  double error = 0;
  double size = 0;
  for (int percent = 15; percent <= 95; ++percent) {
    const double u = percent / 100.0;
    const double wanted = 4 * u * (1 - u) * (u + 0.3);
    error += std::pow(result.network(u) - wanted, 2);
    size += std::pow(wanted, 2);
  }
  EXPECT_LT(std::sqrt(error / size), 0.02);
}

}  // namespace
}  // namespace pdeid::test
