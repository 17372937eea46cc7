// The cache as processes see it, and the commands that show what happened.

#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "support/fixtures.hpp"

namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

class Cache : public support::Test {
 protected:
  Cache() {
    write("src/value.h", "#define VALUE 7");
    write("src/k.cu",
          "#include \"value.h\"\n__global__ void k(int* x) { assert(x); *x = VALUE + 0 * N; x[1] = SALT; }");
    write("src/k.toml",
          "source = 'k.cu'\ngrid = 1\ndefines.SALT = 0\nspace.N = [1, 2]\narguments.x = { size = 2, fill = 0 "
          "}");
    // The preludes take seconds to make, so they come from a layer.
    EXPECT_EQ(support::run_program({program_, "compile", spec_, "--arch=cpu", "--emit=ir"}, folder()).status,
              0);
    fs::create_directory(folder() / "layer");
    fs::create_directory_symlink(support::cache_folder() / "preludes", folder() / "layer/preludes");
  }

  [[nodiscard]] fs::path cache() const { return folder() / "cache"; }

  support::Finished run(std::vector<std::string> words, std::vector<std::string> environment = {}) const {
    words.insert(words.begin(), program_);
    environment.push_back("WARPTUNE_CACHE=" + cache().string());
    environment.push_back("WARPTUNE_CACHE_LAYERS=" + (folder() / "layer").string());
    return support::run_program(words, folder(), environment);
  }
  json run_json(std::vector<std::string> words, const std::vector<std::string>& environment = {}) const {
    words.emplace_back("--json");
    const support::Finished finished = run(words, environment);
    EXPECT_EQ(finished.status, 0) << finished.err;
    errors_ = finished.err;
    return json::parse(finished.out);
  }
  /// The configurations compiled and measured.
  std::pair<int, int> tune(const std::vector<std::string>& environment = {},
                           const std::string& more = "-DSALT=0") const {
    const json result =
        run_json({"tune", spec_, "--device", "cpu", "--in-process", more}, environment)["results"][0];
    return {result["compiled"], result["measured"]};
  }
  [[nodiscard]] std::vector<fs::path> files() const {
    std::vector<fs::path> all;
    for (const auto& each : fs::recursive_directory_iterator(cache())) {
      if (each.is_regular_file()) all.push_back(each.path());
    }
    return all;
  }

  static constexpr std::pair cold{2, 2};
  static constexpr std::pair warm{0, 0};
  std::string program_ = support::prefix() / "bin/warptune";
  std::string spec_ = "src/k.toml";
  mutable std::string errors_;
};

TEST_F(Cache, MovingTheSourcesTheCacheOrTheInstallCompilesNothing) {
  ASSERT_EQ(tune(), cold);
  fs::rename(folder() / "src", folder() / "elsewhere");
  spec_ = "elsewhere/k.toml";
  EXPECT_EQ(tune(), warm);
  fs::copy(cache(), folder() / "copy", fs::copy_options::recursive);
  const std::string copy = "WARPTUNE_CACHE=" + (folder() / "copy").string();
  EXPECT_EQ(tune({copy}), warm);

  // The moved install has no helper, so it cannot start one either.
  for (const char* part : {"bin/warptune", "lib", "libexec/warptune/warptune-compiler.sha256",
                           "share/warptune/prelude", "share/warptune/clang"}) {
    fs::create_directories((folder() / "moved" / part).parent_path());
    fs::copy(support::prefix() / part, folder() / "moved" / part, fs::copy_options::recursive);
  }
  for (const char* part : {"cuda", "share/warptune/system"}) {
    if (fs::exists(support::prefix() / part))
      fs::create_directory_symlink(support::prefix() / part, folder() / "moved" / part);
  }
  program_ = folder() / "moved/bin/warptune";
  const std::string library = "LD_LIBRARY_PATH=" + (folder() / "moved/lib").string();
  EXPECT_EQ(tune({library}), warm);
  std::ofstream(folder() / "moved/libexec/warptune/warptune-compiler.sha256") << "another compiler";
  EXPECT_THAT(run({"tune", spec_, "--device", "cpu"}, {library}).err, HasSubstr("cannot start"));
}

