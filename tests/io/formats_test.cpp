#include <cmath>

#include "tests/io/scratch.hpp"

namespace pdeid::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;
using Cases = std::vector<std::pair<std::string, std::string>>;

Array fixture(const std::string& reference) {
  return io::ArrayFiles(PDEID_FIXTURES).read(reference);
}

const std::vector<std::string> counting_fixtures{"float64.npy",
                                                 "big_endian_fortran.npy",
                                                 "types.npz:half",
                                                 "types.npz:short",
                                                 "types.npz:byte",
                                                 "types.npz:long",
                                                 "types.npz:nearly_real",
                                                 "version5.mat:u",
                                                 "version5.mat:run.u",
                                                 "version7.mat",
                                                 "version73.mat:run.u",
                                                 "groups.h5:run/u",
                                                 "groups.h5:/run/u",
                                                 "groups.h5:nearly_real",
                                                 "strips.tif",
                                                 "tiles.tif",
                                                 "colour.tif:channel_1"};

using Formats = Scratch;

TEST_F(Formats, EveryTypeAndOrderGivesTheSameArray) {
  for (const auto& reference : counting_fixtures) {
    const Array array = fixture(reference);
    EXPECT_THAT(array.shape, ElementsAre(3, 4, 5)) << reference;
    EXPECT_EQ(array.values, counting({60}).values) << reference;
  }
}

TEST_F(Formats, TiffStacksKeepTheirVolumes) {
  for (const char* reference : {"volumes.tif", "imagej_volumes.tif:channel_1"}) {
    const Array array = fixture(reference);
    EXPECT_THAT(array.shape, ElementsAre(2, 3, 4, 5)) << reference;
    EXPECT_EQ(array.values, counting({120}).values) << reference;
  }
}

TEST_F(Formats, TiffMasksOfOneBitAreUnpacked) {
  Array odd = counting({60});
  for (double& value : odd.values) value = std::fmod(value, 2);
  EXPECT_EQ(fixture("odd_bits.tif").values, odd.values);
}

TEST_F(Formats, NpyIsWrittenAsNumpyWritesIt) {
  save("u.npy", counting({3, 4, 5}));
  EXPECT_EQ(text("u.npy"), io::read_text(PDEID_FIXTURES "/float64.npy"));
}

TEST_F(Formats, RefusalsGiveTheCause) {
  const Cases cases{{"absent.npy", "absent.npy: cannot be read: No such file"},
                    {"book.xlsx", "the endings are .npy"},
                    {"pickled.npy", "allow_pickle=True"},
                    {"bare_pickle.npy", "allow_pickle=True"},
                    {"oversized.npy", "too large"},
                    {"float64.npy:u", "leave the name out"},
                    {"types.npz", "write FILE:NAME; the choices are half, short"},
                    {"types.npz:halve", "did you mean \"half\""},
                    {"types.npz:imaginary", "complex"},
                    {"types.npz:text", "not a plain array of numbers"},
                    {"types.npz:nothing", "is empty"},
                    {"version5.mat:note", "not a full numeric array"},
                    {"groups.h5:note", "does not hold numbers"},
                    {"groups.h5:oversized", "too large"},
                    {"groups.h5:unwritten", "nothing was ever written"},
                    {"colour.tif", "channel_0, channel_1, channel_2"},
                    {"unequal_pages.tif", "page 2 differs"}};
  for (const auto& item : cases) EXPECT_THAT(refusal([&] { fixture(item.first); }), HasSubstr(item.second));
}

TEST_F(Formats, ATruncatedFileIsRefusedOrStillReadRightly) {
  for (const auto& reference : counting_fixtures) {
    const std::string file = io::parse_reference(reference)->file;
    const std::string whole = io::read_text(PDEID_FIXTURES "/" + file);
    for (std::size_t size = 0; size < whole.size(); size += 13) {
      write(file, whole.substr(0, size));
      try {
        EXPECT_EQ(load(reference).values, counting({60}).values) << reference << " cut to " << size;
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr(file));
      }
    }
  }
}

TEST_F(Formats, AFileOfAnotherFormatIsRefused) {
  for (const std::string name : {"u.npy", "u.npz", "u.mat", "u.h5", "u.tif", "u.csv"}) {
    write(name, "<html>" + std::string(200, ' ') + "Not found</html>");
    EXPECT_THAT(refusal([&] { return load(name); }), testing::StartsWith(name + ": "));
  }
}

TEST_F(Formats, ADamagedArchiveFailsItsChecksum) {
  std::string archive = io::read_text(PDEID_FIXTURES "/types.npz");
  // The first member's checksum, in its own header and in the directory.
  archive[14] ^= 1;
  archive[archive.find("PK\x01\x02") + 16] ^= 1;
  write("u.npz", archive);
  EXPECT_THAT(refusal([&] { return load("u.npz:half"); }), HasSubstr("damaged"));
}

TEST_F(Formats, AMatlabShapeLargerThanItsFileIsRefused) {
  std::string file = io::read_text(PDEID_FIXTURES "/version5.mat");
  // The third byte of the last variable's first length.
  file[file.rfind(std::string("\3\0\0\0\4\0\0\0\5", 9)) + 2] = 16;
  write("u.mat", file);
  EXPECT_THAT(refusal([&] { return load("u.mat:u"); }), HasSubstr("too short for the shape"));
}

