// xtensor parses and writes the header. Its own loader knows one type at a time and misses truncation.
#include <zip.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <memory>
#include <xtensor/xnpy.hpp>

#include "io/errors.hpp"
#include "io/formats/formats.hpp"
#include "io/formats/numbers.hpp"
#include "io/text.hpp"

namespace pdeid::io {
namespace {

/// Fills a buffer with the next bytes of a .npy file, or throws.
using Source = std::function<void(char* buffer, std::size_t size)>;

constexpr std::string_view magic = "\x93NUMPY";
constexpr char native_order = std::endian::native == std::endian::little ? '<' : '>';
constexpr std::size_t max_header_bytes = 10000;
constexpr std::size_t chunk_values = 1 << 16;
constexpr const char* pickle_advice =
    "it holds pickled Python objects, which are never loaded because they can run code. If you trust it, "
    "load it with numpy.load(FILE, allow_pickle=True), and numpy.save each array with dtype float";

struct Header {
  Shape shape;
  NumberType type;
  bool complex = false;
  bool column_major = false;
};

std::string read_dictionary(const Source& source) {
  std::array<char, 8> start{};
  source(start.data(), start.size());
  if (start[0] == '\x80') throw InputError(pickle_advice);
  if (!std::string_view(start.data(), start.size()).starts_with(magic)) reject("this is not a .npy file");
  std::array<char, 4> stored_length{};
  source(stored_length.data(), start[magic.size()] == 1 ? 2 : 4);
  double length = 0;
  decode(stored_length.data(), {NumberType::Kind::unsigned_integer, 4, native_order != '<'}, 1, &length);
  if (length < 16 || length > max_header_bytes) reject("the header is damaged");
  std::string dictionary(static_cast<std::size_t>(length), ' ');
  source(dictionary.data(), dictionary.size());
  return dictionary;
}

Header read_header(const Source& source) {
  const std::string dictionary = read_dictionary(source);
  if (dictionary.find("'|O'") != std::string::npos) throw InputError(pickle_advice);
  if (!dictionary.starts_with('{') || dictionary.find("'shape': (") == std::string::npos)
    reject("the header is damaged");
  Header header;
  std::string type;
  try {
    xt::detail::parse_header(dictionary, type, &header.column_major, header.shape);
  } catch (const std::runtime_error& error) {
    reject("it is not a plain array of numbers ({})", error.what());
  }
  using enum NumberType::Kind;
  header.complex = type[1] == 'c';
  header.type.kind = type[1] == 'i' ? signed_integer : unsigned_integer;
  if (type[1] == 'f' || header.complex) header.type.kind = floating;
  header.type.bytes = std::strtoul(&type[2], nullptr, 10) / (header.complex ? 2 : 1);
  header.type.swapped = type[0] != native_order;
  if (header.type.bytes > sizeof(long double)) reject("the type {} is not known", type);
  return header;
}

Array read_array(const Source& source) {
  const Header header = read_header(source);
  const std::size_t count = checked_count(header.shape) * (header.complex ? 2 : 1);
  // Pages are touched only as values arrive, so a short file with a large shape fails at once.
  Array array{header.shape, {}};
  array.values.reserve(count);
  std::vector<char> chunk(chunk_values * header.type.bytes);
  while (array.values.size() < count) {
    const std::size_t done = array.values.size();
    const std::size_t next = std::min(chunk_values, count - done);
    source(chunk.data(), next * header.type.bytes);
    array.values.resize(done + next);
    decode(chunk.data(), header.type, next, &array.values[done]);
  }
  if (header.complex) array.values = real_parts(array.values);
  if (header.column_major) return from_column_major(std::move(array));
  return array;
}

Entry make_entry(std::string name, const std::function<Source()>& open) {
  Entry entry{.name = std::move(name), .read = [open] { return read_array(open()); }};
  try {
    entry.shape = read_header(open()).shape;
  } catch (const InputError& error) {
    entry.defect = error.what();
  }
  return entry;
}

Source open_member(zip_t* archive, zip_uint64_t index) {
  zip_file_t* opened = zip_fopen_index(archive, index, 0);
  if (!opened) reject("the archive cannot be read: {}", zip_strerror(archive));
  zip_stat_t stat;
  zip_stat_index(archive, index, 0, &stat);
  return [member = std::shared_ptr<zip_file_t>(opened, zip_fclose), left = stat.size](
             char* buffer, std::size_t size) mutable {
    if (size > left) reject("the array is truncated");
    left -= size;
    // libzip compares the checksum only on a read beyond the end.
    char beyond = 0;
    if (std::cmp_not_equal(zip_fread(member.get(), buffer, size), size) ||
        (left == 0 && zip_fread(member.get(), &beyond, 1) != 0))
      reject("the archive is damaged: {}", zip_file_strerror(member.get()));
  };
}

}  // namespace

std::vector<Entry> open_npy(const std::filesystem::path& path) {
  return {make_entry("", [path]() -> Source {
    return [stream = std::make_shared<std::ifstream>(open_input(path))](char* buffer, std::size_t size) {
      if (!stream->read(buffer, static_cast<std::streamsize>(size))) reject("the file is truncated");
    };
  })};
}

std::vector<Entry> open_npz(const std::filesystem::path& path) {
  zip_t* opened = zip_open(path.c_str(), ZIP_RDONLY, nullptr);
  if (!opened) reject("the file is truncated, or is not a .npz archive");
  const std::shared_ptr<zip_t> archive(opened, zip_discard);
  std::vector<Entry> entries;
  for (zip_uint64_t index = 0; const char* member = zip_get_name(opened, index, 0); ++index) {
    const std::string name = std::filesystem::path(member).replace_extension();
    entries.push_back(make_entry(name, [archive, index] { return open_member(archive.get(), index); }));
  }
  return entries;
}

void write_npy(std::ostream& stream, const Array& array) {
  xt::detail::write_header(stream, xt::detail::build_typestring<double>(), false, array.shape);
  stream.write(reinterpret_cast<const char*>(array.values.data()),
               static_cast<std::streamsize>(array.values.size() * sizeof(double)));
}

}  // namespace pdeid::io
