// Tables and bundles.

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::HasSubstr;

constexpr const char* scale = R"(
  __constant__ float factor;
  __global__ void scale(TYPE* x, int n) { const int i = blockIdx.x * BLOCK + threadIdx.x; if (threadIdx.x < BLOCK && i < n) x[i] *= factor; })";

class Stored : public support::DeviceTest {
 protected:
  static wt::Kernel make(const std::string& suffix = "") {
    wt::Kernel kernel(
        support::fresh(scale) + suffix,
        {.defines = {{"TYPE", wt::dtype::f32}},
         .space =
             wt::Space{}.tune("BLOCK", {32, 64, 128}).where("n >= BLOCK").where([](const wt::Config& config) {
               return config["BLOCK"] != 64;
             }),
         .key = {"n"},
         .grid = {"cdiv(n, BLOCK)"}});
    kernel.set("factor", 2);
    return kernel;
  }
  static wt::Buffer<float> ones() { return {device(), std::vector<float>(4096, 1)}; }
};

TEST_P(Stored, ATableSurvivesSavingAndServesAKernelWithNoCache) {
  const wt::Kernel kernel = make();
  for (const int n : {4096, 512}) kernel.tune(stream(), ones(), n);
  kernel.table().save(folder() / "table.json");
  const wt::Table table = wt::Table::load(folder() / "table.json");
  EXPECT_EQ(table.to_json(), kernel.table().to_json());
  EXPECT_EQ(table.entries().at(0).key["n"], 512);
  EXPECT_EQ(table.entries().at(0).device, device().info().name);

  wt::Kernel commented = make("// Another text, but the same code.");
  commented.use(table);
  const wt::Result result = commented.tune(stream(), ones(), 512);
  EXPECT_EQ(result.origin, wt::Origin::stored);
  EXPECT_EQ(result.config, table.entries().at(0).config);
}

TEST_P(Stored, ABundleRunsLikeItsKernelAndTakesTheNearestValidWinner) {
  const wt::Kernel kernel = make();
  EXPECT_ERROR(Error, kernel.bundle(), "nothing to bundle");
  const wt::Result tuned = kernel.tune(stream(), ones(), 4096);
  kernel.tune(stream(), ones(), 40);
  kernel.bundle().save(folder() / "scale.wtb");
  EXPECT_TRUE(kernel.bundle() == wt::Bundle::load(folder() / "scale.wtb"));

  const wt::Kernel shipped = wt::Kernel::load(folder() / "scale.wtb");
  const wt::Buffer<float> x = ones();
  shipped(stream(), x, 4096);
  EXPECT_THAT(x.to_host(), Each(2));
  EXPECT_EQ(shipped.prepare(stream(), x, 4096).origin, wt::Origin::stored);
  const wt::Plan near = shipped.prepare(stream(), x, 3000);
  EXPECT_EQ(near.origin, wt::Origin::nearest);
  EXPECT_EQ(near.config, tuned.config);
  EXPECT_ERROR(OptionError, shipped(stream(), x, 5), "\"n >= BLOCK\"");
  EXPECT_ERROR(OptionError, wt::Kernel::load(folder() / "scale.wtb", "scale", {{"TYPE", wt::dtype::f16}}),
               "it holds scale [TYPE=float]");
}

TEST_P(Stored, ABundleNeedsNoToolkitAndNoCache) {
  const auto child = [] {
    // The environment is read once, so it has to be spoiled before the library's first use.
    const char* path = std::getenv("WARPTUNE_TEST_BUNDLE");  // NOLINT(concurrency-mt-unsafe)
    const wt::Buffer<float> x = ones();
    wt::Kernel::load(path)(stream(), x, 4096);
    const bool cannot_compile =
        support::throws<wt::Error>([] { wt::compile("__global__ void k() {}"); }, {"CUDA_HOME"});
    _exit(cannot_compile && x.to_host()[0] == 2 ? 0 : 1);
  };
  if (std::getenv("WARPTUNE_TEST_BUNDLE") != nullptr) child();  // NOLINT(concurrency-mt-unsafe)
  const wt::Kernel kernel = make();
  kernel.tune(stream(), ones(), 4096);
  kernel.bundle().save(folder() / "scale.wtb");
  const support::Finished finished = support::run_program(
      {"/proc/self/exe", "--gtest_filter=Stored.ABundleNeedsNoToolkitAndNoCache/" + GetParam()}, folder(),
      {"WARPTUNE_TEST_BUNDLE=scale.wtb", "CUDA_HOME=/nonexistent", "WARPTUNE_CACHE=/dev/null/cache"});
  EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
  EXPECT_THAT(finished.out, testing::Not(HasSubstr("PASSED")));
}

ON_EACH_DEVICE(Stored);

using StoredFiles = support::Test;

TEST_F(StoredFiles, DamagedAndNewerFilesAreRefusedByName) {
  const auto table = [&](const std::string& text) { return wt::Table::load(write("t.json", text)); };
  EXPECT_ERROR(FileError, table(R"({"format": "warptune-table", "version": 2})"), "t.json", "version 2",
               "reads version 1");
  EXPECT_ERROR(FileError, table(R"({"format": "warptune-table", "version": 1, "entries": [{}]})"), "entry 1",
               "\"kernel\"");
  EXPECT_ERROR(FileError, table("[1, 2]"), "not a tuning table");
  EXPECT_ERROR(FileError, table("{\n\"a\": oops"), "line 2");
  EXPECT_ERROR(FileError, table(std::string(100'000, '[')), "nested");
  EXPECT_ERROR(FileError, wt::Kernel::load(write("b.wtb", "warptune-bundle 3 x\n")), "version 3",
               "reads version 2");
  EXPECT_ERROR(FileError, wt::Kernel::load(write("b.wtb", "warptune-bundle 1 x\ncut")),
               "truncated or damaged");
  EXPECT_ERROR(FileError, wt::Kernel::load(write("b.wtb", "")), "not a bundle");
  EXPECT_ERROR(FileError, wt::Table().save(folder() / "absent/t.json"), "cannot write", "absent/t.json");
}

}  // namespace
