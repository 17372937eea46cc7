// Other toolkits than the one at hand, made of links to its parts.

#include "support/fixtures.hpp"

namespace {

using testing::HasSubstr;

class Toolkits : public support::Test {
 protected:
  /// `headers` is the folder that gets `include`.
  void link_toolkit(const std::string& headers) {
    namespace fs = std::filesystem;
    const std::vector<wt::Diagnosis> all = wt::examine_installation();
    const std::string found = std::ranges::find(all, "toolkit", &wt::Diagnosis::topic)->detail;
    real_ = found.substr(found.find(" in ") + 4);
    const fs::path include = folder() / "cuda" / headers / "include";
    fs::create_directories(include);
    fs::create_directories(folder() / "cuda/bin");
    fs::create_symlink(real_ / "nvvm", folder() / "cuda/nvvm");
    fs::create_symlink(real_ / "bin/ptxas", folder() / "cuda/bin/ptxas");
    for (const auto& each : fs::directory_iterator(real_ / "include"))
      fs::create_symlink(each, include / each.path().filename());
    write("k.cu", "__global__ void k(float* x) { *x = sinf(*x); }");
  }

  void replace(const std::string& part, const std::string& content) const {
    std::filesystem::remove(folder() / "cuda" / part);
    std::filesystem::permissions(write("cuda/" + part, content), std::filesystem::perms::owner_all);
  }

  [[nodiscard]] support::Finished run_command(std::vector<std::string> words) const {
    words.insert(words.begin(), support::prefix() / "bin/warptune");
    return support::run_program(
        words, folder(),
        {"CUDA_HOME=" + (folder() / "cuda").string(), "WARPTUNE_CACHE=" + (folder() / "cache").string()});
  }

  std::filesystem::path real_;
};

TEST_F(Toolkits, CondasLayoutIsFound) {
  link_toolkit("targets/x86_64-linux");
  const support::Finished compiled = run_command({"compile", "k.cu", "--arch", "sm_90a"});
  EXPECT_EQ(compiled.status, 0) << compiled.err;
}

TEST_F(Toolkits, OneThatIsTooOldIsRefusedByName) {
  link_toolkit(".");
  replace("include/cuda_runtime_api.h", "#define CUDART_VERSION 12030\n");
  EXPECT_THAT(run_command({"compile", "k.cu"}).err,
              HasSubstr("is CUDA 12.3, but compiling needs 12.4 or later"));
  EXPECT_THAT(run_command({"doctor"}).out, HasSubstr("Too old"));
}

TEST_F(Toolkits, AGpuThatLlvmDoesNotKnowGetsItsFamilysCode) {
  link_toolkit(".");
  if (wt::compile(support::bump).cuda_version < 12090) GTEST_SKIP() << "this toolkit has no families";
  replace("bin/ptxas",
          "#!/bin/bash\nexec '" + (real_ / "bin/ptxas").string() + "' \"${@/sm_107a/sm_103a}\"\n");
  const support::Finished compiled = run_command({"compile", "k.cu", "--arch", "sm_107a", "--emit", "ptx"});
  EXPECT_THAT(compiled.out, HasSubstr(".target sm_103f")) << compiled.err;
}

}  // namespace
