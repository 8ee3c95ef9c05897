#include "kernels/buffer.hpp"

#include <algorithm>

namespace pdeid::kernels {
namespace {

int preferred_length(const Backend& backend, const Shape& shape, const std::vector<int>& bounds) {
  const int slices = std::max(bounds.back() - bounds.front(), 1);
  const int segments = backend.segments_for(shape, slices);
  return (slices + segments - 1) / segments;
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
  const std::vector<float> narrow(values.begin(), values.end());
  backend_->upload(from(offset).data, narrow.data(), bytes(std::ssize(values)));
}

std::vector<double> Reals::read(Index offset, Index count) const {
  if (backend_->width() == Width::float64) {
    std::vector<double> values(count);
    backend_->download(values.data(), from(offset).data, bytes(count));
    return values;
  }
  std::vector<float> narrow(count);
  backend_->download(narrow.data(), from(offset).data, bytes(count));
  return {narrow.begin(), narrow.end()};
}

void Reals::zero(Index offset, Index count) const {
  backend_->zero(from(offset).data, bytes(count));
}

void Reals::copy_from(const Reals& other) const {
  backend_->copy(memory_.get(), other.memory_.get(), bytes(size_));
}

Partition::Partition(Backend& backend, const Shape& shape, const std::vector<int>& bounds, int longest) {
  std::vector<int> starts{0};
  int longest_made = 0;
  for (int group = 0; group + 1 < std::ssize(bounds); ++group) {
    const Index length = bounds[group + 1] - bounds[group];
    const Index pieces = (length + longest - 1) / longest;
    for (Index piece = 0; piece < pieces; ++piece) {
      const auto cut = [&](Index at) { return bounds[group] + static_cast<int>(length * at / pieces); };
      segments_.push_back({.group = group, .begin = cut(piece), .end = cut(piece + 1)});
      longest_made = std::max(longest_made, cut(piece + 1) - cut(piece));
    }
    starts.push_back(static_cast<int>(segments_.size()));
  }
  stored_segments_ = {backend, segments_};
  group_starts_ = {backend, starts};
  domain_ = {.shape = shape,
             .segments = stored_segments_.data(),
             .group_starts = group_starts_.data(),
             .segment_count = starts.back(),
             .group_count = static_cast<int>(bounds.size()) - 1,
             .longest_segment = longest_made};
}

Partition::Partition(Backend& backend, const Shape& shape, const std::vector<int>& bounds)
    : Partition(backend, shape, bounds, preferred_length(backend, shape, bounds)) {}

}  // namespace pdeid::kernels
