#include "model/space.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "model/line_norm.hpp"

namespace pdeid {
namespace {

using kernels::aligned;

kernels::StencilRow stencil_row(const std::map<int, double>& entries, int row) {
  kernels::StencilRow result;
  double sum = 0;
  double magnitude = 0;
  for (const auto& [column, weight] : entries) {
    sum += weight;
    magnitude += std::abs(weight);
    if (column == row || weight == 0) continue;
    if (result.taps == kernels::kMostTaps) throw std::logic_error("a stencil row has too many taps");
    result.offset[result.taps] = column - row;
    result.weight[result.taps++] = weight;
  }
  result.self = std::abs(sum) > 1e-12 * magnitude ? sum : 0;
  return result;
}

bool is_bulk(const kernels::StencilRow& row, const std::array<double, 3>& bulk) {
  const auto taps = 2 * std::ranges::count_if(bulk, [](double weight) { return weight != 0; });
  for (int tap = 0; tap < row.taps; ++tap) {
    const int distance = std::abs(row.offset[tap]);
    if (distance > 3 || row.weight[tap].wide != bulk[distance - 1]) return false;
  }
  return row.taps == taps && row.self.wide == 0;
}

/// The transpose of `rows` less `subtracted`.
SparseRows transpose(const SparseRows& rows, const SparseRows& subtracted = {}) {
  SparseRows result(rows.size());
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (const auto& [column, weight] : rows[row]) result[column][row] += weight;
    if (subtracted.empty()) continue;
    for (const auto& [column, weight] : subtracted[row]) result[column][row] -= weight;
  }
  return result;
}

Values leading_ones(int count, int size) {
  Values ones(size, 0.0);
  std::fill_n(ones.begin(), count, 1.0);
  return ones;
}

/// Adds a profile that decays from the end, and returns its squared value at the end. Quick changes of the
/// end's value reach less far than the layer, so the profile is narrower. The norms count it as a mode of its
/// own curvature; as a flat one, it would make those changes seem far dearer than they are.
double add_profile(const Line& line, int side, double layer_width, Eigenbasis& basis) {
  const double width = 0.4 * layer_width;
  const double ratio = std::exp(-line.spacing / width);
  Values profile(line.size);
  double norm = 0;
  for (int depth = 0; depth < line.size; ++depth) {
    const double value = std::pow(ratio, depth) * (1 - depth / (line.size - 1.0));
    // The tail is dropped before it reaches the slow, subnormal numbers.
    if (value <= 1e-12) break;
    profile[line.node(side, depth)] = value;
    norm += value * value;
  }
  for (double& value : profile) value /= std::sqrt(norm);
  basis.eigenvalues[basis.modes() + basis.vectors.profiles.size()] =
      1 / (width * width + line.spacing * line.spacing / 4);
  basis.vectors.profiles.push_back(std::move(profile));
  return 1 / norm;
}

/// Turns the two ends' profiles into their sum and difference, so that the columns go on alternating in
/// symmetry. The norm treats the two alike, so this rotation leaves the Riesz map as it is.
void pair_profiles(Eigenbasis& basis) {
  const double sign = basis.modes() % 2 == 0 ? 1 : -1;
  std::vector<Values>& pair = basis.vectors.profiles;
  for (std::size_t i = 0; i < pair[0].size(); ++i) {
    const double low = pair[0][i];
    const double high = sign * pair[1][i];
    pair[0][i] = (low + high) / std::numbers::sqrt2;
    pair[1][i] = (low - high) / std::numbers::sqrt2;
  }
}

}  // namespace

void StoredStencil::add_axis(Backend& backend, const SparseRows& rows, const std::array<double, 3>& bulk,
                             int size) {
  const int given = static_cast<int>(rows.size());
  const int middle = given / 2;
  const int added = size - given;
  std::vector<kernels::StencilRow> table;
  for (int row = 0; row < given; ++row) {
    kernels::StencilRow& stored = table.emplace_back(stencil_row(rows[row], row));
    // A tap that wraps round to the other end crosses the added rows.
    for (int& offset : stored.offset) {
      if (std::abs(offset) > middle) offset += offset > 0 ? added : -added;
    }
  }
  int begin = middle;
  int end = begin;
  while (end < given - 2 && end >= 2 && is_bulk(table[end], bulk)) ++end;
  while (begin > 2 && end > begin && is_bulk(table[begin - 1], bulk)) --begin;
  table.erase(table.begin() + begin, table.begin() + end);
  rows_.emplace_back(backend, table);
  stencil_.axes[rows_.size() - 1] = {.rows = rows_.back().data(),
                                     .size = size,
                                     .bulk_begin = begin,
                                     .bulk_end = end + added,
                                     .near = bulk[0],
                                     .far = bulk[1],
                                     .farthest = bulk[2]};
}

