// The stored samples of each format, which every later release must open, and damage to them.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "fuzz/parsers.hpp"
#include "support/fixtures.hpp"

namespace {

namespace fs = std::filesystem;
using testing::Each;

fs::path sample(const std::string& name) { return wt::data_folder() / "test-data/formats" / name; }

using Formats = support::Test;

TEST_F(Formats, Version1TableOpensWhole) {
  const wt::Table table = wt::Table::load(sample("table/v1.json"));
  ASSERT_EQ(table.entries().size(), 2);
  const wt::TableEntry& entry = table.entries()[1];
  EXPECT_EQ(entry.kernel, "scale");
  EXPECT_EQ(entry.key, (wt::Config{{"pow2(n)", 4096}}));
  EXPECT_EQ(entry.candidates.size(), 2);
  EXPECT_EQ(entry.rejected.at(0).reason, wt::Reason::compile);
  EXPECT_EQ(entry.flops, 4096);
  EXPECT_EQ(table.to_json(), support::read_text(sample("table/v1.json")));
}

TEST_F(Formats, Version1BundleRuns) {
  const wt::Bundle bundle = wt::Bundle::load(sample("bundle/v1.wtb"));
  EXPECT_EQ(bundle.table().to_json(), wt::Table::load(sample("table/v1.json")).to_json());
  EXPECT_THAT(bundle.contents().at(0).archs, testing::ElementsAre("cpu", "sm_90a"));
  const wt::Device device = wt::Device::best();
  if (device.is_cpu() ? !__builtin_cpu_supports("avx2") : device.info().arch != "sm_90a")
    GTEST_SKIP() << "the sample has no code for this device";
  const wt::Buffer<float> x(device, std::vector<float>(100, 2));
  wt::Kernel::load(bundle)(device.stream(), x, 1.5, 100);
  EXPECT_THAT(x.to_host(), Each(3));
}

TEST_F(Formats, Version2BundleKeepsItsPolicyAndItsWinnersMethod) {
  const wt::Bundle bundle = wt::Bundle::load(sample("bundle/v2.wtb"));
  EXPECT_THAT(bundle.contents().at(0).features, testing::Contains("on_miss"));
  EXPECT_EQ(bundle.table().to_json(), support::read_text(sample("table/v1-method.json")));
  EXPECT_EQ(bundle.table().entries().at(0).method["tolerance.relative"], 0.01);
  const wt::Buffer<float> x(wt::Device::cpu(), 1000);
  EXPECT_ERROR(TuningError, wt::Kernel::load(bundle)(wt::Device::cpu().stream(), x, 1.5, 1000), "on_miss");
}

TEST_F(Formats, Version1CaptureReplaysAsTheKernelThatMadeTheTable) {
  const wt::CapturedKernel captured = wt::Capture::load(sample("capture/v1.wtc")).kernels.at(0);
  EXPECT_EQ(captured.calls.size(), 2);
  const wt::Kernel kernel = captured.spec().kernel();
  const wt::Workload workload(captured.calls.at(0), kernel.signature(wt::Device::cpu()), wt::Device::cpu());
  kernel(workload.call());
  const wt::HostArray x = workload.read("x");
  EXPECT_THAT(std::span(reinterpret_cast<const float*>(x.bytes.data()), x.size()),
              testing::AllOf(testing::SizeIs(100), Each(3)));
  EXPECT_EQ(kernel.table().entries().at(0).identity,
            wt::Table::load(sample("table/v1.json")).entries()[0].identity);
}

TEST_F(Formats, Version2CaptureHoldsGeneratedCodeForWhatItsCallAssumed) {
  const wt::CapturedKernel captured = wt::Capture::load(sample("capture/v2.wtc")).kernels.at(0);
  const wt::Kernel kernel = captured.spec().kernel();
  const wt::Workload workload(captured.calls.at(0), kernel.signature(wt::Device::cpu()), wt::Device::cpu());
  kernel.launch({{"V", 2}}, workload.call());
  EXPECT_THAT(workload.read("x").to_vector<float>(), testing::ElementsAre(21));
}

TEST_F(Formats, ATableSurvivesEditorsAndJsonToolsButNotAChangedValue) {
  const std::string text = support::read_text(sample("table/v1.json"));
  std::string windows = "\xFF\xFE";
  for (const char letter : text)
    windows += letter == '\n' ? std::string("\r\0\n\0", 4) : std::string{letter, '\0'};
  EXPECT_EQ(wt::Table::load(write("t.json", windows)).to_json(), text);
  // This sorts the fields.
  nlohmann::json document = nlohmann::json::parse(text);
  document["entries"][1]["key"]["pow2(n)"] = 4096.0;
  EXPECT_EQ(wt::Table::from_json(document.dump()).entries()[1].key, (wt::Config{{"pow2(n)", 4096}}));
  document["entries"][1]["key"]["pow2(n)"] = 8192;
  EXPECT_ERROR(FileError, wt::Table::load(write("t.json", document.dump())), "t.json", "entry 2", "altered");
  document["entries"][1].erase("checksum");
  EXPECT_EQ(wt::Table::from_json(document.dump()).entries()[1].key["pow2(n)"], 8192);
  EXPECT_ERROR(FileError, wt::Table::load(write("t.json", text.substr(0, text.size() - 5))), "t.json");
}

TEST_F(Formats, EveryCutAndEveryChangedByteOfABundleOrACaptureIsRefusedByName) {
  for (const bool is_bundle : {true, false}) {
    const std::string bytes = support::read_text(sample(is_bundle ? "bundle/v1.wtb" : "capture/v1.wtc"));
    const auto open = [&](const std::string& damaged) {
      const auto span = std::as_bytes(std::span(damaged));
      is_bundle ? void(wt::Bundle::from_bytes(span, "the file"))
                : void(wt::Capture::from_bytes(span, "the file"));
    };
    for (std::size_t at = 0; at < bytes.size(); at += at < 100 ? 1 : 37) {
      std::string changed = bytes;
      changed[at] ^= 2;
      EXPECT_ERROR(FileError, open(changed), "the file") << at;
      EXPECT_ERROR(FileError, open(bytes.substr(0, at)), "the file") << at;
    }
  }
  EXPECT_ERROR(FileError, wt::Capture::load(write("c.wtc", "warptune-capture 3 x\n")), "c.wtc", "version 3",
               "reads version 2");
}

TEST_F(Formats, AnOversizedFileIsRefusedUnread) {
  const fs::path huge = write("huge", "");
  fs::resize_file(huge, std::uintmax_t{17} << 30);
  EXPECT_ERROR(FileError, wt::Table::load(huge), "huge", "1024 MiB");
  EXPECT_ERROR(FileError, wt::Bundle::load(huge), "huge", "2048 MiB");
  EXPECT_ERROR(FileError, wt::Capture::load(huge), "huge", "16384 MiB");
}

TEST_F(Formats, EachParserTakesItsSamplesAndOnlyEverRefusesChangedOnes) {
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (const std::string& parser : fuzz::parser_names()) {
    for (const fs::directory_entry& file : fs::directory_iterator(sample(parser))) {
      const std::string bytes = support::read_text(file);
      EXPECT_TRUE(fuzz::parse(parser, bytes, folder())) << file;
      for (int round = 0; round < 100; ++round) {
        std::string changed = bytes;
        changed[random() % bytes.size()] = static_cast<char>(random());
        EXPECT_NO_THROW(fuzz::parse(parser, changed, folder())) << file << " in round " << round;
      }
    }
  }
}

}  // namespace
