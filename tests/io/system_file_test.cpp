// Systems, laws of the gradient, diffusion fields and domains in a problem file.
#include <array>
#include <cmath>

#include "io/problem/problem_file.hpp"
#include "model/terms.hpp"
#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Doubles = std::vector<double>;

struct Tables {
  std::string grid = "boundary = 'neumann'";
  std::string species = "species = ['u', 'v']";
  std::string model = "diffusion = 'unknown'";
  std::string experiment = "data = { u = 'u.npy', v = 'v.npy' }\naxes = 'tx'";
  std::string more;
};

class SystemFile : public Scratch {
 protected:
  void SetUp() override {
    Scratch::SetUp();
    save("u.npy", counting({2, 4}));
    save("v.npy", {{2, 4}, {1, 1, 2, 2, 3, 3, 4, 4}});
  }

  [[nodiscard]] io::ProblemFile read(const Tables& tables, io::Purpose purpose = io::Purpose::fit) const {
    write("problem.toml", "[grid]\nt = [0, 1]\nx = [0, 3]\n" + tables.grid + "\n[model]\n" + tables.species +
                              "\n" + tables.model + "\n[[experiment]]\n" + tables.experiment + "\n" +
                              tables.more);
    return io::read_problem_file(folder / "problem.toml", purpose);
  }

  [[nodiscard]] std::string complaint(const Tables& tables, io::Purpose purpose = io::Purpose::fit) const {
    return refusal([&] { return read(tables, purpose); });
  }
};

TEST_F(SystemFile, GivesEachSpeciesAnEntryWithItsOwnKeys) {
  save("turned.npy", counting({4, 2}));
  const Problem problem =
      read({.model = "diffusion = { u = 2, v = { upper = 5 } }\nsource = 'unknown'\nstate = { lower = 0 }\n"
                     "initial = { v = 'first_frame' }\nconserved = [1, 2]\nstoichiometry = [[-2, "
                     "1]]\npositive = true",
            .more =
                "scale = { v = 10 }\nnoise = 0.5\nsum = { u = { u = 1, v = 3 } }\n"
                "[[experiment]]\ndata = { u = 'u.npy', v = 'turned.npy' }\naxes = { u = 'tx', v = 'xt' }\n"
                "diffusion = { u = 7 }"})
          .problem;
  ASSERT_EQ(problem.experiments.size(), 4);
  EXPECT_EQ(std::get<double>(diffusion_of(problem, 0).term), 2);
  EXPECT_EQ(std::get<double>(diffusion_of(problem, 2).term), 7);
  EXPECT_EQ(std::get<Unknown>(diffusion_of(problem, 3).term).upper, 5);
  EXPECT_TRUE(is_unknown(source_of(problem, 1).term));
  EXPECT_EQ(state_bounds_of(problem, 1).lower, 0);
  EXPECT_TRUE(is_unknown(initial_of(problem, 0).term));
  EXPECT_THAT(std::get<Array>(initial_of(problem, 1).term).values, ElementsAre(10, 10, 20, 20));
  EXPECT_THAT(std::get<Array>(initial_of(problem, 3).term).values, ElementsAre(0, 2, 4, 6));
  EXPECT_EQ(problem.experiments[0].data[0].values, counting({8}).values);
  EXPECT_EQ(problem.experiments[1].noise, 0.5);
  EXPECT_THAT(problem.experiments[0].sum, ElementsAre(1, 3));
  EXPECT_THAT(problem.experiments[1].sum, IsEmpty());
  EXPECT_THAT(problem.model.conserved, ElementsAre(Doubles{1, 2}));
  EXPECT_THAT(problem.model.stoichiometry, ElementsAre(Doubles{-2, 1}));
  EXPECT_TRUE(problem.model.positive);
}

TEST_F(SystemFile, ASpeciesWithoutDataTakesTheGridOfTheOthersAndNoneOfTheirKeys) {
  save("turned.npy", counting({4, 2}));
  const io::ProblemFile file =
      read({.experiment = "data = { v = 'turned.npy' }\naxes = 'xt'\nnoise = 2\nalpha = 3"});
  const Experiment& hidden = file.problem.experiments.at(0);
  EXPECT_THAT(hidden.data, IsEmpty());
  EXPECT_FALSE(hidden.noise);
  EXPECT_THAT(hidden.times, ElementsAre(0, 1));
  EXPECT_EQ(std::get<double>(hidden.alpha.at(0)), 3);
  EXPECT_EQ(file.layouts[0].order, "xt");
}

