#include "kernels/buffer.hpp"

#include <algorithm>

namespace pdeid::kernels {
namespace {

std::vector<Segment> groups_between(const std::vector<int>& bounds) {
  std::vector<Segment> groups;
  for (int group = 0; group + 1 < std::ssize(bounds); ++group)
    groups.push_back({group, bounds[group], bounds[group + 1]});
  return groups;
}

int preferred_length(const Backend& backend, const Shape& shape, const std::vector<Segment>& groups) {
  int slices = 0;
  for (const Segment& group : groups) slices += group.end - group.begin;
  slices = std::max(slices, 1);
  const int segments = backend.segments_for(shape, slices);
  return (slices + segments - 1) / segments;
}

/// Conversions go through a buffer of at most this many values, which stays in the cache.
constexpr Index kMostStaged = 1 << 20;

template <class From, class To>
void convert(const From* from, Index count, To* to) {
#pragma omp parallel for simd if (parallel : count > 1 << 16)
  for (Index i = 0; i < count; ++i) to[i] = static_cast<To>(from[i]);
}

template <class Real>
std::vector<double> gather_from(Backend& backend, Field field, std::span<const Index> offsets) {
  // Reading this many values takes about as long as starting a transfer from a GPU.
  constexpr Index kLongestGap = 1 << 15;
  std::vector<double> values(offsets.size());
  const auto staged = std::make_unique_for_overwrite<Real[]>(kMostStaged);
  for (std::size_t begin = 0, end = 0; begin < offsets.size(); begin = end) {
    const Index first = offsets[begin];
    for (++end; end < offsets.size(); ++end) {
      if (offsets[end] - offsets[end - 1] > kLongestGap || offsets[end] - first >= kMostStaged) break;
    }
    backend.download(staged.get(), backend.advance(field, first).data,
                     (offsets[end - 1] - first + 1) * sizeof(Real));
    for (std::size_t k = begin; k < end; ++k) values[k] = staged[offsets[k] - first];
  }
  return values;
}

}  // namespace

Reals::Reals(Backend& backend, Index size)
    : backend_(&backend), size_(size), memory_(backend.allocate(bytes(size))) {}

Reals::Reals(Backend& backend, std::span<const double> values) : Reals(backend, std::ssize(values)) {
  write(values);
}

void Reals::write(std::span<const double> values, Index offset) const {
  if (backend_->width() == Width::float64) {
    backend_->upload(from(offset).data, values.data(), values.size_bytes());
    return;
  }
  const auto narrow = std::make_unique_for_overwrite<float[]>(std::min(std::ssize(values), kMostStaged));
  for (Index done = 0; done < std::ssize(values); done += kMostStaged) {
    const Index count = std::min(std::ssize(values) - done, kMostStaged);
    convert(&values[done], count, narrow.get());
    backend_->upload(from(offset + done).data, narrow.get(), bytes(count));
  }
}

void Reals::read_into(std::span<double> values, Index offset) const {
  if (backend_->width() == Width::float64) {
    backend_->download(values.data(), from(offset).data, values.size_bytes());
    return;
  }
  const auto narrow = std::make_unique_for_overwrite<float[]>(std::min(std::ssize(values), kMostStaged));
  for (Index done = 0; done < std::ssize(values); done += kMostStaged) {
    const Index count = std::min(std::ssize(values) - done, kMostStaged);
    backend_->download(narrow.get(), from(offset + done).data, bytes(count));
    convert(narrow.get(), count, &values[done]);
  }
}

std::vector<double> Reals::read(Index offset, Index count) const {
  std::vector<double> values(count);
  read_into(values, offset);
  return values;
}

std::vector<double> Reals::gather(std::span<const Index> offsets) const {
  return backend_->width() == Width::float64 ? gather_from<double>(*backend_, *this, offsets)
                                             : gather_from<float>(*backend_, *this, offsets);
}

void Reals::zero(Index offset, Index count) const {
  backend_->zero(from(offset).data, bytes(count));
}

void Reals::copy_from(const Reals& other) const {
  backend_->copy(memory_.get(), other.memory_.get(), bytes(size_));
}

Partition::Partition(Backend& backend, const Shape& shape, const std::vector<int>& bounds, int longest) {
  cut(backend, shape, groups_between(bounds), longest);
}

Partition::Partition(Backend& backend, const Shape& shape, const std::vector<int>& bounds)
    : Partition(with_gaps(backend, shape, groups_between(bounds))) {}

Partition Partition::with_gaps(Backend& backend, const Shape& shape, const std::vector<Segment>& groups) {
  Partition partition;
  partition.cut(backend, shape, groups, preferred_length(backend, shape, groups));
  return partition;
}

void Partition::cut(Backend& backend, const Shape& shape, const std::vector<Segment>& groups, int longest) {
  std::vector<int> starts{0};
  int longest_made = 0;
  for (const Segment& group : groups) {
    const Index length = group.end - group.begin;
    const Index pieces = (length + longest - 1) / longest;
    for (Index piece = 0; piece < pieces; ++piece) {
      const auto edge = [&](Index at) { return group.begin + static_cast<int>(length * at / pieces); };
      segments_.push_back({.group = group.group, .begin = edge(piece), .end = edge(piece + 1)});
      longest_made = std::max(longest_made, edge(piece + 1) - edge(piece));
    }
    starts.push_back(static_cast<int>(segments_.size()));
  }
  stored_segments_ = {backend, segments_};
  group_starts_ = {backend, starts};
  domain_ = {.shape = shape,
             .segments = stored_segments_.data(),
             .group_starts = group_starts_.data(),
             .segment_count = starts.back(),
             .group_count = static_cast<int>(groups.size()),
             .longest_segment = longest_made};
}

}  // namespace pdeid::kernels
