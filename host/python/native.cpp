// The compiled half of the Python package. The problem arrives as TOML, with its arrays bound by name.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "io/formats/array_files.hpp"
#include "io/problem/bound_arrays.hpp"
#include "io/problem/keys.hpp"
#include "io/problem/result_arrays.hpp"
#include "io/problem/setting.hpp"
#include "io/report/report.hpp"
#include "io/result/forward_law.hpp"
#include "io/result/forward_problem.hpp"
#include "io/result/network_json.hpp"
#include "io/result/result_folder.hpp"
#include "io/result/summary_json.hpp"
#include "pdeid/kernels.hpp"
#include "pdeid/pdeid.hpp"

namespace nb = nanobind;

namespace pdeid::python {
namespace {

using Law = io::NamedNetwork;
using Borrowed = nb::ndarray<nb::ro>;
using Numpy = nb::ndarray<nb::numpy, double>;
using Points = nb::ndarray<const double, nb::c_contig, nb::device::cpu>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

struct Fit {
  /// Null if the result was loaded.
  std::shared_ptr<io::ProblemFile> file;
  Result result;
  io::LawNames names;
};

template <class Action>
auto unlocked(const Action& action) {
  const nb::gil_scoped_release released;
  return action();
}

Array view_of(const Borrowed& array) {
  const bool single = array.dtype() == nb::dtype<float>();
  if (!single && array.dtype() != nb::dtype<double>()) io::reject("expected float32 or float64");
  const int device = array.device_type();
  const bool on_gpu = device == nb::device::cuda::value || device == nb::device::cuda_managed::value;
  if (!on_gpu && device != nb::device::cpu::value) io::reject("it lies neither on the host nor on CUDA");
  return {.shape = {array.shape_ptr(), array.shape_ptr() + array.ndim()},
          .view = View{.data = array.data(),
                       .element = single ? Element::float32 : Element::float64,
                       .memory = on_gpu ? Memory::cuda : Memory::host,
                       .strides = {array.stride_ptr(), array.stride_ptr() + array.ndim()},
                       .owner = std::make_shared<Borrowed>(array)}};
}

Numpy to_numpy(Array array) {
  auto kept = std::make_unique<Array>(std::move(array));
  const nb::capsule owner(kept.get(), [](void* held) noexcept { delete static_cast<Array*>(held); });
  Array& owned = *kept.release();
  return {owned.values.data(), owned.shape.size(), owned.shape.data(), owner};
}

std::shared_ptr<io::ProblemFile> read_problem(const std::string& toml,
                                              const std::map<std::string, Borrowed>& arrays,
                                              const std::filesystem::path& path, std::uintptr_t stream,
                                              bool needs_data) {
  io::BoundArrays source(std::make_shared<io::ArrayFiles>(path.parent_path()));
  source.stream = reinterpret_cast<void*>(stream);  // NOLINT(performance-no-int-to-ptr)
  for (const auto& bound : arrays)
    source.bind(bound.first, io::within(bound.first, [&] { return view_of(bound.second); }));
  // The lock stays held, since it alone keeps two threads out of HDF5.
  auto file = std::make_shared<io::ProblemFile>(io::read_problem(
      io::Setting::parse(toml, false), source, needs_data ? io::Purpose::fit : io::Purpose::simulate));
  file->path = path;
  return file;
}

/// An exception from Python, as Ctrl-C raises, cancels the fit and comes back beside its result.
std::pair<Fit, nb::object> run_fit(const std::shared_ptr<io::ProblemFile>& file,
                                   const nb::callable& progress) {
  nb::object raised = nb::none();
  Options options = file->options;
  options.progress = [&](const Progress& step) {
    const nb::gil_scoped_acquire locked;
    if (!raised.is_none()) return false;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      return nb::cast<bool>(progress(step.iteration, step.misfit, step.residual));
    } catch (const nb::python_error& error) {
      raised = nb::borrow(error.value());
      return false;
    }
  };
  Result result = unlocked([&] { return fit(file->problem, options); });
  result.summary.settings.progress = nullptr;
  return {Fit{file, std::move(result), io::law_names(file->problem)}, raised};
}

/// `law` is a learnt one, a formula for each species, or a function that gives a list of their f.
JointLaw law_for(const Problem& problem, const nb::handle& law, const std::vector<double>& alpha) {
  if (nb::isinstance<nb::list>(law)) return io::law_of_formulas(problem, nb::cast<io::Names>(law), alpha);
  if (nb::isinstance<Law>(law)) {
    const auto& [network, names] = nb::cast<const Law&>(law);
    io::require_same_inputs(problem, names);
    return io::law_at(network, network.alpha_layers.empty() ? std::vector<double>() : alpha);
  }
  return [law](std::span<const double> inputs, std::span<double> f) {
    const nb::gil_scoped_acquire locked;
    const auto values = nb::cast<std::vector<double>>(law(std::vector(inputs.begin(), inputs.end())));
    if (values.size() != f.size())
      io::reject("the law gave {} values for {} species", values.size(), f.size());
    std::ranges::copy(values, f.begin());
  };
}

std::vector<Numpy> run_simulation(const io::ProblemFile& file, std::size_t experiment, const nb::handle& law,
                                  const Fit* learnt) {
  io::require_experiment(file.problem, experiment);
  const Result none;
  const Result& found = learnt != nullptr ? learnt->result : none;
  const JointLaw reaction = law_for(file.problem, law, io::alpha_of(file.problem, experiment, found));
  std::vector<Numpy> states;
  for (Array& state : unlocked([&] { return io::simulate_in_layout(file, experiment, reaction, found); }))
    states.push_back(to_numpy(std::move(state)));
  return states;
}

void save(const Fit& fit, const std::filesystem::path& path) {
  // The report draws the data's values.
  io::ProblemFile file = *fit.file;
  Discretisation discretisation = fit.result.summary.settings.discretisation;
  // The caller's stream may be gone by now.
  discretisation.stream = nullptr;
  for (Experiment& experiment : file.problem.experiments)
    for (Array& data : experiment.data)
      if (data.view) data = {data.shape, values_of(data)};
  io::OutputFolder folder = io::open_result_folder(path, io::species_names(file.problem));
  io::write_result(folder, file, fit.result);
  folder.write("report.html", io::render_report(file, fit.result, io::quick_simulator(discretisation)));
  folder.commit();
}

/// From a row of inputs for each point to a row of f.
Numpy evaluate_joint(const Law& law, const Points& rows) {
  if (rows.ndim() != 2 || rows.shape(1) != law.names.inputs.size())
    io::reject("expected rows of {} inputs", law.names.inputs.size());
  const std::size_t count = rows.shape(0);
  Array out{{count, law.names.outputs.size()}, std::vector<double>(count * law.names.outputs.size())};
  if (!law.network.alpha_layers.empty()) io::reject("this law depends on alpha; choose one with `at`");
  unlocked([&] {
    io::evaluate_rows(io::law_at(law.network, {}), law.names, count, rows.data(), out.values.data());
  });
  return to_numpy(std::move(out));
}

Numpy evaluate_law(const Law& law, const Points& u, bool slopes) {
  Array out{{u.shape_ptr(), u.shape_ptr() + u.ndim()}, std::vector<double>(u.size())};
  double* to = out.values.data();
  unlocked([&] { evaluate(law.network, u.size(), u.data(), slopes ? nullptr : to, slopes ? to : nullptr); });
  return to_numpy(std::move(out));
}

}  // namespace
}  // namespace pdeid::python

