// Writes a problem file from its parts, and reads it.
#pragma once

#include <string>

#include "io/problem/problem_file.hpp"
#include "tests/io/scratch.hpp"

namespace pdeid::test {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

/// The lines of each table. The defaults read `counting({3, 4})`.
struct Parts {
  std::string axes = "t = [0, 1]\nx = [0, 3]";
  std::string boundary = "boundary = 'neumann'";
  std::string model = "diffusion = 1";
  std::string data = "data = 'u.npy'\naxes = 'tx'";
  std::string more;
};

inline const std::string plane_axes = "t = [0, 1]\nx = [0, 2]\ny = [0, 3]";
inline const std::string sized_axes = "t = [0, 1]\nx = [0, 1, 2, 3]";
inline const std::string sized_plane = "t = [0, 1]\nx = [0, 1, 2]\ny = [0, 1, 2, 3]";
inline const std::string plane_data = "data = 'plane.npy'\naxes = 'txy'";

class ProblemFile : public Scratch {
 protected:
  io::ProblemFile read(const Parts& parts, io::Purpose purpose = io::Purpose::fit) {
    save("u.npy", counting({3, 4}));
    save("plane.npy", counting({2, 3, 4}));
    write("problem.toml", "[grid]\n" + parts.axes + "\n" + parts.boundary + "\n[model]\n" + parts.model +
                              "\n[[experiment]]\n" + parts.data + "\n" + parts.more + "\n");
    return io::read_problem_file(folder / "problem.toml", purpose);
  }
  std::string complaint(const Parts& parts) {
    return refusal([&] { read(parts); });
  }
};

}  // namespace pdeid::test
