// A new process's first call of the shipped GEMM at 4096^3, with an empty cache and with a warm one.

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <random>
#include <warptune/gemm.hpp>
#include <warptune/warptune.hpp>

#include "harness.hpp"
#include "scratch_folder.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr std::int64_t size = 4096;
constexpr std::size_t configurations = 32;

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

}  // namespace

int start_in_this_process() {
  const wt::Device device = wt::Device::cuda(0);
  std::vector<wt::bfloat16> values(size * size);
  std::minstd_rand random(std::random_device{}());
  for (wt::bfloat16& value : values)
    value = wt::bfloat16(std::uniform_real_distribution<float>(-1, 1)(random));
  const wt::Buffer a(device, values);
  const wt::Buffer b(device, values);
  const wt::Buffer c(device, values);
  device.synchronize();
  const double seconds = seconds_for([&] {
    wt::gemm(device.stream(), a, b, c, {size, size, size});
    device.synchronize();
  });
  const bool has_children = waitpid(-1, nullptr, WNOHANG) == 0;
  std::ofstream(wt::cache_info().folder / "figures")
      << seconds << ' ' << has_children << ' '
      << wt::tune_gemm(device.stream(), a, b, c, {size, size, size}).candidates.size();
  return 0;
}

void add_start_family() {
  add_gpu_case("start/empty_cache", 3, [](benchmark::State& state, wt::Device) {
    while (state.KeepRunning()) state.SetIterationTime(in_a_new_process(ScratchFolder()).seconds);
  });
  add_gpu_case("start/warm_cache", 5, [](benchmark::State& state, wt::Device) {
    const ScratchFolder cache;
    in_a_new_process(cache);
    while (state.KeepRunning()) {
      const FirstCall call = in_a_new_process(cache);
      if (call.started_a_compiler) throw std::runtime_error("a compiler was started");
      state.SetIterationTime(call.seconds);
    }
  });
}

}  // namespace bench
