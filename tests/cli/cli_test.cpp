#include <cstring>
#include <future>
#include <nlohmann/json.hpp>

#include "support/fixtures.hpp"

namespace {

using nlohmann::json;
using testing::HasSubstr;

class Cli : public support::Test {
 protected:
  Cli() {
    write("axpy.cu", support::fresh(R"(__global__ void axpy(const float* x, float* y, float alpha, int n) {
      static_assert(BLOCK != 96, "say \"no\" to 96");
      const int i = blockIdx.x * BLOCK + threadIdx.x;
      if (i < n) y[i] += alpha * x[i];
    })"));
    write("axpy.toml", spec);
  }

  [[nodiscard]] support::Finished run(std::vector<std::string> words,
                                      const std::vector<std::string>& environment = {}) const {
    words.insert(words.begin(), support::prefix() / "bin/warptune");
    return support::run_program(words, folder(), environment);
  }

  [[nodiscard]] json run_json(std::vector<std::string> words,
                              const std::vector<std::string>& environment = {}) const {
    words.emplace_back("--json");
    const support::Finished finished = run(words, environment);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return json::parse(finished.out);
  }

  static constexpr const char* spec = R"toml(source = "axpy.cu"
    key = ["n"]
    block = ["BLOCK"]
    grid = ["cdiv(n, BLOCK)"]
    [space]
    BLOCK = [96, 32, 64]
    [arguments]
    x = { size = "n" }
    y = { size = "n", fill = 1 }
    alpha = 2.0
    [[shapes]]
    n = 100
    [[shapes]]
    n = 200)toml";
};

TEST_F(Cli, CompileEmitsEachForm) {
  const json signature = run_json({"compile", "-D", "BLOCK=32", "axpy.cu", "--emit", "signature"});
  EXPECT_EQ(signature["name"], "axpy");
  EXPECT_EQ(signature["size"], 24);
  EXPECT_EQ(signature["parameters"][2],
            json::parse(R"({"name": "alpha", "type": "float", "offset": 16, "size": 4})"));
  EXPECT_THAT(run({"compile", "axpy.toml", "-DBLOCK=32", "--arch", "sm_80"}).out, HasSubstr(".target sm_80"));
  EXPECT_THAT(run({"compile", "axpy.cu", "-DBLOCK=32", "--emit", "ir"}).out, HasSubstr("ptx_kernel"));
  EXPECT_EQ(run({"compile", "axpy.cu", "-DBLOCK=32", "--emit", "cubin", "-o", "a.cubin"}).status, 0);
  EXPECT_EQ(run_json({"compile", "a.cubin", "--emit", "signature"})["parameters"].size(), 4);
  EXPECT_EQ(run_json({"compile", "gemm", "-DTYPE=f16", "--emit", "signature"})["name"], "gemm_hopper");
}

TEST_F(Cli, ASecondProcessCompilesAndMeasuresNothing) {
  const json first = run_json({"tune", "axpy.toml", "-o", "table.json"})["results"];
  ASSERT_EQ(first.size(), 2);
  EXPECT_EQ(first[0]["shape"]["n"], 100);
  EXPECT_EQ(std::tie(first[0]["origin"], first[0]["checked"], first[0]["compiled"], first[0]["measured"]),
            std::tuple("tuned", "consensus", 3, 2));
  EXPECT_EQ(first[1]["compiled"], 0);
  EXPECT_GT(first[0]["time_us"], 0);
  EXPECT_EQ(first[0]["rejected"][0]["reason"], "compile");
  EXPECT_THAT(first[0]["rejected"][0]["detail"], HasSubstr("say \"no\" to 96"));

  const json second = run_json({"tune", "axpy.toml"})["results"][1];
  EXPECT_EQ(std::tie(second["origin"], second["compiled"], second["measured"], second["config"]),
            std::tuple("stored", 0, 0, first[1]["config"]));
  const json elsewhere = run_json({"run", "axpy.toml", "--table", "table.json"},
                                  {"WARPTUNE_CACHE=" + (folder() / "other").string()})["results"][1];
  EXPECT_EQ(std::tie(elsewhere["origin"], elsewhere["measured"]), std::tuple("stored", 0));
}

TEST_F(Cli, EightColdProcessesOnOneCacheLoseNoWinner) {
  std::vector<std::future<json>> processes;
  std::vector<std::string> all{"tune", "axpy.toml", "--device", "cpu"};
  const std::vector<std::string> common = all;
  for (int n = 1; n <= 8; ++n) {
    std::vector<std::string> one = common;
    one.push_back(all.emplace_back("--shape=n=" + std::to_string(n)));
    processes.push_back(std::async(std::launch::async, [this, one] { return run_json(one); }));
  }
  std::vector<json> firsts;
  firsts.reserve(processes.size());
  for (std::future<json>& process : processes) firsts.push_back(process.get()["results"][0]);
  const json again = run_json(all)["results"];
  for (std::size_t index = 0; index < firsts.size(); ++index) {
    EXPECT_EQ(std::tie(firsts[index]["origin"], again[index]["origin"]), std::tuple("tuned", "stored"));
    EXPECT_EQ(again[index]["config"], firsts[index]["config"]);
  }
}

