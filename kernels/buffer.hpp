#pragma once

// Owners of back-end memory. The back end must outlive them.

#include <memory>
#include <span>
#include <vector>

#include "kernels/backend.hpp"

namespace pdeid::kernels {

/// Plain structs or numbers, stored as they are.
template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Backend& backend, std::size_t size)
      : backend_(&backend), size_(size), memory_(backend.allocate(size * sizeof(T))) {}
  Buffer(Backend& backend, const std::vector<T>& values) : Buffer(backend, values.size()) { write(values); }

  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }
  [[nodiscard]] std::size_t size() const { return size_; }

  void write(std::span<const T> values) const {
    backend_->upload(data(), values.data(), values.size_bytes());
  }
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    backend_->download(values.data(), data(), size_ * sizeof(T));
    return values;
  }

 private:
  Backend* backend_ = nullptr;
  std::size_t size_ = 0;
  std::shared_ptr<void> memory_;
};

/// Reals in the working precision, which the host reads and writes as doubles.
class Reals {
 public:
  Reals() = default;
  Reals(Backend& backend, Index size);
  Reals(Backend& backend, std::span<const double> values);

  operator Field() const { return {memory_.get()}; }
  [[nodiscard]] Field from(Index offset) const { return backend_->advance(*this, offset); }
  [[nodiscard]] Index size() const { return size_; }

  void write(std::span<const double> values, Index offset = 0) const;
  [[nodiscard]] std::vector<double> read(Index offset, Index count) const;
  [[nodiscard]] std::vector<double> read() const { return read(0, size_); }
  void read_into(std::span<double> values, Index offset) const;
  /// The values at ascending offsets. Long stretches between them are not read.
  [[nodiscard]] std::vector<double> gather(std::span<const Index> offsets) const;
  void zero(Index offset, Index count) const;
  void zero() const { zero(0, size_); }
  void copy_from(const Reals& other) const;

 private:
  [[nodiscard]] std::size_t bytes(Index count) const {
    return static_cast<std::size_t>(count) * backend_->real_bytes();
  }

  Backend* backend_ = nullptr;
  Index size_ = 0;
  std::shared_ptr<void> memory_;
};

/// Owns a Domain whose group g covers the slices from bounds[g] to bounds[g + 1].
class Partition {
 public:
  Partition() = default;
  /// Cuts the groups into segments of at most `longest` slices.
  Partition(Backend& backend, const Shape& shape, const std::vector<int>& bounds, int longest);
  /// Cuts them as the back end likes.
  Partition(Backend& backend, const Shape& shape, const std::vector<int>& bounds);
  /// The same for groups with gaps between them: each is one of these segments.
  static Partition with_gaps(Backend& backend, const Shape& shape, const std::vector<Segment>& groups);

  operator const Domain&() const { return domain_; }
  [[nodiscard]] const std::vector<Segment>& segments() const { return segments_; }

 private:
  void cut(Backend& backend, const Shape& shape, const std::vector<Segment>& groups, int longest);

  std::vector<Segment> segments_;
  Buffer<Segment> stored_segments_;
  Buffer<int> group_starts_;
  Domain domain_;
};

}  // namespace pdeid::kernels
