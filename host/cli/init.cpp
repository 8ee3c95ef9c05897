#include <fmt/core.h>

#include <fstream>

#include "cli/commands.hpp"
#include "io/errors.hpp"
#include "io/formats/array_files.hpp"
#include "io/starter.hpp"

namespace pdeid::cli {

Status run_init(const Arguments& arguments) {
  namespace fs = std::filesystem;
  io::ArrayFiles files{fs::path()};
  const auto& entries = files.entries(arguments.input);
  fmt::print("{} holds:\n{}", arguments.input, io::list_arrays(entries));

  const fs::path out = arguments.out.empty() ? "problem.toml" : arguments.out;
  if (fs::exists(fs::symlink_status(out)))
    io::reject("{}: already exists; choose another name with --out", out.string());
  const fs::path data = fs::absolute(arguments.input);
  const fs::path reference =
      fs::relative(data.parent_path(), fs::absolute(out).parent_path()) / data.filename();
  const std::string text =
      io::within(arguments.input, [&] { return io::starter_problem(reference.lexically_normal(), entries); });
  if (!(std::ofstream(out) << text << std::flush)) io::reject("{}: cannot be written", out.string());
  fmt::print("Wrote {0}. Complete its lines that are marked SET, and then run: pdeid check {0}\n",
             out.string());
  return Status::success;
}

}  // namespace pdeid::cli
