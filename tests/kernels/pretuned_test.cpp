// The shipped kernels' pretuned times, and the first calls that they serve.

#include <nlohmann/json.hpp>
#include <warptune/attention.hpp>
#include <warptune/gemm.hpp>
#include <warptune/rows.hpp>
#include <warptune/shipped.hpp>

#include "support/fixtures.hpp"

namespace {

bool space_has(const wt::Space& space, const nlohmann::json& config) {
  const auto has = [&](const std::string& name, const wt::Value& value) {
    return config.contains(name) &&
           (value.is_text() ? config[name] == value.text() : config[name].dump() == value.to_string());
  };
  const auto is_listed = [&](const wt::Config& listed) {
    return std::ranges::all_of(listed, [&](const auto& item) { return has(item.first, item.second); });
  };
  return config.size() == space.names().size() &&
         (space.configs().empty() || std::ranges::any_of(space.configs(), is_listed)) &&
         std::ranges::all_of(space.axes(), [&](const wt::Space::Axis& axis) {
           return std::ranges::any_of(axis.values,
                                      [&](const wt::Value& value) { return has(axis.name, value); });
         });
}

TEST(ShippedTimes, NameOnlyWhatTheSpecsHave) {
  for (const std::string& kernel : wt::shipped_names()) {
    SCOPED_TRACE(kernel + ": measure it again with scripts/tune_shipped.py");
    const wt::Options options = wt::shipped(kernel).options;
    if (!std::filesystem::exists(wt::data_folder() / "kernels/pretuned" / kernel)) continue;
    EXPECT_EQ(options.pretuned.filename(), kernel);
    const std::filesystem::path file = options.pretuned / "sm_90a.json";
    if (!std::filesystem::exists(file)) continue;
    const nlohmann::json document = nlohmann::json::parse(support::read_text(file));
    for (const auto& [name, times] : document.at("implementations").items()) {
      const auto own = std::ranges::find(options.implementations, name, &wt::Implementation::name);
      ASSERT_TRUE(own != options.implementations.end() || options.implementations.empty()) << name;
      const wt::Space& space =
          own != options.implementations.end() && !own->space.empty() ? own->space : options.space;
      for (const nlohmann::json& config : times.at("configs"))
        EXPECT_TRUE(space_has(space, config)) << name << " " << config;
      const nlohmann::json& specialised = times.at("rows").at(0).at("specialised");
      EXPECT_EQ(specialised.size(), options.specialize.size()) << name;
      for (const auto& item : options.specialize)
        EXPECT_TRUE(specialised.contains(item.first)) << name << " " << item.first;
    }
  }
}

// A binary is passed over if a header that it names differs, as another host's C++ library does.
TEST(ShippedBinaries, NameNoHeaderOfTheHostThatBuiltThem) {
  const std::filesystem::path folder = wt::shipped("attention").options.pretuned / "sm_90a";
  if (!std::filesystem::is_directory(folder)) GTEST_SKIP() << "this build has no precompiled kernels";
  bool names_its_own = false;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::string bytes = support::read_text(file);
    names_its_own |= bytes.find("online_softmax.cuh") != std::string::npos;
    for (const char* foreign : {"/usr/", "cpp_type_traits.h", "/features.h", "cuda_runtime_api.h"})
      EXPECT_EQ(bytes.find(foreign), std::string::npos) << foreign;
  }
  EXPECT_TRUE(names_its_own);
}

using GpuFirstCalls = support::HopperTest;

// In a process of its own, for an empty cache.
TEST_F(GpuFirstCalls, MeasureAndCompileNothing) {
  if (!std::filesystem::is_directory(wt::shipped("gemm").options.pretuned / "sm_90a"))
    GTEST_SKIP() << "this build has no precompiled kernels";
  if (std::getenv("WARPTUNE_TEST_FIRST_CALLS") == nullptr) {  // NOLINT(concurrency-mt-unsafe)
    const support::Finished child =
        support::run_program({"/proc/self/exe", "--gtest_filter=GpuFirstCalls.*"}, folder(),
                             {"WARPTUNE_TEST_FIRST_CALLS=1", "CUDA_HOME=/nonexistent",
                              "WARPTUNE_CACHE=" + (folder() / "cache").string()});
    EXPECT_THAT(child.out, testing::HasSubstr("[  PASSED  ] 1 test"));
    return;
  }
  const wt::Buffer<wt::bfloat16> ones(device(), std::vector<wt::bfloat16>(4096 * 4096, 1.0F));
  const wt::Buffer<wt::bfloat16> out(device(), 4096 * 4096);
  const auto first = [&] { return static_cast<float>(out.to_host().front()); };
  for (const int tokens : {40, 129, 1100}) {
    wt::gemm(stream(), ones, ones, out, {tokens, 4096, 4096});
    EXPECT_EQ(first(), 4096);
    wt::rms_norm(stream(), ones, ones, out, {tokens, 4096});
    EXPECT_EQ(first(), 1);
    wt::attention(stream(), ones, ones, ones, out, {1, 32, tokens, 128}, {.causal = true});
    EXPECT_EQ(first(), 1);
  }
  for (const wt::Kernel& kernel : wt::shipped_in_use()) {
    EXPECT_THAT(
        kernel.table().entries(),
        testing::AllOf(testing::SizeIs(3), testing::Each(testing::Field(&wt::TableEntry::estimated, true))));
  }
}

}  // namespace
