// Seeded mutations of our own files. A parser may read or refuse each, and must do nothing else.
#include <random>

#include "io/problem/problem_file.hpp"
#include "io/result/checkpoint_file.hpp"
#include "io/result/network_json.hpp"
#include "io/result/summary_json.hpp"
#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

class Fuzz : public Scratch {
 protected:
  template <class Reader>
  void fuzz(const std::string& name, const std::string& original, const Reader& read) {
    // PDEID_FUZZ_ROUNDS makes a longer search.
    const char* asked = std::getenv("PDEID_FUZZ_ROUNDS");
    const int rounds = asked ? std::stoi(asked) : 600;
    write(name, original);
    read();
    int refused = 0;
    for (int round = 0; round < rounds; ++round) {
      std::string bytes = original;
      for (std::size_t changes = 1 + below(3); changes > 0; --changes) mutate(bytes);
      write(name, bytes);
      try {
        read();
      } catch (const InputError&) {
        ++refused;
      } catch (const std::exception& error) {
        FAIL() << error.what() << " for " << testing::PrintToString(bytes);
      }
    }
    EXPECT_GT(refused, 0);
  }

 private:
  std::size_t below(std::size_t count) { return generator_() % count; }

  void mutate(std::string& bytes) {
    static const std::vector<std::string> words{",",
                                                ";",
                                                "\"",
                                                "'",
                                                "\n",
                                                "#",
                                                "[",
                                                "]",
                                                "(",
                                                ")",
                                                "{",
                                                "}",
                                                "-",
                                                ".",
                                                " ",
                                                "0",
                                                "1",
                                                "nan",
                                                "[]",
                                                "1e308",
                                                "1e-320",
                                                "4294967296",
                                                "99999999999999999999",
                                                "\xff",
                                                std::string(1, '\0')};
    if (bytes.empty()) return;
    const std::size_t at = below(bytes.size());
    const std::string& word = words[below(words.size())];
    switch (below(7)) {
      case 0:
        bytes[at] = static_cast<char>(bytes[at] ^ 1 << below(8));
        break;
      case 1:
        bytes.erase(at, 1 + below(12));
        break;
      case 2:
        bytes.insert(at, word);
        break;
      case 3:
        bytes.replace(at, word.size(), word);
        break;
      case 4:
        bytes.insert(at, bytes.substr(below(bytes.size()), below(40)));
        break;
      case 5:
        bytes.resize(at + below(bytes.size() - at));
        break;
      default:
        // Another number in place of a number keeps the syntax, and so reaches further.
        if (const auto digit = bytes.find_first_of("0123456789", at); digit != std::string::npos)
          bytes.replace(digit, 1, word);
    }
  }

  std::mt19937 generator_{1};
};

void read_all(const std::filesystem::path& path) {
  io::ArrayFiles files(path.parent_path());
  for (const io::Entry& entry : files.entries(path.filename())) {
    if (!entry.defect.empty() && files.entries(path.filename()).size() > 1) continue;
    const Array array = files.read(path.filename().string() + ":" + entry.name);
    EXPECT_EQ(io::count_values(array.shape), array.values.size());
  }
}

TEST_F(Fuzz, Csv) {
  const std::string assay = io::read_text(PDEID_EXAMPLES "/scratch_assay/CellDensity_10.csv");
  for (const std::string& table :
       {assay.substr(0, assay.find('\n', 300)), std::string("t,0,0.5\n10,1,2\n20,,5\n"),
        std::string("1 2\n3 4\n"),
        std::string("Title;;\r\n# note\r\nt;\"u\";\r\nh;mM;\r\n0;-1,5;\r\n1;1.200,25;\r\nTotal;3;\r\n")})
    fuzz("u.csv", table, [&] { read_all(folder / "u.csv"); });
}

TEST_F(Fuzz, NpyHeader) {
  save("small.npy", counting({2, 2}));
  for (const std::string& file : {text("small.npy"), io::read_text(PDEID_FIXTURES "/big_endian_fortran.npy")})
    fuzz("u.npy", file, [&] { read_all(folder / "u.npy"); });
}

TEST_F(Fuzz, ProblemFile) {
  save("u.npy", counting({3, 4, 5}));
  save("s.npy", counting({3, 2}));
  write("u.csv", "t,x,u\n0,0,1\n0,1,2\n0,2,3\n1,0,4\n1,1,5\n1,2,6\n");
  for (
      const char* problem :
      {R"toml([grid]
t = [0, 1, 3]
x = { first = 0, last = 1, size = 4 }
y = [2, 1]
boundary = { x = "periodic", y = "dirichlet" }
boundary_value = { y_low = "t*x" }
crop = { t = [0, 1] }
[model]
diffusion = { lower = 0, upper = 2 }
pins = [{ u = 0, f = 0 }]
[[experiment]]
data = ["u.npy", "u.npy"]
axes = "txy"
mask = "u.npy"
initial = "x + y"
[solver]
network = [8, { width = 4 }]
)toml",
       R"toml([grid]
t = [0, 1]
x = { first = 0, last = 1, size = 8 }
boundary = "neumann"
[model]
diffusion = "unknown"
[[experiment]]
data = "s.npy"
axes = "ts"
alpha = [1, "unknown"]
observe = { sensors = [0.2, 0.7] }
[[experiment]]
start = -1
alpha = [2, 3]
observe = { blur = 0.1, pixel = 2 }
[truth]
reaction = "alpha_0*u"
diffusion = [1, 2]
initial = 0
alpha = [[1, 2], [2, 3]]
)toml",
       R"toml(grid = { boundary = "neumann", crop = { x = [0, 2] } }
model = { diffusion = 1, initial = "first_frame" }
experiment = [{ data = "u.csv:u", columns = { t = "t", x = "x" }, scale = 2 }]
)toml",
       R"toml(grid = { boundary = "neumann", boundary_value = { a = 1, b = { x_low = "t" } }, domain = "x < 1.5" }
experiment = [{ data = { b = "u.csv:u" }, columns = { t = "t", x = "x" }, sum = { b = { a = 1, b = 2 } } }]
truth = { reaction = { a = "b", b = "a_x" }, diffusion = [{ a = 1, b = 2 }], initial = { a = [1], b = "x" } }
[model]
species = ["a", "b"]
gradient = "components"
diffusion = { a = 1, b = "unknown" }
reaction = { a = "k*b" }
constants = { k = 2 }
stoichiometry = [[1, -1]]
)toml"}) {
    const auto purpose =
        std::string(problem).find("truth") == std::string::npos ? io::Purpose::fit : io::Purpose::study;
    fuzz("problem.toml", problem, [&] { io::read_problem_file(folder / "problem.toml", purpose); });
  }
}

TEST_F(Fuzz, Network) {
  for (const std::string format : {"2", "3"}) {
    fuzz("network.json", io::read_text(PDEID_FIXTURES "/stored/network_" + format + ".json"), [&] {
      const auto [network, names] = io::network_from_json(text("network.json"));
      std::ignore = network.at(network.alpha_offset).joint(std::vector<double>(names.inputs.size()));
    });
  }
}

TEST_F(Fuzz, ACheckpointIsRefusedOrReadRightly) {
  const std::string path = PDEID_FIXTURES "/stored/checkpoint_1.npz";
  const Checkpoint original = io::load_checkpoint(path);
  fuzz("saved.npz", io::read_text(path),
       [&] { EXPECT_EQ(io::load_checkpoint(folder / "saved.npz").entries, original.entries); });
}

}  // namespace
}  // namespace pdeid::test
