// Fits through the C functions. They run on the CPU, wherever the arrays lie.

#include <array>
#include <thread>

#include "pdeid/pdeid.hpp"
#include "tests/c/support.hpp"

namespace pdeid::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::size_t kFrames = 9;
constexpr std::size_t kNodes = 33;

/// Logistic growth from a bump, with noise. The values are exact in float32.
Problem logistic() {
  Problem problem{.axes = {{.size = kNodes, .first = 0, .last = 8}}, .experiments = {{}}};
  problem.model.diffusion = 0.1;
  problem.model.initial = Function{[](double, double x, double, double) { return std::exp(-x * x / 4); }};
  for (std::size_t n = 0; n < kFrames; ++n)
    problem.experiments[0].times.push_back(0.5 * static_cast<double>(n));
  Array data = simulate(problem, 0, [](double u) { return u * (1 - u); }, {.device = Device::cpu});
  std::mt19937 engine(1);
  for (double& value : data.values)
    value = static_cast<float>(value + std::normal_distribution(0.0, 1e-3)(engine));
  problem.model = {};
  problem.experiments[0].data = {data};
  return problem;
}

std::string describe(const std::string& x, const std::string& experiment) {
  return "grid = { t = [0, 4], x = " + x + ", boundary = 'neumann' }\nmodel.diffusion = 'unknown'\n" +
         "solver.device = 'cpu'\n[[experiment]]\n" + experiment;
}

std::shared_ptr<pdeid_result> fit_of(const pdeid_problem* problem) {
  pdeid_result* result = nullptr;
  EXPECT_OK(pdeid_fit(problem, &result));
  return {result, pdeid_result_destroy};
}

double number(const std::shared_ptr<pdeid_result>& result, const char* pointer) {
  double value = -1;
  EXPECT_OK(pdeid_result_number(result.get(), pointer, &value));
  return value;
}

std::string text(const std::shared_ptr<pdeid_result>& result, const char* pointer) {
  const char* value = "";
  EXPECT_OK(pdeid_result_text(result.get(), pointer, &value));
  return value;
}

class Solvers : public OnDevice {
 protected:
  void SetUp() override {
    OnDevice::SetUp();
    if (IsSkipped()) return;
    known = logistic();
    placed.emplace(known.experiments[0].data[0].values);
  }

  [[nodiscard]] std::shared_ptr<pdeid_problem> plain(const std::string& more = "") const {
    const auto problem = make_problem(describe("[0, 8]", "data = '@u'\naxes = 'tx'\n" + more));
    const std::array shape{kFrames, kNodes};
    const pdeid_array array{placed->data(), 2, shape.data(), nullptr, PDEID_FLOAT64, place::memory()};
    EXPECT_OK(pdeid_problem_bind(problem.get(), "u", &array));
    return problem;
  }

  Problem known;
  std::optional<Placed<double>> placed;
};

