#include <algorithm>
#include <nlohmann/json.hpp>

#include "tables.hpp"

namespace {

using nlohmann::json;
using support::sample_entry;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class TableCommand : public support::TablesTest {
 protected:
  [[nodiscard]] json run_json(std::vector<std::string> words, int status = 0) const {
    words.insert(words.begin(), "table");
    words.emplace_back("--json");
    const support::Finished finished = run(words);
    EXPECT_EQ(finished.status, status) << finished.err;
    return json::parse(finished.out);
  }

  /// Merges tables of one entry each, in every order, and expects the same file of all.
  [[nodiscard]] wt::TableEntry survivor_of(const std::vector<wt::TableEntry>& entries) const {
    std::vector<std::string> names;
    for (const wt::TableEntry& entry : entries)
      save(names.emplace_back(std::to_string(names.size()) + ".json"), {entry});
    std::string first;
    do {
      std::vector<std::string> words{"merge", "-o", "out.json"};
      words.insert(words.end(), names.begin(), names.end());
      EXPECT_EQ(run_json(words)["dropped"], entries.size() - 1);
      if (first.empty()) first = read("out.json");
      EXPECT_EQ(read("out.json"), first);
    } while (std::ranges::next_permutation(names).found);
    return wt::Table::from_json(first).entries().at(0);
  }
};

TEST_F(TableCommand, ShowAlignsTheWinners) {
  wt::TableEntry large = sample_entry(1024, 2500);
  large.flops = 5e11;
  save("t.json", {large, sample_entry(512)});
  EXPECT_EQ(run({"table", "show", "t.json"}).out,
            "scale on GPU A (sm_90a): 2 keys\n"
            "  key        time  spread        speed   gain  tried  rejected  checked    winner\n"
            "  n=512     10 us    0 us               2.00x      3         1  consensus  BLOCK=32, ITEMS=2\n"
            "  n=1024  2.50 ms    0 us  200 TFLOP/s  2.00x      3         1  consensus  BLOCK=32, ITEMS=2\n");
  EXPECT_THAT(run({"table", "show", "t.json", "--candidates"}).out,
              AllOf(HasSubstr("BLOCK=64, ITEMS=2 (default)"), HasSubstr("compile: error: not 96")));
  const json entry = run_json({"show", "t.json", "--key", "n=1024", "--candidates"})["entries"].at(0);
  EXPECT_EQ(std::tie(entry["tflops"], entry["gain"], entry["gb_per_s"]), std::tuple(200, 2, nullptr));
  EXPECT_EQ(entry["rejected"][0]["reason"], "compile");
}

TEST_F(TableCommand, ShowSelectsByKeysThatAreExpressions) {
  std::vector entries{sample_entry(1), sample_entry(2), sample_entry(2)};
  entries[0].key = {{"cdiv(n, 64)", 4}, {"n % 4 == 0", true}};
  entries[2].device = "GPU B";
  save("t.json", entries);
  EXPECT_EQ(run_json({"show", "t.json", "--key", "cdiv(n,64)=4,n%4==0=true"})["entries"].size(), 1);
  EXPECT_EQ(run_json({"show", "t.json", "--key", "n=2"})["entries"].size(), 2);
  EXPECT_EQ(run_json({"show", "t.json", "--key", "n=2,device=GPU B"})["entries"].size(), 1);
  EXPECT_THAT(run_json({"show", "t.json", "--kernel", "scal"}, 1)["error"], HasSubstr("the table has scale"));
  EXPECT_THAT(run_json({"show", "t.json", "--key", "n=3"}, 1)["error"], HasSubstr("--key n=3"));
  EXPECT_EQ(run({"table", "show", "t.json", "--key", "n"}).status, 2);
  EXPECT_EQ(run({"table", "show", "t.json", "--format", "xml"}).status, 2);
  EXPECT_NE(run({"table", "show", "t.json", "-o", "t.json"}).status, 0);
  EXPECT_EQ(wt::Table::load(folder() / "t.json").entries().size(), 3);
}

TEST_F(TableCommand, CsvKeepsTextAsText) {
  wt::TableEntry entry = sample_entry(-5);
  entry.kernel = "=1+1";
  entry.device = "a \"b\", c";
  entry.key.set("-m", -0.5).set("kernel", "@x");
  entry.config = entry.default_config = {{"n", " +y"}};
  save("t.json", {entry});
  EXPECT_EQ(run_json({"show", "t.json", "-o", "t.csv"})["format"], "csv");
  EXPECT_EQ(read("t.csv"),
            "kernel,implementation,defines,device,arch,n,'-m,key.kernel,config.n,time_us,spread_us,tflops,"
            "gb_per_s,default_time_us,gain,candidates,rejected,checked,contended\r\n"
            "'=1+1,,,\"a \"\"b\"\", c\",sm_90a,-5,-0.5,'@x,' +y,10,0,,,10,1,2,1,consensus,false\r\n");
  EXPECT_THAT(run({"table", "show", "t.json", "--format", "csv", "--candidates"}).out,
              HasSubstr(",96,2,,,,,compile,,,,,\"In scale.cu:\nerror: not 96\",consensus,false\r\n"));
}

TEST_F(TableCommand, T4HoldsOneSearch) {
  wt::TableEntry entry = sample_entry(1);
  for (const wt::Reason reason : {wt::Reason::resources, wt::Reason::wrong, wt::Reason::out_of_bounds,
                                  wt::Reason::crash, wt::Reason::timeout}) {
    entry.rejected.push_back({.config = {{"BLOCK", static_cast<int>(reason)}}, .reason = reason});
  }
  save("t.json", {entry, sample_entry(2)});
  EXPECT_THAT(run_json({"show", "t.json", "--format", "t4"}, 2)["error"],
              HasSubstr("--kernel scale --key 'n=1'"));
  const json document = run_json({"show", "t.json", "--format", "t4", "--key", "n=1"});
  EXPECT_EQ(document["metadata"]["timeunit"], "milliseconds");
  EXPECT_EQ(document["results"][0], json::parse(R"({"configuration": {"BLOCK": 32, "ITEMS": 2}, "times": {},
    "invalidity": "correct", "correctness": 1, "objectives": ["time"],
    "measurements": [{"name": "time", "value": 0.01, "unit": "ms"}]})"));
  std::string invalidities;
  for (const json& result : document["results"])
    invalidities += result["invalidity"].get<std::string>() + " ";
  EXPECT_EQ(invalidities, "correct correct compile runtime correctness correctness runtime timeout ");
}

TEST_F(TableCommand, NoControlCharacterReachesTheTerminal) {
  std::vector entries{sample_entry(1), sample_entry(2)};
  for (wt::TableEntry& entry : entries) entry.kernel = entry.rejected[0].detail = "é\x1b[2J\xc2\x9b\a";
  entries[1].code = "edited";
  save("t.json", entries);
  save("empty.json", {});
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"table", "show", "t.json", "--candidates"},
                                             {"table", "show", "t.json", "--candidates", "--json"},
                                             {"table", "show", "t.json", "--candidates", "--format", "csv"},
                                             {"table", "show", "t.json", "--format", "t4"},
                                             {"table", "diff", "empty.json", "t.json"}}) {
    const support::Finished finished = run(words);
    EXPECT_THAT(finished.out + finished.err, HasSubstr("[2J"));
    EXPECT_EQ((finished.out + finished.err).find_first_of("\x1b\x9b\a"), std::string::npos);
  }
  EXPECT_THAT(run({"table", "show", "t.json"}).out, HasSubstr("é\\x1b[2J"));
}

