// `warptune tune --range`, and what the other commands make of its stretches.

#include <numeric>
#include "cli/command_test.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;

class RangeCommands : public support::CommandTest {
 protected:
  [[nodiscard]] std::vector<std::string> other_cache(const std::string& name) const {
    return {"WARPTUNE_CACHE=" + (folder() / name).string()};
  }

  /// Each shape of the table's stretches, as often as it is covered.
  [[nodiscard]] std::vector<std::int64_t> covered(const std::string& file) const {
    std::vector<std::int64_t> shapes;
    for (const wt::TableEntry& entry : wt::Table::load(folder() / file).entries()) {
      const wt::Range range = wt::ranges_of(entry.key).at(0);
      for (std::int64_t n = range.first; n <= range.last; ++n) shapes.push_back(n);
    }
    return shapes;
  }
  static std::vector<std::int64_t> from_one_to(std::int64_t last) {
    std::vector<std::int64_t> all(last);
    std::iota(all.begin(), all.end(), 1);
    return all;
  }

  /// One stretch with one probe, at n = 99.
  static wt::TableEntry stretch(const char* range, int block, double time_us) {
    wt::TableEntry entry;
    entry.kernel = "axpy";
    entry.key = {{"n", range}};
    entry.config = {{"BLOCK", block}};
    entry.time_us = time_us;
    entry.candidates = {{.config = entry.config, .time_us = time_us}};
    if (wt::ranges_of(entry.key).at(0).contains(99))
      entry.probes.push_back({{.key = {{"n", 99}}, .candidates = entry.candidates}});
    return entry;
  }
};

TEST_P(RangeCommands, TuneResumeExportAndServeEveryShape) {
  const std::vector<std::string> tune{"tune",     "axpy.toml", "--range", "n=1..3000",
                                      "--probes", "8",         "-o",      "t.json"};
  const json first = run_json(tune)["results"];
  ASSERT_EQ(first.size(), 1) << "the spec's two shapes differ only in n";
  EXPECT_EQ(first[0]["shape"]["n"], "1..3000");
  EXPECT_EQ(first[0]["origin"], "tuned");
  EXPECT_EQ(first[0]["probes"], 8);
  EXPECT_EQ(covered("t.json"), from_one_to(3000));

  const std::string table = support::read_text(folder() / "t.json");
  EXPECT_EQ(run_json(tune, other_cache("resumed"))["results"][0]["measured"], 0);
  EXPECT_EQ(support::read_text(folder() / "t.json"), table);
  EXPECT_EQ(run_json({"tune", "axpy.toml", "--range", "n=1..4000", "--probes", "10", "-o",
                      "t.json"})["results"][0]["probes"],
            10);
  EXPECT_EQ(covered("t.json"), from_one_to(4000));

  run_json({"export", "axpy.toml", "--table", "t.json", "--max-loss", "0.1", "-o", "a.wtb"});
  const json served = run_json({"run", "a.wtb", "--sweep", "n=1,77,2049,4000,4001"})["results"];
  for (int index = 0; index < 5; ++index)
    EXPECT_EQ(served[index]["origin"], index < 4 ? "stored" : "nearest");
  EXPECT_EQ(run_json({"table", "show", "a.wtb", "--key", "n=77"})["entries"].size(), 1);

  run_json({"report", "t.json", "-o", "r.html"});
  const std::string page = support::read_text(folder() / "r.html");
  EXPECT_THAT(page, HasSubstr("Winners over n=1..4000"));
  EXPECT_THAT(page, HasSubstr("<title>n=2999: "));
}

