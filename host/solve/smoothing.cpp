#include "solve/smoothing.hpp"

#include <array>
#include <numeric>

#include "model/dense.hpp"

namespace pdeid {
namespace {

/// A Gaussian with a peak of one, along one axis.
struct Kernel {
  Index size = 1;
  bool periodic = false;
  /// From the middle outwards.
  Values weights{1.0};
  /// What it makes of a line of ones.
  Values sums{1.0};

  [[nodiscard]] Index reach() const { return std::ssize(weights) - 1; }
  /// Where a position lies on the axis, or -1 if it is off the ends.
  [[nodiscard]] Index place(Index position) const {
    if (position >= 0 && position < size) return position;
    return periodic ? (position + size) % size : -1;
  }
};

Kernel make_kernel(Index size, double width, bool periodic) {
  Kernel kernel{.size = size, .periodic = periodic, .sums = Values(size, 0.0)};
  const Index reach = std::min<Index>(std::lround(std::ceil(3 * width)), (size - 1) / 2);
  for (Index k = 1; k <= reach; ++k)
    kernel.weights.push_back(std::exp(-0.5 * square(static_cast<double>(k) / width)));
  for (Index i = 0; i < size; ++i) {
    for (Index k = -reach; k <= reach; ++k)
      kernel.sums[i] += kernel.place(i + k) < 0 ? 0 : kernel.weights[std::abs(k)];
  }
  return kernel;
}

/// The weighted sum of lines, of which `middle[k]` lies k places from the kernel's middle.
void add_lines(const Kernel& kernel, const double* const* middle, std::span<double> out) {
  const auto add_run = [&]<class Run>(Index at) {
    using Line = Eigen::Map<const Run>;
    Run sum = Line(middle[0] + at);
    for (Index k = 1; k <= kernel.reach(); ++k)
      sum += kernel.weights[k] * (Line(middle[-k] + at) + Line(middle[k] + at));
    Run::Map(&out[at]) = sum;
  };
  // The sums of a run this long stay in registers.
  constexpr int kRun = 16;
  Index at = 0;
  for (; at + kRun <= std::ssize(out); at += kRun) add_run.operator()<Eigen::Array<double, kRun, 1>>(at);
  for (; at < std::ssize(out); ++at) add_run.operator()<Eigen::Array<double, 1, 1>>(at);
}

/// A frame is a stack of sheets, each made of rows. Only a volume has several rows in a sheet, and a line is
/// one sheet.
struct Gaussian {
  Gaussian(const Movie& movie, double width, const std::vector<Axis>& axes) {
    const std::array slower{&sheets, &rows};
    for (int axis = 1; axis < movie.axes(); ++axis) {
      *(axis + 1 == movie.axes() ? &along : slower[axis - 1]) = make_kernel(
          static_cast<Index>(movie.shape[axis]), width, axes[axis - 1].low.kind == Boundary::periodic);
    }
  }
  [[nodiscard]] Index sheet_size() const { return rows.size * along.size; }

  Kernel sheets;
  Kernel rows;
  Kernel along;
};

/// One thread's means to blur sheets.
class SheetBlur {
 public:
  explicit SheetBlur(const Gaussian& gaussian)
      : gaussian_(gaussian),
        zeros_(gaussian.sheet_size(), 0.0),
        sheet_(gaussian.sheet_size()),
        padded_(gaussian.along.size + 2 * gaussian.along.reach(), 0.0) {}

  void operator()(const double* frame, Index sheet, std::span<double> out) {
    const Kernel& along = gaussian_.along;
    const Index reach = along.reach();
    across(gaussian_.sheets, frame, sheet, sheet_);
    for (Index row = 0; row < gaussian_.rows.size; ++row) {
      across(gaussian_.rows, sheet_.data(), row, std::span(padded_).subspan(reach, along.size));
      for (Index k = 0; k < reach && along.periodic; ++k) {
        padded_[k] = padded_[along.size + k];
        padded_[reach + along.size + k] = padded_[reach + k];
      }
      lines_.resize(2 * reach + 1);
      std::iota(lines_.begin(), lines_.end(), padded_.data());
      add_lines(along, &lines_[reach], out.subspan(row * along.size, along.size));
    }
  }

