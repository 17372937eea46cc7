// From a list of shapes to a bundle, on the command line.

#include "cli/command_test.hpp"

namespace {

using nlohmann::json;
using testing::Each;
using testing::HasSubstr;

using Production = support::CommandTest;

TEST_P(Production, ExportTakesEveryDefineThatTheTableHasAndGivesTheSameBytesAnywhere) {
  write("shapes.csv", "\xEF\xBB\xBFOur shapes\r\n\r\nlayer;N\r\nfirst;\"64.0\"\r\nsecond;4096\r\n");
  for (const char* type : {"TYPE=f32", "TYPE=f64"})
    run_json({"tune", "axpy.toml", "-D", type, "--shapes", "shapes.csv", "-o", "t.json"});
  const json exported =
      run_json({"export", "axpy.toml", "--table", "t.json", "--arch", "sm_80", "-o", "a.wtb"});
  ASSERT_EQ(exported["kernels"].size(), 2);
  EXPECT_EQ(exported["kernels"][0]["keys"], 2);
  EXPECT_THAT(exported["kernels"][0]["archs"], testing::UnorderedElementsAre("sm_80", device().info().arch));

  for (const char* name : {"axpy.cu", "axpy.toml"})
    write(std::string("moved/") + name, support::read_text(folder() / name));
  run_json({"export", "moved/axpy.toml", "--table", "t.json", "--arch", "sm_80", "-o", "b.wtb"},
           {"WARPTUNE_CACHE=" + (folder() / "cache").string()});
  EXPECT_TRUE(support::read_text(folder() / "a.wtb") == support::read_text(folder() / "b.wtb"));

  EXPECT_THAT(run({"run", "a.wtb"}).err, HasSubstr("several kernels"));
  const json ran = run_json({"run", "a.wtb", "-D", "TYPE=f64", "--shape", "n=64", "--save", "y=y.npy"},
                            {"CUDA_HOME=/nonexistent"});
  EXPECT_EQ(ran["results"][0]["origin"], "stored");
  const wt::HostArray y = wt::load_npy(folder() / "y.npy");
  EXPECT_THAT(std::span(reinterpret_cast<const double*>(y.bytes.data()), y.size()), Each(7));
  EXPECT_EQ(run_json({"run", "a.wtb", "-D", "TYPE=f32", "--shape", "n=65"})["results"][0]["origin"],
            "nearest");
  EXPECT_EQ(run({"tune", "a.wtb", "-D", "TYPE=f32"}).status, 2);
}

TEST_P(Production, ExportRefusesWinnersOfAnOlderSourceAndKeepsTheOldBundle) {
  run_json({"tune", "axpy.toml", "-o", "t.json"});
  run_json({"export", "axpy.toml", "--table", "t.json", "-o", "a.wtb"});
  const std::string bundle = support::read_text(folder() / "a.wtb");
  std::string source = support::read_text(folder() / "axpy.cu");
  write("axpy.cu", source.replace(source.find("+="), 2, "-="));
  const support::Finished refused = run({"export", "axpy.toml", "--table", "t.json", "-o", "a.wtb"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr("2 of the table's winners were timed with another source"));
  EXPECT_TRUE(support::read_text(folder() / "a.wtb") == bundle);

  EXPECT_THAT(run({"tune", "axpy.toml", "-o", "t.json"}).err, HasSubstr("another source"));
  run_json({"export", "axpy.toml", "--table", "t.json", "-o", "a.wtb"});
  EXPECT_THAT(run({"export", "axpy.toml", "-D", "TYPE=f64", "--table", "t.json", "-o", "a.wtb"}).err,
              HasSubstr("no winner"));
}

TEST_P(Production, TuningGoesOnFromItsTableAndLeavesAnyOtherFileAlone) {
  EXPECT_EQ(run_json({"tune", "axpy.toml", "--budget", "2", "-o", "t.json"})["results"][0]["measured"], 2);
  const json again = run_json({"tune", "axpy.toml", "--budget", "2", "-o", "t.json"},
                              {"WARPTUNE_CACHE=" + (folder() / "cache").string()});
  EXPECT_EQ(again["results"][1]["measured"], 0);
  EXPECT_EQ(
      run_json({"tune", "axpy.toml", "--shape", "n=1000", "-o", "t.json"})["results"][0]["candidates"].size(),
      4);
  EXPECT_EQ(wt::Table::load(folder() / "t.json").entries().size(), 2);

  write("notes.json", "my notes");
  EXPECT_THAT(run({"tune", "axpy.toml", "-o", "notes.json"}).err, HasSubstr("notes.json"));
  EXPECT_EQ(support::read_text(folder() / "notes.json"), "my notes");
}

TEST_P(Production, AShapeThatFailsCostsOnlyItself) {
  const support::Finished finished = run({"tune", "axpy.toml", "--sweep", "n=10,-1,20", "-o", "t.json"});
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("for {n=-1}: "));
  EXPECT_EQ(wt::Table::load(folder() / "t.json").entries().size(), 2);
  EXPECT_THAT(run({"tune", "axpy.toml", "--sweep", "n=-1,-2,-3,-4,-5,-6,-7,-8,30"}).err,
              HasSubstr("1 shape(s) not tuned"));
}

TEST_P(Production, ABundleHasASoundDefaultForCallsThatItsWinnersDoNotSuit) {
  // The first is wrong, the second is not valid for the shape that is tuned, and the rest are for no odd one.
  write("axpy.toml", "where = 'BLOCK == 32 or (BLOCK == 64) == (n % 2 == 1)'\n" +
                         support::read_text(folder() / "axpy.toml"));
  std::string source = support::read_text(folder() / "axpy.cu");
  write("axpy.cu", source.replace(source.find("alpha * "), 5, "(BLOCK == 32 ? 0 : alpha)"));
  run_json({"tune", "axpy.toml", "--shape", "n=1000", "-o", "t.json"});
  run_json({"export", "axpy.toml", "--table", "t.json", "-o", "a.wtb"});
  EXPECT_EQ(run_json({"run", "a.wtb", "--shape", "n=999"})["results"][0]["config"]["BLOCK"], 64);
}

TEST_P(Production, ASaveThatFailsHalfwayLeavesTheOldFileWhole) {
  run_json({"tune", "axpy.toml", "-o", "t.json"});
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"export", "axpy.toml", "--table", "t.json", "-o", "old"},
        {"table", "merge", "t.json", "-o", "old"},
        {"report", "t.json", "-o", "old"}}) {
    write("old", "the old file");
    // No file may grow past 1 KiB, as if the disk were full.
    std::vector<std::string> limited{"bash", "-c", "trap '' XFSZ; ulimit -f 1; exec \"$@\"", "bash"};
    std::ranges::copy(command(words), std::back_inserter(limited));
    EXPECT_THAT(support::run_program(limited, folder()).err, HasSubstr("cannot write"));
    EXPECT_EQ(support::read_text(folder() / "old"), "the old file");
  }
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder()), {}), 4);
}

