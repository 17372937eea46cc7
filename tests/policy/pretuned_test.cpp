// Pretuned times: measuring them, choosing by them, and the binaries that come with them.

#include <future>
#include <set>
#include <thread>

#include "policy/script.hpp"
#include "tuning/background.hpp"

namespace {

/// Tiles of BM x BN share eight units. A wide tile does more for its time, and a narrow one wastes less.
double tiled_time_us(const wt::Config& config, double m, double n, double k) {
  const double rows = config["BM"].as<double>();
  const double columns = config["BN"].as<double>();
  const double rounds = std::ceil(std::ceil(m / rows) * std::ceil(n / columns) / 8);
  return 5 + (rounds * ((k * ((rows * columns) + (24 * (rows + columns))) * 1e-6) + (rows * columns * 1e-4)));
}

class PretunedKernel : public support::Test {
 protected:
  PretunedKernel() {
    write("nothing.cuh", "constexpr int nothing = 0;");
    write("k.cu", support::fresh(R"(#include "nothing.cuh"
        __global__ void k(const int* x, int* y, int M, int N, int K) { y[0] = 1000 * BM + BN + nothing; })"));
    write("k.toml", R"toml(source = "k.cu"
        pretuned = "times"
        space = { BM = [16, 64, 128], BN = [48, 128] }
        where = "BM != 64 or K % 2 == 0"
        key = ["pow2(M)", "N", "K"]
        grid = 1
        num_warps = 1
        rounds = "cdiv(cdiv(M, BM) * cdiv(N, BN), 8)"
        check = false
        arguments = { x = { size = 1, fill = 0 }, y = { size = 1, fill = 0 } })toml");
    script.time_us = [this](const wt::Config& config) {
      return tiled_time_us(config, now[0], now[1], now[2]);
    };
  }
  ~PretunedKernel() override { wt::set_default_on_miss(std::nullopt); }

  [[nodiscard]] wt::Spec spec() const { return wt::Spec::load(folder() / "k.toml"); }
  wt::Kernel scripted(const wt::Spec& given) { return script.direct(given.kernel()); }

  wt::PretuneResult pretune(const wt::Spec& given) {
    wt::PretuneOptions options;
    for (int index = 0; index < 60; ++index) {
      options.shapes.push_back({{"M", std::llround(std::exp2((index * 37 % 61) / 5.5))},
                                {"N", 96 << (index % 5)},
                                {"K", 256 << (index % 4)}});
    }
    wt::Kernel kernel = scripted(given);
    std::size_t next = 0;
    script.before_run = [&, is_new = true](const wt::Config&) mutable {
      if (!std::exchange(is_new, false)) return;
      const wt::Config& shape = options.shapes[next++];
      now = {shape["M"].as<double>(), shape["N"].as<double>(), shape["K"].as<double>()};
    };
    const auto first_of_a_shape = script.before_run;
    kernel.on_progress([&](const wt::Progress& progress) {
      if (progress.done == progress.total) script.before_run = first_of_a_shape;
    });
    const wt::PretuneResult result = kernel.pretune(cpu, options);
    script.before_run = [](const wt::Config&) {};
    runs_in_pretuning = std::exchange(script.runs, {}).size();
    return result;
  }

  wt::Config launched(const wt::Kernel& kernel, int m, int n, int k) {
    kernel(cpu.stream(), x, y, m, n, k);
    return {{"BM", y.to_host()[0] / 1000}, {"BN", y.to_host()[0] % 1000}};
  }
  wt::Plan prepared(const wt::Kernel& kernel, int m, int n, int k) {
    return kernel.prepare(cpu.stream(), x, y, m, n, k);
  }

  static double best_time_us(int m, int n, int k) {
    double best = HUGE_VAL;
    for (const int rows : {16, 64, 128}) {
      for (const int columns : {48, 128})
        best = std::min(best, tiled_time_us({{"BM", rows}, {"BN", columns}}, m, n, k));
    }
    return best;
  }

  /// With a cache of its own, and no toolkit.
  [[nodiscard]] support::Finished run_bare(const std::string& shape) const {
    write("bare.toml", "extends = 'k.toml'\non_miss = 'background'");
    return support::run_program(
        {support::prefix() / "bin/warptune", "run", "bare.toml", "--device=cpu", "--in-process", "--shape",
         shape},
        folder(), {"CUDA_HOME=/nonexistent", "WARPTUNE_CACHE=" + (folder() / "cache").string()});
  }

  const wt::Device cpu = wt::Device::cpu();
  const wt::Buffer<int> x{cpu, 1};
  const wt::Buffer<int> y{cpu, 1};
  support::Script script;
  std::array<double, 3> now{1, 1, 1};
  std::size_t runs_in_pretuning = 0;
};

TEST_F(PretunedKernel, ChoosesWellForShapesThatWereNeverTimedAndMeasuresNothing) {
  const wt::PretuneResult result = pretune(spec());
  EXPECT_EQ(result.shapes, 60);
  EXPECT_EQ(result.predictions, 30);
  EXPECT_GT(result.mean_speed, 0.98);
  EXPECT_LT(runs_in_pretuning, 60 * 6) << "hopeless configurations are left out";

  const wt::Kernel kernel = scripted(spec());
  std::set<std::string> chosen;
  for (const auto& [n, k] : {std::pair(200, 700), std::pair(1000, 300), std::pair(640, 3000)}) {
    for (int m = 1; m < 3000; m += 1 + (m / 7)) {
      const wt::Config config = launched(kernel, m, n, k);
      EXPECT_LT(tiled_time_us(config, m, n, k), 1.03 * best_time_us(m, n, k))
          << m << " x " << n << " x " << k;
      chosen.insert(config.to_string());
    }
  }
  EXPECT_GE(chosen.size(), 4);
  EXPECT_EQ(script.runs.size(), 0);
  EXPECT_EQ(kernel.misses().calls, 0);
  EXPECT_EQ(prepared(kernel, 77, 200, 700).origin, wt::Origin::stored);
  EXPECT_EQ(warnings(), "");
}

TEST_F(PretunedKernel, GivesAShapeTheSameWhicheverOfItsBucketCameFirst) {
  pretune(spec());
  const wt::Kernel rising = spec().kernel();
  const wt::Kernel falling = spec().kernel();
  std::map<int, wt::Config> choices;
  for (int m = 129; m <= 256; ++m) choices[m] = launched(rising, m, 300, 1024);
  for (int m = 256; m >= 129; --m) EXPECT_EQ(launched(falling, m, 300, 1024), choices[m]) << m;
  EXPECT_NE(choices[129], choices[256]);
}

TEST_F(PretunedKernel, HeedsConstraintsSameBitsAndANarrowedSpace) {
  pretune(spec());
  ASSERT_EQ(launched(spec().kernel(), 64, 384, 1024)["BM"], 64);
  EXPECT_NE(launched(spec().kernel(), 64, 384, 1025)["BM"], 64);
  EXPECT_EQ(launched(scripted(spec().define({{"BM", 16}})), 64, 384, 1024)["BM"], 16);
  wt::Spec strict = spec();
  strict.options.reproducible = true;
  strict.options.same_bits = "BM == 128";
  EXPECT_EQ(launched(scripted(strict), 1, 384, 1024)["BM"], 128);
  EXPECT_EQ(script.runs.size(), 0);
}

TEST_F(PretunedKernel, YieldsToTuningAndToAPolicyThatWasSet) {
  EXPECT_EQ(prepared(scripted(spec()), 8, 100, 500).origin, wt::Origin::tuned) << "there are no times yet";
  pretune(spec());
  const wt::Kernel kernel = scripted(spec());
  ASSERT_EQ(launched(kernel, 8, 384, 1024)["BM"], 16);
  now = {1024, 1024, 1024};
  EXPECT_EQ(kernel.tune(cpu.stream(), x, y, 8, 384, 1024).origin, wt::Origin::tuned);
  EXPECT_EQ(launched(kernel, 8, 384, 1024)["BM"], 128);
  EXPECT_FALSE(kernel.table().entries().at(0).estimated);
  EXPECT_EQ(launched(spec().kernel(), 8, 384, 1024)["BM"], 128) << "the cache's winner goes first";

  wt::set_default_on_miss(wt::OnMiss::tune);
  EXPECT_EQ(prepared(scripted(spec()), 8, 192, 512).origin, wt::Origin::tuned);
  wt::Spec strict = spec();
  strict.options.on_miss = wt::OnMiss::error;
  EXPECT_ERROR(TuningError, launched(strict.kernel(), 8, 96, 512), "on_miss is error");
}

TEST_F(PretunedKernel, TunesAFarKeyInTheBackgroundWhileAnEstimateServes) {
  pretune(spec());
  now = {1, 1, 1};
  std::promise<void> go_on;
  script.before_run = [may_go_on = go_on.get_future().share()](const wt::Config&) { may_go_on.wait(); };
  const wt::Kernel kernel = scripted(spec());
  EXPECT_EQ(launched(kernel, 1024, 1024, 1 << 20), (wt::Config{{"BM", 128}, {"BN", 128}}));
  EXPECT_EQ(kernel.misses().calls, 1);
  go_on.set_value();
  std::promise<void> done;
  wt::run_in_background(this, [&](const std::stop_token&) { done.set_value(); });
  done.get_future().wait();
  EXPECT_EQ(launched(kernel, 1024, 1024, 1 << 20), (wt::Config{{"BM", 16}, {"BN", 48}}));
  EXPECT_EQ(kernel.misses().calls, 1);
}

TEST_F(PretunedKernel, HasACompiledVariantServeWhileTheBestIsCompiled) {
  pretune(spec());
  // Other defines use the same times, but have no binaries.
  const wt::Kernel kernel = spec().define({{"OTHER", 1}}).kernel();
  const wt::Config first = launched(kernel, 8, 384, 1024);
  std::promise<void> go_on;
  wt::compile_ahead(this, [may_go_on = go_on.get_future().share()] { may_go_on.wait(); });
  for (int call = 0; call < 3; ++call) EXPECT_EQ(launched(kernel, 1024, 1024, 1024), first);
  EXPECT_EQ(kernel.misses().calls, 3);
  go_on.set_value();

  const wt::Config best{{"BM", 128}, {"BN", 128}};
  EXPECT_THAT(kernel.table().entries(), testing::Contains(testing::Field(&wt::TableEntry::config, best)));
  EXPECT_EQ(launched(kernel, 1024, 1024, 1024), best);
  EXPECT_EQ(kernel.misses().calls, 3);
}

TEST_F(PretunedKernel, KeepsTheStandInIfTheBestDoesNotCompile) {
  pretune(spec());
  write("nothing.cuh", "constexpr int nothing = 0; static_assert(BM < 128);");
  const wt::Kernel kernel = spec().kernel();
  const wt::Config first = launched(kernel, 1024, 1024, 1024);
  EXPECT_LT(first["BM"].as<int>(), 128);
  EXPECT_EQ(kernel.table().entries().at(0).config, first);
  EXPECT_THAT(warnings(), testing::HasSubstr("[BM=128, BN=128] should be fastest"));
  EXPECT_EQ(prepared(kernel, 1024, 1024, 1024).config, (wt::Config{{"BM", 64}, {"BN", 128}}));
}

TEST_F(PretunedKernel, SavesATableAndABundleThatServeItsCalls) {
  pretune(spec());
  const wt::Kernel kernel = spec().kernel();
  const wt::Config small = launched(kernel, 8, 384, 1024);
  const wt::Config large = launched(kernel, 1024, 1024, 1024);
  const wt::Table table = wt::Table::from_json(kernel.table().to_json());
  ASSERT_EQ(table.entries().size(), 2);
  EXPECT_TRUE(table.entries()[0].estimated);
  EXPECT_EQ(table.entries()[0].checked, wt::Check::none);

  wt::Spec plain = spec();
  plain.options.pretuned.clear();
  wt::Kernel with_table = scripted(plain);
  with_table.use(table);
  for (wt::Kernel each : {wt::Kernel::load(kernel.bundle()), with_table}) {
    each.on_miss(wt::OnMiss::error);
    EXPECT_EQ(launched(each, 8, 384, 1024), small);
    EXPECT_EQ(launched(each, 1024, 1024, 1024), large);
  }
  EXPECT_EQ(with_table.tune(cpu.stream(), x, y, 8, 384, 1024).origin, wt::Origin::tuned);
  EXPECT_EQ(warnings(), "");
}

TEST_F(PretunedKernel, NeedsNoToolkitOncePrecompiledUntilASourceChanges) {
  const std::size_t winners = pretune(spec()).configs;
  const std::string shape = "M=1024,N=1024,K=1024";
  EXPECT_THAT(run_bare(shape).err, testing::HasSubstr("CUDA_HOME is /nonexistent"));
  EXPECT_LT(spec().kernel().precompile({.max_loss = 0.6}), winners);
  EXPECT_EQ(spec().kernel().precompile(), winners);
  const support::Finished finished = run_bare(shape);
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.out, testing::HasSubstr("BM=128, BN=128"));

  write("nothing.cuh", "constexpr int nothing = 1;");
  const wt::Kernel changed = spec().kernel();
  prepared(changed, 1024, 1024, 1024);
  EXPECT_EQ(launched(changed, 1024, 1024, 1024)["BN"], 129);
}

TEST_F(PretunedKernel, RefusesADamagedFileByName) {
  const std::filesystem::path file = pretune(spec()).file;
  const std::string text = support::read_text(file);
  const auto with = [&](const std::string& part, const std::string& other) {
    return std::string(text).replace(text.find(part), part.size(), other);
  };
  for (const auto& [damaged, cause] :
       {std::pair(text.substr(0, text.size() / 2), "parse error"),
        std::pair(with("\"version\": 1", "\"version\": 2"), "newer release"),
        std::pair(with("\"times_us\": [", "\"times_us\": [1,"), "for each configuration"),
        std::pair(with("{\"M\"", "{\"L\""), "the same names")}) {
    write("times/cpu.json", damaged);
    EXPECT_ERROR(FileError, launched(spec().kernel(), 8, 384, 1024), "cpu.json", cause);
  }
}

}  // namespace