TEST_F(TableCommand, ShowWarnsOfEntriesFromDifferentSources) {
  std::vector entries{sample_entry(1), sample_entry(2)};
  entries[1].code = "edited";
  save("t.json", entries);
  EXPECT_THAT(run({"table", "show", "t.json"}).err, HasSubstr("different sources"));
  entries[1].arch = "sm_80";
  save("t.json", entries);
  EXPECT_EQ(run({"table", "show", "t.json"}).err, "");
}

TEST_F(TableCommand, MergeKeepsTheMostTrustworthyInAnyOrder) {
  wt::TableEntry contended = sample_entry(1, 5);
  contended.contended = true;
  contended.checked = wt::Check::reference;
  wt::TableEntry checked = sample_entry(1, 30);
  checked.checked = wt::Check::reference;
  wt::TableEntry thorough = sample_entry(1, 20);
  thorough.candidates.push_back({.config = {{"BLOCK", 128}}, .time_us = 50});
  wt::TableEntry twin = sample_entry(1);
  twin.driver = "another";
  EXPECT_EQ(survivor_of({contended, checked, thorough}).time_us, 30);
  EXPECT_EQ(survivor_of({thorough, sample_entry(1)}).time_us, 20);
  EXPECT_EQ(survivor_of({sample_entry(1, 11), twin, sample_entry(1)}).time_us, 10);
}

