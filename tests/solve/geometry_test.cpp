// Robin faces, discs and balls: simulations against Bessel functions, and fits against finite volumes.

#include <gmock/gmock.h>

#include <array>
#include <cmath>

#include "truth.hpp"

namespace pdeid::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array kSymmetries{Symmetry::none, Symmetry::radial, Symmetry::spherical};

/// From the centre, or from a face without flux, to `radius`.
Axis radius_of(Symmetry symmetry, Centering centering, int intervals, double radius, const Face& rim) {
  const bool cell = centering == Centering::cell;
  const double half = cell ? radius / intervals / 2 : 0;
  return {static_cast<std::size_t>(intervals + (cell ? 0 : 1)),
          half,
          radius - half,
          {},
          rim,
          centering,
          symmetry};
}

/// The even solution of Δu = -u, and its slope.
std::array<double, 2> standing_wave(Symmetry symmetry, double x) {
  if (symmetry == Symmetry::radial) return {std::cyl_bessel_j(0, x), -std::cyl_bessel_j(1, x)};
  if (symmetry == Symmetry::spherical) return {std::sph_bessel(0, x), -std::sph_bessel(1, x)};
  return {std::cos(x), -std::sin(x)};
}

double law(double u) {
  return 4 * u * (1 - u) * (u + 0.3);
}

constexpr double kMediumDiffusion = 0.003;

/// Noisy cell-centred data on the unit radius, by explicit steps on finite volumes five times as fine.
Problem observed(Symmetry symmetry, double transfer) {
  constexpr int kSamples = 64;
  constexpr int kCells = 5 * kSamples;
  constexpr int kFrames = 21;
  constexpr int kStepsBetweenFrames = 400;
  constexpr double kStep = 1.0 / (kFrames - 1) / kStepsBetweenFrames;
  constexpr double kOutside = 0.3;
  const int power = static_cast<int>(symmetry);
  std::vector<double> u;
  std::vector<double> areas;
  std::vector<double> volumes;
  for (int i = 0; i < kCells; ++i) {
    const double x = (i + 0.5) / kCells;
    u.push_back(0.45 + 0.25 * std::cos(3 * pi * x) + 0.15 * std::cos(7 * pi * x));
    areas.push_back(std::pow(i + 1, power));
    volumes.push_back((std::pow(i + 1, power + 1) - std::pow(i, power + 1)) / (power + 1));
  }
  const auto advance = [&] {
    double inflow = 0;
    for (int i = 0; i < kCells; ++i) {
      const double fall =
          i + 1 < kCells ? u[i] - u[i + 1] : (u[i] - kOutside) * transfer / (kCells + transfer / 2);
      const double outflow = kMediumDiffusion * kCells * kCells * areas[i] * fall;
      u[i] += kStep * ((inflow - outflow) / volumes[i] + law(u[i]));
      inflow = outflow;
    }
  };
  // This lets the rim's layer form, which the samples could not resolve at first.
  for (int n = 0; n < 4 * kStepsBetweenFrames; ++n) advance();
  Experiment experiment{.data = {{.shape = {kFrames, kSamples}}}};
  Noise noise(1);
  for (int frame = 0; frame < kFrames; ++frame) {
    experiment.times.push_back(frame / (kFrames - 1.0));
    for (int i = 2; i < kCells; i += 5) experiment.data[0].values.push_back(u[i] + 0.003 * noise());
    for (int n = 0; n < kStepsBetweenFrames; ++n) advance();
  }
  return {.axes = {radius_of(symmetry, Centering::cell, kSamples, 1,
                             {Boundary::robin, transfer * kOutside, transfer})},
          .model = {.diffusion = Unknown{}},
          .experiments = {experiment}};
}

