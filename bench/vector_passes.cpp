#include <algorithm>

#include "bench/pass_bench.hpp"

namespace pdeid::bench {
namespace {

Pass update(const Owner& b) {
  const Buffer state(b->backend, std::vector{kernels::IterationState{}});
  const Buffer rules(b->backend, std::vector(b->op.slices(), kernels::StepRule{0.25, -1e6, 1e6}));
  const double before = b->at(b->levels);
  Pass pass = recorded(b, 5, [b, state, rules] {
    b->backend.run(
        kernels::Update{b->op.vector_domain(), state.data(), rules.data(), b->state, b->levels, b->spare});
  });
  expect("the step", b->at(b->levels), 0.75 * before, kRounding);
  return pass;
}

Pass combine(const Owner& b) {
  Pass pass =
      recorded(b, 3, kernels::Combine{b->op.vector_domain(), 2.0, b->levels, 3.0, b->state, b->spare});
  expect("the combination", b->at(b->spare), 5 * b->at(b->levels), kRounding);
  return pass;
}

Pass product(const Owner& b) {
  Pass pass =
      recorded(b, 2,
               kernels::Product{
                   .domain = b->op.vector_domain(), .x = b->levels, .y = b->state, .sums = b->sum.data()});
  double wanted = 0;
  for (int level = 0; level < b->op.levels(); ++level) {
    wanted += to_vector(b->op.read_slice(b->levels, level)).squaredNorm();
  }
  expect("the inner product", b->sum.read()[0], wanted, kRounding);
  return pass;
}

Pass project(const Owner& b) {
  const Buffer<double> sums(b->backend, std::size_t{kernels::Project::kSums});
  const kernels::Project stage{
      .domain = b->op.vector_domain(), .x = b->levels, .onto = {b->spare, b->state}, .sums = sums.data()};
  Pass pass = recorded(b, 3, [b, sums, stage] { b->backend.run(stage); });
  expect("the second inner product", sums.read()[1], b->dot(b->levels, b->state), kRounding);
  return pass;
}

Pass sketch(const Owner& b) {
  const kernels::Partition partition(b->backend, b->op.grid().shape(), b->op.level_bounds());
  Pass pass = recorded(b, 2, [b, partition] {
    b->backend.run(kernels::Sketch{
        .timeline = b->op.timeline(partition), .values = b->levels, .weighted = b->state, .out = b->spare});
  });
  // The signs are random, and the smallest grid has few of them.
  expect("the sketch's norm", b->dot(b->spare, b->spare), b->dot(b->levels, b->levels), 0.6);
  return pass;
}

/// A blur of three points along the fastest axis, on every level.
Pass sparse_product(const Owner& b) {
  const auto size = static_cast<int>(b->op.points());
  std::vector<int> starts{0};
  std::vector<int> indices;
  Values weights;
  for (int row = 0; row < size; ++row) {
    for (int column = std::max(row - 1, 0); column <= std::min(row + 1, size - 1); ++column) {
      indices.push_back(column);
      weights.push_back(2 + column - row);
    }
    starts.push_back(static_cast<int>(indices.size()));
  }
  Pass pass = recorded(b, 2,
                       [b, size, rows = Buffer(b->backend, starts), columns = Buffer(b->backend, indices),
                        values = Reals(b->backend, weights)] {
                         b->backend.run(kernels::SparseProduct{.rows = size,
                                                               .columns = size,
                                                               .entries = static_cast<int>(columns.size()),
                                                               .starts = rows.data(),
                                                               .indices = columns.data(),
                                                               .values = values,
                                                               .count = b->op.levels(),
                                                               .in = b->levels,
                                                               .out = b->spare});
                       });
  expect("the blur", b->at(b->spare), b->at(b->levels, -1) + 2 * b->at(b->levels) + 3 * b->at(b->levels, 1),
         kRounding);
  return pass;
}

/// Against data of one, in squares or as counts.
template <bool kCounts>
Pass compare(const Owner& b) {
  const Reals ones(b->backend, Values(b->size(), 1.0));
  Pass pass = recorded(b, 4, [b, ones, weights = Reals(b->backend, Values(b->size(), 3.0))] {
    b->backend.run(kernels::Compare{.domain = b->op.level_domain(),
                                    .predicted = b->levels,
                                    .data = ones,
                                    .weights = weights,
                                    .weight = 1.0,
                                    .typical_count = kCounts ? 1.0 : 0.0,
                                    .shifts = ones,
                                    .floor = 0.02,
                                    .out = b->spare,
                                    .sums = b->sum.data()});
  });
  const double u = b->at(b->levels);
  expect("the gradient", b->at(b->spare), 3 * (u - 1) / (kCounts ? u + 1 : 1), kRounding);
  return pass;
}

Pass extremes(const Owner& b) {
  Pass pass = recorded(b, 1, kernels::Extremes{b->op.run_domain(), b->levels, b->spare});
  double greatest = b->at(b->levels);
  for (int n = 0; n < b->op.levels(); ++n)
    greatest = std::max(greatest, b->at(b->levels, (n - 2) * b->op.points()));
  expect("the greatest value", b->at(b->spare, -b->op.points()), greatest, 0);
  return pass;
}

/// Boxes whose upper end is half the value at the probe.
Buffer<kernels::StepRule> boxes(const Bench& b) {
  return {b.backend, std::vector(b.op.slices(), kernels::StepRule{3.0, -1e6, b.at(b.levels) / 2})};
}

Pass confine(const Owner& b) {
  const Reals multipliers(b->backend, Values(b->size(), 0.25));
  Pass pass = recorded(
      b, 4, [b, multipliers, rules = boxes(*b), nodes = Reals(b->backend, Values(b->op.points(), 1.0))] {
        b->backend.run(kernels::Confine{.domain = b->op.level_domain(),
                                        .rules = rules.data(),
                                        .nodes = nodes,
                                        .point = b->levels,
                                        .multipliers = multipliers,
                                        .out = b->spare,
                                        .sums = b->sum.data()});
      });
  expect("the pull", b->at(b->spare), 3 * (b->at(b->levels) / 2 + 0.25), kRounding);
  return pass;
}

Pass restrain(const Owner& b) {
  b->spare.write(Values(b->size(), -1.0));
  Pass pass = recorded(b, 4, [b, rules = boxes(*b)] {
    b->backend.run(
        kernels::Restrain{b->op.level_domain(), rules.data(), b->levels, b->spare, b->op.scratch()});
  });
  const auto free = std::ranges::count_if(b->levels.read(0, b->size()),
                                          [bound = b->at(b->levels) / 2](double u) { return u < bound; });
  expect("the gradient's norm", b->dot(b->spare, b->spare), static_cast<double>(free), kRounding);
  return pass;
}

/// A total variation in space and time, on a lattice of unit spacings. Flatten takes weights of one.
template <bool kFlatten>
Pass variation(const Owner& b) {
  constexpr double kSoftness = 0.01;
  const Grid& grid = b->op.grid();
  std::vector rules(b->op.levels(), kernels::VariationRule{1.0, kSoftness, 1.0});
  rules.back().inverse_step = 0.0;
  const Buffer stored(b->backend, rules);
  kernels::Lattice lattice{.inverse_spacing = {1.0, 1.0, 1.0}, .rules = stored.data()};
  std::vector strides{b->op.points()};
  for (int a = 0; a < grid.dimensions(); ++a) {
    lattice.size[a] = grid.line(a).size;
    strides.push_back(grid.shape().stride(a));
  }
  const Reals weights(b->backend, Values(b->size(), 1.0));
  Pass pass = recorded(b, kFlatten ? 4 : 2, [b, stored, lattice, weights] {
    const kernels::Domain& domain = b->op.level_domain();
    if (kFlatten)
      return b->backend.run(kernels::Flatten{domain, lattice, b->levels, weights, b->spare, b->sum.data()});
    b->backend.run(kernels::Steepness{domain, lattice, b->levels, weights, b->sum.data()});
  });
  double square = kSoftness * kSoftness;
  for (const Index stride : strides) square += std::pow(b->at(b->levels, stride) - b->at(b->levels), 2);
  if (kFlatten) {
    const double energy = b->sum.read()[0];
    expect("the energy", energy, b->dot(b->levels, b->spare), 10 * kRounding);
  } else {
    expect("the weight", b->at(weights), 1 / std::sqrt(square), kRounding);
  }
  return pass;
}

/// It works in place, so each run starts with a copy.
Pass copy_and_time_norm(const Owner& b) {
  Pass pass = recorded(b, 2 + 2, [b, eigenvalues = Reals(b->backend, Values(b->op.points(), 2.0))] {
    b->backend.copy(Field(b->spare).data, Field(b->levels).data, b->bytes());
    b->backend.run(
        kernels::TimeNorm{b->op.timeline(b->op.run_domain()), 1.0, eigenvalues, b->spare, b->sum.data()});
  });
  const double norm = b->sum.read()[0];
  expect("the norm", norm, b->dot(b->levels, b->spare), kRounding);
  return pass;
}

}  // namespace

std::vector<StagePass> vector_passes() {
  return {{"update", update},           {"combine", combine},
          {"product", product},         {"project", project},
          {"sketch", sketch},           {"sparse_product", sparse_product},
          {"compare", compare<false>},  {"compare_counts", compare<true>},
          {"extremes", extremes},       {"confine", confine},
          {"restrain", restrain},       {"steepness", variation<false>},
          {"flatten", variation<true>}, {"copy_and_time_norm", copy_and_time_norm}};
}

}  // namespace pdeid::bench
