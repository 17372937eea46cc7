#include <cstring>

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;

template <class T>
std::vector<T> values_of(const wt::HostArray& array) {
  std::vector<T> values(array.size());
  std::memcpy(values.data(), array.converted(wt::dtype_of<T>).bytes.data(), values.size() * sizeof(T));
  return values;
}

class SpecFile : public support::Test {
 protected:
  wt::Spec load(const std::string& toml) const {
    write("k.cu",
          "struct P { float* out; int n; }; __global__ void k(const float4* x, const int* rows, float alpha, "
          "P p) {}");
    return wt::Spec::load(write("k.toml", "source = 'k.cu'\n" + toml));
  }
  wt::Workload workload(const std::string& arguments) const {
    const wt::Spec spec = load("[arguments]\n" + arguments);
    return {spec, spec.kernel().signature(wt::Device::cpu()), wt::Device::cpu(), {{"n", 4}}};
  }
};

TEST_F(SpecFile, KeepsTheOrderOfTheSpaceAndNarrowsItForADefine) {
  wt::Spec spec = load(
      "on_miss = 'nearest'\ntolerance = 0.5\nwhere = 'Z > 0'\n[space]\nZ = [2, 1]\nA = ['float', 0.5, "
      "true]\n[[configs]]\nM = 1\n[[configs]]\nM = 2");
  EXPECT_THAT(spec.options.space.names(), ElementsAre("M", "Z", "A"));
  EXPECT_EQ(spec.options.on_miss, wt::OnMiss::nearest);
  EXPECT_EQ(spec.options.tolerance.relative, 0.5);
  spec.define({{"Z", 7}, {"M", 2}, {"OTHER", 1}});
  EXPECT_THAT(spec.options.space.axes()[0].values, ElementsAre(7));
  EXPECT_EQ(spec.options.space.configs().size(), 1);
  EXPECT_EQ(spec.options.space.constraints().size(), 1);
  EXPECT_EQ(spec.options.defines, (wt::Config{{"OTHER", 1}}));
}

TEST_F(SpecFile, AHeldValueLeavesOutTheImplementationsThatLackIt) {
  const auto left_by = [&](int value) {
    wt::Spec spec = load(R"(configs = [{ M = 1 }, { M = 2 }]
      implementations = [{ name = "listed", when = "n > 9", configs = [{ M = 2 }, { M = 3 }] },
                         { name = "inherits", when = "n > 0" },
                         { name = "untuned", space = { Z = [1] } }])");
    std::vector<std::string> names;
    for (const auto& each : spec.define({{"M", value}}).options.implementations) names.push_back(each.name);
    EXPECT_FALSE(spec.options.defines.contains("M"));
    return names;
  };
  EXPECT_THAT(left_by(1), ElementsAre("inherits", "untuned"));
  EXPECT_THAT(left_by(2), ElementsAre("listed", "inherits", "untuned"));
  EXPECT_THAT(left_by(3), ElementsAre("listed", "untuned"));
  EXPECT_ERROR(OptionError, left_by(4), "none of the listed configurations has M=4");
}

TEST_F(SpecFile, ExtendsAnotherByMergingTablesAndReplacingLists) {
  write("base.toml", "key = ['a', 'b']\ngrid = 1\ndefines = { A = 1, B = 2 }");
  const wt::Spec spec = load("extends = 'base.toml'\nkey = 'c'\ndefines = { B = 3 }");
  EXPECT_EQ(std::tuple(spec.options.key.size(), spec.options.grid.size()), std::tuple(1, 1));
  EXPECT_EQ(spec.options.defines, (wt::Config{{"A", 1}, {"B", 3}}));
  EXPECT_ERROR(FileError, load("extends = 'k.toml'"), "k.toml:2", "in a circle");
  EXPECT_ERROR(FileError, load("extends = 'none.toml'"), "k.toml:2", "none.toml");
}

TEST_F(SpecFile, TellsAReferencesSourceFromAnOutputOfThatName) {
  EXPECT_TRUE(load("reference = { source = 'k.cu', grid = 1 }").options.reference.is_kernel());
  EXPECT_EQ(load("reference = { source = 'y.npy' }").options.reference.files.size(), 1);
  EXPECT_ERROR(FileError, load("reference = { source = 'k.cu' }"), "needs the field 'grid'");
}

