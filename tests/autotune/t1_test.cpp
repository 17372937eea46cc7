#include <cstring>
#include <warptune/t1.hpp>

#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// The arguments' names are not the kernel's, as in the field's own files.
const std::string sample_space = R"json({
  "ConfigurationSpace": {
    "TuningParameters": [
      {"Name": "threads", "Type": "int", "Values": "[2**i for i in range(4, 7)]", "Default": 32},
      {"Name": "tile", "Type": "int", "Values": "[1, 2]"}
    ],
    "Conditions": [{"Expression": "threads * tile <= 64", "Parameters": ["threads", "tile"]}]
  },
  "Search": {"Name": "brute_force"},
  "Budget": [{"Type": "ConfigurationCount", "BudgetValue": 9}, {"Type": "TuningDuration", "BudgetValue": 600}],
  "KernelSpecification": {
    "Language": "CUDA", "KernelName": "scale", "KernelFile": "src\\scale.cu",
    "CompilerOptions": ["-std=c++11", "-DOFFSET=1"],
    "LocalSize": {"X": "threads"}, "GlobalSizeType": "CUDA", "GlobalSize": {"X": "4096 // tile"},
    "ProblemSize": [100], "GridDivX": ["threads", "tile"], "SharedMemory": 16,
    "Arguments": [
      {"Name": "result", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]", "FillValue": 0},
      {"Name": "input", "Type": "int32", "MemoryType": "Vector", "Size": "ProblemSize[0] + max(tile)",
       "FillType": "Generator", "DataSource": "2 * i"},
      {"Type": "float", "MemoryType": "Scalar", "FillValue": 0.5},
      {"Type": "int32", "MemoryType": "Scalar", "FillValue": "ProblemSize[0]"}
    ]
  }
})json";

const std::string scale_source = R"(
// __global__ void scale(float* old)
__global__ void scale(float*, const int*, float, int);
__global__ void __launch_bounds__(64) scale(float* __restrict__ y, const int x[], /* a, b */ float alpha, int n) {
  for (int k = 0; k < tile; ++k) {
    const int i = (blockIdx.x * tile + k) * threads + threadIdx.x;
    if (i < n) y[i] = alpha * x[i] + OFFSET;
  }
})";

class T1 : public support::Test {
 protected:
  /// The sample, with each first text replaced by its second.
  wt::Spec load(const std::vector<std::pair<std::string, std::string>>& edits = {}) const {
    std::string json = sample_space;
    for (const auto& [from, to] : edits) json.replace(json.find(from), from.size(), to);
    write("src/scale.cu", scale_source);
    return wt::Spec::load(write("t1.JSON", "\xEF\xBB\xBF" + json));
  }
  std::vector<wt::Value> read_axis(const std::string& fields) const {
    const std::string json =
        R"({"ConfigurationSpace": {"TuningParameters": [{"Name": "p", )" + fields + "}]}}";
    return wt::load_t1_space(write("t1.json", json)).axes().at(0).values;
  }
  std::vector<wt::Value> values(const std::string& python) const {
    return read_axis(R"("Values": ")" + python + '"');
  }
};

using Values = std::vector<wt::Value>;

TEST_F(T1, ValuesArePython) {
  EXPECT_EQ(values("[1, -2, 0.5, 'a, ]', True,]"), (Values{1, -2, 0.5, "a, ]", true}));
  EXPECT_EQ(values("[1, 2] + list(range(32, 64+1, 32)) + []"), (Values{1, 2, 32, 64}));
  EXPECT_EQ(values("range(3)"), (Values{0, 1, 2}));
  EXPECT_EQ(values("range(4, 0, -2)"), (Values{4, 2}));
  EXPECT_EQ(values("(max(1, 8), 2)"), (Values{8, 2}));
  EXPECT_EQ(values("[2**i for i in range(0, 6) if i % 2 == 1]"), (Values{2, 8, 32}));
  EXPECT_EQ(values("list(x if x in [1, 2] else 0 for x in [y + 1 for y in range(3)])"), (Values{1, 2, 0}));
  EXPECT_EQ(values("range(2**62, 2**62 + 1, 2**62)"), (Values{std::int64_t{1} << 62}));
}

TEST_F(T1, TypesAndDefaultsShapeAnAxis) {
  EXPECT_EQ(read_axis(R"("Values": [1, 2, 4], "Default": [4])"), (Values{4, 1, 2}));
  EXPECT_EQ(read_axis(R"("Type": "int", "Values": "[8 / 2]")"), (Values{4}));
  EXPECT_EQ(read_axis(R"("Type": "bool", "Values": "[0, 1]", "Default": true)"), (Values{true, false}));
  EXPECT_EQ(read_axis(R"("Values": "['half', 'float']", "Default": "float")"), (Values{"float", "half"}));
  EXPECT_EQ(warnings(), "");
  EXPECT_EQ(read_axis(R"("Values": [1, 2], "Default": 3)"), (Values{1, 2}));
  EXPECT_THAT(warnings(), HasSubstr("Default: '3' is not among the values"));
  EXPECT_ERROR(FileError, read_axis(R"("Type": "int", "Values": [0.5])"), "0.5 is not of the type int");
}