TEST_F(SystemFile, BoundaryValuesGoBySpeciesAndThenByFace) {
  const std::string faces = "boundary = { x_low = 'dirichlet', x_high = 'neumann' }\nboundary_value = ";
  const Axis axis = read({.grid = faces + "{ u = { x_low = 1 }, v = '2 + t' }"}).problem.axes.at(0);
  EXPECT_EQ(std::get<double>(*axis.low.value_of(0)), 1);
  EXPECT_EQ(std::get<Function>(*axis.low.value_of(1)).evaluate(3, 0, 0, 0), 5);
  EXPECT_EQ(std::get<double>(*axis.high.value_of(0)), 0);
  EXPECT_EQ(std::get<double>(*read({.grid = faces + "{ x_low = 4 }"}).problem.axes[0].low.value_of(1)), 4);
  EXPECT_THAT(complaint({.grid = faces + "{ u = 1 }"}), HasSubstr("for all or for none"));
}

TEST_F(SystemFile, AKnownLawReadsEveryInputAndMayLeaveSpeciesOut) {
  const KnownLaw law =
      read({.model = "diffusion = 1\ngradient = 'components'\nconstants = { a = 2, b = { start = 1 } }\n"
                     "reaction = { v = 'a*u + b*v + 100*u_x + 1000*v_x' }"})
          .problem.model.known_law.value();
  std::array<double, 2> f{};
  law.evaluate_joint(Doubles{1, 2, 3, 4}, Doubles{5, 10}, f);
  EXPECT_EQ(f[1], 4325);
  EXPECT_THAT(law.left_out, ElementsAre(0));
  read({.species = "",
        .model = "diffusion = 1\ngradient = 'square'\nreaction = 'u - u_grad2'",
        .experiment = "data = 'u.npy'\naxes = 'tx'"})
      .problem.model.known_law.value()
      .evaluate_joint(Doubles{1, 3}, {}, f);
  EXPECT_EQ(f[0], -2);
}

TEST_F(SystemFile, TheTruthGoesBySpeciesAndByExperimentInEitherOrder) {
  Tables tables{.model = "diffusion = 'unknown'\ndiffusion_field = 'unknown'",
                .more =
                    "alpha = 2\n[[experiment]]\ndata = { u = 'u.npy' }\naxes = 'tx'\nalpha = 3\n[truth]\n"
                    "reaction = { u = 'alpha*v', v = 7 }\ndiffusion = { u = 1, v = [2, 3] }\n"
                    "initial = [{ u = 4, v = 5 }, 6]\n"};
  EXPECT_THAT(complaint(tables, io::Purpose::study), HasSubstr("\"diffusion_field\" is unknown"));
  tables.more += "diffusion_field = '1 + x'";
  const io::Truth truth = read(tables, io::Purpose::study).truth.value();
  Doubles found;
  for (std::size_t entry = 0; entry < 4; ++entry)
    found.insert(found.end(), {std::get<double>(diffusion_of(truth.problem, entry).term),
                               std::get<double>(initial_of(truth.problem, entry).term)});
  EXPECT_THAT(found, ElementsAre(1, 4, 2, 5, 1, 6, 3, 6));
  std::array<double, 2> f{};
  truth.laws.at(1)(Doubles{0, 10}, f);
  EXPECT_THAT(f, ElementsAre(30, 7));
  tables.more = io::replace_all(tables.more, ", v = 7", "");
  EXPECT_THAT(complaint(tables, io::Purpose::study), HasSubstr("the formula of v is missing"));
}

