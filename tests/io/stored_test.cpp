// fixtures/stored has one file of each version of each format. They are never made again.
#include <cmath>

#include "io/result/checkpoint_file.hpp"
#include "io/result/network_json.hpp"
#include "io/result/result_folder.hpp"
#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::VariantWith;
using Doubles = std::vector<double>;
using Floats = std::vector<float>;

const std::filesystem::path stored = PDEID_FIXTURES "/stored";

using Stored = Scratch;

TEST_F(Stored, AResultOfFormatOneOpens) {
  const Result result = io::read_result(stored / "result_1").result;
  EXPECT_NEAR(result.shared.diffusion.value(), 0.01, 0.001);
  EXPECT_THAT(result.experiments.at(0).state.shape, ElementsAre(9, 17));
  io::ArrayFiles table(stored / "result_1");
  const Doubles u = table.read("reaction.csv:u").values;
  const Doubles f = table.read("reaction.csv:f").values;
  for (std::size_t i = 0; i < u.size(); ++i) EXPECT_NEAR(result.network(u[i]), f[i], 1e-6);
  EXPECT_EQ(io::network_to_json(result.network), io::read_text(stored / "result_1/network.json"));
}

TEST_F(Stored, ANetworkOfFormatTwoOpens) {
  const std::string file = io::read_text(stored / "network_2.json");
  const Network network = io::network_from_json(file).network;
  // The layers give (3, 1) for this u and (5, 1.5) for this α, and the output's scale is 3.
  EXPECT_DOUBLE_EQ(network.at({5, 1})(3), 49.5);
  EXPECT_DOUBLE_EQ(io::network_from_json(io::network_to_json(network)).network.at({5, 1})(3), 49.5);
  const auto complaint = [&](const char* from, const char* to) {
    return refusal([&] { io::network_from_json(io::replace_all(file, from, to)); });
  };
  EXPECT_THAT(complaint("\"format\": 2", "\"format\": 4"), HasSubstr("the file has format 4"));
  EXPECT_THAT(complaint("\"format\": 2", "\"format\": 1"), HasSubstr("one number to one number"));
  EXPECT_THAT(complaint("[1, 2]", "[1]"), HasSubstr("alpha_layers: layer 0 needs a row of 2 weights"));
  EXPECT_THAT(complaint("[4, 0.5]", "[4, 0]"), HasSubstr("alpha_scale"));
}

TEST_F(Stored, ANetworkOfFormatThreeOpens) {
  const std::string file = io::read_text(stored / "network_3.json");
  const auto [network, names] = io::network_from_json(file);
  // The two terms are (5, 2) and (8, 8) at this state, and this α weighs them by 1 and 2.
  EXPECT_THAT(network.at({5}).joint({1, 2}), ElementsAre(21, 18));
  const io::NamedNetwork again = io::network_from_json(io::network_to_json(network, names));
  EXPECT_THAT(again.network.at({5}).joint({1, 2}), ElementsAre(21, 18));
  EXPECT_THAT(again.names.outputs, ElementsAre("u", "v"));
  const auto complaint = [&](const char* from, const char* to) {
    return refusal([&] { io::network_from_json(io::replace_all(file, from, to)); });
  };
  EXPECT_THAT(complaint(R"(inputs": [)", R"(inputs": ["w", )"), HasSubstr("a row of 3 weights"));
  EXPECT_THAT(complaint(R"(outputs": ["u", )", R"(outputs": [)"), HasSubstr("its inputs to its outputs"));
  EXPECT_THAT(complaint(R"("v")", R"("../v")"), HasSubstr("needs the names"));
}

TEST_F(Stored, ACheckpointOfFormatOneOpensAndIsSavedAlike) {
  const Checkpoint checkpoint = io::load_checkpoint(stored / "checkpoint_1.npz");
  EXPECT_THAT(checkpoint.entries,
              ElementsAre(testing::Pair("empty", VariantWith<Doubles>(testing::IsEmpty())),
                          testing::Pair("law.weights", VariantWith<Doubles>(ElementsAre(0.1, -HUGE_VAL, 3))),
                          testing::Pair("unknowns", VariantWith<Floats>(ElementsAre(0.1F, 2.5F)))));
  io::OutputFolder out = io::open_result_folder(folder);
  io::save_checkpoint(out, checkpoint);
  EXPECT_EQ(io::load_checkpoint(folder / io::checkpoint_name).entries, checkpoint.entries);
}

TEST_F(Stored, ALaterOrDamagedCheckpointIsRefusedWithTheCause) {
  const std::string file = io::read_text(stored / "checkpoint_1.npz");
  const auto complaint = [&](const std::string& bytes) {
    write("changed.npz", bytes);
    return refusal([&] { io::load_checkpoint(folder / "changed.npz"); });
  };
  EXPECT_THAT(complaint(io::replace_all(file, "format 1", "format 2")), HasSubstr("the file has format 2"));
  EXPECT_THAT(complaint(io::replace_all(file, "(3,)", "(2,)")), HasSubstr("24 bytes are not 2 numbers"));
  EXPECT_THAT(complaint(io::replace_all(file, "\xcd\xcc\xcc", "\xce\xcc\xcc")),
              HasSubstr("unknowns: the archive is damaged"));
  EXPECT_THAT(complaint(io::read_text(PDEID_FIXTURES "/types.npz")), HasSubstr("not a checkpoint"));
}

}  // namespace
}  // namespace pdeid::test
