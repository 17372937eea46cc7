// A new process's first call of the shipped GEMM at 4096^3, with an empty cache, with a warm one, and from a
// bundle. Its pretuned times and binaries are left out, so an empty cache means a whole tuning.

#include <sys/wait.h>

#include <fstream>
#include <random>
#include <sstream>
#include <warptune/gemm.hpp>
#include <warptune/shipped.hpp>
#include <warptune/warptune.hpp>

#include "harness.hpp"
#include "new_process.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr std::int64_t size = 4096;
constexpr const char* bundle_name = "gemm.wtb";

struct FirstCall {
  double seconds = 0;
  bool started_a_compiler = false;
  bool was_tuned = false;
};

FirstCall in_a_new_process(const ScratchFolder& cache) {
  FirstCall call;
  std::istringstream(figures_of_new_process("--first-call", cache)) >> call.seconds >>
      call.started_a_compiler >> call.was_tuned;
  if (!call.was_tuned) throw std::runtime_error("the first call did not run a tuned winner");
  return call;
}

wt::Kernel untuned_gemm() {
  wt::Spec spec = wt::shipped("gemm");
  spec.options.pretuned.clear();
  spec.options.on_miss = wt::OnMiss::tune;
  spec.options.search = peer_sized_search();
  return spec.kernel();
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
  std::unique_ptr<wt::Kernel> kernel;
  const double seconds = seconds_for([&] {
    if (has_bundle) wt::use_for_shipped(wt::Bundle::load(folder / bundle_name));
    kernel = std::make_unique<wt::Kernel>(has_bundle ? wt::gemm_kernel(wt::dtype::bf16) : untuned_gemm());
    (*kernel)(device.stream(), a, b, c, size, size, size);
    device.synchronize();
  });
  const bool has_children = waitpid(-1, nullptr, WNOHANG) == 0;
  const wt::Plan plan = kernel->prepare(device.stream(), a, b, c, size, size, size);
  const wt::Table table = kernel->table();
  const auto entry = std::ranges::find(table.entries(), plan.key, &wt::TableEntry::key);
  const bool was_tuned = entry != table.entries().end() && entry->checked == wt::Check::reference;
  std::ofstream(folder / "figures") << seconds << ' ' << has_children << ' ' << was_tuned;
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
    const wt::Kernel kernel = untuned_gemm();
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
