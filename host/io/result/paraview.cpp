#include "io/result/paraview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "io/formats/hdf5_output.hpp"
#include "io/result/result_folder.hpp"

namespace pdeid::io {
namespace {

constexpr std::size_t large_values = 1 << 20;

/// Adds datasets to the HDF5 file, and returns the XDMF elements that refer to them.
class Datasets {
 public:
  Datasets(const std::filesystem::path& path, const std::vector<Axis>& axes)
      : file_(path), name_(path.filename()), axes_(axes) {
    axes_.resize(3, {.size = 1, .last = 0});
    shape_ = {axes_[2].size, axes_[1].size, axes_[0].size};
    frame_.resize(checked_count(shape_));
  }

  std::string mesh() {
    std::string items;
    for (std::size_t a = 0; a < axes_.size(); ++a) {
      const Axis& axis = axes_[a];
      items += item({axis_letters[a + 1]}, {axis.size}, evenly_spaced(axis.first, axis.last, axis.size));
    }
    return fmt::format(
        "        <Topology TopologyType=\"3DRectMesh\" Dimensions=\"{}\"/>\n"
        "        <Geometry GeometryType=\"VXVYVZ\">\n{}        </Geometry>\n",
        fmt::join(shape_, " "), items);
  }

  /// XDMF has x running fastest, and we have z.
  std::string attribute(const std::string& name, const std::string& dataset, const double* values) {
    constexpr std::size_t block = 8;
    const std::size_t nz = shape_[0];
    const std::size_t ny = shape_[1];
    const std::size_t nx = shape_[2];
    for (std::size_t first = 0; first < nx; first += block)
      for (std::size_t y = 0; y < ny; ++y)
        for (std::size_t z = 0; z < nz; ++z)
          for (std::size_t x = first; x < std::min(first + block, nx); ++x)
            frame_[(z * ny + y) * nx + x] = values[(x * ny + y) * nz + z];
    return fmt::format(
        "        <Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Node\">\n{}        </Attribute>\n",
        name, item(dataset, shape_, frame_));
  }

  [[nodiscard]] std::size_t frame_size() const { return frame_.size(); }
  void close() { file_.close(); }

 private:
  std::string item(const std::string& dataset, const Shape& shape, std::span<const double> values) {
    file_.add(dataset, shape, values);
    return fmt::format(
        "          <DataItem Dimensions=\"{}\" NumberType=\"Float\" Precision=\"8\" "
        "Format=\"HDF\">{}:/{}</DataItem>\n",
        fmt::join(shape, " "), name_, dataset);
  }

  Hdf5Output file_;
  std::string name_;
  std::vector<Axis> axes_;
  Shape shape_;
  std::vector<double> frame_;
};

}  // namespace

bool is_large_field(const Array& state) {
  return state.shape.size() > 2 && state.values.size() >= large_values;
}

void write_paraview(OutputFolder& folder, const Problem& problem, const Result& result,
                    std::size_t experiment) {
  const Names species = law_names(problem).outputs;
  const std::size_t first = experiment * species.size();
  const std::vector<double>& times = problem.experiments[first].times;
  std::string grids;
  folder.write_file(fmt::format("fields_{}.h5", experiment), [&](const std::filesystem::path& path) {
    Datasets datasets(path, problem.axes);
    std::string constant = datasets.mesh();
    const auto add = [&](const std::string& name, const std::optional<Array>& field) {
      if (field) constant += datasets.attribute(name, name, field->values.data());
    };
    for (std::size_t s = 0; s < species.size(); ++s) {
      const Estimates& own = result.experiments[first + s].own;
      for (const auto& [name, array] : estimated_fields)
        if (array != &Estimates::diffusion_field)
          add(name + (species.size() > 1 ? "_" + species[s] : ""),
              own.*array ? own.*array : shared_by(result, s).*array);
    }
    add("diffusion_field", result.shared.diffusion_field);
    add("domain", problem.domain);
    for (std::size_t n = 0; n < times.size(); ++n) {
      grids +=
          fmt::format("      <Grid Name=\"frame_{}\" GridType=\"Uniform\">\n        <Time Value=\"{}\"/>\n{}",
                      n, times[n], constant);
      for (std::size_t s = 0; s < species.size(); ++s)
        grids += datasets.attribute(species[s], fmt::format("{}_{}", species[s], n),
                                    &result.experiments[first + s].state.values[n * datasets.frame_size()]);
      grids += "      </Grid>\n";
    }
    datasets.close();
  });
  folder.write(fmt::format("fields_{}.xdmf", experiment),
               "<?xml version=\"1.0\"?>\n<Xdmf Version=\"2.0\">\n  <Domain>\n"
               "    <Grid Name=\"fit\" GridType=\"Collection\" CollectionType=\"Temporal\">\n" +
                   grids + "    </Grid>\n  </Domain>\n</Xdmf>\n");
}

}  // namespace pdeid::io