TEST_F(SpecFile, MistakesNameTheirLine) {
  EXPECT_ERROR(FileError, load("\ngird = [1]"), "k.toml:3: unknown field 'gird'");
  EXPECT_ERROR(FileError, load("[[stages]]\nkernel = 'k'\nwhne = 1"), "k.toml:4: unknown field 'whne'");
  EXPECT_ERROR(FileError, load("[arguments]\nx = { sise = 1 }"), "k.toml:3", "did you mean 'size'");
  EXPECT_ERROR(FileError, load("[space]\nB = []"), "k.toml:3", "no values for B");
  EXPECT_ERROR(FileError, load("check = 1"), "k.toml:2", "true or false");
  EXPECT_ERROR(FileError, load("key = [1"), "k.toml:2");
  EXPECT_ERROR(FileError, load("[arguments]\nx = { size = 1, fill = 0, file = 'a.npy' }"), "only one of");
  EXPECT_ERROR(FileError, wt::Spec::load(write("s.toml", "source = 'gone.cu'")), "s.toml:1", "gone.cu");
  EXPECT_ERROR(FileError, wt::Spec::load(write("s.toml", "")), "names no source");
  EXPECT_ERROR(ExpressionError, load("key = ['n +']"), "k.toml:2: an unexpected end");
}

TEST_F(SpecFile, ArgumentsAreMadeAsDescribed) {
  const std::string rest =
      "x = { size = 'n' }\nalpha = 'half * 4'\n'p.out' = { size = ['n', 2], fill = 1.5 }\n";
  EXPECT_ERROR(ExpressionError, workload(rest + "rows = { size = 1, fill = 0 }"),
               "k.toml:4: unknown name 'half'");
  const std::string valid = "x = { size = 'n' }\nalpha = 2.0\n'p.out' = { size = ['n', 2], fill = 1.5 }\n";
  const wt::Workload made = workload(valid + "rows = { size = 'n + 1', value = 'i * 10 // n' }");
  EXPECT_THAT(values_of<int>(made.read("rows")), ElementsAre(0, 2, 5, 7, 10));
  EXPECT_THAT(made.read("p.out").shape, ElementsAre(4, 2));
  EXPECT_THAT(values_of<float>(made.read("p.out")), testing::Each(1.5));
  EXPECT_THAT(values_of<float>(made.read("x")),
              testing::AllOf(testing::SizeIs(16),
                             testing::Each(testing::AllOf(testing::Ge(-1), testing::Le(1), testing::Ne(0)))));

  const wt::Workload ranged = workload(valid + "rows = { size = 999, range = [2, 'n'] }");
  EXPECT_THAT(
      values_of<int>(ranged.read("rows")),
      testing::AllOf(testing::Each(testing::AnyOf(2, 3)), testing::Contains(2), testing::Contains(3)));
  EXPECT_EQ(ranged.read("x").bytes, made.read("x").bytes);
  EXPECT_ERROR(ArgumentError, workload(valid + "rows = { size = 'n' }"), "k.toml:6: rows",
               "fill, range, value or file");
  EXPECT_ERROR(ArgumentError, workload(valid + "rows = { size = 1, fill = 0.5 }"), "cannot hold 0.5");
  EXPECT_ERROR(ArgumentError, workload(valid), "what rows points to");
  EXPECT_ERROR(ArgumentError, workload(valid + "row = 1"), "did you mean 'rows'");
}

class Npy : public support::Test {
 protected:
  wt::HostArray load(const std::string& header, const std::string& data) const {
    return wt::load_npy(write("a.npy", std::string("\x93NUMPY\x01\x00", 8) +
                                           static_cast<char>(header.size()) + '\0' + header + data));
  }
};

TEST_F(Npy, ReadsEitherOrderAndEndianness) {
  const wt::HostArray array = load("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n",
                                   std::string("\0\1\0\4\0\2\0\5\0\3\1\0", 12));
  EXPECT_THAT(array.shape, ElementsAre(2, 3));
  EXPECT_THAT(values_of<int>(array), ElementsAre(1, 2, 3, 4, 5, 256));
  EXPECT_ERROR(ArgumentError, array.converted(wt::dtype::u8), "cannot hold 256", "index 5");
}

TEST_F(Npy, WritesWhatNumpyWritesAndWidensBfloat16) {
  const wt::HostArray halves{
      .type = wt::dtype::bf16, .shape = {1}, .bytes = {std::byte{0xC0}, std::byte{0x3F}}};
  wt::save_npy(folder() / "out.npy", halves);
  const std::string file = support::read_text(folder() / "out.npy");
  EXPECT_EQ(file.substr(10, 57), "{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }");
  EXPECT_EQ(file.size() % 64, 4);
  EXPECT_THAT(values_of<float>(wt::load_npy(folder() / "out.npy")), ElementsAre(1.5));
}

TEST_F(Npy, RefusesWhatItCannotRead) {
  EXPECT_ERROR(FileError, load("{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }", "12345678"),
               "a.npy", "needs 12 bytes", "has 8");
  EXPECT_ERROR(FileError, load("{'descr': '<U2', 'fortran_order': False, 'shape': (), }", "12345678"),
               "'<U2'");
  EXPECT_ERROR(FileError, load("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,), }", ""),
               "damaged shape");
  EXPECT_ERROR(FileError, load("{'descr': '<f4'}", ""), "no 'shape'");
  EXPECT_ERROR(FileError, wt::load_npy(write("a.npy", "1,2,3\n4,5,6\n7,8,9")), "not a .npy file");
}

}  // namespace
