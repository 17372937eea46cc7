// A program is recorded, and its capture is tuned and exported. The program is this one, started again.

#include <thread>

#include "cli/command_test.hpp"

namespace {

using nlohmann::json;
using testing::Each;
using testing::HasSubstr;

constexpr const char* gather = R"(
  #include "parts/scale.cuh"
  struct Table { const float* values; int count; };
  __constant__ float offset;
  __global__ void gather(Table table, const int* indices, float* out, int n) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] += scaled(table.values[indices[i] % table.count]) + offset;
  })";

struct Table {
  const float* values;
  int count;
};

class Captures : public support::CommandTest {
 protected:
  /// Runs `program` in a process that is captured to calls.wtc, and returns its standard error.
  std::string capture(const std::function<void()>& program, std::vector<std::string> environment = {}) const {
    if (std::getenv("WARPTUNE_CAPTURE") != nullptr) {  // NOLINT(concurrency-mt-unsafe)
      wt::set_warning_handler({});
      program();
      std::filesystem::remove_all(folder());
      std::exit(0);  // NOLINT(concurrency-mt-unsafe)
    }
    const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
    environment.emplace_back("WARPTUNE_CAPTURE=calls.wtc");
    const support::Finished finished = support::run_program(
        {std::filesystem::canonical("/proc/self/exe"), std::string("--gtest_filter=Captures.") + test.name()},
        folder(), environment);
    EXPECT_EQ(finished.status, 0) << finished.out << finished.err;
    return finished.err;
  }

  [[nodiscard]] wt::Capture load() const { return wt::Capture::load(folder() / "calls.wtc"); }

  /// With a header, a struct, a variable, a grid callback and a constraint that is a function.
  static void run_gather() {
    wt::Kernel kernel(
        wt::read("gather.cu"),
        {.space = wt::Space{}.tune("num_warps", {1, 2, 3, 4}).where([](const wt::Config& config) {
           return config["num_warps"] != 3;
         }),
         .key = {"n"},
         .on_miss = wt::OnMiss::nearest,
         .extents = {{"table.values", "table.count"}}});
    kernel.set("offset", 0.5F);
    const wt::Buffer<float> values(device(), std::vector<float>{1, 2, 3});
    const wt::Buffer<int> indices(device(), std::vector<int>(101, 2));
    const wt::Buffer<float> out(device(), 100);
    const auto grid = [](const wt::Config& config) {
      return wt::Grid{wt::cdiv(100, 32 * config["num_warps"])};
    };
    for (int call = 0; call < 7; ++call)
      kernel(stream(), grid, Table{values.data(), 3}, wt::Span<const int>(indices.data() + 1, 100), out, 100);
  }

  /// One step of a decode: sums a row's cache as far as its length, and appends to it.
  static void run_decode(wt::OnMiss policy = wt::OnMiss::tune) {
    const wt::Kernel kernel(support::fresh(R"(
      __global__ void decode(float* cache, const int* lengths, const float* weights, float* out) {
        float* row = cache + 64 * threadIdx.x;
        float sum = 1;
        for (int i = 0; i < lengths[threadIdx.x]; ++i) sum += weights[i] * row[i];
        out[threadIdx.x] = row[lengths[threadIdx.x]] = sum;
      })"),
                            {.space = wt::Space{}.tune("V", {0, 1, 2}), .on_miss = policy, .grid = {1}});
    const wt::Buffer<float> cache(device(), std::vector<float>(8192, 1));
    const wt::Buffer<int> lengths(device(), std::vector(128, 40));
    const wt::Buffer<float> weights(device(), std::vector<float>(64, 2));
    const wt::Buffer<float> out(device(), 128);
    if (policy == wt::OnMiss::error) kernel.tune(stream(), wt::InPlace{cache}, lengths, weights, out);
    kernel(stream(), wt::InPlace{cache}, lengths, weights, out);
  }

  void write_gather() const {
    write("gather.cu", support::fresh(gather));
    write("parts/scale.cuh",
          "#include \"../factor.cuh\"\n__device__ float scaled(float x) { return factor * x; }");
    write("factor.cuh", "constexpr float factor =\n#embed \"factor.bin\"\n;");
    write("factor.bin", "\x0A");
  }
};

