// A new process's first call of the shipped GEMM at 4096^3, with an empty cache, with a warm one, and from a
// bundle.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <random>
#include <warptune/gemm.hpp>
#include <warptune/shipped.hpp>
#include <warptune/warptune.hpp>

#include "harness.hpp"
#include "scratch_folder.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr std::int64_t size = 4096;
constexpr std::size_t configurations = 32;
constexpr const char* bundle_name = "gemm.wtb";

struct FirstCall {
  double seconds = 0;
  bool started_a_compiler = false;
  std::size_t candidates = 0;
};

FirstCall in_a_new_process(const ScratchFolder& cache) {
  const std::string figures = cache.path() + "/figures";
  std::array<std::string, 2> words{"/proc/self/exe", "--first-call"};
  std::array<std::string, 2> settings{"WARPTUNE_CACHE=" + cache.path(), "WARPTUNE_CACHE_LAYERS="};
  const std::array<char*, 3> arguments{words[0].data(), words[1].data(), nullptr};
  std::vector<char*> variables{settings[0].data(), settings[1].data()};
  for (char** each = environ; *each != nullptr; ++each) variables.push_back(*each);
  variables.push_back(nullptr);
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, arguments.data(), variables.data()) == 0)
    waitpid(child, &status, 0);
  FirstCall call;
  std::ifstream(figures) >> call.seconds >> call.started_a_compiler >> call.candidates;
  if (status != 0 || call.candidates != configurations)
    throw std::runtime_error("the first call did not tune every configuration");
  return call;
}

std::vector<wt::bfloat16> random_values() {
  std::vector<wt::bfloat16> values(size * size);
  std::minstd_rand random(std::random_device{}());
  for (wt::bfloat16& value : values)
    value = wt::bfloat16(std::uniform_real_distribution<float>(-1, 1)(random));
  return values;
}

void time_without_compiling(benchmark::State& state, const ScratchFolder& cache) {
  while (state.KeepRunning()) {
    const FirstCall call = in_a_new_process(cache);
    if (call.started_a_compiler) throw std::runtime_error("a compiler was started");
    state.SetIterationTime(call.seconds);
  }
}

}  // namespace

int start_in_this_process() {
  const wt::Device device = wt::Device::cuda(0);
  const std::vector<wt::bfloat16> values = random_values();
  const wt::Buffer a(device, values);
  const wt::Buffer b(device, values);
  const wt::Buffer c(device, values);
  device.synchronize();
  const std::filesystem::path folder = wt::cache_info().folder;
  const bool has_bundle = std::filesystem::exists(folder / bundle_name);
  const double seconds = seconds_for([&] {
    if (has_bundle) wt::use_for_shipped(wt::Bundle::load(folder / bundle_name));
    wt::gemm(device.stream(), a, b, c, {size, size, size});
    device.synchronize();
  });
  const bool has_children = waitpid(-1, nullptr, WNOHANG) == 0;
  const wt::Result result = wt::tune_gemm(device.stream(), a, b, c, {size, size, size});
  const wt::Table table = wt::gemm_kernel(wt::dtype::bf16).table();
  const auto entry = std::ranges::find(table.entries(), result.key, &wt::TableEntry::key);
  const std::size_t candidates = entry != table.entries().end() ? entry->candidates.size() : 0;
  std::ofstream(folder / "figures") << seconds << ' ' << has_children << ' ' << candidates;
  return 0;
}

void add_start_family() {
  add_gpu_case("start/empty_cache", 3, [](benchmark::State& state, wt::Device) {
    while (state.KeepRunning()) state.SetIterationTime(in_a_new_process(ScratchFolder()).seconds);
  });
  add_gpu_case("start/warm_cache", 5, [](benchmark::State& state, wt::Device) {
    const ScratchFolder cache;
    in_a_new_process(cache);
    time_without_compiling(state, cache);
  });
  add_gpu_case("start/bundle", 5, [](benchmark::State& state, wt::Device device) {
    const wt::Kernel kernel = wt::shipped("gemm").kernel();
    const wt::Buffer input(device, random_values());
    const wt::Buffer<wt::bfloat16> output(device, size * size);
    for (const std::int64_t m : {16, 128, 512, 4096}) {
      for (const std::int64_t n : {256, 1024, 4096})
        kernel.tune(device.stream(), input, input, output, m, n, size);
    }
    const wt::Bundle bundle = bundle_of_many_keys(kernel, "K");
    const ScratchFolder folder;
    bundle.save(folder.path() + "/" + bundle_name);
    time_without_compiling(state, folder);
    state.counters["keys"] = static_cast<double>(bundle.contents().front().keys);
    state.counters["variants"] = static_cast<double>(bundle.contents().front().variants);
    state.counters["bytes"] = static_cast<double>(bundle.bytes().size());
  });
}

}  // namespace bench
