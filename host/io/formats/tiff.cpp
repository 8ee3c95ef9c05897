#include <tiffio.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sstream>

#include "io/errors.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/numbers.hpp"

namespace pdeid::io {
namespace {

/// libtiff gives the cause of a failure only to its handler, which takes no context.
thread_local std::string tiff_complaint;

void note_tiff_complaint(const char* /*module*/, const char* format, va_list arguments) {
  std::array<char, 256> message{};
  std::vsnprintf(message.data(), message.size(), format, arguments);
  tiff_complaint = message.data();
}

void require_readable(bool success) {
  const std::string cause = std::exchange(tiff_complaint, "");
  if (!success) reject("the file is damaged, truncated or not a TIFF: {}", cause);
}

template <class T>
T field(TIFF* file, ttag_t tag, T fallback = {}) {
  TIFFGetField(file, tag, &fallback);
  return fallback;
}

struct Page {
  std::size_t height;
  std::size_t width;
  std::size_t samples;
  std::size_t bits;
  std::uint16_t format;

  explicit Page(TIFF* file)
      : height(field<std::uint32_t>(file, TIFFTAG_IMAGELENGTH)),
        width(field<std::uint32_t>(file, TIFFTAG_IMAGEWIDTH)),
        samples(field<std::uint16_t>(file, TIFFTAG_SAMPLESPERPIXEL, 1)),
        bits(field<std::uint16_t>(file, TIFFTAG_BITSPERSAMPLE, 1)),
        format(field<std::uint16_t>(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)) {}

  bool operator==(const Page&) const = default;
};

void decode_row(const unsigned char* stored, const Page& page, std::vector<double>& row) {
  using enum NumberType::Kind;
  if (page.bits == 1) {
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = (stored[i / 8] >> (7 - i % 8)) & 1;
    return;
  }
  if (page.bits % 8 != 0 || page.format < SAMPLEFORMAT_UINT || page.format > SAMPLEFORMAT_IEEEFP)
    reject("pixels of {} bits in sample format {} cannot be read", page.bits, page.format);
  constexpr std::array kinds{unsigned_integer, signed_integer, floating};
  decode(stored, {kinds.at(page.format - SAMPLEFORMAT_UINT), page.bits / 8}, row.size(), row.data());
}

/// Reads one sample of each pixel of the current page. A strip is treated as a tile as wide as the image.
void read_page(TIFF* file, const Page& page, std::uint16_t sample, double* image) {
  const bool tiled = TIFFIsTiled(file) != 0;
  const bool interleaved = field<std::uint16_t>(file, TIFFTAG_PLANARCONFIG) != PLANARCONFIG_SEPARATE;
  const std::size_t width = tiled ? field<std::uint32_t>(file, TIFFTAG_TILEWIDTH) : page.width;
  const std::size_t height = std::min<std::size_t>(
      page.height, field<std::uint32_t>(file, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, UINT32_MAX));
  const std::size_t step = interleaved ? page.samples : 1;
  checked_count({height, width, step});
  const std::size_t row_bytes = (width * step * page.bits + 7) / 8;
  std::vector<unsigned char> block(height * row_bytes);
  std::vector<double> row(width * step);
  for (std::uint32_t top = 0; top < page.height; top += height) {
    const std::size_t rows = std::min(height, page.height - top);
    const auto bytes = static_cast<tmsize_t>(rows * row_bytes);
    for (std::uint32_t left = 0; left < page.width; left += width) {
      require_readable(
          bytes ==
          (tiled ? TIFFReadEncodedTile(file, TIFFComputeTile(file, left, top, 0, sample), block.data(), bytes)
                 : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, top, sample), block.data(), bytes)));
      for (std::size_t y = 0; y < rows; ++y) {
        decode_row(&block[y * row_bytes], page, row);
        for (std::size_t x = 0; x < std::min(width, page.width - left); ++x)
          image[(top + y) * page.width + left + x] = row[x * step + (interleaved ? sample : 0)];
      }
    }
  }
}

struct Stack {
  std::shared_ptr<TIFF> file;
  Page page;
  /// Where each page's directory lies in the file.
  std::vector<std::uint64_t> directories;
  /// ImageJ stores its channels as consecutive pages.
  std::size_t page_channels = 1;
  /// Of one channel.
  Shape shape;

  [[nodiscard]] Array read(std::size_t channel) const {
    Array array{shape, {}};
    array.values.reserve(checked_count(shape));
    for (std::size_t i = channel / page.samples; i < directories.size(); i += page_channels) {
      require_readable(TIFFSetSubDirectory(file.get(), directories[i]) != 0);
      const std::size_t done = array.values.size();
      array.values.resize(done + page.height * page.width);
      read_page(file.get(), page, static_cast<std::uint16_t>(channel % page.samples), &array.values[done]);
    }
    return array;
  }
};

std::size_t imagej_count(const std::string& description, const std::string& key) {
  const auto at = description.find("\n" + key + "=");
  return at == std::string::npos
             ? 1
             : std::max(1UL, std::strtoul(&description[at + key.size() + 2], nullptr, 10));
}

/// The shape over which the pages run, from the description that ImageJ or tifffile leaves on the first.
Shape page_grid(const std::string& description, std::size_t pages) {
  const std::string tifffile = R"({"shape": [)";
  Shape grid{imagej_count(description, "frames"), imagej_count(description, "slices")};
  if (description.starts_with(tifffile)) {
    grid.clear();
    std::istringstream sizes(description.substr(tifffile.size()));
    for (std::size_t size = 0; sizes >> size; sizes.ignore()) grid.push_back(size);
    grid.resize(std::max<std::size_t>(grid.size(), 2) - 2);
  }
  return count_values(grid) == static_cast<double>(pages) ? grid : Shape{pages};
}

}  // namespace

std::vector<Entry> open_tiff(const std::filesystem::path& path) {
  TIFFSetErrorHandler(note_tiff_complaint);
  TIFFSetWarningHandler(nullptr);
  TIFF* file = TIFFOpen(path.c_str(), "rm");
  require_readable(file != nullptr);
  const auto stack = std::make_shared<Stack>(Stack{{file, TIFFClose}, Page(file)});
  const std::string description = field<const char*>(file, TIFFTAG_IMAGEDESCRIPTION, "");
  while (true) {
    if (Page(file) != stack->page)
      reject("page {} differs in size or type from the first", stack->directories.size() + 1);
    stack->directories.push_back(TIFFCurrentDirOffset(file));
    if (TIFFLastDirectory(file)) break;
    require_readable(TIFFReadDirectory(file) != 0);
  }
  const std::size_t pages = stack->directories.size();
  stack->page_channels = imagej_count(description, "channels");
  if (imagej_count(description, "images") > pages || pages % stack->page_channels != 0)
    reject(
        "the file has {} pages, fewer than its description lists: it is truncated, or is an ImageJ stack "
        "above 4 GiB, which must be saved as BigTIFF",
        pages);
  stack->shape = squeezed(page_grid(description, pages / stack->page_channels));
  stack->shape.insert(stack->shape.end(), {stack->page.height, stack->page.width});
  const std::size_t channels = stack->page_channels * stack->page.samples;
  std::vector<Entry> entries;
  for (std::size_t channel = 0; channel < channels; ++channel)
    entries.push_back({.name = channels == 1 ? "" : fmt::format("channel_{}", channel),
                       .shape = stack->shape,
                       .read = [stack, channel] { return stack->read(channel); }});
  return entries;
}

}  // namespace pdeid::io