class Geometry : public OnDevice {
 protected:
  /// Returns the operator's applications.
  static double expect_recovered(const Problem& problem, Method method, double tolerance) {
    const Result result = fit(problem, defaults(method));
    EXPECT_TRUE(result.summary.converged) << result.summary.explanation;
    std::vector<double> found;
    std::vector<double> wanted;
    for (int percent = 20; percent <= 90; ++percent) {
      found.push_back(result.network(percent / 100.0));
      wanted.push_back(law(percent / 100.0));
    }
    EXPECT_LT(relative_distance(found, wanted), tolerance);
    EXPECT_NEAR(result.shared.diffusion.value() / kMediumDiffusion, 1, 2 * tolerance);
    return static_cast<double>(result.summary.operator_applications);
  }
};
PDEID_ON_EACH_DEVICE(Geometry);

// The wave's value and slope at the rim give the transfer. The state is positive, so its scaling has an
// offset.
TEST_P(Geometry, StandingWavesDecayWithOrderFour) {
  constexpr double kRadius = 3;
  for (const Symmetry symmetry : kSymmetries) {
    const double first_zero = std::array{pi / 2, 2.404826, pi}[static_cast<int>(symmetry)];
    for (const Centering centering : {Centering::node, Centering::cell}) {
      for (const double share : {0.7, 0.995}) {
        const double k = share * first_zero / kRadius;
        const auto [value, slope] = standing_wave(symmetry, k * kRadius);
        const auto exact = [&](double t, double x, double /*y*/, double /*z*/) {
          return std::exp((0.1 - k * k) * t) * standing_wave(symmetry, k * x)[0];
        };
        const auto error = [&](int intervals) {
          const Axis axis = radius_of(symmetry, centering, intervals, kRadius,
                                      {.kind = Boundary::robin, .transfer = -k * slope / value});
          const Problem problem{.axes = {axis},
                                .model = {.diffusion = 1.0, .initial = Function{exact}},
                                .experiments = {{.times = {0, 1}}}};
          Discretisation settings = defaults().discretisation;
          settings.time_steps = 1000;
          const Array state = simulate(problem, 0, [](double u) { return 0.1 * u; }, settings);
          std::vector<double> wanted;
          for (std::size_t i = 0; i < axis.size; ++i) {
            wanted.push_back(exact(1, axis.first + static_cast<double>(i) * kRadius / intervals, 0, 0));
          }
          return relative_distance({state.values.end() - std::ssize(wanted), state.values.end()}, wanted);
        };
        const double fine = error(14);
        SCOPED_TRACE(testing::Message() << static_cast<int>(symmetry) << " curved directions, centering "
                                        << static_cast<int>(centering) << ", share " << share);
        EXPECT_LT(fine, 2e-4);
        EXPECT_GT(std::log2(error(7) / fine), 3.6);
      }
    }
  }
}

TEST_P(Geometry, AUniformBallFillsAndEmptiesAsItsSeriesSays) {
  // With a transfer of one, the wave numbers are the odd multiples of π / 2.
  const auto term = [](double k) { return 2 / k * std::exp(-0.5 * k * k); };
  const auto expect_series = [&](double start, double outside) {
    const Problem problem{
        .axes = {radius_of(Symmetry::spherical, Centering::node, 40, 1, {Boundary::robin, outside, 1})},
        .model = {.diffusion = 1.0, .initial = start},
        .experiments = {{.times = {0, 0.5}}}};
    const Array state = simulate(problem, 0, [](double /*u*/) { return 0.0; }, defaults().discretisation);
    EXPECT_NEAR(state.values[41], std::lerp(outside, start, term(pi / 2) - term(3 * pi / 2)), 1e-3);
  };
  expect_series(0, 5);
  expect_series(5, 0);
}

TEST_P(Geometry, BothSolversCostAboutWhatTheyDoOnAClosedLine) {
  for (const Method method : {Method::tikhonov, Method::landweber}) {
    const double tolerance = method == Method::tikhonov ? 0.015 : 0.03;
    const double plain = expect_recovered(observed(Symmetry::none, 0), method, tolerance);
    for (const auto& [symmetry, transfer] : {std::pair{Symmetry::none, 1.0},
                                             {Symmetry::none, 1e4},
                                             {Symmetry::radial, 0},
                                             {Symmetry::spherical, 0},
                                             {Symmetry::spherical, 30}}) {
      SCOPED_TRACE(testing::Message()
                   << static_cast<int>(symmetry) << " curved directions, transfer " << transfer);
      EXPECT_LT(expect_recovered(observed(symmetry, transfer), method, tolerance), 2 * plain);
    }
  }
}

