#include "kernels/cpu/elementary.hpp"

#include "tests/kernels/support.hpp"

namespace pdeid::test {
namespace {

template <class Real>
void expect_a_few_units_of_rounding() {
  using F = kernels::cpu::PackFunctions<Real, 32>;
  const auto expect_near = [](Real got, long double wanted) {
    EXPECT_LE(std::abs(got - wanted), 4 * std::numeric_limits<Real>::epsilon() * std::abs(wanted));
  };
  for (int step = -3000; step <= 440; ++step) {
    for (const double sign : {-1.0, 1.0}) {
      const auto x = static_cast<Real>(sign * std::exp(step / 100.0));
      SCOPED_TRACE(x);
      const auto pack = typename F::Pack{} + x;
      const long double exact = x;
      expect_near(F::exp(pack)[0], std::exp(exact));
      expect_near(F::expm1(pack)[1], std::expm1(exact));
      expect_near(F::tanh(pack)[2], std::tanh(exact));
      if (x > 0 && x <= 1) expect_near(F::log1p(pack)[3], std::log1p(exact));
    }
  }
  using Limits = std::numeric_limits<Real>;
  const auto extremes = F::tanh(typename F::Pack{Limits::infinity(), -Limits::max(), 0, Limits::quiet_NaN()});
  EXPECT_EQ(extremes[0], 1);
  EXPECT_EQ(extremes[1], -1);
  EXPECT_EQ(extremes[2], 0);
  EXPECT_TRUE(std::isnan(extremes[3]));
}

TEST(PackFunctions, MatchTheStandardOnes) {
  expect_a_few_units_of_rounding<float>();
  expect_a_few_units_of_rounding<double>();
}

}  // namespace
}  // namespace pdeid::test
