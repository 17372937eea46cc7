// `warptune tune` under mpirun, with two ranks that share the test's device.

#include <set>

#include "cli/command_test.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;

class Cluster : public support::CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    if (!std::filesystem::exists(support::prefix() / "libexec/warptune/warptune-mpi.so") ||
        support::run_program({"mpirun", "--version"}, folder()).status != 0)
      GTEST_SKIP() << "there is no MPI";
  }

  /// `wrapper` runs the job. Its ranks talk through shared memory only.
  [[nodiscard]] support::Finished run_job(const std::vector<std::string>& words,
                                          std::vector<std::string> wrapper = {},
                                          std::vector<std::string> environment = {}) const {
    wrapper.insert(wrapper.end(), {"mpirun", "--bind-to", "none", "-n", "2"});
    // As variables, which MPICH ignores. Open MPI leaks, from plugins that are gone before a suppression
    // could name them.
    environment.insert(environment.end(),
                       {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                        "OMPI_MCA_rmaps_base_oversubscribe=1", "OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader",
                        "OMPI_MCA_btl_vader_single_copy_mechanism=none", "LSAN_OPTIONS=detect_leaks=0"});
    for (const std::string& word : command(words)) wrapper.push_back(word);
    return support::run_program(wrapper, folder(), environment);
  }
};

TEST_P(Cluster, TwoRanksShareARange) {
  const support::Finished job =
      run_job({"tune", "axpy.toml", "--range", "n=1..4096", "--probes", "8", "-o", "t.json", "--json"});
  ASSERT_EQ(job.status, 0) << job.err;
  const json results = json::parse(job.out)["results"];
  ASSERT_EQ(results.size(), 2);
  EXPECT_NE(results[0]["tasks"][0]["rank"], results[1]["tasks"][0]["rank"]);
  std::int64_t next = 1;
  for (const wt::TableEntry& entry : wt::Table::load(folder() / "t.json").entries()) {
    const wt::Range range = wt::ranges_of(entry.key).at(0);
    EXPECT_EQ(range.first, std::exchange(next, range.last + 1));
  }
  EXPECT_EQ(next, 4097);
  EXPECT_EQ(run_json({"tune", "axpy.toml", "--range", "n=1..4096", "--probes", "8", "-o",
                      "t.json"})["results"][0]["measured"],
            0);
}

TEST_P(Cluster, TwoRanksShareShapesAndCandidatesAndGiveOneTable) {
  const support::Finished job =
      run_job({"tune", "axpy.toml", "--sweep", "n=100,200,300", "-o", "t.json", "--json"});
  ASSERT_EQ(job.status, 0) << job.err;
  const json results = json::parse(job.out)["results"];
  ASSERT_EQ(results.size(), 3);
  EXPECT_NE(results[0]["tasks"][0]["rank"], results[1]["tasks"][0]["rank"]);
  ASSERT_EQ(results[2]["tasks"].size(), 3) << "two parts and their finalists";
  EXPECT_NE(results[2]["tasks"][0]["rank"], results[2]["tasks"][1]["rank"]);
  const json served = run_json({"run", "axpy.toml", "--sweep", "n=100,200,300", "--table", "t.json"},
                               {"WARPTUNE_CACHE=" + (folder() / "cache").string()})["results"];
  for (std::size_t index = 0; index < results.size(); ++index) {
    EXPECT_EQ(results[index]["measured"], 4);
    EXPECT_EQ(results[index]["candidates"].size(), 4);
    EXPECT_EQ(results[index]["checked"], "consensus");
    EXPECT_EQ(results[index]["contended"], false);
    EXPECT_EQ(served[index]["origin"], "stored");
    EXPECT_EQ(served[index]["config"], results[index]["config"]);
  }
}

TEST_P(Cluster, RanksThatShareADeviceNeverRunAtOnce) {
  const support::Finished job = run_job({"tune", "axpy.toml", "--sweep", "n=1,2,3,4,5", "--json"});
  ASSERT_EQ(job.status, 0) << job.err;
  std::vector<std::pair<double, double>> spans;
  std::set<int> ranks;
  const json results = json::parse(job.out)["results"];
  for (const json& result : results) {
    EXPECT_EQ(result["contended"], false);
    for (const json& task : result["tasks"]) {
      spans.emplace_back(task["start_s"], task["end_s"]);
      ranks.insert(task["rank"].get<int>());
    }
  }
  EXPECT_EQ(ranks.size(), 2);
  std::ranges::sort(spans);
  for (std::size_t index = 1; index < spans.size(); ++index)
    EXPECT_LE(spans[index - 1].second, spans[index].first);
}