TEST_P(RangeCommands, ASpecsRangeYieldsToAShapeAndACaptureWeightsIt) {
  write("ranged.toml", "extends = 'axpy.toml'\nshapes = []\n[ranges]\nn = [1, 500]\n");
  EXPECT_EQ(run_json({"tune", "ranged.toml", "--shape", "n=700"})["results"][0]["key"]["n"], 700);
  const std::string capture = "WARPTUNE_CAPTURE=" + (folder() / "run.wtc").string();
  EXPECT_EQ(run_json({"run", "ranged.toml"}, {capture})["results"][0]["shape"]["n"], 500);
  run_json({"run", "ranged.toml", "--shape", "n=40"}, {capture});
  const json results =
      run_json({"tune", "ranged.toml", "--shapes", "run.wtc", "--probes", "6", "-o", "t.json"})["results"];
  EXPECT_EQ(results.size(), 1);
  EXPECT_EQ(covered("t.json"), from_one_to(500));
  EXPECT_EQ(run_json({"run", "ranged.toml", "--shape", "n=333"},
                     {"WARPTUNE_ON_MISS=error"})["results"][0]["origin"],
            "stored");
  EXPECT_THAT(run({"run", "ranged.toml", "--shape", "n=501"}, {"WARPTUNE_ON_MISS=error"}).err,
              HasSubstr("on_miss is error"));
  EXPECT_THAT(run({"run", "ranged.toml"}, {"WARPTUNE_ON_MISS=later"}).err,
              HasSubstr("WARPTUNE_ON_MISS is 'later'"));
  EXPECT_EQ(run_json({"run", "ranged.toml"}, {"WARPTUNE_REPRODUCIBLE=1"})["results"][0]["origin"], "default");
}

TEST_P(RangeCommands, RefuseWhatIsNoRange) {
  for (const auto& [words, complaint] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"--range", "n=0..5"}, "from 1 up"},
           {{"--range", "n=9..5"}, "from 1 up"},
           {{"--range", "n"}, "NAME=VALUE"},
           {{"--range", "n=1..5", "--range", "n=6..9"}, "twice"},
           {{"--range", "n=1..5", "--shape", "n=3"}, "both"},
           {{"--probes", "3"}, "need --range"}}) {
    std::vector<std::string> line{"tune", "axpy.toml"};
    line.insert(line.end(), words.begin(), words.end());
    const support::Finished finished = run(line);
    EXPECT_EQ(finished.status, 2) << words[1];
    EXPECT_THAT(finished.err, HasSubstr(complaint));
  }
  write("bad.toml", "extends = 'axpy.toml'\n[ranges]\nn = [1.5, 9]\n");
  EXPECT_THAT(run({"tune", "bad.toml"}).err, HasSubstr("bad.toml:3: n needs a range"));
}

TEST_P(RangeCommands, MergeAndDiffLineUpStretchesWithOtherEdges) {
  wt::Table({stretch("1..200", 32, 10), stretch("201..900", 64, 50)}).save(folder() / "a.json");
  wt::Table({stretch("1..128", 32, 15), stretch("129..1000", 64, 60)}).save(folder() / "b.json");
  const json diff = run_json({"table", "diff", "a.json", "b.json"});
  ASSERT_EQ(diff["changed"].size(), 2);
  EXPECT_EQ(diff["changed"][0]["after"]["key"]["n"], "1..128");
  EXPECT_EQ(diff["changed"][0]["ratio"], 1.5);
  EXPECT_EQ(diff["changed"][1]["after"]["key"]["n"], "129..200");
  EXPECT_EQ(diff["changed"][1]["winner_changed"], true);
  EXPECT_EQ(diff["changed"][1]["ratio"], json());
  EXPECT_EQ(diff["unchanged"], 1);
  ASSERT_EQ(diff["added"].size(), 1);
  EXPECT_EQ(diff["added"][0]["key"]["n"], "901..1000");
  EXPECT_EQ(diff["removed"].size(), 0);

  run_json({"table", "merge", "a.json", "b.json", "-o", "ab.json"});
  run_json({"table", "merge", "b.json", "a.json", "-o", "ba.json"});
  EXPECT_EQ(covered("ab.json"), from_one_to(1000));
  EXPECT_EQ(support::read_text(folder() / "ab.json"), support::read_text(folder() / "ba.json"));
}

ON_EACH_DEVICE(RangeCommands);

}  // namespace
