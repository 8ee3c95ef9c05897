#pragma once

#include <optional>
#include <ranges>
#include <type_traits>

#include "kernels/buffer.hpp"
#include "model/dense.hpp"
#include "pdeid/result.hpp"

namespace pdeid {

/// A back end's array in its own precision, and the way back from either precision.
Checkpoint::Numbers download(kernels::Backend& backend, const kernels::Reals& reals);
void upload(kernels::Backend& backend, const Checkpoint::Numbers& numbers, const kernels::Reals& reals);

/// Writes a solver's members to a checkpoint or reads them back, by one list of them. A class takes part with
/// a member `persist(Archive&)`, and a plain struct with a free `persist(Archive&, Struct&)`.
class Archive {
 public:
  /// Raise it with any change to what is persisted. Older checkpoints then restart from their unknowns.
  static constexpr double kLayout = 6;

  static Archive writing(kernels::Backend& backend, Checkpoint& checkpoint);
  static Archive reading(kernels::Backend& backend, const Checkpoint& checkpoint);

  [[nodiscard]] bool loads() const { return out_ == nullptr; }

  template <class... Items>
  void operator()(Items&... items) {
    (one(items), ...);
  }

  /// Arrays on the back end must have their size already.
  void contents(const kernels::Reals& reals);
  template <class T>
  void contents(const kernels::Buffer<T>& buffer) {
    std::vector<T> values = buffer.read();
    for (T& value : values) one(value);
    if (loads()) buffer.write(values);
  }

 private:
  explicit Archive(kernels::Backend& backend) : backend_(&backend) {}
  void numbers(std::span<double> values);
  /// A length, which a checkpoint that is read must be long enough for.
  std::size_t length(std::size_t value);

  template <class T>
  void one(T& item) {
    if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
      auto value = static_cast<double>(item);
      numbers({&value, 1});
      item = static_cast<T>(value);
    } else if constexpr (requires { item.rows(); }) {
      const std::size_t size = length(item.size());
      const std::size_t columns = std::max<std::size_t>(length(size > 0 ? item.cols() : 1), 1);
      if (loads()) item.resize(size / columns, columns);
      numbers({item.data(), static_cast<std::size_t>(item.size())});
    } else if constexpr (requires { item.has_value(); }) {
      bool present = item.has_value();
      one(present);
      if (loads()) item = present ? T(std::in_place) : T();
      if (item) one(*item);
    } else if constexpr (std::ranges::range<T>) {
      if constexpr (requires { item.resize(0); }) item.resize(length(item.size()));
      for (auto& element : item) one(element);
    } else if constexpr (requires { item.persist(*this); }) {
      item.persist(*this);
    } else {
      persist(*this, item);
    }
  }

  kernels::Backend* backend_;
  Checkpoint* out_ = nullptr;
  const Checkpoint* in_ = nullptr;
  const std::vector<double>* members_ = nullptr;
  std::vector<double>* written_ = nullptr;
  std::size_t position_ = 0;
  int arrays_ = 0;
};

/// The entry of this name. Throws InputError if there is none.
const Checkpoint::Numbers& entry_of(const Checkpoint& checkpoint, const std::string& name);
const std::vector<double>& values_of(const Checkpoint& checkpoint, const std::string& name);

inline void persist(Archive& archive, Interval& interval) {
  archive(interval.lower, interval.upper);
}
inline void persist(Archive& archive, HiddenLayer& layer) {
  archive(layer.width, layer.activation);
}
inline void persist(Archive& archive, Progress& progress) {
  archive(progress.iteration, progress.misfit, progress.residual);
}

namespace kernels {

inline void persist(Archive& archive, Number& number) {
  archive(number.wide);
  number = number.wide;
}
inline void persist(Archive& archive, StepRule& rule) {
  archive(rule.step, rule.lower, rule.upper);
}
inline void persist(Archive& archive, VariationRule& rule) {
  archive(rule.weight, rule.softness, rule.inverse_step);
}
inline void persist(Archive& archive, IterationState& state) {
  archive(state.iteration, state.steps_since_restart, state.next_checkpoint, state.step_scale, state.momentum,
          state.equation, state.misfit, state.checkpoint_cost);
}

}  // namespace kernels
}  // namespace pdeid