TEST_P(Production, BenchSweepsShapesAndWritesGoogleBenchmarksJson) {
  const json shown =
      run_json({"bench", "axpy.toml", "--sweep", "n=512,4096", "--iterations", "5", "-o", "b.json"});
  EXPECT_EQ(shown["benchmarks"], json::parse(support::read_text(folder() / "b.json"))["benchmarks"]);
  ASSERT_EQ(shown["benchmarks"].size(), 2);
  const json& second = shown["benchmarks"][1];
  EXPECT_THAT(second["name"].get<std::string>(), testing::StartsWith("axpy/n=4096"));
  EXPECT_EQ(second["iterations"], 5);
  const double time_us = second["time_us"];
  EXPECT_NEAR(second["TFLOP/s"].get<double>() * time_us, 2 * 4096e-6, 1e-9);
  EXPECT_NEAR(second["GB/s"].get<double>() * time_us, 12 * 4096e-3, 1e-6);
  EXPECT_NEAR(second["vs_default"].get<double>() * time_us, second["default_us"].get<double>(), 1e-6);

  run_json({"tune", "axpy.toml", "-o", "t.json"});
  EXPECT_EQ(
      run_json({"bench", "axpy.toml", "--table", "t.json", "--benchmark_filter=n=2000"})["benchmarks"].size(),
      1);
  run_json({"export", "axpy.toml", "--table", "t.json", "-o", "a.wtb"});
  EXPECT_THAT(run({"bench", "a.wtb"}).out, HasSubstr("(stored)"));
  EXPECT_THAT(run({"bench", "a.wtb", "--benchmark_format=csv"}).out, testing::StartsWith("name,iterations,"));
  EXPECT_EQ(run({"bench", "axpy.toml", "--nonsense"}).status, 2);
}

TEST_P(Production, RetuneMeasuresAgainAndKeepsTheTablesOtherEntries) {
  run_json({"tune", "axpy.toml", "-o", "table.json"});
  EXPECT_EQ(run_json({"tune", "axpy.toml", "--shape=n=1000", "-o", "table.json",
                      "--retune"})["results"][0]["measured"],
            4);
  EXPECT_EQ(wt::Table::load(folder() / "table.json").entries().size(), 2);
  EXPECT_EQ(run_json({"run", "axpy.toml"}, {"WARPTUNE_RETUNE=1"})["results"][0]["measured"], 4);
  EXPECT_EQ(run({"tune", "axpy.toml", "-o", "axpy.wtb"}).status, 2);
}

ON_EACH_DEVICE(Production);

}  // namespace