TEST_F(Solvers, ASystemIsSimulatedFittedAndEvaluated) {
  const std::string system =
      "grid.t = { first = 0, last = 1, size = 9 }\ngrid.x = { first = 0, last = 1, size = 33 }\n"
      "grid.boundary = 'neumann'\nsolver.device = 'cpu'\nmodel = { species = ['a', 'b'], diffusion = 0.01 "
      "}\n[[experiment]]\n";
  const auto truth =
      make_problem(system + "initial = { a = '1 + 0.5*cos(2*pi*x)', b = '1 + 0.5*cos(pi*x)' }");
  const auto law = [](void*, const double* inputs, double* f) {
    f[0] = inputs[1] - inputs[0];
    f[1] = -0.5 * inputs[1];
  };
  Values states(2 * kFrames * kNodes);
  EXPECT_THAT(refusal(pdeid_simulate_joint(truth.get(), 0, law, nullptr, states.data(), 5)),
              HasSubstr("2 states of shape (9, 33)"));
  EXPECT_THAT(refusal(pdeid_simulate_joint(truth.get(), 1, law, nullptr, states.data(), states.size())),
              HasSubstr("no experiment 1"));
  EXPECT_THAT(refusal(pdeid_simulate(
                  truth.get(), 0, [](void*, double u) { return u; }, nullptr, states.data(), states.size())),
              HasSubstr("pdeid_simulate_joint"));
  ASSERT_OK(pdeid_simulate_joint(truth.get(), 0, law, nullptr, states.data(), states.size()));
  EXPECT_NEAR(states.back(), std::exp(-0.5) * (1 - 0.5 * std::exp(-0.01 * M_PI * M_PI)), 1e-4);

  const Values noise = random(states.size(), -1e-3, 1e-3);
  for (std::size_t i = 0; i < states.size(); ++i) states[i] += noise[i];
  const Placed<double> data(states);
  const auto problem = make_problem(system + "data = { a = '@a', b = '@b' }\naxes = 'tx'");
  const std::array shape{kFrames, kNodes};
  pdeid_array array{data.data(), 2, shape.data(), nullptr, PDEID_FLOAT64, place::memory()};
  ASSERT_OK(pdeid_problem_bind(problem.get(), "a", &array));
  array.data = data.data() + kFrames * kNodes;
  ASSERT_OK(pdeid_problem_bind(problem.get(), "b", &array));
  const auto result = fit_of(problem.get());
  EXPECT_EQ(text(result, "/species/1/name"), "b");
  ASSERT_OK(pdeid_result_array(result.get(), "state_0_b", &array));
  EXPECT_NEAR(static_cast<const double*>(array.data)[kFrames * kNodes - 1], states.back(), 3e-3);
  const Values inputs{states[140], states[kFrames * kNodes + 140], states[150],
                      states[kFrames * kNodes + 150]};
  Values f(4);
  ASSERT_OK(pdeid_result_joint_law(result.get(), 0, nullptr, 2, inputs.data(), f.data()));
  EXPECT_THAT(f, testing::Pointwise(testing::DoubleNear(0.02), {inputs[1] - inputs[0], -0.5 * inputs[1],
                                                                inputs[3] - inputs[2], -0.5 * inputs[3]}));
  EXPECT_THAT(refusal(pdeid_result_law(result.get(), 0, nullptr, 1, inputs.data(), f.data(), nullptr)),
              HasSubstr("pdeid_result_joint_law"));
}