double basis_entries(int nodes) {
  // Four tables of blends, two of them twice as long as the line, and two profiles.
  constexpr double kFourierEntries = 6 * 4 + 2;
  return nodes < kernels::kLongestDenseAxis ? std::pow(aligned(nodes), 2) : kFourierEntries * nodes;
}

StoredBasis::StoredBasis(Backend& backend, const Grid& grid, const std::array<kernels::Sinusoids, 3>& axes)
    : backend_(&backend), shape_(grid.shape()) {
  for (int a = 0; a < grid.dimensions(); ++a) {
    const auto form =
        axes[a].tabulated.empty() ? kernels::faster_form(backend, axes[a]) : kernels::AxisForm::dense;
    axes_.emplace_back(backend, shape_, a, axes[a], form, basis_);
  }
}

StoredBasis StoredBasis::in_full_precision() const {
  StoredBasis copy = *this;
  copy.basis_.full_precision = true;
  return copy;
}

Field StoredBasis::to_modes(Index slices, Field in, Field scratch, Field out) const {
  backend_->run(kernels::Transform{.shape = shape_,
                                   .basis = basis_,
                                   .to_modes = true,
                                   .slices = slices,
                                   .in = in,
                                   .first = scratch,
                                   .second = out});
  return odd() ? scratch : out;
}

void StoredBasis::from_modes(Index slices, Field scratch, Field out) const {
  const Field modes = odd() ? scratch : out;
  backend_->run(kernels::Transform{.shape = shape_,
                                   .basis = basis_,
                                   .to_modes = false,
                                   .slices = slices,
                                   .in = modes,
                                   .first = spare(scratch, out),
                                   .second = modes});
}

Values StoredBasis::read_modes(Field slice) const {
  const Reals scratch(*backend_, shape_.points());
  const Reals out(*backend_, shape_.points());
  in_full_precision().to_modes(1, slice, scratch, out);
  return (odd() ? scratch : out).read();
}

Space::Space(Backend& backend, const Grid& grid, double layer_width) {
  std::array<Values, 3> weights;
  std::array<Values, 3> spectra;
  std::array<Values, 3> live;
  std::array<Values, 3> on_faces;
  std::array<Values, 3> modes_on_faces;
  std::array<kernels::Sinusoids, 3> residual_axes;
  std::array<kernels::Sinusoids, 3> state_axes;
  for (int a = 0; a < grid.dimensions(); ++a) {
    const Line& line = grid.line(a);
    const LineOperator rows = line_operator(line);
    laplacian.add_axis(backend, rows.rows, rows.bulk, line.size);
    transposed.add_axis(backend, transpose(rows.rows), rows.bulk, line.size);
    LineNorm norm = line_norm(line, layer_width);
    face_terms.add_axis(backend, transpose(rows.rows, norm.matrix), {}, line.size);

    const int pitch = aligned(line.size);
    Eigenbasis& basis = norm.basis;
    weights[a] = std::move(norm.quadrature);
    residual_axes[a] = basis.vectors;
    residual_axes[a].node_weights.assign(weights[a].begin(), weights[a].begin() + line.size);
    live[a] = leading_ones(basis.modes(), pitch);
    on_faces[a] = modes_on_faces[a] = Values(pitch, 0.0);
    for (int side = 0, column = basis.modes(); side < 2; ++side) {
      if (line.ends[side] != End::free) continue;
      on_faces[a][line.node(side, 0)] = 1;
      modes_on_faces[a][column++] = add_profile(line, side, layer_width, basis);
    }
    if (basis.vectors.profiles.size() == 2) pair_profiles(basis);
    spectra[a] = std::move(basis.eigenvalues);
    state_axes[a] = std::move(basis.vectors);
  }
  residual_basis = {backend, grid, residual_axes};
  state_basis = state_axes == residual_axes ? residual_basis : StoredBasis(backend, grid, state_axes);
  quadrature = grid.outer_product(weights);
  eigenvalues = grid.outer_sum(spectra);
  live_modes = grid.outer_product(live);
  free_nodes = grid.outer_sum(on_faces);
  free_modes = grid.outer_sum(modes_on_faces);
}

FieldSpace::FieldSpace(Backend& backend, const Grid& grid) {
  std::array<kernels::Sinusoids, 3> axes;
  std::array<Values, 3> spectra;
  std::array<Values, 3> live;
  for (int a = 0; a < grid.dimensions(); ++a) {
    Line line = grid.line(a);
    if (!line.periodic()) line.ends = {End::flux_beyond, End::flux_beyond};
    Eigenbasis modes = eigenbasis(line, aligned(line.size));
    live[a] = leading_ones(modes.modes(), aligned(line.size));
    axes[a] = std::move(modes.vectors);
    spectra[a] = std::move(modes.eigenvalues);
  }
  // A penalty's weights span many orders of magnitude, and the largest would multiply TF32's rounding.
  basis = StoredBasis(backend, grid, axes).in_full_precision();
  eigenvalues = grid.outer_sum(spectra);
  live_modes = grid.outer_product(live);
}

}  // namespace pdeid
