#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <cstdlib>
#include <limits>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/cpu/instruction_set.hpp"

namespace pdeid::test {

using kernels::Index;
using kernels::Width;
using Values = std::vector<double>;

constexpr Width kWidths[] = {Width::float32, Width::float64};
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// A test on the back end that its parameter names. Without a GPU those on "cuda" skip, or under
/// PDEID_REQUIRE_GPU fail. "cpu" has the processor's best instruction set, and "avx2" and "portable" those.
class OnBackend : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (instruction_set() > kernels::best_instruction_set()) GTEST_SKIP() << "this processor has no AVX2";
    const std::string obstacle = on_gpu() ? kernels::cuda_obstacle() : "";
    if (obstacle.empty()) return;
    ASSERT_EQ(std::getenv("PDEID_REQUIRE_GPU"), nullptr) << obstacle;
    GTEST_SKIP() << obstacle;
  }

  [[nodiscard]] static bool on_gpu() { return GetParam() == "cuda"; }
  [[nodiscard]] static std::unique_ptr<kernels::Backend> open(Width width) {
    return on_gpu() ? kernels::make_cuda_backend(width) : kernels::make_cpu_backend(width, instruction_set());
  }
  [[nodiscard]] static kernels::InstructionSet instruction_set() {
    if (GetParam() == "portable") return kernels::InstructionSet::portable;
    return GetParam() == "avx2" ? kernels::InstructionSet::avx2 : kernels::best_instruction_set();
  }
  /// For a few dozen operations in a row.
  [[nodiscard]] static double rounding(Width width) { return width == Width::float32 ? 2e-5 : 1e-12; }
  /// A GPU runs float32 transforms in TF32.
  [[nodiscard]] static double transform_rounding(Width width) {
    return on_gpu() && width == Width::float32 ? 3e-3 : rounding(width);
  }
};

#define PDEID_TEST_ON(suite, ...)                                 \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), \
                           [](const auto& named) { return named.param; })

/// Seeded, and exact in float32, so that both precisions get the same numbers.
class Random {
 public:
  double operator()(double lower = -1, double upper = 1) {
    return static_cast<float>(lower + (upper - lower) * std::ldexp(static_cast<double>(engine_()), -32));
  }
  Values values(Index count, double lower = -1, double upper = 1) {
    Values drawn(count);
    for (double& value : drawn) value = (*this)(lower, upper);
    return drawn;
  }

 private:
  std::mt19937 engine_{2024};
};

inline double dot(const Values& x, const Values& y) {
  long double sum = 0;
  for (std::size_t i = 0; i < x.size(); ++i) sum += static_cast<long double>(x[i]) * y.at(i);
  return static_cast<double>(sum);
}

inline Values add(Values x, double factor, const Values& y) {
  for (std::size_t i = 0; i < x.size(); ++i) x[i] += factor * y.at(i);
  return x;
}

/// |got - wanted| / |wanted|. NaN, which passes no comparison, if the sizes differ or `wanted` is all zeros.
inline double relative_error(const Values& got, const Values& wanted) {
  if (got.size() != wanted.size() || dot(wanted, wanted) == 0) return kNan;
  const Values error = add(got, -1, wanted);
  return std::sqrt(dot(error, error) / dot(wanted, wanted));
}

}  // namespace pdeid::test