TEST_F(Solvers, AStridedArrayGivesTheResultOfCxx) {
  const Result wanted = fit(known, {.discretisation = {.device = Device::cpu}});
  // The same memory in float32, seen as (x, 1, t) with x falling.
  const Placed<float> narrow(known.experiments[0].data[0].values);
  const std::array<std::size_t, 3> shape{kNodes, 1, kFrames};
  const std::array<std::ptrdiff_t, 3> strides{-1, 5, kNodes};
  const pdeid_array data{
      narrow.data() + kNodes - 1, 3, shape.data(), strides.data(), PDEID_FLOAT32, place::memory()};
  auto problem = make_problem(describe("[8, 0]", "data = '@u'\naxes = 'xt'"));
  ASSERT_OK(pdeid_problem_bind(problem.get(), "u", &data));
  std::int64_t bytes = 0;
  ASSERT_OK(pdeid_check(problem.get(), &bytes));
  EXPECT_GT(bytes, kFrames * kNodes * sizeof(float));
  const auto result = fit_of(std::exchange(problem, nullptr).get());

  EXPECT_EQ(number(result, "/diffusion"), wanted.shared.diffusion);
  EXPECT_NEAR(number(result, "/diffusion"), 0.1, 0.005);
  EXPECT_EQ(number(result, "/diffusion_interval/1"), wanted.shared.diffusion_interval.value().upper);
  EXPECT_EQ(number(result, "/converged"), 1);
  EXPECT_TRUE(std::isnan(number(result, "/experiments/0/diffusion")));
  EXPECT_EQ(text(result, "/settings/method"), "tikhonov");
  EXPECT_THAT(text(result, ""), HasSubstr("\"stop_reason\":\"converged\""));

  pdeid_array array{};
  ASSERT_OK(pdeid_result_array(result.get(), "state_0", &array));
  ASSERT_THAT(std::vector(array.shape, array.shape + array.rank), ElementsAre(kNodes, 1, kFrames));
  EXPECT_EQ(static_cast<const double*>(array.data)[(kNodes - 4) * kFrames + 2],
            wanted.experiments[0].state.values[2 * kNodes + 3]);
  ASSERT_OK(pdeid_result_array(result.get(), "reaction", &array));
  EXPECT_EQ(static_cast<const double*>(array.data)[4 * 7 + 3], wanted.reaction.upper.at(7));

  const std::array u{0.25, 0.5, 0.8};
  std::array<double, 3> f{};
  std::array<double, 3> slope{};
  ASSERT_OK(pdeid_result_law(result.get(), 0, nullptr, u.size(), u.data(), f.data(), slope.data()));
  for (std::size_t i = 0; i < u.size(); ++i) {
    EXPECT_NEAR(f[i], wanted.network(u[i]), 1e-10);
    EXPECT_NEAR(slope[i], 1 - 2 * u[i], 0.02);
  }
  const char* network = nullptr;
  ASSERT_OK(pdeid_result_network(result.get(), &network));
  EXPECT_THAT(network, HasSubstr("\"input_scale\""));

  EXPECT_THAT(refusal(pdeid_result_array(result.get(), "state0", &array)),
              HasSubstr("did you mean \"state_0\""));
  EXPECT_THAT(refusal(pdeid_result_number(result.get(), "diffusion", f.data())), HasSubstr("JSON pointer"));
  EXPECT_THAT(refusal(pdeid_result_number(result.get(), "/verdict", f.data())), HasSubstr("is no number"));
  EXPECT_THAT(refusal(pdeid_result_law(result.get(), 1, u.data(), 1, u.data(), f.data(), nullptr)),
              HasSubstr("alpha"));
}

TEST_F(Solvers, ProgressIsReportedAndCancels) {
  const auto problem = plain("initial = 'first_frame'");
  Values misfits;
  ASSERT_OK(pdeid_problem_set_progress(
      problem.get(),
      [](void* context, int, double misfit, double) {
        auto& seen = *static_cast<Values*>(context);
        seen.push_back(misfit);
        return seen.size() == 2 ? 1 : 0;
      },
      &misfits));
  const auto result = fit_of(problem.get());
  ASSERT_EQ(misfits.size(), 2);
  EXPECT_EQ(text(result, "/stop_reason"), "cancelled");
  EXPECT_EQ(number(result, "/history/1/misfit"), misfits[1]);
}

TEST_F(Solvers, SimulatesInTheExperimentsOrderOfAxes) {
  const auto problem = make_problem(R"(
grid = { t = [0, 1], x = [0, 1, 2], boundary = "neumann" }
model = { diffusion = 0, initial = "@start" }
solver.device = "cpu"
experiment = [{ axes = "xt" }])");
  const Placed<float> start(Values{1, 2, 3});
  const std::size_t size = 3;
  const pdeid_array array{start.data(), 1, &size, nullptr, PDEID_FLOAT32, place::memory()};
  ASSERT_OK(pdeid_problem_bind(problem.get(), "start", &array));
  double rate = -std::log(2.0);
  const pdeid_law decay = [](void* context, double u) { return *static_cast<double*>(context) * u; };
  Values state(6);
  ASSERT_OK(pdeid_simulate(problem.get(), 0, decay, &rate, state.data(), state.size()));
  EXPECT_THAT(state, testing::Pointwise(testing::DoubleNear(1e-4), Values{1, 0.5, 2, 1, 3, 1.5}));
  EXPECT_THAT(refusal(pdeid_simulate(problem.get(), 0, decay, &rate, state.data(), 5)),
              HasSubstr("shape (3, 2)"));
  EXPECT_THAT(refusal(pdeid_simulate(problem.get(), 1, decay, &rate, state.data(), 6)),
              HasSubstr("no experiment 1"));
  const pdeid_law throwing = [](void*, double) -> double { throw 1; };
  EXPECT_EQ(pdeid_simulate(problem.get(), 0, throwing, nullptr, state.data(), 6), PDEID_FAILURE);
  const pdeid_law greedy = [](void*, double) -> double { throw std::bad_alloc(); };
  EXPECT_EQ(pdeid_simulate(problem.get(), 0, greedy, nullptr, state.data(), 6), PDEID_OUT_OF_MEMORY);
}