TEST_P(Cluster, AKilledJobResumesWithoutMeasuringFinishedShapes) {
  const std::vector<std::string> words{
      "tune", "axpy.toml", "--sweep", "n=1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16", "-o", "t.json", "--json"};
  // The ranks are killed once the table has three shapes.
  write("kill.sh", R"sh("$@" & job=$!
    until [ $(cat t.json 2>/dev/null | grep -c checksum) -ge 3 ]; do kill -0 $job || exit 1; sleep 0.01; done
    children() { grep -ls "^PPid:.$1$" /proc/[0-9]*/status | cut -d/ -f3; }
    # MPICH's are the children of a proxy.
    kill -KILL $(for child in $(children $job); do grep -qx warptune /proc/$child/comm && echo $child || children $child; done)
    wait $job; exit 0)sh");
  ASSERT_EQ(run_job(words, {"bash", "kill.sh"}).status, 0);
  const std::size_t finished = wt::Table::load(folder() / "t.json").entries().size();
  ASSERT_THAT(finished, testing::AllOf(testing::Ge(3), testing::Lt(16)));

  const support::Finished job = run_job(words, {}, {"WARPTUNE_CACHE=" + (folder() / "cache").string()});
  ASSERT_EQ(job.status, 0) << job.err;
  const json results = json::parse(job.out)["results"];
  EXPECT_EQ(std::ranges::count_if(results, [](const json& each) { return each["measured"] == 0; }), finished);
  EXPECT_EQ(wt::Table::load(folder() / "t.json").entries().size(), 16);
}

TEST_P(Cluster, ADividedShapeKeepsWhatWasMeasuredBefore) {
  run_json({"tune", "axpy.toml", "--shape", "n=1000", "-o", "t.json"});
  ASSERT_EQ(run_job({"tune", "axpy.toml", "--shape", "n=1000", "--budget", "1", "-o", "t.json"}).status, 0);
  EXPECT_EQ(wt::Table::load(folder() / "t.json").entries().at(0).candidates.size(), 4);
}

TEST_P(Cluster, PartsThatDisagreeAreSettledByAllCandidates) {
  // The second part, 64 and 256, is wrong as a whole, and so has a majority of its own.
  std::string spec = support::read_text(folder() / "axpy.toml");
  write("axpy.toml", spec.replace(spec.find("256]"), 4, "256, 512]"));
  std::string source = support::read_text(folder() / "axpy.cu");
  write("axpy.cu", source.replace(source.find("alpha * "), 5, "(BLOCK == 64 || BLOCK == 256 ? 0 : alpha)"));
  const support::Finished job = run_job({"tune", "axpy.toml", "--shape", "n=1000", "--json"});
  ASSERT_EQ(job.status, 0) << job.err;
  const json result = json::parse(job.out)["results"][0];
  EXPECT_EQ(result["candidates"].size(), 3);
  EXPECT_EQ(result["rejected"].size(), 2);
  EXPECT_EQ(result["checked"], "consensus");
}

TEST_P(Cluster, AnErrorEndsEveryRankAndIsToldOnce) {
  for (const std::vector<std::string>& words :
       {std::vector<std::string>{"tune", "absent.toml"}, {"tune", "axpy.toml", "--sweep", "n=5,-1,6"}}) {
    const support::Finished job = run_job(words);
    EXPECT_EQ(job.status, 1);
    EXPECT_THAT(job.err, HasSubstr("warptune: "));
    EXPECT_EQ(job.err.find("warptune: "), job.err.rfind("warptune: ")) << job.err;
  }
}

ON_EACH_DEVICE(Cluster);

using Tasks = support::CommandTest;

TEST_P(Tasks, ThatAreNoRanksSayThatTheyTuneAlone) {
  const support::Finished task = run({"tune", "axpy.toml"}, {"SLURM_STEP_NUM_TASKS=4", "SLURM_LOCALID=3"});
  EXPECT_EQ(task.status, 0) << task.err;
  EXPECT_THAT(task.err, testing::AllOf(HasSubstr("one of 4 tasks"), HasSubstr("srun --mpi=pmi")));
  EXPECT_THAT(run({"tune", "axpy.toml"}, {"PMI_SIZE=2"}).err, HasSubstr("one of 2 tasks"));
  EXPECT_THAT(run({"tune", "axpy.toml"}, {"SLURM_STEP_NUM_TASKS=1"}).err, testing::Not(HasSubstr("tasks")));
}

ON_EACH_DEVICE(Tasks);

}  // namespace
