// The FFT form of a basis against its matrix, and the operators on axes too long for a matrix.

#include "model/space.hpp"
#include "tests/model/scene.hpp"

namespace pdeid::test {
namespace {

using kernels::AxisForm;
using kernels::Shape;
using kernels::Sinusoids;

using LongAxes = OnBackend;
PDEID_TEST_ON(LongAxes, "cpu", "avx2", "portable", "cuda");

std::vector<std::array<End, 2>> all_ends() {
  constexpr End kEnds[] = {End::fixed, End::free, End::value_beyond, End::flux_at_node, End::flux_beyond};
  std::vector<std::array<End, 2>> pairs{{End::periodic, End::periodic}};
  for (const End low : kEnds) {
    for (const End high : kEnds) pairs.push_back({low, high});
  }
  return pairs;
}

/// With the quadrature as weights, and a random profile for each free end.
Sinusoids basis_of(int size, const std::array<End, 2>& ends) {
  const Line line{.size = size, .ends = ends};
  Sinusoids basis = eigenbasis(line, size).vectors;
  for (int i = 0; i < size; ++i) basis.node_weights[i] = line.quadrature(i);
  Random random;
  for (const End end : ends) {
    if (end == End::free) basis.profiles.push_back(random.values(size));
  }
  return basis;
}

/// Random values, padding included, through a recorded transform. Bit a of `by_fft` gives axis a an FFT.
Values transformed(Backend& backend, const std::vector<Sinusoids>& axes, unsigned by_fft, Index slices,
                   bool to_modes, const Values& slice_sizes = {1}) {
  Shape shape{static_cast<int>(axes.size())};
  for (int a = 0; a < shape.dimensions; ++a) shape.extent[a] = axes[a].size();
  shape.extent[0] = kernels::aligned(shape.extent[0]);
  Values values = Random().values(slices * shape.points());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] *= slice_sizes[i / shape.points() % slice_sizes.size()];
  const Reals second(backend, values);
  const Reals first(backend, Values(values.size(), kNan));
  kernels::Transform stage{shape, {.full_precision = true}, to_modes, slices, second, first, second};
  std::vector<kernels::StoredAxis> stored;
  for (int a = 0; a < shape.dimensions; ++a) {
    const AxisForm form = (by_fft >> a) % 2 == 1 ? AxisForm::fourier : AxisForm::dense;
    stored.emplace_back(backend, shape, a, axes[a], form, stage.basis);
  }
  backend.run(stage);
  second.write(values);
  first.write(Values(values.size(), kNan));
  backend.record([&] { backend.run(stage); })();
  return (shape.dimensions == 2 ? second : first).read();
}

void expect_as_dense(Backend& backend, const std::vector<Sinusoids>& axes, unsigned by_fft, Index slices) {
  const auto exact = kernels::make_cpu_backend(Width::float64);
  for (const bool to_modes : {true, false}) {
    const Values got = transformed(backend, axes, by_fft, slices, to_modes);
    const Values wanted = transformed(*exact, axes, 0, slices, to_modes);
    EXPECT_LT(relative_error(got, wanted), backend.width() == Width::float32 ? 1e-6 : 1e-14) << to_modes;
    // Fixed boundary values and the padding must not pick up rounding.
    int stray = 0;
    for (std::size_t i = 0; i < got.size(); ++i) stray += wanted[i] == 0 && got[i] != 0 ? 1 : 0;
    EXPECT_EQ(stray, 0);
  }
}

TEST_P(LongAxes, FftMatchesTheMatrixForEveryPairOfEnds) {
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (const auto& ends : all_ends()) {
      for (const int size : {8, 9, 10, 11, 64, 211, 212}) {
        SCOPED_TRACE(testing::Message() << "ends " << static_cast<int>(ends[0]) << " and "
                                        << static_cast<int>(ends[1]) << ", " << size << " nodes");
        const Sinusoids basis = basis_of(size, ends);
        EXPECT_LE(kernels::fourier_length(basis), 2 * size);
        expect_as_dense(*backend, {basis}, 1, size == 64 ? 75 : 3);
      }
    }
  }
}

TEST_P(LongAxes, FftsAndMatricesMixAlongAllAxes) {
  const auto ends = all_ends();
  for (const Width width : kWidths) {
    const auto backend = open(width);
    for (unsigned k = 0; k < ends.size(); ++k) {
      SCOPED_TRACE(k);
      const Sinusoids x = basis_of(19, ends[(k + 7) % ends.size()]);
      const Sinusoids y = basis_of(37, ends[k]);
      expect_as_dense(*backend, {x, y}, 2 + k % 2, 3);
      expect_as_dense(*backend, {x, basis_of(9, ends[(k + 11) % ends.size()]), basis_of(7, ends[k])},
                      1 + k % 7, 2);
    }
  }
}