TEST_F(T1, BadListsNameTheirField) {
  EXPECT_ERROR(FileError, values("[1, 2"), "t1.json: ConfigurationSpace.TuningParameters[0].Values",
               "the end");
  EXPECT_ERROR(FileError, values("np.arange(4)"), "expected a list", "np.arange(4)");
  EXPECT_ERROR(FileError, values("[1] * 2"), "'* 2'");
  EXPECT_ERROR(FileError, values("[]"), "0 values");
  EXPECT_ERROR(FileError, values("range(1, 2, 0)"), "step");
  EXPECT_ERROR(FileError, values("[a for a in [1] for b in [2]]"), "only one 'for'");
  EXPECT_ERROR(ExpressionError, values("[j for i in range(2)]"), "Values: unknown name 'j'");
}

TEST_F(T1, HugeInputsAreRefused) {
  EXPECT_ERROR(FileError, values("range(2**62)"), "more than 65536 values");
  EXPECT_ERROR(FileError, values("range(5000)"), "1 to 4096");
  std::string nested;
  for (int depth = 0; depth < 1000; ++depth) nested += "list(";
  EXPECT_ERROR(FileError, values(nested), "nest more than 16");
  EXPECT_ERROR(FileError, values("['" + std::string(1000, 'x') + "' for i in range(60000)]"), "too long");
  EXPECT_ERROR(FileError, wt::Spec::load(write("t1.json", std::string(100'000, '['))), "t1.json",
               "more than 128 levels");
  EXPECT_ERROR(FileError, wt::Spec::load(write("t1.json", std::string(2 << 20, ' '))), "1 MiB");
}

TEST_F(T1, TunesOnTheCpu) {
  const wt::Spec spec = load();
  EXPECT_THAT(spec.options.space.axes()[0].values, ElementsAre(32, 16, 64));
  EXPECT_THAT(spec.options.flags, ElementsAre("-DOFFSET=1"));
  EXPECT_EQ(spec.options.search.strategy, "exhaustive");
  EXPECT_EQ(spec.options.search.budget, 9);
  EXPECT_EQ(spec.options.search.seconds, 600);
  EXPECT_EQ(spec.options.shared_bytes.evaluate(), 16);

  wt::Kernel kernel = spec.kernel();
  const wt::Workload workload(spec, kernel.signature(wt::Device::cpu()), wt::Device::cpu(), {});
  EXPECT_EQ(kernel.tune(workload.call()).measured, 5);
  kernel(workload.call());
  EXPECT_EQ(workload.read("x").size(), 102);
  std::vector<float> y(100);
  const wt::HostArray result = workload.read("y");
  ASSERT_EQ(result.size(), y.size());
  std::memcpy(y.data(), result.bytes.data(), result.bytes.size());
  for (std::size_t index = 0; index < y.size(); ++index) EXPECT_EQ(y[index], index + 1);
}

TEST_F(T1, TheGridComesFromTheProblemOrTheGlobalSize) {
  const auto blocks = [](const wt::Spec& spec) {
    return spec.options.grid.at(0).evaluate({{"threads", 16}, {"tile", 2}});
  };
  EXPECT_EQ(blocks(load()), 4);
  EXPECT_EQ(blocks(load({{"GridDivX", "Other"}})), 2048);
  EXPECT_EQ(blocks(load({{"GridDivX", "Other"}, {R"(Type": "CUDA")", R"(Type": "OpenCL")"}})), 128);
  EXPECT_EQ(blocks(load({{"GridDivX", "Other"}, {R"("GlobalSize":)", R"("Unused":)"}})), 7);
}

TEST_F(T1, WhatCannotBeMappedIsRefusedOrWarnedOf) {
  EXPECT_ERROR(FileError, load({{"CUDA", "OpenCL"}}), "KernelSpecification.Language", "only CUDA");
  EXPECT_ERROR(FileError, load({{"scale.cu", "gone.cu"}}), "KernelFile", "gone.cu");
  EXPECT_ERROR(FileError, load({{"Generator", "Script"}}), "Arguments[1].FillType", "'Script'");
  EXPECT_ERROR(FileError, load({{"Vector", "Local"}}), "Arguments[0].MemoryType");
  EXPECT_ERROR(FileError, load({{"max(tile)", "tile"}}), "Arguments[1].Size", "write max(tile)");
  EXPECT_ERROR(FileError, load({{"ProblemSize[0]", "ProblemSize[1]"}}), "ProblemSize has 1");
  EXPECT_ERROR(FileError, load({{"\"scale\"", "\"other\""}}), "Arguments[2]", "needs a Name");
  EXPECT_ERROR(FileError, load({{"ConfigurationSpace", "Space"}}), "not a T1 input");
  EXPECT_ERROR(FileError, load({{"\"Search\":", "Search:"}}), "not JSON", "line 9");
  EXPECT_EQ(warnings(), "");

  const wt::Spec spec =
      load({{"brute_force", "genetic_algorithm"},
            {"ConfigurationCount", "ConfigurationFraction"},
            {R"("FillValue": 0})", R"("MemType": "Constant", "FillType": "Random", "FillValue": 3})"},
            {R"("Arguments": [)", R"("Arguments": [{"MemoryType": "Symbol"},)"}});
  EXPECT_EQ(spec.options.search.strategy, "auto");
  EXPECT_EQ(spec.arguments.size(), 4);
  EXPECT_EQ(spec.arguments.at("y").range.at(1).evaluate(), 3);
  for (const char* part : {"'genetic_algorithm'", "'ConfigurationFraction'", "ordinary buffer", "a Symbol"})
    EXPECT_THAT(warnings(), HasSubstr(part));
}

}  // namespace