TEST_F(Cli, ProcessesThatLoadOneTableChooseAlikeWhateverTheirCachesHold) {
  const json own = run_json({"tune", "axpy.toml", "--shape", "n=100"})["results"][0]["config"];
  // Held at the loser, the search has to choose it, and the table then disagrees with the cache.
  const int loser = own["BLOCK"] == 32 ? 64 : 32;
  const std::string_view values = "96, 32, 64";
  write("held.toml",
        std::string(spec).replace(std::string_view(spec).find(values), values.size(), std::to_string(loser)));
  const std::string elsewhere = "WARPTUNE_CACHE=" + (folder() / "cache").string();
  EXPECT_EQ(run({"tune", "held.toml", "--shape", "n=100", "-o", "table.json"}, {elsewhere}).status, 0);
  for (const std::string& cache : {elsewhere, "WARPTUNE_CACHE=" + support::cache_folder().string()}) {
    const json result = run_json({"run", "axpy.toml", "--shape", "n=100", "--table", "table.json"}, {cache});
    EXPECT_EQ(result["results"][0]["config"]["BLOCK"], loser);
    EXPECT_EQ(result["results"][0]["measured"], 0);
  }
}

TEST_F(Cli, RunReadsAndWritesNpyFiles) {
  const std::array<double, 3> x{1, 2, 3};
  const auto bytes = std::as_bytes(std::span(x));
  wt::save_npy(folder() / "x.npy",
               {.type = wt::dtype::f64, .shape = {3}, .bytes = {bytes.begin(), bytes.end()}});
  const support::Finished finished = run(
      {"run", "axpy.toml", "--shape", "n=3", "--set", "x=x.npy", "--set", "alpha=10", "--save", "y=y.npy"});
  EXPECT_THAT(finished.out, HasSubstr("winner   BLOCK="));
  std::array<float, 3> y{};
  std::memcpy(y.data(), wt::load_npy(folder() / "y.npy").bytes.data(), sizeof y);
  EXPECT_THAT(y, testing::ElementsAre(11, 21, 31));
  EXPECT_THAT(run({"run", "axpy.toml", "--shape", "n=4", "--set", "x=x.npy"}).err,
              HasSubstr("x has 4 values for this shape, but x.npy holds 3"));
}

TEST_F(Cli, TheExampleSpecTunes) {
  const json result = run_json({"tune", wt::data_folder() / "examples/matmul.toml", "-DBM=32",
                                "-Dnum_warps=4", "--shape", "M=50,N=60,K=70"})["results"][0];
  EXPECT_EQ(result["measured"], 3);
  EXPECT_EQ(result["checked"], "consensus");
}

TEST_F(Cli, StatusTellsFailureFromWrongUsage) {
  write("typo.toml", std::string(spec).replace(std::string_view(spec).find("n, BLOCK"), 8, "n, BLOK"));
  write("kept.json", "precious");
  const std::vector<std::tuple<std::vector<std::string>, int, std::string>> cases{
      {{}, 2, "Usage"},
      {{"tune"}, 2, "KERNEL"},
      {{"tune", "axpy.toml", "--frobnicate"}, 2, "--frobnicate"},
      {{"tune", "axpy.toml", "--device", "tpu"}, 2, "cpu or cuda:N"},
      {{"tune", "axpy.toml", "--shape", "n=big"}, 2, "needs a number for n"},
      {{"tune", "axpy.cu"}, 2, "spec file"},
      {{"run", "axpy.toml", "--save", "y=y.npy"}, 2, "single shape"},
      {{"compile", "axpy.cu", "--emit", "sass"}, 2, "sass"},
      {{"tune", "gemn"}, 1, "no shipped kernel is named 'gemn'"},
      {{"tune", "absent.toml"}, 1, "absent.toml"},
      {{"tune", "axpy.toml", "--set", "alpa=1"}, 1, "did you mean 'alpha'"},
      {{"tune", "axpy.toml", "-o", "absent/t.json"}, 1, "cannot write"},
      {{"tune", "axpy.toml", "-o", "kept.json"}, 1, "remove this file or name another"},
      {{"tune", "typo.toml"},
       1,
       "typo.toml:4: unknown name 'BLOK' in \"cdiv(n, BLOK)\"; did you mean 'BLOCK'?"},
      {{"compile", "axpy.cu"}, 1, "axpy.cu:2:"},
  };
  for (const auto& [words, status, message] : cases) {
    const support::Finished finished = run(words);
    EXPECT_EQ(finished.status, status) << message;
    EXPECT_THAT(finished.err, HasSubstr(message));
    EXPECT_EQ(finished.out, "");
  }
  EXPECT_EQ(support::read_text(folder() / "kept.json"), "precious");
  EXPECT_THAT(json::parse(run({"tune", "absent.toml", "--json"}).out)["error"], HasSubstr("absent.toml"));
}

TEST_F(Cli, ShowsAProgressBarOnlyOnATerminal) {
  const std::string program = support::prefix() / "bin/warptune";
  const support::Finished on_terminal =
      support::run_program({"script", "-qec", R"("$PROGRAM" tune axpy.toml --shape n=7)", "/dev/null"},
                           folder(), {"PROGRAM=" + program});
  EXPECT_THAT(on_terminal.out, HasSubstr("axpy [##########--------------------] 1/3"));
  EXPECT_THAT(run({"tune", "axpy.toml", "--shape", "n=8"}).err, testing::Not(HasSubstr("#")));
}

}  // namespace