TEST_P(LongAxes, ALineIsNotTouchedByLargeOnesOrByNan) {
  constexpr Index kLines = 35;
  const Values sizes{1e-9, 1, 1e9, kNan, 1e-5};
  const auto backend = open(Width::float32);
  const auto exact = kernels::make_cpu_backend(Width::float64);
  const std::vector axes{basis_of(40, {End::value_beyond, End::value_beyond})};
  for (const bool to_modes : {true, false}) {
    const Values got = transformed(*backend, axes, 1, kLines, to_modes, sizes);
    const Values wanted = transformed(*exact, axes, 0, kLines, to_modes, sizes);
    for (Index first = 0; first < std::ssize(got); first += 40) {
      const auto line = [&](const Values& all) {
        return Values(all.begin() + first, all.begin() + first + 40);
      };
      if (std::isnan(wanted[first])) {
        EXPECT_FALSE(std::isfinite(got[first])) << first;
      } else {
        EXPECT_LT(relative_error(line(got), line(wanted)), 1e-6) << first;
      }
    }
  }
}

TEST(CpuLongAxes, StoreNoMoreThanTheEstimate) {
  for (const int size : {100, 5000}) {
    const auto backend = kernels::make_cpu_backend(Width::float32);
    const Sinusoids modes = basis_of(size, {End::free, End::free});
    kernels::Basis basis;
    const kernels::StoredAxis stored(*backend, {1, {kernels::aligned(size), 1, 1}}, 0, modes,
                                     kernels::faster_form(*backend, modes), basis);
    EXPECT_NEAR(static_cast<double>(backend->peak_bytes()) / (sizeof(float) * basis_entries(size)), 1, 0.02);
  }
}

TEST(CpuLongAxes, ThreadsShareOneLargeSlice) {
  expect_as_dense(*kernels::make_cpu_backend(Width::float32),
                  {basis_of(150, {End::free, End::free}), basis_of(131, {End::free, End::flux_at_node})}, 3,
                  1);
}

TEST_P(LongAxes, StencilsWithAddedRowsAreTransposesOfEachOther) {
  constexpr int kNodes = kMostExplicitRows + 13;
  const auto backend = open(Width::float64);
  for (const Box& box : all_boxes()) {
    if (box.dimensions() == 3 || box.order == 2) continue;
    Scene scene(*backend, box, box.dimensions() == 1 ? std::vector{kNodes} : std::vector{7, kNodes});
    scene.op.residuals().write(scene.random_vector());
    scene.op.weigh();
    const Values multipliers = scene.op.multipliers().read();
    const Variables pulled_back = scene.adjoint(scene.op.make_vector());
    const Variables direction = scene.block_directions().front().second;
    EXPECT_NEAR(direction.dot(pulled_back) / dot(scene.linearised(direction), multipliers), 1, 1e-9)
        << box.name();
  }
}

/// Solves (A + shift) u = w in the basis, and applies second differences to u.
TEST_P(LongAxes, ModesInvertSecondDifferences) {
  // The stand-in for cuFFT takes quadratic time.
  const int size = on_gpu() ? kernels::kLongestDenseAxis + 3 : 65537;
  const auto backend = open(Width::float64);
  for (const Faces& faces : kFaces) {
    SCOPED_TRACE(faces.name);
    Problem problem;
    problem.axes = {Box{{faces}}.axis(0, size, 1.0, [](int) { return 0.0; })};
    const Grid grid(problem, {.order = 2});
    const Space space(*backend, grid, 0.01);

    const Line& line = grid.line(0);
    Values right = Random().values(grid.points());
    for (Index i = 0; i < grid.points(); ++i) right[i] *= space.quadrature[i] > 0 ? 1 : 0;
    const double shift = 1e-3 / (line.spacing * line.spacing);
    Values modes = space.residual_basis.read_modes(Reals(*backend, right));
    for (Index k = 0; k < grid.points(); ++k) modes[k] /= space.eigenvalues[k] + shift;
    const Reals solution(*backend, grid.points());
    space.state_basis.from_modes(1, Reals(*backend, modes), solution);

    const Values u = solution.read();
    const auto at = [&](int i) {
      if (line.periodic()) return u[(i + size) % size];
      if (i >= 0 && i < size) return u[i];
      const int side = i < 0 ? 0 : 1;
      const End end = line.ends[side];
      return (end == End::value_beyond ? -1 : 1) * u[line.node(side, end == End::flux_at_node ? 1 : 0)];
    };
    Values applied(u.size());
    for (int i = 0; i < size; ++i) {
      const double second = (2 * u[i] - at(i - 1) - at(i + 1)) / (line.spacing * line.spacing);
      applied[i] = line.quadrature(i) > 0 ? second + shift * u[i] : u[i];
    }
    EXPECT_LT(relative_error(applied, right), 1e-11);
  }
}

}  // namespace
}  // namespace pdeid::test