TEST_P(Captures, ACallIsReplayedWithItsDataOnAHostWithoutItsFiles) {
  write_gather();
  capture(run_gather, {"WARPTUNE_CAPTURE_DATA=1M"});
  for (const char* name : {"gather.cu", "parts", "factor.cuh", "factor.bin"})
    std::filesystem::remove_all(folder() / name);
  const wt::CapturedKernel kernel = load().kernels.at(0);
  ASSERT_EQ(kernel.calls.size(), 1);
  EXPECT_EQ(kernel.calls[0].calls, 7);
  EXPECT_EQ(kernel.calls[0].shape, (wt::Config{{"table.count", 3}, {"n", 100}}));
  const wt::Workload workload(kernel.calls[0], kernel.spec().kernel().signature(device()), device());
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(workload.call().arguments[1].memory.data) % 16, 4);

  EXPECT_EQ(run_json({"tune", "calls.wtc", "-o", "t.json"})["results"][0]["candidates"].size(), 3);
  run_json({"run", "calls.wtc", "--save", "out=out.npy"});
  const wt::HostArray out = wt::load_npy(folder() / "out.npy");
  EXPECT_THAT(std::span(reinterpret_cast<const float*>(out.bytes.data()), out.size()),
              testing::AllOf(testing::SizeIs(100), Each(30.5F)));

  // The program's own kernel takes the winners.
  write_gather();
  wt::Kernel own(
      wt::read(folder() / "gather.cu"),
      {.space = wt::Space{}.tune("num_warps", {1, 2, 3, 4}), .key = {"n"}, .on_miss = wt::OnMiss::error});
  own.use(wt::Table::load(folder() / "t.json"));
  EXPECT_EQ(own.bundle().contents().at(0).keys, 1);
}

TEST_P(Captures, RunsAddUpAndDataStaysWithinItsLimit) {
  write_gather();
  EXPECT_THAT(capture(run_gather, {"WARPTUNE_CAPTURE_DATA=100"}), HasSubstr("without its data"));
  write("factor.cuh", "constexpr float factor = 20;");
  capture(run_gather);
  ASSERT_EQ(load().kernels.size(), 1);
  const wt::CapturedCall call = load().kernels.at(0).calls.at(0);
  EXPECT_EQ(call.calls, 14);
  EXPECT_FALSE(call.has_data);
  const support::Finished tuned = run({"tune", "calls.wtc"});
  EXPECT_EQ(tuned.status, 0);
  EXPECT_THAT(tuned.err, HasSubstr("indices holds no floats"));

  write("calls.wtc", "my notes");
  EXPECT_THAT(capture(run_gather), HasSubstr("not a capture"));
  EXPECT_EQ(support::read_text(folder() / "calls.wtc"), "my notes");
}

TEST_P(Captures, DataGoesToIntegersFirstAndACallInPlaceIsTunedAndBundled) {
  capture([] { run_decode(wt::OnMiss::nearest); }, {"WARPTUNE_CAPTURE_DATA=800"});
  const json call = run_json({"capture", "show", "calls.wtc"})["kernels"][0]["keys"][0];
  std::set<std::string> with_data;
  for (const json& buffer : call["buffers"]) {
    if (buffer["has_data"]) with_data.insert(buffer["name"].get<std::string>());
  }
  EXPECT_THAT(with_data, testing::ElementsAre("lengths", "weights"));
  EXPECT_EQ(call["problem"], "");
  EXPECT_THAT(run({"capture", "show", "calls.wtc"}).out, HasSubstr("decode: 1 key"));

  const json tuned = run_json({"tune", "calls.wtc", "-o", "t.json"})["results"][0];
  EXPECT_EQ(tuned["candidates"].size(), 3);
  EXPECT_EQ(tuned["made_up_indices"], false);
  const json exported = run_json({"export", "calls.wtc", "--table", "t.json", "-o", "b.wtb"});
  EXPECT_EQ(exported["kernels"][0]["keys"], 1);
  EXPECT_EQ(exported["kernels"][0]["made_up_keys"], 0);
}

