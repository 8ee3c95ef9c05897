#include "kernels/stored_axis.hpp"

#include <algorithm>

namespace pdeid::kernels {
namespace {

/// The work of an FFT for each sample, against one of a power of two. It grows with the prime factors, until
/// the libraries turn to a convolution. The figures are fitted to pocketfft.
double relative_work(int length) {
  constexpr double kConvolution = 7;
  double work = 1;
  for (int factor = 2; factor < 256; ++factor) {
    for (; length % factor == 0; length /= factor) work += factor > 5 ? factor / 14.0 : 0;
  }
  return length > 1 ? kConvolution : std::min(work, kConvolution);
}

/// Whether each mode is symmetric or antisymmetric about the middle.
bool is_mirrored(const Sinusoids& basis) {
  return std::ranges::all_of(basis.modes, [&](const Sinusoids::Mode& mode) {
    return (basis.size() - 1 + basis.origin) * mode.half_cycles % basis.period == 0;
  });
}

}  // namespace

AxisForm faster_form(const Backend& backend, const Sinusoids& basis) {
  // Of the time at the crossover, this share goes to reading and writing the lines.
  constexpr double kMoving = 0.4;
  const double size = basis.size();
  if (size >= kLongestDenseAxis) return AxisForm::fourier;
  const int crossover = backend.fourier_crossover(is_mirrored(basis));
  if (size < crossover) return AxisForm::dense;
  const int length = fourier_length(basis);
  const double work = kMoving + (1 - kMoving) * relative_work(length) * length / size;
  return size >= crossover * work ? AxisForm::fourier : AxisForm::dense;
}

StoredAxis::StoredAxis(Backend& backend, const Shape& shape, int axis, const Sinusoids& modes, AxisForm form,
                       Basis& basis) {
  const int extent = shape.extent[axis];
  if (form == AxisForm::dense) {
    basis.pitch[axis] = aligned(extent);
    basis.vectors[axis] = matrix_ = {backend, dense_matrix(modes, aligned(extent))};
    packed_ = backend.pack(shape, basis, axis, modes.size());
    basis.packed[axis] = packed_.get();
    return;
  }
  const int profiles = static_cast<int>(modes.profiles.size());
  std::vector<double> columns(Index{extent} * profiles);
  for (Index at = 0; at < Index{modes.size()} * profiles; ++at) {
    columns[at] = modes.profiles[at % profiles][at / profiles];
  }
  basis.pitch[axis] = profiles;
  basis.vectors[axis] = matrix_ = {backend, columns};
  basis.fourier[axis] = {.length = fourier_length(modes),
                         .to_modes = store_pass(backend, fourier_tables(modes, extent, true)),
                         .from_modes = store_pass(backend, fourier_tables(modes, extent, false)),
                         .modes = static_cast<int>(modes.modes.size())};
}

FourierPass StoredAxis::store_pass(Backend& backend, const FourierTables& tables) {
  const auto store = [&](const std::vector<Blend<double>>& blends) {
    return backend.width() == Width::float32 ? store_blends<float>(backend, blends)
                                             : store_blends<double>(backend, blends);
  };
  return {tables.forward, store(tables.before), store(tables.after)};
}

template <class Real>
const void* StoredAxis::store_blends(Backend& backend, const std::vector<Blend<double>>& blends) {
  std::vector<Blend<Real>> rounded;
  for (const auto& [from, weight] : blends) {
    rounded.push_back({{from[0], from[1]}, {static_cast<Real>(weight[0]), static_cast<Real>(weight[1])}});
  }
  const std::size_t bytes = rounded.size() * sizeof(Blend<Real>);
  void* stored = blends_.emplace_back(backend.allocate(bytes)).get();
  backend.upload(stored, rounded.data(), bytes);
  return stored;
}

}  // namespace pdeid::kernels
