// The plans through the C functions, against plain loops that follow the formulas in kernels.hpp.

#include <array>
#include <numeric>
#include <type_traits>

#include "tests/c/support.hpp"

namespace pdeid::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

constexpr std::size_t kWeights = 3 + 3 + 6 + 2 + 2 + 1;

/// Three tanh units, two softplus units and the output.
double law(const Values& w, double u) {
  double out = w[16];
  for (int j = 0; j < 2; ++j) {
    double sum = w[12 + j];
    for (int i = 0; i < 3; ++i) sum += w[6 + 3 * j + i] * std::tanh(w[i] * u + w[3 + i]);
    out += w[14 + j] * std::log1p(std::exp(sum));
  }
  return out;
}

template <class Function>
double derivative(const Function& function) {
  constexpr double kStep = 1e-5;
  return (function(kStep) - function(-kStep)) / (2 * kStep);
}

Values moved(Values from, double step, const Values& direction) {
  for (std::size_t i = 0; i < from.size(); ++i) from[i] += step * direction[i];
  return from;
}

double dot(const Values& a, const Values& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The box has a Neumann face at x = 0, a Dirichlet face at x = 2, and a periodic y.
constexpr int kX = 5;
constexpr int kY = 6;
constexpr int kPitch = 8;
constexpr int kSlice = kX * kPitch;
constexpr std::array kTimes{1.0, 1.25, 2.0, 2.5};
constexpr std::size_t kSize = kTimes.size() * kSlice;
constexpr double kDiffusion = 0.05;
constexpr double kKappa = 3 / 1.5;
constexpr double kFaceValue = 0.25;

const char* const kEquation = R"(
grid.t = [1, 1.25, 2, 2.5]
grid.x = { first = 0, last = 2, size = 5 }
grid.y = { first = 0, last = 2, size = 6 }
grid.boundary = { x_low = "neumann", x_high = "dirichlet", y = "periodic" }
grid.boundary_value = { x_high = 0.25 }
model = { diffusion = 0.05, potential = "1 + x", source = "t*y", initial = "x - y", known_sink = "u^3" }
experiment = [{}]
)";

/// Visits the nodes that have an equation, with their offset, position and weight.
template <class Visit>
void for_each_node(const Visit& visit) {
  for (int i = 0; i + 1 < kX; ++i)
    for (int j = 0; j < kY; ++j) visit(i * kPitch + j, 0.5 * i, 0.4 * j, i == 0 ? 0.5 : 1.0);
}

/// Zero at the nodes without an equation.
Values inner(const Values& array) {
  Values kept(kSize, 0.0);
  for (std::size_t first = 0; first < kSize; first += kSlice)
    for_each_node([&](int at, double, double, double) { kept[first + at] = array[first + at]; });
  return kept;
}

double minus_laplacian(const double* u, int at) {
  const int row = at / kPitch * kPitch;
  const int j = at % kPitch;
  return (2 * u[at] - u[row == 0 ? at + kPitch : at - kPitch] - u[at + kPitch]) / (0.5 * 0.5) +
         (2 * u[at] - u[row + (j + 1) % kY] - u[row + (j + kY - 1) % kY]) / (0.4 * 0.4);
}

Values times_b(const Values& slice) {
  Values out(kSlice, 0.0);
  for_each_node([&](int at, double, double, double) {
    out[at] = kDiffusion * minus_laplacian(slice.data(), at) + kKappa * slice[at];
  });
  return out;
}

/// By Richardson's iteration: B's spectrum lies between 2 and 4.1.
Values over_b(const Values& slice) {
  Values x(kSlice, 0.0);
  for (int pass = 0; pass < 40; ++pass) x = moved(x, 1.0 / 3, moved(slice, -1, times_b(x)));
  return x;
}

double weighted(const Values& a, const Values& b) {
  double sum = 0;
  for_each_node([&](int at, double, double, double weight) { sum += weight * a[at] * b[at]; });
  return sum;
}

/// `now` times level n plus `before` times level n - 1.
Values level(const Values& array, std::size_t n, double now = 1, double before = 0) {
  Values out(kSlice, 0.0);
  for_each_node([&](int at, double, double, double) {
    out[at] = now * array[n * kSlice + at] + (n > 0 ? before * array[(n - 1) * kSlice + at] : 0);
  });
  return out;
}

double product_in_w(const Values& a, const Values& b) {
  double sum = weighted(level(a, 0), level(b, 0));
  for (std::size_t n = 1; n < kTimes.size(); ++n)
    sum += (kTimes[n] - kTimes[n - 1]) * weighted(level(a, n), over_b(level(b, n)));
  return sum;
}