using Csv = Scratch;

TEST_F(Csv, SpreadsheetFormsGiveTheSameColumn) {
  for (const char* form : {
           "t,u\n0,-1.5\n1,\n2,1200.25\n",
           "\ufefft,u\r\n0,-1.5\r\n1,NaN\r\n2,1200.25",
           "t,u\r0,-1.5\r1,NA\r2,1200.25\r",
           "sep=;\nt;u\n0;-1,5\n1;#N/A\n2;1.200,25\n",
           "t\tu\n0\t\u22121.5\n1\t\n2\t1\u00a0200.25\n",
           "\"t\",\"u\"\n\"0\",\"-1.5\"\n\"1\",\"\"\n\"2\",\"1,200.25\"\n",
           "# t u\n0   -1.5E+00\n1   nan\n# halfway\n2   +1.20025e3\n",
           "Assay of 3 May,,\n,,\n,t,u\n,h,mM\n,0,-1.5\n,,\n,1,\n,t,u\n,2,1200.25\n,Total,1198.75\n",
           "well, t, u\nA1, 0, -1.5\n\"A,\n2\", 1, \nA3, 2, 1200.25\nExported by the reader\n",
       }) {
    write("table.csv", form);
    EXPECT_THAT(load("table.csv:u").values, ElementsAre(-1.5, IsNan(), 1200.25)) << form;
  }
}

TEST_F(Csv, AMatrixKeepsAMissingFrame) {
  write("u.csv", "nan,nan,nan\n1,,3\n4,5,6\n");
  const Array array = load("u.csv");
  EXPECT_THAT(array.shape, ElementsAre(3, 3));
  EXPECT_THAT(array.values, ElementsAre(IsNan(), IsNan(), IsNan(), 1, IsNan(), 3, 4, 5, 6));
}

TEST_F(Csv, AWideTableOffersItsLabels) {
  for (const std::string corner : {"t", ""}) {
    write("u.csv", corner + ",0,0.5,1\n10,0,1,2\n20,3,4,5\n");
    EXPECT_THAT(load("u.csv:values").shape, ElementsAre(2, 3));
    EXPECT_EQ(load("u.csv:values").values, counting({6}).values);
    EXPECT_THAT(load("u.csv:row_labels").values, ElementsAre(10, 20));
    EXPECT_THAT(load("u.csv:column_labels").values, ElementsAre(0, 0.5, 1));
  }
}

TEST_F(Csv, ARunOfColumnsIsAMatrix) {
  write("u.csv", "x,0 h,12 h,24 h,note\n5,0,1,2,a\n6,3,4,5,b\n");
  EXPECT_THAT(load("u.csv:0 h..24 h").shape, ElementsAre(2, 3));
  EXPECT_EQ(load("u.csv:0 h..24 h").values, counting({6}).values);
}

TEST_F(Csv, DoubtfulColumnsAreRefused) {
  const Cases cases{{"t,u\n0,1\n1,2x\n2,3\n", "line 3: \"2x\" is not a number"},
                    {"t,u\n0,oops\n1,2\n2,3\n", "line 2: \"oops\" is not a number"},
                    {"t;u\n0;1.234\n1;2\n", "line 2: \"1.234\" could have decimals or thousands"},
                    {"t,u\n0,\"1,234\"\n1,2\n", "could have decimals or thousands"},
                    {"t,u\n0,1\n1,2\n2", "line 4 ends after 1 of 2 cells"},
                    {"t,u\n0,1\n1,2,5\n", "line 3 has 3 cells"},
                    {"u,u\n0,1\n", "several columns"},
                    {"t,u\n0,1\n1,\"2\n", "never closed"},
                    {"t,u\n", "no rows of numbers"},
                    {std::string("\xff\xfet\0,\0u\0", 8), "not UTF-8"}};
  for (const auto& [form, cause] : cases) {
    write("table.csv", form);
    EXPECT_THAT(refusal([&] { return load("table.csv:u"); }), HasSubstr(cause)) << form;
  }
}

TEST_F(Csv, DoubtfulMatricesAreRefused) {
  const Cases cases{{",,\n1,2,3\n4,5,6\n", "FILE:filled"},
                    {"1,2,\n4,5,\n", "FILE:filled"},
                    {",2,3\n4,5,6\n", "FILE:values"},
                    {"1,2\n#DIV/0!,4\n5,6\n", "line 2: \"#DIV/0!\" is not a number"},
                    {"1,2\n3,4\nx,6\n", "line 3: \"x\" is not a number"}};
  for (const auto& [form, cause] : cases) {
    write("u.csv", form);
    EXPECT_THAT(refusal([&] { return load("u.csv"); }), HasSubstr(cause)) << form;
  }
  write("u.csv", "1,2,\n,,\n4,5,\n");
  EXPECT_THAT(load("u.csv:filled").values, ElementsAre(1, 2, 4, 5));
}

}  // namespace
}  // namespace pdeid::test