TEST_F(TableCommand, MergeTakesTheLaterSourceAndMayOverwriteAnInput) {
  wt::TableEntry other_winner = sample_entry(1, 5);
  other_winner.config = other_winner.default_config;
  wt::TableEntry edited = sample_entry(1, 20);
  edited.code = "edited";
  save("a.json", {sample_entry(1), sample_entry(2)});
  save("b.json", {other_winner});
  save("c.json", {edited});
  const support::Finished finished = run({"table", "merge", "a.json", "b.json", "c.json", "-o", "a.json"});
  EXPECT_THAT(finished.err, HasSubstr("between a.json and c.json"));
  const wt::Table merged = wt::Table::load(folder() / "a.json");
  ASSERT_EQ(merged.entries().size(), 2);
  EXPECT_EQ(merged.entries()[0].code, "edited");

  EXPECT_EQ(run({"table", "merge", "b.json", "missing.json", "-o", "a.json"}).status, 1);
  EXPECT_EQ(read("a.json"), merged.to_json());
}

TEST_F(TableCommand, DiffListsEachKindOfChange) {
  std::vector after{sample_entry(1, 12), sample_entry(2, 8), sample_entry(3),
                    sample_entry(4),     sample_entry(5),    sample_entry(7)};
  after[2].config.set("BLOCK", 64);
  after[3].code = "edited";
  save("a.json", {sample_entry(1), sample_entry(2), sample_entry(3), sample_entry(4), sample_entry(5),
                  sample_entry(6)});
  save("b.json", after);
  const support::Finished finished = run({"table", "diff", "a.json", "b.json"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.out, AllOf(HasSubstr("+20.0%"), HasSubstr("winner: BLOCK 32 -> 64\n"),
                                  HasSubstr("1 slower, 1 faster, 1 with another winner, 1 with a changed "
                                            "source, 1 added, 1 removed, 1 unchanged")));
  const json document = run_json({"diff", "a.json", "b.json", "--fail-on-slowdown"}, 1);
  EXPECT_EQ(document["passed"], false);
  EXPECT_EQ(document["changed"][0]["ratio"], 1.2);
  EXPECT_EQ(document["added"][0]["key"]["n"], 7);
  EXPECT_EQ(document["removed"][0]["key"]["n"], 6);
}

TEST_F(TableCommand, ASlowdownIsBeyondTheThresholdAndTheNoise) {
  const auto status = [&](double time_us, double spread_us, const char* threshold) {
    wt::TableEntry entry = sample_entry(1, time_us);
    entry.spread_us = spread_us;
    entry.identity = entry.code = "edited";
    save("b.json", {entry});
    return run({"table", "diff", "a.json", "b.json", "--fail-on-slowdown", "--threshold", threshold}).status;
  };
  save("a.json", {sample_entry(1)});
  EXPECT_EQ(status(11, 0.3, "0.02"), 1);
  EXPECT_EQ(status(11, 0.4, "0.02"), 0);
  EXPECT_EQ(status(11, 0, "0.2"), 0);
  EXPECT_EQ(status(5, 0, "0"), 0);
  EXPECT_EQ(status(11, 0, "-1"), 2);
}

TEST_F(TableCommand, DiffFallsBackToADeviceOfTheSameArchitecture) {
  wt::TableEntry other = sample_entry(1, 20);
  other.device = "GPU 0";
  save("a.json", {sample_entry(1)});
  save("b.json", {other});
  save("both.json", {other, sample_entry(1)});
  EXPECT_THAT(run({"table", "diff", "a.json", "b.json"}).err, HasSubstr("compared GPU A with GPU 0"));
  EXPECT_THAT(run({"table", "diff", "a.json", "both.json"}).out, Not(HasSubstr("1 slower")));
  other.arch = "sm_80";
  save("b.json", {other});
  EXPECT_THAT(run({"table", "diff", "a.json", "b.json"}).err, HasSubstr("no entry in common"));
}

}  // namespace
