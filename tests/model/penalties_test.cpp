// The stages of the bounds and the penalties, against their definitions written out point by point.

#include <algorithm>
#include <array>
#include <functional>

#include "tests/kernels/support.hpp"

namespace pdeid::test {
namespace {

using kernels::Buffer;
using kernels::Confine;
using kernels::Reals;
using kernels::StepRule;
using Node = std::array<int, 3>;

constexpr int kSlices = 5;

/// Slices of a padded box, in segments of at most two.
struct Stack {
  Stack(kernels::Backend& on, const Node& sizes)
      : backend(on),
        size(sizes),
        shape{sizes[2] > 1 ? 3 : (sizes[1] > 1 ? 2 : 1), {kernels::aligned(sizes[0]), sizes[1], sizes[2]}} {}

  [[nodiscard]] Index at(int slice, const Node& node) const {
    return ((Index{slice} * size[2] + node[2]) * size[1] + node[1]) * shape.extent[0] + node[0];
  }
  void each(const std::function<void(int slice, const Node& node, Index i)>& visit) const {
    for (int n = 0; n < kSlices * size[0] * size[1] * size[2]; ++n) {
      const Node node{n % size[0], n / size[0] % size[1], n / (size[0] * size[1]) % size[2]};
      const int slice = n / (size[0] * size[1] * size[2]);
      visit(slice, node, at(slice, node));
    }
  }
  /// Zero in the padding.
  Values draw(double lower = -1, double upper = 1) {
    Values values(kSlices * shape.points());
    each([&](int /*slice*/, const Node& /*node*/, Index i) { values[i] = random(lower, upper); });
    return values;
  }