double product_in_v(const Values& a, const Values& b) {
  double sum = weighted(level(a, kTimes.size() - 1), level(b, kTimes.size() - 1));
  for (std::size_t n = 1; n < kTimes.size(); ++n) {
    const double step = kTimes[n] - kTimes[n - 1];
    sum += weighted(level(a, n, 1, -1), over_b(level(b, n, 1, -1))) / step +
           weighted(level(a, n, 0.5, 0.5), times_b(level(b, n, 0.5, 0.5))) * step;
  }
  return sum;
}

Values residual(const Values& weights, const Values& u) {
  Values w(kSize, 0.0);
  for_each_node([&](int at, double x, double y, double) {
    const auto rate = [&](std::size_t n) {
      const double value = u[n * kSlice + at];
      return kDiffusion * minus_laplacian(&u[n * kSlice], at) + (1 + x) * value + std::pow(value, 3) -
             law(weights, value) - kTimes[n] * y;
    };
    w[at] = u[at] - (x - y);
    for (std::size_t n = 1; n < kTimes.size(); ++n)
      w[n * kSlice + at] = (u[n * kSlice + at] - u[(n - 1) * kSlice + at]) / (kTimes[n] - kTimes[n - 1]) +
                           (rate(n) + rate(n - 1)) / 2;
  });
  return w;
}

template <class Real>
class Plans : public OnDevice {
 protected:
  static constexpr bool kSingle = std::is_same_v<Real, float>;
  static constexpr double kError = kSingle ? 1e-4 : 1e-7;

  static std::string solver() {
    return std::string(
               "[solver]\norder = 2\nkappa = 3\nnetwork = [3, { width = 2, activation = 'softplus' }]\n") +
           "precision = '" + (kSingle ? "single" : "double") + "'\ndevice = '" + place::device() + "'\n";
  }

  static std::shared_ptr<pdeid_equation_plan> equation_plan() {
    pdeid_equation_plan* plan = nullptr;
    EXPECT_OK(pdeid_equation_plan_create(make_problem(kEquation + solver()).get(), -1.5, 1.5, &plan));
    return {plan, pdeid_equation_plan_destroy};
  }

  /// With rubbish in the padding.
  Values random_state() {
    Values u = random(kSize);
    for (std::size_t n = 0; n < kTimes.size(); ++n)
      std::fill_n(&u[(n + 1) * kSlice - kPitch], kY, kFaceValue);
    return u;
  }
};

using Precisions = testing::Types<float, double>;
TYPED_TEST_SUITE(Plans, Precisions, );

TYPED_TEST(Plans, TheNetworkGivesValuesSlopesAndGradients) {
  pdeid_network_plan* made = nullptr;
  ASSERT_OK(pdeid_network_plan_create(make_problem(this->solver()).get(), &made));
  const std::shared_ptr<pdeid_network_plan> plan(made, pdeid_network_plan_destroy);
  std::size_t weight_count = 0;
  ASSERT_OK(pdeid_network_weight_count(made, &weight_count));
  ASSERT_EQ(weight_count, kWeights);
  const Values parameters = this->random(kWeights);
  const Placed<double> weights(parameters);
  // In place, the same with half of the widest pack, with a ragged end, shorter than before, and misaligned.
  for (const auto& [count, skip] :
       {std::pair<std::size_t, std::size_t>{64, 0}, {24, 0}, {301, 0}, {5, 0}, {16, 1}}) {
    const Values u = this->random(skip + count);
    const Values pull = this->random(skip + count);
    const Placed<TypeParam> in(u), cotangent(pull), values(skip + count), slopes(skip + count);
    const Placed<double> gradient(kWeights);
    ASSERT_OK(pdeid_network_evaluate(made, weights.data(), count, in.data() + skip, values.data() + skip,
                                     slopes.data() + skip));
    ASSERT_OK(pdeid_network_gradient(made, weights.data(), count, in.data() + skip, cotangent.data() + skip,
                                     gradient.data()));
    const Values f = values.read();
    const Values slope = slopes.read();
    const Values change = this->random(kWeights);
    double gain = 0;
    for (std::size_t i = skip; i < u.size(); ++i) {
      EXPECT_NEAR(f[i], law(parameters, u[i]), this->kError);
      EXPECT_NEAR(slope[i], derivative([&](double h) { return law(parameters, u[i] + h); }), this->kError);
      gain += pull[i] * derivative([&](double h) { return law(moved(parameters, h, change), u[i]); });
    }
    EXPECT_NEAR(dot(gradient.read(), change), gain, this->kError);
  }
}

