#include "kernels/cpu/packed_axis.hpp"
#include "tests/kernels/support.hpp"

namespace pdeid::test {
namespace {

using namespace kernels;

using Transforms = OnBackend;
PDEID_TEST_ON(Transforms, "cpu", "avx2", "portable", "cuda");

int padded(int size) {
  return (size + kRowAlignment - 1) / kRowAlignment * kRowAlignment;
}

Values naive_transform(const Shape& shape, int axis, const Values& matrix, int pitch, bool to_modes,
                       const Values& in) {
  Values out(in.size());
  const Index stride = shape.stride(axis);
  for (Index at = 0; at < std::ssize(in); ++at) {
    const Index i = at / stride % shape.extent[axis];
    for (Index k = 0; k < shape.extent[axis]; ++k) {
      out[at] += matrix[to_modes ? k * pitch + i : i * pitch + k] * in[at + (k - i) * stride];
    }
  }
  return out;
}

/// Zero beyond `size`. If `mirrored`, its columns are symmetric and antisymmetric in turn.
Values random_matrix(Random& random, int size, int pitch, bool mirrored) {
  Values matrix(Index{pitch} * pitch);
  for (int node = 0; node < size; ++node) {
    for (int mode = 0; mode < size; ++mode) {
      const double value = random();
      matrix[node * pitch + mode] += value;
      if (mirrored) matrix[(size - 1 - node) * pitch + mode] += mode % 2 == 0 ? value : -value;
    }
  }
  return matrix;
}

/// The error of a stage on random values. The last axis of three has no symmetry.
double stage_error(Backend& backend, const std::vector<int>& sizes, Index slices, bool to_modes,
                   bool packed) {
  Shape shape{static_cast<int>(sizes.size()), {padded(sizes[0]), 1, 1}};
  for (int axis = 1; axis < shape.dimensions; ++axis) shape.extent[axis] = sizes[axis];
  Random random;
  Values wanted = random.values(slices * shape.points());
  const Reals second(backend, wanted);
  const Reals first(backend, Values(wanted.size(), kNan));
  Transform stage{shape, {}, to_modes, slices, second, first, second};
  std::vector<Reals> matrices;
  std::vector<std::shared_ptr<const PackedAxis>> packs;
  for (int axis = 0; axis < shape.dimensions; ++axis) {
    const int pitch = stage.basis.pitch[axis] = padded(sizes[axis]) + kRowAlignment;
    const Values matrix = random_matrix(random, sizes[axis], pitch, packed && axis < 2);
    stage.basis.vectors[axis] = matrices.emplace_back(backend, matrix);
    if (packed)
      stage.basis.packed[axis] =
          packs.emplace_back(backend.pack(shape, stage.basis, axis, sizes[axis])).get();
    wanted = naive_transform(shape, axis, matrix, pitch, to_modes, wanted);
  }
  backend.run(stage);
  return relative_error((shape.dimensions == 2 ? second : first).read(), wanted);
}

TEST_P(Transforms, TakeEachAxisBothWays) {
  for (const Width width : kWidths) {
    for (const std::vector<int>& sizes : {std::vector{24}, {16, 13}, {7, 17, 5}}) {
      for (const bool to_modes : {true, false}) {
        for (const bool packed : {true, false}) {
          EXPECT_LT(stage_error(*open(width), sizes, 3, to_modes, packed), transform_rounding(width))
              << sizes.size() << " dimensions, to modes " << to_modes << ", packed " << packed;
        }
      }
    }
  }
}

TEST(CpuTransforms, ShareOneLargeSliceOrManySmallOnes) {
  const auto backend = make_cpu_backend(Width::float64);
  for (const bool packed : {true, false}) {
    EXPECT_LT(stage_error(*backend, {29, 26, 23}, 1, true, packed), 1e-12);
    EXPECT_LT(stage_error(*backend, {21, 19}, 97, false, packed), 1e-12);
  }
}

/// The error along one axis of a slice whose other axis has `across` points, done in three parts.
template <class Real>
double tile_error(int vector_bytes, int axis, int size, int across, bool mirrored, bool to_modes) {
  const auto backend = make_cpu_backend(sizeof(Real) == sizeof(float) ? Width::float32 : Width::float64);
  const Shape shape = axis == 0 ? Shape{2, {padded(size), across, 1}} : Shape{2, {padded(across), size, 1}};
  Random random;
  const Values matrix = random_matrix(random, size, padded(size), mirrored);
  const Values values = random.values(shape.points());
  const Reals stored(*backend, matrix);
  const Reals in(*backend, values);
  const Reals out(*backend, Values(values.size(), kNan));
  Basis basis;
  basis.vectors[axis] = stored;
  basis.pitch[axis] = padded(size);
  const PackedAxis packed = cpu::pack_axis<Real>(shape, basis, axis, size, vector_bytes);
  if (size >= 16) {
    EXPECT_EQ(packed.folded, mirrored);
  }
  PackedAxis::Memory scratch(cpu::axis_scratch_lines(shape.extent[axis]));
  for (int part = 0; part < 3; ++part) {
    cpu::transform_axis<Real>(packed, {to_modes, shape.points(), in, out, part, 3}, scratch.data());
  }
  return relative_error(out.read(), naive_transform(shape, axis, matrix, padded(size), to_modes, values));
}

TEST(CpuTransforms, TilesCoverEverySizeWithEachVectorWidth) {
  if (best_instruction_set() == InstructionSet::portable) GTEST_SKIP() << "this processor has no AVX2";
  for (int bytes = 32; bytes <= cpu::pack_bytes(best_instruction_set()); bytes *= 2) {
    for (int size = 2; size <= 67; ++size) {
      for (int variant = 0; variant < 8; ++variant) {
        SCOPED_TRACE(testing::Message() << bytes << " bytes, size " << size << ", variant " << variant);
        const int axis = variant % 2;
        const bool mirrored = variant / 2 % 2 == 1;
        const bool to_modes = variant / 4 == 1;
        const int across = 1 + size * 37 % 83;
        EXPECT_LT(tile_error<float>(bytes, axis, size, across, mirrored, to_modes), 2e-6);
        EXPECT_LT(tile_error<double>(bytes, axis, size, across, mirrored, to_modes), 1e-14);
      }
    }
  }
}

}  // namespace
}  // namespace pdeid::test
