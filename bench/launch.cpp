// The host's time for a call with a known key, beside a bare cuLaunchKernel of the same kernel.

#include <array>
#include <chrono>
#include <random>
#include <thread>
#include <warptune/warptune.hpp>

#include "harness.hpp"
#include "support/raw_driver.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr const char* launch_source = R"(
__global__ void add(const float* a, const float* b, float* c, int M, int N, int K) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (threadIdx.x < BLOCK && i < M) c[i] = a[i] + b[i] * (N - K);
})";

/// Few enough that the driver's queue never fills, which would time the GPU instead of the host.
constexpr int calls_in_a_batch = 100;
constexpr int batches = 2000;

template <class Launch>
double nanoseconds_for_a_call(wt::Stream stream, Launch launch) {
  stream.synchronize();
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls_in_a_batch; ++call) launch();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
         calls_in_a_batch;
}

enum class Mode : std::uint8_t { plain, native_stream, while_tuning, bundle };

/// Keeps other keys of the kernel tuning in the background, for as long as it lives.
std::jthread keep_tuning(const wt::Kernel& kernel, wt::Device device) {
  return std::jthread([&kernel, device](const std::stop_token& stop) {
    const wt::OwnedStream stream = device.create_stream();
    const wt::Buffer<float> x(device, 128);
    for (int n = static_cast<int>(std::random_device()() >> 2); !stop.stop_requested(); ++n) {
      kernel(stream, wt::Grid{1}, x, x, x, 128, n, 0);
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
}

void run(benchmark::State& state, wt::Device device, Mode mode) {
  int m = 1024;
  int n = 3;
  int k = 1;
  const wt::OwnedStream stream = device.create_stream();
  const wt::Buffer a(device, std::vector<float>(m, 1));
  const wt::Buffer b(device, std::vector<float>(m, 2));
  wt::Buffer<float> c(device, m);
  wt::Kernel kernel(launch_source, {.space = wt::Space{}.tune("BLOCK", {64, 128}),
                                    .key = {"pow2(M)", "N", "K"},
                                    .on_miss = wt::OnMiss::background});
  const auto grid = [&](const wt::Config& config) { return wt::Grid{wt::cdiv(m, config["BLOCK"])}; };
  const auto ours = [&] {
    if (mode == Mode::native_stream) {
      kernel(stream.native(), grid, a, b, c, m, n, k);
    } else {
      kernel(stream, grid, a, b, c, m, n, k);
    }
  };

  const wt::Config winner = kernel.tune(stream, grid, a, b, c, m, n, k).config;
  const wt::Binary binary = kernel.compile(device.info().arch, winner).front();
  if (mode == Mode::bundle) kernel = wt::Kernel::load(bundle_of_many_keys(kernel, "K"));
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  RAW_CALL(cuModuleLoadData, &module, binary.image.data());
  RAW_CALL(cuModuleGetFunction, &function, module, binary.symbol.c_str());
  std::array<void*, 3> pointers{a.data(), b.data(), c.data()};
  std::array<void*, 6> parameters{static_cast<void*>(pointers.data()),
                                  static_cast<void*>(&pointers[1]),
                                  static_cast<void*>(&pointers[2]),
                                  &m,
                                  &n,
                                  &k};
  const auto blocks = static_cast<unsigned>(grid(winner).x);
  const auto peer = [&, launch = RAW_FUNCTION(cuLaunchKernel)] {
    launch(function, blocks, 1, 1, 128, 1, 1, 0, stream.native(), parameters.data(), nullptr);
  };

  const auto check = [&](auto launch) {
    c.from_host(std::vector<float>(m));
    launch();
    if (c.to_host() != std::vector<float>(m, 5)) throw std::runtime_error("the result is wrong");
  };
  check(ours);
  check(peer);

  const std::jthread tuner = mode == Mode::while_tuning ? keep_tuning(kernel, device) : std::jthread();
  std::vector<double> our_times;
  std::vector<double> peer_times;
  std::vector<double> extras;
  while (state.KeepRunning()) {
    const bool peer_first = our_times.size() % 2 == 0;
    if (peer_first) peer_times.push_back(nanoseconds_for_a_call(stream, peer));
    our_times.push_back(nanoseconds_for_a_call(stream, ours));
    if (!peer_first) peer_times.push_back(nanoseconds_for_a_call(stream, peer));
    extras.push_back(our_times.back() - peer_times.back());
    state.SetIterationTime(our_times.back() * 1e-9);
  }
  state.counters["vs_peer"] = median(peer_times) / median(our_times);
  state.counters["peer_ns"] = median(peer_times);
  state.counters["extra_ns"] = median(extras);
  state.counters["keys_tuned"] = static_cast<double>(kernel.table().entries().size());
  RAW_CALL(cuModuleUnload, module);
}

}  // namespace

void add_launch_family() {
  for (const auto& [name, mode] : {std::pair{"launch/known_key", Mode::plain},
                                   {"launch/native_stream", Mode::native_stream},
                                   {"launch/while_tuning", Mode::while_tuning},
                                   {"launch/bundle", Mode::bundle}}) {
    add_gpu_case(name, batches,
                 [chosen = mode](benchmark::State& state, wt::Device device) { run(state, device, chosen); });
  }
}

}  // namespace bench
