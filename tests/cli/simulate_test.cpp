#include <nlohmann/json.hpp>

#include "support/fixtures.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;

/// As Kernel Tuner leaves it while it runs. In order: a failure, 8 ms, 4 ms and 2 ms.
const std::string open_cache = R"({"kernel_name": "scale", "device_name": "Some GPU",
  "tune_params_keys": ["block", "type"], "tune_params": {"block": [32, 64], "type": ["half", "float"]},
  "cache": {
  "32,half": {"block": 32, "type": "half", "time": "CompilationFailedConfig"},
  "32,float": {"block": 32, "type": "float", "time": 8.0},
  "64,half": {"block": 64, "type": "half", "time": 4},
  "64,float": {"block": 64, "type": "float", "time": 2.0},
)";
const std::string closed_cache = open_cache.substr(0, open_cache.size() - 2) + "}}";

/// One gzip member that holds `text` in a stored block.
std::string gzip(const std::string& text) {
  std::uint32_t checksum = ~0U;
  for (const unsigned char byte : text) {
    checksum ^= byte;
    for (int bit = 0; bit < 8; ++bit) checksum = (checksum >> 1) ^ ((checksum & 1) * 0xedb88320U);
  }
  const auto little_endian = [](std::size_t number, int size) {
    std::string bytes;
    for (int index = 0; index < size; ++index) bytes += static_cast<char>(number >> (8 * index));
    return bytes;
  };
  return std::string("\x1f\x8b\x08\0\0\0\0\0\0\x03\x01", 11) + little_endian(text.size(), 2) +
         little_endian(~text.size(), 2) + text + little_endian(~checksum, 4) + little_endian(text.size(), 4);
}

class SimulateCli : public support::Test {
 protected:
  SimulateCli() { write("space.json", closed_cache); }

  [[nodiscard]] support::Finished run(std::vector<std::string> words) const {
    words.insert(words.begin(), {(support::prefix() / "bin/warptune").string(), "simulate"});
    return support::run_program(words, folder());
  }

  [[nodiscard]] json in_order(const std::string& budget) const {
    const auto finished =
        run({"space.json", "--budget", budget, "--seeds", "2", "--strategy", "exhaustive", "--json"});
    EXPECT_EQ(finished.status, 0) << finished.err;
    return json::parse(finished.out);
  }

  [[nodiscard]] wt::RecordedSpace load(const std::string& content) const {
    return wt::RecordedSpace::load(write("other.json", content));
  }
};

TEST_F(SimulateCli, AFailureUsesBudget) {
  EXPECT_EQ(in_order("1")["fraction_of_optimum"], 0);
  EXPECT_EQ(in_order("2")["fraction_of_optimum"], 0.25);
  const json result = in_order("3");
  EXPECT_EQ(result["fraction_of_optimum"], 0.5);
  EXPECT_EQ(result["optimum_time_us"], 2000);
  EXPECT_EQ(result["configurations"], 4);
  EXPECT_EQ(result["searches"][1],
            json::parse(R"({"seed": 1, "fraction_of_optimum": 0.5, "best_time_us": 4000,
                                                   "measured": 3, "failed": 1})"));
}

TEST_F(SimulateCli, PrintsASummary) {
  const support::Finished finished = run({"space.json"});
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("fraction of optimum: 1.000"));
}

TEST_F(SimulateCli, StartsFromOtherSpaces) {
  write("near.json", closed_cache);
  write("far.json", open_cache);
  const support::Finished finished = run(
      {"space.json", "--from", "near.json", "far.json", "--from", "near.json", "--budget", "1", "--json"});
  ASSERT_EQ(finished.status, 0) << finished.err;
  const json result = json::parse(finished.out);
  EXPECT_EQ(result["from"], json::array({"near.json", "far.json", "near.json"}));
  EXPECT_EQ(result["fraction_of_optimum"], 1);
  EXPECT_EQ(in_order("1")["from"], json::array());
  EXPECT_THAT(run({"space.json", "--from", "near.json", "far.json"}).out,
              HasSubstr("starting from near.json, far.json\n"));
}

TEST_F(SimulateCli, SaysWhatIsWrongWithASource) {
  EXPECT_EQ(run({"space.json", "--from"}).status, 2);
  const support::Finished missing = run({"space.json", "--from", "missing.json"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(missing.err, HasSubstr("missing.json"));
  write("unrelated.json", R"({"tune_params_keys": ["tile"], "tune_params": {"tile": [1]},
                              "cache": {"1": {"tile": 1, "time": 1}}})");
  const support::Finished unrelated = run({"space.json", "--from", "unrelated.json"});
  EXPECT_EQ(unrelated.status, 1);
  EXPECT_THAT(unrelated.err, HasSubstr("source 1 has no configuration in common"));
}

TEST_F(SimulateCli, TellsWrongUsageFromFailure) {
  EXPECT_EQ(run({}).status, 2);
  for (const char* count : {"0", "-1", "1.5", "many", "99999999999999999999"}) {
    EXPECT_EQ(run({"space.json", "--budget", count}).status, 2) << count;
    EXPECT_EQ(run({"space.json", "--seeds", count}).status, 2) << count;
  }
  const support::Finished misspelt = run({"space.json", "--strategy", "randon"});
  EXPECT_EQ(misspelt.status, 2);
  EXPECT_THAT(misspelt.err, HasSubstr("did you mean 'random'"));
  const support::Finished missing = run({"missing.json", "--json"});
  EXPECT_EQ(missing.status, 1);
  EXPECT_THAT(json::parse(missing.out)["error"].get<std::string>(), HasSubstr("missing.json"));
}

TEST_F(SimulateCli, ReadsUnfinishedAndCompressedFiles) {
  const wt::RecordedSpace expected = load(closed_cache);
  EXPECT_EQ(expected.kernel, "scale");
  EXPECT_EQ(expected.times_us.at({0, 0}), std::nullopt);
  EXPECT_EQ(expected.times_us.at({1, 0}), 4000);
  EXPECT_EQ(load(open_cache).times_us, expected.times_us);
  EXPECT_EQ(load(closed_cache.substr(0, closed_cache.size() - 1)).times_us, expected.times_us);
  EXPECT_EQ(load(gzip(open_cache)).times_us, expected.times_us);
  EXPECT_EQ(load(gzip(closed_cache.substr(0, 50)) + gzip(closed_cache.substr(50))).times_us,
            expected.times_us);
}

TEST_F(SimulateCli, SaysWhatIsWrongWithAFile) {
  EXPECT_ERROR(FileError, load(""), "other.json", "not JSON");
  EXPECT_ERROR(FileError, load("[1]"), "\"cache\"");
  EXPECT_ERROR(FileError, load(R"({"cache": {}})"), "\"tune_params\"");
  EXPECT_ERROR(FileError, load(R"({"cache": {}, "tune_params": {}, "tune_params_keys": []})"),
               "no configuration");
  EXPECT_ERROR(FileError, load(open_cache + R"("x": {"block": 32, "time": 1})"), "\"x\"", "'type'");
  EXPECT_ERROR(FileError, load(open_cache + R"("x": {"block": 8, "type": "half", "time": -1})"), "positive");
  std::string packed = gzip(closed_cache);
  EXPECT_ERROR(FileError, load(packed.substr(0, 100)), "ends early");
  packed[100] ^= 1;
  EXPECT_ERROR(FileError, load(packed), "damaged");
}

}  // namespace