TYPED_TEST(Plans, TheResidualAndItsDerivativesFollowTheirFormulas) {
  const auto plan = this->equation_plan();
  std::array<std::size_t, 3> sizes{};
  ASSERT_OK(pdeid_equation_sizes(plan.get(), &sizes[0], &sizes[1], &sizes[2]));
  ASSERT_THAT(sizes, testing::ElementsAre(kPitch, kSize, kWeights));
  const Placed<TypeParam> out(kSize);
  EXPECT_THAT(refusal(pdeid_equation_linearised(plan.get(), out.data(), out.data())),
              HasSubstr("residual first"));

  for (int run = 0; run < 2; ++run) {
    const Values weights = this->random(kWeights);
    const Values u = this->random_state();
    ASSERT_OK(pdeid_equation_residual(plan.get(), Placed<double>(weights).data(), Placed<TypeParam>(u).data(),
                                      out.data()));
    EXPECT_THAT(inner(out.read()), Pointwise(DoubleNear(this->kError), residual(weights, u)));

    const Values du = inner(this->random(kSize));
    const Values dw = this->random(kWeights);
    const Values pull = this->random(kSize);
    const auto along = [&](const Values& weight_change, const Values& state_change) {
      return derivative([&](double h) {
        return product_in_w(pull, residual(moved(weights, h, weight_change), moved(u, h, state_change)));
      });
    };
    const double in_state = along(Values(kWeights), du);
    ASSERT_OK(pdeid_equation_linearised(plan.get(), Placed<TypeParam>(du).data(), out.data()));
    EXPECT_NEAR(product_in_w(pull, out.read()), in_state, this->kError);

    const Placed<TypeParam> in_place(pull);
    const Placed<double> weight_gradient(kWeights);
    ASSERT_OK(pdeid_equation_adjoint(plan.get(), in_place.data(), in_place.data(), weight_gradient.data()));
    EXPECT_NEAR(dot(inner(in_place.read()), du), in_state, this->kError);
    EXPECT_NEAR(dot(weight_gradient.read(), dw), along(dw, Values(kSize)), this->kError);
  }
}

TYPED_TEST(Plans, TheRieszMapsAreThoseOfTheNorms) {
  const auto plan = this->equation_plan();
  const Values in = this->random(kSize);
  const Values probe = inner(this->random(kSize));
  const Placed<TypeParam> given(in), out(kSize);
  ASSERT_OK(pdeid_equation_riesz_residual(plan.get(), given.data(), out.data()));
  EXPECT_NEAR(dot(inner(out.read()), probe), product_in_w(in, probe), this->kError);
  ASSERT_OK(pdeid_equation_riesz_state(plan.get(), given.data(), out.data()));
  const bool tf32 = this->kSingle && place::memory() == PDEID_CUDA;
  EXPECT_NEAR(product_in_v(out.read(), probe), dot(in, probe), tf32 ? 1e-2 : this->kError);
}

TYPED_TEST(Plans, RefusalsNameTheCause) {
  const auto complaint = [&](const std::string& from, const std::string& to, double upper = 1) {
    std::string text = kEquation + this->solver();
    pdeid_equation_plan* plan = nullptr;
    const auto problem = make_problem(text.replace(text.find(from), from.size(), to));
    return refusal(pdeid_equation_plan_create(problem.get(), 0, upper, &plan));
  };
  EXPECT_THAT(complaint("precision", "# "), HasSubstr("name the device and the precision"));
  EXPECT_THAT(complaint("network", "# "), HasSubstr("must give a network"));
  EXPECT_THAT(complaint("0.05", "'unknown'"), HasSubstr("known and positive"));
  EXPECT_THAT(complaint("\"1 + x\"", "'unknown'"), HasSubstr("a known potential"));
  EXPECT_THAT(complaint("grid.boundary_value", "# "), HasSubstr("each Dirichlet face"));
  EXPECT_THAT(complaint("[{}]", "[{}, {}]"), HasSubstr("one experiment"));
  EXPECT_THAT(complaint("", "", 0), HasSubstr("must increase"));
  EXPECT_THAT(refusal(pdeid_equation_riesz_state(this->equation_plan().get(), nullptr, nullptr)),
              HasSubstr("null"));
}

}  // namespace
}  // namespace pdeid::test