  kernels::Backend& backend;
  Node size;
  kernels::Shape shape;
  kernels::Partition domain{backend, shape, {0, kSlices}, 2};
  Buffer<double> sums{backend, 2};
  Random random;
};

class PenaltyStages : public OnBackend {
 protected:
  static void for_each(const std::function<void(Stack& stack, double rounding)>& test) {
    for (const Width width : kWidths) {
      const auto backend = open(width);
      for (const Node& sizes : {Node{37, 1, 1}, Node{16, 5, 1}, Node{3, 4, 3}}) {
        SCOPED_TRACE(sizes[0]);
        Stack stack(*backend, sizes);
        test(stack, rounding(width));
      }
    }
  }
};
PDEID_TEST_ON(PenaltyStages, "cpu", "avx2", "cuda");

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The box of slice 1 excludes the zeros of the padding.
std::vector<StepRule> boxes() {
  return {{2, -0.5, 0.25}, {3, 0.25, kInfinity}, {0, -0.25, 0.25}, {0.5, -kInfinity, 0}, {1, -0.25, 0.5}};
}

TEST_P(PenaltyStages, ConfineGivesTheExcessItsCostAndItsCurvature) {
  for_each([](Stack& s, double rounding) {
    const Values point = s.draw();
    const Values multipliers = s.draw(-0.2, 0.2);
    const Values direction = s.draw();
    const Values before = s.draw();
    Values gradient = before;
    Values curved = before;
    Values next = before;
    Values clipped = before;
    std::array<double, 2> costs{};
    s.each([&](int slice, const Node& /*node*/, Index i) {
      const StepRule box = boxes()[slice];
      if (box.step.wide == 0) return;
      const double moved = point[i] + multipliers[i];
      const double excess = std::max(moved - box.upper.wide, 0.0) + std::min(moved - box.lower.wide, 0.0);
      const double change = excess != 0 ? direction[i] : 0;
      gradient[i] += box.step.wide * excess;
      curved[i] += box.step.wide * change;
      costs[0] += box.step.wide * excess * excess;
      costs[1] += box.step.wide * change * change;
      next[i] = 0.25 * excess;
      clipped[i] = std::clamp(point[i], box.lower.wide, box.upper.wide);
    });
    const auto run = [&](Confine::Task task, bool along) {
      const Buffer rules(s.backend, boxes());
      const std::array<Reals, 5> held{{{s.backend, s.draw(1, 1)},
                                       {s.backend, point},
                                       {s.backend, multipliers},
                                       {s.backend, direction},
                                       {s.backend, before}}};
      s.backend.run(Confine{s.domain, task, rules.data(), 0.25, held[0], held[1], held[2],
                            along ? held[3] : kernels::Field{}, held[4], s.sums.data()});
      return held[4].read();
    };
    for (const bool along : {false, true}) {
      EXPECT_LT(relative_error(run(Confine::Task::differentiate, along), along ? curved : gradient),
                rounding);
      EXPECT_NEAR(s.sums.read()[0] / costs[along ? 1 : 0], 1, rounding);
    }
    EXPECT_LT(relative_error(run(Confine::Task::update, false), next), rounding);
    EXPECT_EQ(run(Confine::Task::clip, false), clipped);
  });
}

TEST_P(PenaltyStages, RestrainHoldsOnlyWhatADescentWouldPushOut) {
  for_each([](Stack& s, double /*rounding*/) {
    Values point = s.draw();
    const Values gradient = s.draw();
    s.each([&](int slice, const Node& /*node*/, Index i) {
      point[i] = std::clamp(point[i], boxes()[slice].lower.wide, boxes()[slice].upper.wide);
    });
    const Buffer rules(s.backend, boxes());
    const Reals points(s.backend, point);
    const Reals restrained(s.backend, gradient);
    const Reals mask(s.backend, gradient);
    s.backend.run(kernels::Restrain{s.domain, rules.data(), points, restrained, mask});
    const std::array found{mask.read(), restrained.read()};
    s.each([&](int slice, const Node& /*node*/, Index i) {
      const double moved = point[i] - 1e-12 * gradient[i];
      const bool inside = moved >= boxes()[slice].lower.wide && moved <= boxes()[slice].upper.wide;
      EXPECT_EQ(found[0][i], inside ? 1 : 0);
      EXPECT_EQ(found[1][i], inside ? gradient[i] : 0);
    });
  });
}

TEST_P(PenaltyStages, ExtremesAreThoseOfEachSegment) {
  for_each([](Stack& s, double /*rounding*/) {
    const Values values = s.draw();
    const Index points = s.shape.points();
    Values wanted;
    for (const kernels::Segment& segment : s.domain.segments()) {
      for (const double sign : {-1, 1}) {
        for (Index i = 0; i < points; ++i) {
          double most = -kInfinity;
          for (int n = segment.begin; n < segment.end; ++n)
            most = std::max(most, sign * values[n * points + i]);
          wanted.push_back(sign * most);
        }
      }
    }
    const Reals in(s.backend, values);
    const Reals out(s.backend, std::ssize(wanted));
    s.backend.run(kernels::Extremes{s.domain, in, out});
    EXPECT_EQ(out.read(), wanted);
  });
}

/// Three levels that are linked in time, a slice without a penalty, and a field.
std::vector<kernels::VariationRule> variations() {
  return {{0.5, 0.25, 3}, {1.5, 0.5, 2}, {1, 0.25, 0}, {0, 1, 0}, {2, 0.125, 0}};
}

double squared_gradient(const Stack& s, const kernels::Lattice& lattice, const Values& v, int slice,
                        const Node& node) {
  const double here = v[s.at(slice, node)];
  const double rate = variations()[slice].inverse_step.wide;
  double sum = rate != 0 ? std::pow(rate * (v[s.at(slice + 1, node)] - here), 2) : 0;
  for (int a = 0; a < 3; ++a) {
    Node next = node;
    next[a] = (node[a] + 1) % s.size[a];
    if (next[a] > 0 || lattice.periodic[a])
      sum += std::pow(lattice.inverse_spacing[a].wide * (v[s.at(slice, next)] - here), 2);
  }
  return sum;
}

TEST_P(PenaltyStages, SteepnessAndFlattenGiveTheTotalVariationItsGradientAndItsMajorant) {
  for_each([](Stack& s, double rounding) {
    const Buffer rules(s.backend, variations());
    for (const int wraps : {0, 0b101, 0b010}) {
      const kernels::Lattice lattice{{s.size[0], s.size[1], s.size[2]},
                                     {(wraps & 1) != 0, (wraps & 2) != 0, (wraps & 4) != 0},
                                     {2, 1.5, 0.75},
                                     rules.data()};
      const Values point = s.draw();
      const Values direction = s.draw();
      const auto variation = [&](double step) {
        const Values moved = add(point, step, direction);
        double sum = 0;
        s.each([&](int slice, const Node& node, Index /*i*/) {
          const auto [weight, softness, rate] = variations()[slice];
          const double steepness = std::sqrt(squared_gradient(s, lattice, moved, slice, node));
          sum += 2 * weight.wide * (std::hypot(softness.wide, steepness) - softness.wide);
        });
        return sum;
      };
      double majorant = 0;
      s.each([&](int slice, const Node& node, Index /*i*/) {
        const auto [weight, softness, rate] = variations()[slice];
        majorant += weight.wide * squared_gradient(s, lattice, direction, slice, node) /
                    std::hypot(softness.wide, std::sqrt(squared_gradient(s, lattice, point, slice, node)));
      });

      const Reals values(s.backend, point);
      const Reals weights(s.backend, Values(point.size()));
      s.backend.run(kernels::Steepness{s.domain, lattice, values, weights, s.sums.data()});
      EXPECT_NEAR(s.sums.read()[0] / variation(0), 1, rounding) << wraps;
      const auto flatten = [&](const Values& of) {
        const Reals out(s.backend, point);
        values.write(of);
        s.backend.run(kernels::Flatten{s.domain, lattice, values, weights, out, s.sums.data()});
        return dot(add(out.read(), -1, point), direction);
      };
      EXPECT_NEAR(flatten(point), (variation(1e-5) - variation(-1e-5)) / 4e-5, (rounding + 1e-8) * majorant);
      EXPECT_NEAR(flatten(direction) / majorant, 1, rounding) << wraps;
      EXPECT_NEAR(s.sums.read()[0] / majorant, 1, rounding) << wraps;
    }
  });
}

TEST_P(PenaltyStages, TimeNormGivesTheBochnerNormAndItsGradient) {
  for_each([](Stack& s, double rounding) {
    // Two experiments.
    const std::vector<kernels::Level> levels{{}, {0.25, 4}, {0.5, 2}, {}, {0.125, 8}};
    const Values eigenvalues = s.draw(0, 9);
    const auto norm = [&](const Values& v) {
      double sum = 0;
      s.each([&](int slice, const Node& node, Index i) {
        const double step = levels[slice].step.wide;
        if (step == 0) return;
        const double b = 1 + eigenvalues[s.at(0, node)];
        const double last = v[s.at(slice - 1, node)];
        sum += 1.5 * step * (std::pow((v[i] - last) / step, 2) / b + b * (v[i] * v[i] + last * last) / 2);
      });
      return sum;
    };
    const Values point = s.draw();
    const Values direction = s.draw();
    const kernels::Partition runs(s.backend, s.shape, {0, 3, kSlices}, kSlices);
    const Buffer stored_levels(s.backend, levels);
    const Buffer stored_runs(s.backend, std::vector<kernels::Run>{{0, 3}, {3, kSlices}});
    const Reals modes(s.backend, eigenvalues);
    const Reals values(s.backend, point);
    s.backend.run(kernels::TimeNorm{
        {runs, stored_levels.data(), stored_runs.data()}, 1.5, modes, values, s.sums.data()});
    EXPECT_NEAR(dot(s.sums.read(), {1, 1}) / norm(point), 1, rounding);
    EXPECT_NEAR(dot(values.read(), direction),
                (norm(add(point, 1, direction)) - norm(add(point, -1, direction))) / 4,
                rounding * norm(point));
  });
}

}  // namespace
}  // namespace pdeid::test
