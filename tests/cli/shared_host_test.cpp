// The command beside other processes, and with less than it would like.

#include <future>

#include "cli/command_test.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;

class SharedHost : public support::CommandTest {
 protected:
  /// Runs a shell script in which "$@" is the command.
  [[nodiscard]] support::Finished run_in_shell(const std::string& script,
                                               const std::vector<std::string>& words,
                                               const std::vector<std::string>& environment = {}) const {
    std::vector<std::string> all = command(words);
    all.insert(all.begin(), {"/bin/sh", "-c", script, "sh"});
    return support::run_program(all, folder(), environment);
  }
};

TEST_P(SharedHost, TuningsThatShareATableKeepEachOthersShapes) {
  std::vector<std::future<json>> runs;
  for (const std::string tens : {"n=1", "n=2", "n=3"}) {
    runs.push_back(std::async(std::launch::async, [this, tens] {
      std::vector<std::string> words{"tune", "axpy.toml", "-o", "t.json"};
      for (const char last : {'0', '1', '2'}) words.insert(words.end(), {"--shape", tens + last});
      return run_json(words);
    }));
  }
  for (auto& each : runs) EXPECT_EQ(each.get()["results"].size(), 3);
  EXPECT_EQ(wt::Table::load(folder() / "t.json").entries().size(), 9);
}

TEST_P(SharedHost, ClosedStandardStreamsSpoilNoFile) {
  static_cast<void>(run_in_shell(R"("$@" <&- >&- 2>&-)", {"tune", "axpy.toml", "-o", "t.json"}));
  const wt::Table table = wt::Table::load(folder() / "t.json");
  ASSERT_EQ(table.entries().size(), 2);
  EXPECT_EQ(table.entries()[1].candidates.size(), 4);
}

TEST_P(SharedHost, TheCompilersCanBeCapped) {
  // The shell counts the command's children until it ends.
  const support::Finished finished = run_in_shell(
      R"sh("$@" >/dev/null & while kill -0 $! 2>/dev/null; do cat /proc/$!/task/*/children 2>/dev/null | wc -w; done | sort -n | tail -1)sh",
      {"compile", "axpy.toml", "--arch", "cpu"}, {"WARPTUNE_COMPILE_JOBS=1"});
  EXPECT_EQ(finished.out, "1\n") << finished.err;
  EXPECT_THAT(run({"tune", "axpy.toml"}, {"WARPTUNE_COMPILE_JOBS=many"}).err,
              HasSubstr("WARPTUNE_COMPILE_JOBS"));
}

ON_EACH_DEVICE(SharedHost);

}  // namespace