TEST_P(Captures, AReplayOnMadeUpIndicesKeepsTheProgramsWinner) {
  capture([] { run_decode(wt::OnMiss::error); });
  const wt::CapturedCall call = load().kernels.at(0).calls.at(0);
  EXPECT_TRUE(call.made_up_indices);
  const wt::TableEntry own = call.winner.value_or(wt::TableEntry());
  for (const char* flag : {"--budget=10", "--retune"}) {
    run_json({"tune", "calls.wtc", flag, "-o", "t.json"},
             {"WARPTUNE_CACHE=" + (folder() / "another").string()});
    const wt::TableEntry kept = wt::Table::load(folder() / "t.json").entries().at(0);
    EXPECT_EQ(std::tuple(kept.config, kept.time_us, kept.made_up_indices),
              std::tuple(own.config, own.time_us, false))
        << flag;
  }
  const json exported = run_json({"export", "calls.wtc", "--table", "t.json", "-o", "b.wtb"});
  EXPECT_THAT(exported["kernels"][0]["features"], testing::Contains("on_miss"));
}

TEST_P(Captures, AWinnerOfMadeUpIndicesIsMarkedInTheTableAndByExport) {
  capture([] { run_decode(wt::OnMiss::nearest); });
  EXPECT_THAT(run({"capture", "show", "calls.wtc"}).out, HasSubstr("would be made up"));
  EXPECT_THAT(run({"tune", "calls.wtc", "-o", "t.json"}).out, HasSubstr("made-up indices"));
  EXPECT_THAT(run({"table", "show", "t.json"}).out, HasSubstr("made-up"));
  EXPECT_THAT(run({"table", "show", "t.json", "--format", "csv"}).out, testing::EndsWith(",true\r\n"));
  const support::Finished exported = run({"export", "calls.wtc", "--table", "t.json", "-o", "b.wtb"});
  EXPECT_THAT(exported.out, HasSubstr("1 tuned on made-up indices"));
  EXPECT_THAT(exported.err, HasSubstr("WARPTUNE_CAPTURE_DATA"));
}

TEST_P(Captures, TheBudgetGoesWhereTheTimeGoesAlsoForAProgramThatRanABundle) {
  std::string spec = support::read_text(folder() / "axpy.toml");
  write("axpy.toml", spec.replace(spec.find("256]"), 4, "256, 96, 160, 192, 224]"));
  capture([] {
    const wt::Kernel source = wt::Kernel::load("axpy.toml");
    const wt::Buffer<float> x(device(), 1001);
    const wt::Buffer<float> y(device(), 1001);
    source.launch({{"BLOCK", 32}}, stream(), x, y, 1, 1);
    const wt::Kernel kernel = wt::Kernel::load(source.bundle());
    kernel(stream(), x, y, 1, 1001);
    std::array<std::jthread, 2> threads;
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        const wt::Buffer<float> own(device(), 1000);
        for (int call = 0; call < 1000; ++call) kernel(stream(), x, own, 1, 1000);
      });
    }
  });
  EXPECT_THAT(run({"tune", "calls.wtc"}).err, HasSubstr("it ran from a bundle"));
  const json results = run_json({"tune", "axpy.toml", "--shapes", "calls.wtc", "--budget", "10"})["results"];
  ASSERT_EQ(results.size(), 2);
  EXPECT_EQ(results[0]["calls"], 1);
  EXPECT_EQ(results[0]["candidates"].size(), 3);
  EXPECT_EQ(results[1]["calls"], 2000);
  EXPECT_EQ(results[1]["candidates"].size(), 7);

  write("axpy.toml", spec.replace(spec.find("224]"), 4, "224, 288]"));
  for (const json& result : json(run_json({"tune", "axpy.toml", "--shapes", "calls.wtc"})["results"]))
    EXPECT_EQ(result["candidates"].size(), 9);
}