TEST_F(SystemFile, RefusesWhatIsAmbiguousOrIncomplete) {
  for (const std::string name :
       {"t", "x", "lower", "start", "pi", "e", "alpha", "exp", "flux", "unknown", "field"})
    EXPECT_THAT(complaint({.species = "species = ['u', '" + name + "']"}),
                HasSubstr("already has a meaning"));
  for (const std::string name : {"", "1u", "u_x", "../u", "u|v"})
    EXPECT_THAT(complaint({.species = "species = ['u', '" + name + "']"}), HasSubstr("letters and digits"));
  const std::string one = "data = { u = 'u.npy' }\naxes = 'tx'";
  const std::string plain = "data = 'u.npy'\naxes = 'tx'";
  for (const auto& [tables, cause] : std::vector<std::pair<Tables, std::string>>{
           {{.species = "species = ['u', 'u']"}, "listed twice"},
           {{.species = "species = ['Ca', 'cA']"}, "differ only in case"},
           {{.species = "species = ['u']"}, "from 2 to 8 species"},
           {{.model = "diffusion = { u = 1 }"}, "species v: line 5: model: \"diffusion\" is missing"},
           {{.model = "diffusion = { u = 1, w = 1 }"}, "model.diffusion.w: unknown key"},
           {{.model = "diffusion = { u = 1, v = -1 }"},
            "model.diffusion.v: the diffusion must not be negative"},
           {{.model = "diffusion = 1\nconserved = [[1, 1], [1]]"},
            "conserved[1]: expected a number for each of the 2"},
           {{.model = "diffusion = 1\nreaction = { u = 'u_x' }"}, "is not a formula in u, v"},
           {{.model = "diffusion = 1\nreaction = { u = 'v' }\nconstants = { v = 1 }"}, "cannot be named v"},
           {{.model = "diffusion = 1\nreaction = { u = 'v' }\nconstants = { k = 1 }"},
            "does not use the constant k"},
           {{.model = "diffusion = 1\ngradient = 'squared'"}, "did you mean \"square\""},
           {{.experiment = plain}, "give the data by species"},
           {{.experiment = "data = {}"}, "give the data by species"},
           {{.experiment = one, .more = "noise = { v = 1 }"}, "there are no data of v"},
           {{.experiment = one, .more = "initial = 'first_frame'"},
            "species v: line 11: experiment[0].initial: \"first_frame\" needs data"},
           {{.more = "sum = { v = { u = 1, v = 1 } }\ninitial = 'first_frame'"}, "not of a sum"},
           {{.species = "", .experiment = plain, .more = "sum = { u = 1 }"}, "by species of a system"},
           {{.species = "", .model = "diffusion = 1\nconserved = [1]", .experiment = plain},
            "needs a system"}})
    EXPECT_THAT(complaint(tables), HasSubstr(cause));
}

TEST_F(SystemFile, NothingOutsideTheDomainMatters) {
  save("u.npy", {{2, 4}, {HUGE_VAL, 1, 2, 6, 9, 4, 5, 6}});
  save("b.npy", {{4}, {std::nan(""), 2, 3, 7}});
  save("inside.npy", {{4}, {std::nan(""), 1, -2, 0.5}});
  Tables tables{.species = "",
                .model = "diffusion = 1\ninitial = 'first_frame'\ndiffusion_field = 'b.npy'",
                .experiment = "data = 'u.npy'\naxes = 'tx'"};
  for (const std::string domain : {"x > 0.5", "inside.npy"}) {
    tables.grid = "boundary = 'neumann'\ndomain = '" + domain + "'";
    const Problem problem = read(tables).problem;
    EXPECT_THAT(problem.domain.value().values, ElementsAre(0, 1, 1, 1));
    EXPECT_THAT(std::get<Array>(initial_of(problem, 0).term).values, ElementsAre(3, 1, 2, 6));
    EXPECT_THAT(std::get<Array>(problem.model.diffusion_field.value()).values, ElementsAre(4, 2, 3, 7));
    EXPECT_TRUE(std::isnan(problem.experiments[0].data[0].values[4]));
  }
  for (const auto& [domain, cause] : {std::pair{"x > 9", "no node"},
                                      {"x < 2.5", "infinite values"},
                                      {"t < 1", "not a formula in x"},
                                      {"u.npy", "has shape (2, 4)"}}) {
    tables.grid = std::string("boundary = 'neumann'\ndomain = '") + domain + "'";
    EXPECT_THAT(complaint(tables), HasSubstr(cause));
  }
}

TEST_F(SystemFile, ADomainsFormulaSeesEachAxisAndTheSolverHasKeysForTheField) {
  save("plane.npy", counting({2, 3, 4}));
  const io::ProblemFile file =
      read({.grid = "boundary = 'neumann'\ny = [2, 0]\ndomain = 'x < 2.5 && y > 0.5'",
            .experiment = "data = { u = 'plane.npy' }\naxes = 'tyx'",
            .more = "[solver]\ngamma.diffusion_field = 3\nnorm.diffusion_field = 'h1'"});
  EXPECT_THAT(file.problem.domain.value().values, ElementsAre(0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0, 0));
  EXPECT_EQ(file.options.gamma.diffusion_field, 3);
  EXPECT_EQ(file.options.norms.diffusion_field, FieldNorm::h1);
}

}  // namespace
}  // namespace pdeid::test