  /// The same of a frame of ones.
  void of_ones(Index sheet, std::span<double> out) const {
    const Values& along = gaussian_.along.sums;
    for (Index row = 0; row < gaussian_.rows.size; ++row) {
      const double factor = gaussian_.sheets.sums[sheet] * gaussian_.rows.sums[row];
      std::ranges::transform(along, &out[row * along.size()], [&](double sum) { return factor * sum; });
    }
  }

 private:
  /// Blurs across a stack of lines, each as long as `out`, at one of them.
  void across(const Kernel& kernel, const double* stack, Index at, std::span<double> out) {
    lines_.clear();
    for (Index k = -kernel.reach(); k <= kernel.reach(); ++k) {
      const Index place = kernel.place(at + k);
      lines_.push_back(place < 0 ? zeros_.data() : stack + place * std::ssize(out));
    }
    add_lines(kernel, &lines_[kernel.reach()], out);
  }

  const Gaussian& gaussian_;
  Values zeros_;
  Values sheet_;
  Values padded_;
  std::vector<const double*> lines_;
};

/// The weighted mean of each sample's neighbours is totals / weights. The sheet begins at sample `first`.
struct Neighbourhoods {
  Index first = 0;
  Values totals;
  Values weights;
};

/// Sums what `visit` returns for the neighbourhoods in these frames, on one sheet in every `step`.
template <class Visit>
double sum_over_sheets(const Samples& samples, const Gaussian& gaussian, std::span<const Index> frames,
                       Index step, Visit visit) {
  const Index size = samples.data.frame_size();
  const Index sheets = parts_of(gaussian.sheets.size, step);
  const bool complete = samples.complete();
  const Index batch =
      complete ? std::ssize(frames) : std::min(samples.data.frames_in_batch(), std::ssize(frames));
  Values totals(complete ? 0 : batch * size);
  Values weights(totals.size());
  double sum = 0;
  for (Index done = 0; done < std::ssize(frames); done += batch) {
    const Index count = std::min(batch, std::ssize(frames) - done);
    for_each_block(complete ? 0 : count * gaussian.sheets.size, gaussian.sheet_size(),
                   [&](Index begin, Index end) {
                     for (Index to = begin * gaussian.sheet_size(); to < end * gaussian.sheet_size();) {
                       Index from = frames[done + to / size] * size + to % size;
                       for (const Index last = to + gaussian.sheet_size(); to < last; ++to, ++from) {
                         const bool seen = !std::isnan(samples.data.values[from]);
                         weights[to] = seen ? samples.weight(from) : 0;
                         totals[to] = seen ? samples.weight(from) * samples.data.values[from] : 0;
                       }
                     }
                   });
    const Values parts = map_blocks(count * sheets, gaussian.sheet_size(), [&](Index begin, Index end) {
      SheetBlur blur(gaussian);
      Neighbourhoods near{.totals = Values(gaussian.sheet_size()), .weights = Values(gaussian.sheet_size())};
      double part = 0;
      for (Index which = begin; which < end; ++which) {
        const Index n = which / sheets;
        const Index sheet = std::min(which % sheets * step + step / 2, gaussian.sheets.size - 1);
        const Index frame_start = frames[done + n] * size;
        near.first = frame_start + sheet * gaussian.sheet_size();
        blur(complete ? &samples.data.values[frame_start] : &totals[n * size], sheet, near.totals);
        complete ? blur.of_ones(sheet, near.weights) : blur(&weights[n * size], sheet, near.weights);
        part += visit(near);
      }
      return part;
    });
    sum = std::accumulate(parts.begin(), parts.end(), sum);
  }
  return sum;
}

/// Wide kernels are dear. Only a long, thin grid needs them: the slopes of its noise would swamp those of the
/// state, and the first D would be far too small.
double widest_kernel(const Movie& movie) {
  const auto longest = static_cast<double>(*std::max_element(movie.shape.begin() + 1, movie.shape.end()));
  return std::max(8.0, longest / 128 * std::sqrt(longest / static_cast<double>(movie.frame_size())));
}

/// Widens the kernel, on a few frames, while Stein's estimate of the smoothed frames' error falls.
double choose_width(const Samples& samples, const std::vector<Axis>& axes) {
  constexpr std::array kWidths{0.0, 0.5, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6, 8.0, 16.0, 32.0, 64.0};
  const Index size = samples.data.frame_size();
  const Index wanted = std::min<Index>(std::max<Index>(kEnoughSamples / 8 / size, 2), samples.data.frames());
  std::vector<Index> frames(wanted);
  for (Index n = 1; n < wanted; ++n) frames[n] = n * (samples.data.frames() - 1) / (wanted - 1);
  const auto risk_of = [&](const Neighbourhoods& near) {
    double risk = 0;
    for (Index i = 0, from = near.first; i < std::ssize(near.totals); ++i, ++from) {
      if (std::isnan(samples.data.values[from]) || samples.weight(from) == 0) continue;
      const double error = near.totals[i] / near.weights[i] - samples.data.values[from];
      risk += samples.weight(from) * (square(error) + 2 * square(samples.noise) / near.weights[i]);
    }
    return risk;
  };

  double best_risk = std::numeric_limits<double>::infinity();
  double best_width = 0;
  for (const double width : kWidths) {
    if (width > widest_kernel(samples.data)) break;
    const double risk = sum_over_sheets(samples, Gaussian(samples.data, width, axes), frames,
                                        sampling_step(wanted * size), risk_of);
    if (!(risk < best_risk)) break;
    best_risk = risk;
    best_width = width;
  }
  return best_width;
}

/// Interpolates linearly across gaps. With `extend`, the outermost values are carried on to the ends. Returns
/// how many gaps it filled.
Index fill_strand(Movie& movie, const Strand& strand, std::span<const double> times, bool extend) {
  const auto position = [&](Index i) { return times.empty() ? static_cast<double>(i) : times[i]; };
  const auto at = [&](Index i) -> double& { return movie.values[strand[i]]; };
  Index filled = 0;
  Index last = -1;
  for (Index i = 0; i < strand.size; ++i) {
    if (std::isnan(at(i))) continue;
    for (Index gap = last + 1; gap < i && (last >= 0 || extend); ++gap, ++filled) {
      at(gap) = last < 0 ? at(i)
                         : std::lerp(at(last), at(i),
                                     (position(gap) - position(last)) / (position(i) - position(last)));
    }
    last = i;
  }
  for (Index gap = last + 1; gap < strand.size && last >= 0 && extend; ++gap, ++filled) at(gap) = at(last);
  return filled;
}

}  // namespace

Index fill_along(Movie& movie, int axis, std::span<const double> times, bool extend) {
  const auto filled =
      map_blocks(movie.strands(axis), static_cast<Index>(movie.shape[axis]), [&](Index begin, Index end) {
        Index count = 0;
        for (Index which = begin; which < end; ++which)
          count += fill_strand(movie, movie.strand(axis, which), times.first(axis == 0 ? times.size() : 0),
                               extend);
        return count;
      });
  return std::reduce(filled.begin(), filled.end());
}

Movie smooth_and_fill(const Samples& samples, const Values& times, const std::vector<Axis>& axes) {
  std::vector<Index> frames(samples.data.frames());
  std::iota(frames.begin(), frames.end(), 0);
  const Gaussian gaussian(samples.data, choose_width(samples, axes), axes);
  Movie smooth = make_movie(samples.data.shape);
  auto gaps =
      static_cast<Index>(sum_over_sheets(samples, gaussian, frames, 1, [&](const Neighbourhoods& near) {
        Index missing = 0;
        for (Index i = 0; i < std::ssize(near.totals); ++i) {
          const double mean = near.weights[i] > 0 ? near.totals[i] / near.weights[i] : kMissing;
          smooth.values[near.first + i] = mean;
          missing += std::isnan(mean) ? 1 : 0;
        }
        return static_cast<double>(missing);
      }));
  for (const bool extend : {false, true}) {
    for (int axis = 0; axis < smooth.axes() && gaps > 0; ++axis)
      gaps -= fill_along(smooth, axis, times, extend);
  }
  return smooth;
}

}  // namespace pdeid