TEST_P(Geometry, ACylinderIsRecovered) {
  Problem problem = observed(Symmetry::radial, 10);
  problem.axes.push_back({.size = 7, .last = 0.2});
  Array& data = problem.experiments[0].data[0];
  Array along{.shape = {data.shape[0], data.shape[1], 7}};
  Noise noise(2);
  for (const double value : data.values) {
    for (int j = 0; j < 7; ++j) along.values.push_back(value + 0.01 * noise());
  }
  data = along;
  expect_recovered(problem, Method::tikhonov, 0.03);
}

TEST_P(Geometry, FacesThatADomainDoesNotReachDoNotMatter) {
  constexpr int kSide = 16;
  Problem problem = Truth({.shape = {kSide, kSide}, .frames = 5}).observed(0.01);
  Options options = defaults();
  options.max_iterations = 2;
  const auto fit_within = [&](double centre, const Face& face) {
    problem.domain = Array{.shape = {kSide, kSide}};
    for (int i = 0; i < kSide; ++i) {
      for (int j = 0; j < kSide; ++j)
        problem.domain->values.push_back(std::hypot(i - 7.5, j - centre) < 6 ? 1 : 0);
    }
    for (Axis& axis : problem.axes) {
      axis.low = axis.high = face;
      axis.centering = Centering::node;
    }
    return fit(problem, options);
  };
  const Result closed = fit_within(7.5, {});
  EXPECT_EQ(closed.summary.settings.discretisation.order, 6);
  for (const Face& face :
       {Face{Boundary::dirichlet}, Face{Boundary::dirichlet, 0.7}, Face{Boundary::robin, 0.1, 2}}) {
    const Result result = fit_within(7.5, face);
    EXPECT_EQ(result.reaction.f, closed.reaction.f);
    EXPECT_EQ(result.summary.settings.discretisation.order, 6);
  }
  // This one meets a face, and its wall cuts through the nodes that the face's condition rests on.
  EXPECT_EQ(fit_within(2, {Boundary::dirichlet}).summary.settings.discretisation.order, 2);
}

TEST(BadGeometry, NamesTheCause) {
  const auto expect_refused = [](const char* cause, const std::vector<Axis>& axes) {
    const Problem problem{
        .axes = axes, .model = {.diffusion = 1.0, .initial = 0.0}, .experiments = {{.times = {0, 1}}}};
    EXPECT_THAT([&] { simulate(problem, 0, law); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  };
  const Axis line{.size = 11};
  const Axis disc{.size = 11, .symmetry = Symmetry::radial};
  const Face wraps{Boundary::periodic};
  expect_refused("zero or positive", {{.size = 11, .high = {Boundary::robin, {}, -1}}});
  expect_refused("zero or positive", {{.size = 11, .high = {Boundary::robin, {}, NAN}}});
  expect_refused("not a Robin face", {{.size = 11, .high = {.transfer = 1}}});
  expect_refused("Dirichlet face", {{.size = 11, .high = {Boundary::robin, {}, 1e6}}});
  expect_refused("the limit is 10", {{.size = 5000, .high = {Boundary::robin, {}, 11}}});
  expect_refused("only x", {line, disc});
  expect_refused("two at most", {disc, line, line});
  expect_refused("leaves one", {{.size = 11, .symmetry = Symmetry::spherical}, line});
  expect_refused("the limit is 1200", {{.size = 1201, .symmetry = Symmetry::radial}});
  expect_refused("periodic", {{.size = 11, .low = wraps, .high = wraps, .symmetry = Symmetry::radial}});
  expect_refused("no boundary condition",
                 {{.size = 11, .low = {.value = 1.0}, .symmetry = Symmetry::radial}});
  expect_refused("lies at -1", {{.size = 11, .first = -1, .symmetry = Symmetry::radial}});
  expect_refused("cell-centred", {{.size = 10, .first = 0.05, .last = 0.95, .symmetry = Symmetry::radial}});
}

}  // namespace
}  // namespace pdeid::test
