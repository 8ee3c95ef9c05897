#include <algorithm>
#include <array>
#include <cstdio>

#include "c/barrier.hpp"
#include "io/result/forward_problem.hpp"
#include "pdeid/pdeid.hpp"

using pdeid::c::given;
using pdeid::c::guarded;
namespace io = pdeid::io;

namespace {

/// Of fixed size, so that reporting an error cannot fail.
thread_local std::array<char, 2048> last_error{};

pdeid::Array view_of(const pdeid_array& array) {
  constexpr std::size_t kMostAxes = 32;
  if (array.rank > kMostAxes) io::reject("the array has {} axes; the limit is {}", array.rank, kMostAxes);
  if (array.element != PDEID_FLOAT64 && array.element != PDEID_FLOAT32)
    io::reject("the element is {}, and not PDEID_FLOAT64 or PDEID_FLOAT32", array.element);
  if (array.memory != PDEID_HOST && array.memory != PDEID_CUDA)
    io::reject("the memory is {}, and not PDEID_HOST or PDEID_CUDA", array.memory);
  pdeid::View view{
      .data = given(array.data, "data"),
      .element = array.element == PDEID_FLOAT32 ? pdeid::Element::float32 : pdeid::Element::float64,
      .memory = array.memory == PDEID_CUDA ? pdeid::Memory::cuda : pdeid::Memory::host};
  if (array.strides != nullptr) view.strides.assign(array.strides, array.strides + array.rank);
  if (array.rank > 0) given(array.shape, "shape");
  return {.shape = {array.shape, array.shape + array.rank}, .view = std::move(view)};
}

}  // namespace

pdeid_status pdeid::c::fail(pdeid_status status, const char* message) noexcept {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

io::ProblemFile pdeid_problem::read(io::Purpose purpose) const {
  io::BoundArrays source = arrays;
  io::ProblemFile file = io::read_problem(root, source, purpose);
  file.options.progress = progress;
  return file;
}

const char* pdeid_version() {
  return PDEID_VERSION;
}

const char* pdeid_last_error() {
  return last_error.data();
}

pdeid_status pdeid_problem_create(const char* toml, pdeid_problem** problem) {
  return pdeid::c::create(problem, [&] { return pdeid_problem{io::Setting::parse(given(toml, "toml"))}; });
}

void pdeid_problem_destroy(pdeid_problem* problem) {
  delete problem;
}

pdeid_status pdeid_problem_bind(pdeid_problem* problem, const char* name, const pdeid_array* array) {
  return guarded(
      [&] { given(problem, "problem")->arrays.bind(given(name, "name"), view_of(*given(array, "array"))); });
}

pdeid_status pdeid_problem_set_stream(pdeid_problem* problem, void* stream) {
  return guarded([&] { given(problem, "problem")->arrays.stream = stream; });
}

pdeid_status pdeid_problem_set_progress(pdeid_problem* problem, pdeid_progress progress, void* context) {
  return guarded([&] {
    given(problem, "problem")->progress = nullptr;
    if (progress == nullptr) return;
    problem->progress = [=](const pdeid::Progress& step) {
      return progress(context, step.iteration, step.misfit, step.residual) == 0;
    };
  });
}

pdeid_status pdeid_check(const pdeid_problem* problem, int64_t* bytes) {
  return guarded([&] {
    const io::ProblemFile file = given(problem, "problem")->read(io::Purpose::fit);
    *given(bytes, "bytes") = pdeid::check(file.problem, file.options);
  });
}

pdeid_status pdeid_simulate(const pdeid_problem* problem, size_t experiment, pdeid_law law, void* context,
                            double* state, size_t count) {
  return guarded([&] {
    given(law, "law");
    given(state, "state");
    const io::ProblemFile file = given(problem, "problem")->read(io::Purpose::simulate);
    if (file.problem.has_joint_law())
      io::reject("this problem's law has several inputs; call pdeid_simulate_joint");
    const pdeid::Array found = pdeid::simulate(
        file.problem, experiment, [&](double u) { return law(context, u); }, file.options.discretisation);
    const pdeid::Array stored = file.layouts[experiment].to_file(found);
    if (stored.values.size() != count)
      io::reject("the state has shape {}, but the count is {}", io::describe(stored.shape), count);
    std::ranges::copy(stored.values, state);
  });
}

pdeid_status pdeid_simulate_joint(const pdeid_problem* problem, size_t experiment, pdeid_joint_law law,
                                  void* context, double* states, size_t count) {
  return guarded([&] {
    given(law, "law");
    given(states, "states");
    const io::ProblemFile file = given(problem, "problem")->read(io::Purpose::simulate);
    const auto reaction = [&](std::span<const double> inputs, std::span<double> f) {
      law(context, inputs.data(), f.data());
    };
    const std::vector<pdeid::Array> found = io::simulate_in_layout(file, experiment, reaction, {});
    if (found.size() * found.front().values.size() != count)
      io::reject("there are {} states of shape {}, but the count is {}", found.size(),
                 io::describe(found.front().shape), count);
    for (const pdeid::Array& state : found) states = std::ranges::copy(state.values, states).out;
  });
}