NB_MODULE(_native, module) {
  using namespace pdeid;
  using namespace pdeid::python;
  module.attr("version") = PDEID_VERSION;
  const nb::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  module.def("keys_of", &io::keys_of);

  nb::class_<Law>(module, "Network")
      .def_prop_ro("inputs", [](const Law& law) { return law.names.inputs; })
      .def_prop_ro("outputs", [](const Law& law) { return law.names.outputs; })
      .def("at", [](const Law& law,
                    const std::vector<double>& alpha) { return Law{law.network.at(alpha), law.names}; })
      .def("evaluate_joint", &evaluate_joint)
      .def("evaluate", &evaluate_law)
      .def("to_json", [](const Law& law) { return io::network_to_json(law.network, law.names); })
      .def_static("from_json", &io::network_from_json);

  nb::class_<Fit>(module, "Fit")
      .def_prop_ro("network", [](const Fit& fit) { return Law{fit.result.network, fit.names}; })
      .def("summary", [](const Fit& fit) { return io::summary_to_json(*fit.file, fit.result); })
      .def("names", [](const Fit& fit) { return io::result_array_names(*fit.file, fit.result); })
      .def("array",
           [](const Fit& fit, const std::string& name) {
             return to_numpy(io::result_array(*fit.file, fit.result, name));
           })
      .def("save", &save, Unlocked())
      .def_static("load", [](const std::filesystem::path& path) {
        io::StoredResult stored = io::read_result(path);
        return Fit{nullptr, std::move(stored.result), std::move(stored.names)};
      });

  nb::class_<io::ProblemFile>(module, "Problem")
      .def_static("read", &read_problem)
      .def(
          "check", [](const io::ProblemFile& file) { return check(file.problem, file.options); }, Unlocked())
      .def_prop_ro("species", [](const io::ProblemFile& file) { return io::species_names(file.problem); })
      .def("fit", &run_fit)
      .def("simulate", &run_simulation, nb::arg("experiment"), nb::arg("law"), nb::arg("learnt").none());
}