TEST_F(Cache, AFlagAnOptionOrTheArchitectureCompilesAnew) {
  const std::string source = support::fresh("__global__ void k() {}");
  for (const bool is_first : {true, false}) {
    for (const wt::CompileOptions& options : {wt::CompileOptions{},
                                              {.arch = "sm_80"},
                                              {.flags = {"-Xptxas=-O1"}},
                                              {.max_registers = 64},
                                              {.line_info = true}})
      EXPECT_EQ(wt::compile(source, options).compiled_now, is_first);
  }
}

TEST_F(Cache, ATruncatedAlteredOrMisplacedEntryIsAMissAndIsReplaced) {
  ASSERT_EQ(tune(), cold);
  const std::vector<fs::path> all = files();
  const std::string first = support::read_text(all.front());
  const std::vector<std::function<void(const fs::path&)>> harms{
      [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) / 2); },
      [](const fs::path& file) { std::fstream(file, std::ios::in | std::ios::out).seekp(200) << "harm"; },
      [&](const fs::path& file) { std::ofstream(file) << (file == all.front() ? "" : first); }};
  for (const auto& harm : harms) {
    std::ranges::for_each(all, harm);
    EXPECT_EQ(run_json({"cache", "info", "--verify"})["damaged"], all.size());
    EXPECT_EQ(tune(), cold);
    EXPECT_EQ(run_json({"cache", "info", "--verify"})["damaged"], 0);
  }
  harms.front()(all.front());
  EXPECT_EQ(run_json({"cache", "prune"})["removed"]["entries"], 1);
}

TEST_F(Cache, OneThatCannotBeWrittenWarnsOnceAndRunsFromMemory) {
  const auto expect_one_warning = [&](const std::vector<std::string>& environment, const std::string& cause) {
    EXPECT_EQ(tune(environment), cold);
    EXPECT_THAT(errors_, HasSubstr(cause));
    EXPECT_EQ(std::ranges::count(errors_, '\n'), 1) << errors_;
  };
  // Unlike a folder's permissions, these stop root too.
  expect_one_warning({"WARPTUNE_CACHE=/proc/warptune"}, "in memory only");
  write("cache/binaries", "a file in place of the folder");
  expect_one_warning({}, "in memory only");
  fs::remove_all(cache());
  fs::create_directory(cache());
  fs::permissions(cache(), fs::perms::all);
  expect_one_warning({}, "other users can write to it");
  EXPECT_TRUE(fs::is_empty(cache()));
}

TEST_F(Cache, OneThatVanishesWarnsOnceAndIsMadeAgain) {
  const auto child = [&] {
    wt::set_warning_handler({});
    static_cast<void>(wt::compile("__global__ void a() {}"));
    fs::remove_all(cache());
    const bool compiled = wt::compile("__global__ void b() {}", {.arch = "cpu"}).compiled_now;
    _exit(compiled && !wt::compile("__global__ void b() {}", {.arch = "cpu"}).compiled_now ? 0 : 1);
  };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): the child has one thread, and has not read the variable yet
  EXPECT_EXIT((setenv("WARPTUNE_CACHE", cache().c_str(), 1), child()), testing::ExitedWithCode(0),
              "^[^\n]*has vanished[^\n]*\n$");
}

TEST_F(Cache, IsPrivateAndDistrustsAnEntryThatOthersMayWrite) {
  ASSERT_EQ(tune(), cold);
  EXPECT_EQ(fs::status(cache()).permissions(), fs::perms::owner_all);
  for (const fs::path& file : files()) {
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    fs::permissions(file, fs::perms::all);
  }
  EXPECT_EQ(tune(), cold);
}

TEST_F(Cache, KeepsToItsLimitAndEvictsWinnersLast) {
  write("cache/binaries/notes.txt", "not an entry");
  const std::string limit = "WARPTUNE_CACHE_LIMIT=300K";
  for (int salt = 0; salt < 5; ++salt) {
    EXPECT_EQ(tune({limit}, "-DSALT=" + std::to_string(salt)).second, 2);
    EXPECT_LE(run_json({"cache", "info"})["bytes"], 300 * 1024);
  }
  const json info = run_json({"cache", "info"});
  EXPECT_EQ(info["kinds"]["winners"]["entries"], 5);
  EXPECT_EQ(info["entries"], files().size() - 1);
  EXPECT_EQ(tune({limit}).second, 0);
  EXPECT_EQ(run({"cache", "prune", "--size", "lots"}).status, 2);
  EXPECT_LE(run_json({"cache", "prune", "--size", "20k"})["bytes"], 20 * 1024);
  EXPECT_EQ(run_json({"cache", "prune", "--all"})["entries"], 0);
  EXPECT_THAT(files(), testing::ElementsAre(cache() / "binaries/notes.txt"));
}

