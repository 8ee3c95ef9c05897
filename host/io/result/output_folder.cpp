#include "io/result/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <fstream>
#include <regex>
#include <system_error>

#include "io/arrays.hpp"
#include "io/errors.hpp"
#include "io/formats/formats.hpp"

namespace pdeid::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* list_name = ".pdeid-files";

[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
  throw std::system_error(cause, std::generic_category(), "cannot write " + path.string());
}

/// Waits until a file is on the disk.
void flush(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool saved = descriptor >= 0 && fsync(descriptor) == 0;
  const int cause = errno;
  if (descriptor >= 0) close(descriptor);
  if (!saved) fail_to_write(path, cause);
}

void write_stream(const fs::path& path, const std::function<void(std::ostream&)>& fill) {
  std::ofstream stream(path, std::ios::binary);
  fill(stream);
  stream.close();
  if (!stream) fail_to_write(path, errno);
}

bool answers_to_other_case(const fs::path& file) {
  std::string name = file.filename();
  for (char& letter : name) {
    const int code = static_cast<unsigned char>(letter);
    letter = static_cast<char>(std::islower(code) != 0 ? std::toupper(code) : std::tolower(code));
  }
  return fs::exists(fs::symlink_status(file.parent_path() / name));
}

}  // namespace

OutputFolder::OutputFolder(fs::path path, std::string command, const std::string& name_pattern)
    : path_(std::move(path)), staging_(path_ / ".pdeid-staging"), command_(std::move(command)) {
  try {
    created_ = fs::create_directories(path_);
    lock_.reset(opendir(path_.c_str()));
    if (lock_ && flock(dirfd(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      reject("{}: another run is writing to this folder", path_.string());
    read_list(name_pattern);
    fs::remove_all(staging_);
    fs::create_directory(staging_);
  } catch (const fs::filesystem_error& error) {
    reject("{}: cannot write a result here: {}", path_.string(), error.code().message());
  }
}

OutputFolder::~OutputFolder() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  // This fails, as it should, unless the folder is empty.
  if (created_) fs::remove(path_, ignored);
}

void OutputFolder::read_list(const std::string& name_pattern) {
  std::ifstream list(path_ / list_name);
  std::string earlier_command;
  list >> earlier_command;
  std::set<std::string> listed;
  for (std::string name; list >> name;) listed.insert(name);
  const std::regex ours(name_pattern);
  const std::regex ours_in_any_case(name_pattern, std::regex::icase);
  for (const auto& entry : fs::directory_iterator(path_)) {
    const std::string name = entry.path().filename();
    if (listed.contains(name) && earlier_command != command_)
      reject("{}: holds the output of \"pdeid {}\"; choose another folder", path_.string(), earlier_command);
    const bool in_the_way = std::regex_match(name, ours) ||
                            (std::regex_match(name, ours_in_any_case) && answers_to_other_case(entry));
    // The earlier run may have had other species.
    if (!listed.contains(name) && !in_the_way) continue;
    if (!listed.contains(name) || entry.is_directory())
      reject(
          "{}: has the name of a result file, but pdeid did not write it; move it, or choose another folder",
          entry.path().string());
    earlier_.insert(name);
  }
}

void OutputFolder::write_list(const std::set<std::string>& names) const {
  write_stream(staging_ / list_name, [&](std::ostream& stream) {
    stream << command_ << '\n';
    for (const auto& name : names) stream << name << '\n';
  });
  flush(staging_ / list_name);
  fs::rename(staging_ / list_name, path_ / list_name);
}

void OutputFolder::write_file(const std::string& name, const FileWriter& writer) {
  writer(staging_ / name);
  written_.insert(name);
}

void OutputFolder::replace_now(const std::string& name, const FileWriter& writer) {
  try {
    writer(staging_ / name);
    flush(staging_ / name);
  } catch (...) {
    // On a full disk, the result will need the room.
    fs::remove(staging_ / name);
    throw;
  }
  fs::rename(staging_ / name, path_ / name);
  flush_names();
}

/// Not every file system can do this, and the files themselves are safe already.
void OutputFolder::flush_names() const {
  if (lock_) fsync(dirfd(lock_.get()));
}

void OutputFolder::write(const std::string& name, const std::function<void(std::ostream&)>& fill) {
  write_file(name, [&](const fs::path& path) { write_stream(path, fill); });
}

void OutputFolder::write(const std::string& name, const std::string& text) {
  write(name, [&](std::ostream& stream) { stream << text; });
}

void OutputFolder::write(const std::string& name, const Array& array) {
  require_finite(array.values, name);
  write(name, [&](std::ostream& stream) { write_npy(stream, array); });
}

void OutputFolder::write(const std::string& name, const Array& array, const Layout& layout) {
  const bool in_order = layout.order == layout.letters() && layout.unit_axes.empty() &&
                        std::ranges::none_of(layout.axes, [](const AxisLayout& axis) {
                          return axis.descending || axis.repeats_end || axis.stored == 1;
                        });
  if (in_order)
    write(name, array);
  else
    write(name, layout.to_file(array));
}

void OutputFolder::commit() {
  for (const auto& name : written_) flush(staging_ / name);
  // Old and new are listed together first, so that an interruption leaves no file of ours unlisted.
  auto both = earlier_;
  both.insert(written_.begin(), written_.end());
  write_list(both);
  // Stale files go first: where the disk ignores case, one of their names may be that of a new file.
  for (const auto& name : earlier_)
    if (!written_.contains(name)) fs::remove(path_ / name);
  for (const auto& name : written_) fs::rename(staging_ / name, path_ / name);
  write_list(written_);
  flush_names();
}

}  // namespace pdeid::io