TEST_F(Solvers, BadInputIsNamedAndLeavesNoHandle) {
  const auto good = plain();
  pdeid_problem* problem = good.get();
  EXPECT_THAT(refusal(pdeid_problem_create("[grid", &problem)), HasSubstr("line 1: not valid TOML"));
  EXPECT_EQ(problem, nullptr);
  std::string deep;
  for (int i = 0; i < 100'000; ++i) deep += "a.";
  EXPECT_THAT(refusal(pdeid_problem_create((deep + "a = 1").c_str(), &problem)),
              HasSubstr("nests more than"));
  pdeid_result* result = nullptr;
  EXPECT_THAT(refusal(pdeid_fit(nullptr, &result)), HasSubstr("\"problem\" is null"));
  EXPECT_THAT(refusal(pdeid_fit(good.get(), nullptr)), HasSubstr("is null"));
  EXPECT_THAT(refusal(pdeid_fit(plain("mask = '@m'").get(), &result)), HasSubstr("no array is bound to @m"));
  EXPECT_THAT(refusal(pdeid_fit(plain("mask = 'm.npy'").get(), &result)), HasSubstr("no files are read"));
  EXPECT_THAT(refusal(pdeid_fit(plain("nois = 1").get(), &result)), HasSubstr("line 7: experiment[0].nois"));

  const auto bind = [&](std::vector<std::size_t> shape, int element = PDEID_FLOAT64) {
    const pdeid_array array{placed->data(), shape.size(), shape.data(), nullptr, element, place::memory()};
    const pdeid_status status = pdeid_problem_bind(good.get(), "u", &array);
    return refusal(status != PDEID_OK ? status : pdeid_fit(good.get(), &result));
  };
  EXPECT_THAT(bind({3, 3}, 7), HasSubstr("the element is 7"));
  EXPECT_THAT(bind({3, 0}), HasSubstr("is empty"));
  EXPECT_THAT(bind({SIZE_MAX, SIZE_MAX}), HasSubstr("beyond any memory"));
  EXPECT_THAT(bind({3, 3, 3}), HasSubstr("@u has shape (3, 3, 3)"));
  EXPECT_EQ(result, nullptr);
}

TEST_F(Solvers, SeparateHandlesWorkInSeparateThreads) {
  if (place::memory() != PDEID_HOST) GTEST_SKIP() << "the stand-in GPU serves one thread";
  const auto diffusion = [&](int thread) {
    const auto problem = plain("potential = '" + std::to_string(thread) + "*x/100'");
    std::int64_t bytes = 0;
    const std::string key = "thread" + std::to_string(thread);
    EXPECT_EQ(pdeid_check(plain(key + " = 1").get(), &bytes), PDEID_BAD_INPUT);
    const double found = number(fit_of(problem.get()), "/diffusion");
    EXPECT_THAT(pdeid_last_error(), HasSubstr(key));
    return found;
  };
  Values together(3);
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 3; ++i) threads.emplace_back([&, i] { together[i] = diffusion(i); });
  }
  EXPECT_THAT(together, ElementsAre(diffusion(0), diffusion(1), diffusion(2)));
}

}  // namespace
}  // namespace pdeid::test