TEST(CacheSize, TakesUnitsAndRefusesTheRest) {
  for (const char* text : {"1536", "1536B", "1.5k", "1.5 KiB", "1.5KB"})
    EXPECT_EQ(wt::parse_size(text), 1536) << text;
  EXPECT_EQ(wt::parse_size("2G"), std::uint64_t{2} << 30);
  for (const char* text : {"", "G", "-1", "1X", "1GG", "nan", "1e30"})
    EXPECT_FALSE(wt::parse_size(text)) << text;
}

TEST_F(Cache, ALayerServesBinariesAndWinnersAndIsNeverWritten) {
  ASSERT_EQ(tune(), cold);
  for (const char* kind : {"binaries", "winners"}) fs::rename(cache() / kind, folder() / "layer" / kind);
  EXPECT_EQ(tune(), warm);
  write("src/value.h", "#define VALUE 8");
  EXPECT_EQ(tune(), cold);
  // Now the writable cache has what is outdated, and the layer what is current.
  write("src/value.h", "#define VALUE 7");
  EXPECT_EQ(tune(), warm);
}

TEST_F(Cache, LogsAndKeepsWhatItCompiles) {
  const support::Finished logged = run({"run", spec_, "--device", "cpu"}, {"WARPTUNE_LOG=1"});
  for (const char* part : {"compiled k [N=2", "chose k [N=", "launching k [N="})
    EXPECT_THAT(logged.err, HasSubstr(part));
  const json compiled = run_json({"compile", spec_, "--keep", "kept", "--line-info", "-o", "k.ptx"});
  EXPECT_GT(compiled["registers"], 0);
  const fs::path kept = *fs::directory_iterator(folder() / "kept");
  EXPECT_THAT(kept.filename().string(), testing::StartsWith("k-N=1-"));
  EXPECT_THAT(support::read_text(kept / "source.cu"), HasSubstr("#define N 1"));
  EXPECT_THAT(support::read_text(kept / "kernel.ll"), HasSubstr("ptx_kernel"));
  EXPECT_THAT(support::read_text(kept / "kernel.ptx"),
              testing::AllOf(HasSubstr(".loc\t1 2 "), HasSubstr((folder() / "src/k.cu").string())));
  EXPECT_THAT(support::read_text(kept / "kernel.cubin"), HasSubstr(".debug_line"));
}

TEST_F(Cache, LineInformationLeavesWinnersValid) {
  EXPECT_EQ(run_json({"tune", spec_})["results"][0]["origin"], "tuned");
  EXPECT_EQ(run_json({"tune", spec_}, {"WARPTUNE_LINE_INFO=1"})["results"][0]["origin"], "stored");
}

TEST_F(Cache, DoctorRunsAKernelAndSaysHowToMend) {
  const support::Finished well = run({"doctor"});
  EXPECT_EQ(well.status, 0) << well.out;
  for (const char* part : {"driver", "toolkit  ok", "llvm     ok", "nvrtc", "cache    ok", "llvm on cpu ran"})
    EXPECT_THAT(well.out, HasSubstr(part));
  const support::Finished ill = run({"doctor", "--json"}, {"CUDA_HOME=" + folder().string()});
  EXPECT_EQ(ill.status, 1);
  EXPECT_EQ(json::parse(ill.out)["ok"], false);
  EXPECT_THAT(ill.out, HasSubstr("point it at a CUDA toolkit"));
}

TEST_F(Cache, NoHelperOutlivesItsParent) {
  write("endless.toml", "source = 'endless.cu'\nflags = ['-fconstexpr-steps=2000000000']");
  write("endless.cu", support::endless);
  const std::string script = R"sh("$0" compile endless.toml & parent=$!
    until helper=$(cat /proc/$parent/task/*/children) && [ -n "$helper" ]; do sleep 0.05; done
    kill -9 $parent
    for turn in $(seq 100); do grep -qs 'State:.[RSD]' /proc/${helper% }/status || exit 0; sleep 0.05; done
    exit 1)sh";
  EXPECT_EQ(support::run_program({"timeout", "60", "sh", "-c", script, program_}, folder()).status, 0);
}

}  // namespace