TEST_P(Captures, TensorMapsWorkspacesAndOverlapsAreReplayed) {
  const bool has_maps = device().info().supports_tensor_maps;
  capture(
      [&] {
        const wt::Buffer<float> x(device(), std::vector<float>(1024, 2));
        const wt::Kernel shift(
            support::fresh(R"(__global__ void shift(const float* from, float* to, float* scratch) {
          scratch[threadIdx.x] += from[threadIdx.x];
          __syncthreads();
          to[threadIdx.x] += scratch[threadIdx.x];
        })"),
            {.num_warps = 1, .grid = {1}});
        shift(stream(), x, wt::Span<float>(x.data() + 992, 32), wt::Workspace{.bytes = 128, .zeroed = true});
        if (!has_maps) return;
        const wt::Kernel mapped(
            support::fresh(
                "#include <cuda.h>\n__global__ void mapped(const __grid_constant__ CUtensorMap map) {}"),
            {.space = wt::Space{}.tune("ROWS", {8, 16}), .grid = {1}});
        mapped(stream(), wt::TensorMap{.memory = x, .shape = {32, 32}, .box = {"ROWS", 32}});
      },
      {"WARPTUNE_CAPTURE_DATA=1M"});
  run_json({"run", "calls.wtc", "--kernel", "shift", "--save", "from and to=x.npy"});
  const wt::HostArray x = wt::load_npy(folder() / "x.npy");
  ASSERT_EQ(x.size(), 1024);
  EXPECT_EQ(reinterpret_cast<const float*>(x.bytes.data())[991], 2);
  EXPECT_EQ(reinterpret_cast<const float*>(x.bytes.data())[992], 4);
  if (has_maps) {
    EXPECT_EQ(run_json({"tune", "calls.wtc", "--kernel", "mapped"})["results"][0]["candidates"].size(), 2);
  }
}

TEST_P(Captures, AGeneratedSourceIsKeptForEachConfigurationOfEachProcess) {
  const auto program = [] {
    const wt::Kernel kernel(
        [](const wt::Config& config) {
          return "__global__ void fill(int* x, int n) { *x = 10 * " + config["N"].to_string() + "; } // " +
                 config["V"].to_string();
        },
        {.space = wt::Space{}.tune("V", {1, 2, 3}),
         .on_miss = wt::OnMiss::nearest,
         .grid = {1},
         .specialize = {{"N", "n"}}});
    kernel(stream(), wt::Buffer<int>(device(), 1), std::filesystem::exists("second") ? 5 : 4);
  };
  EXPECT_EQ(capture(program), "");
  write("second", "");
  capture(program);
  EXPECT_THAT(support::read_text(folder() / "calls.wtc"), testing::StartsWith("warptune-capture 2 "));
  const json results = run_json({"tune", "calls.wtc", "-o", "t.json"})["results"];
  ASSERT_EQ(results.size(), 2);
  for (const json& each : results) EXPECT_EQ(each["candidates"].size(), 3);
  ASSERT_EQ(run({"export", "calls.wtc", "--table", "t.json", "-o", "k.wtb"}).status, 0);
  const wt::Buffer<int> x(device(), 1);
  for (const int n : {4, 5}) {
    wt::Kernel::load(folder() / "k.wtb")(stream(), x, n);
    EXPECT_EQ(x.to_host()[0], 10 * n);
  }
}

TEST_P(Captures, WhatCannotBeKeptIsNamedAndTheProgramRunsOn) {
  const std::string warnings = capture([] {
    const wt::Buffer<float> x(device(), 32);
    const auto source = [](const wt::Config&) { return "__global__ void generated(float* x) {}"; };
    const wt::Kernel generated(source,
                               {.on_miss = wt::OnMiss::nearest, .reference = wt::Reference(source, {1})});
    generated(stream(), wt::Grid{1}, x);
    const wt::Kernel raw("__global__ void raw(const float* x, int n) {}");
    raw(stream(), wt::Grid{1}, x.data(), 32);
  });
  EXPECT_THAT(warnings, HasSubstr("its reference's source is a function"));
  EXPECT_THAT(warnings, HasSubstr("does not know its size"));
  EXPECT_EQ(load().kernels.size(), 2);
  EXPECT_THAT(run({"tune", "calls.wtc"}).err, HasSubstr("no call that can be replayed"));
}

TEST_P(Captures, AProgramThatIsKilledLeavesWhatItHadSaved) {
  write_gather();
  capture([this] {
    run_gather();
    while (!std::filesystem::exists("calls.wtc") || std::filesystem::is_empty("calls.wtc"))
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    std::filesystem::remove_all(folder());
    _exit(0);
  });
  EXPECT_GE(load().kernels.at(0).calls.at(0).calls, 1);
}

ON_EACH_DEVICE(Captures);

}  // namespace
