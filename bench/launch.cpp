// The host's time for a call with a known key, beside a bare cuLaunchKernel of the same kernel.

#include <array>
#include <chrono>
#include <random>
#include <thread>
#include <warptune/warptune.hpp>

#include "host_time.hpp"
#include "support/raw_driver.hpp"

namespace bench {
namespace {

namespace wt = warptune;

constexpr const char* launch_source = R"(
__global__ void add(const float* a, const float* b, float* c, int M, int N, int K) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (threadIdx.x < BLOCK && i < M) c[i] = a[i] + b[i] * (N - K);
}
cudaError_t launch_add(const float* a, const float* b, float* c, int M, int N, int K, cudaStream_t stream) {
  add<<<(M + BLOCK - 1) / BLOCK, 128, 0, stream>>>(a, b, c, M, N, K);
  return cudaGetLastError();
})";

enum class Mode : std::uint8_t { plain, native_stream, while_tuning, bundle, launcher };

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
                                    .on_miss = wt::OnMiss::background,
                                    .launcher = mode == Mode::launcher ? "launch_add" : ""});
  const auto grid = [&](const wt::Config& config) { return wt::Grid{wt::cdiv(m, config["BLOCK"])}; };
  const auto ours = [&] {
    if (mode == Mode::native_stream) {
      kernel(stream.native(), grid, a, b, c, m, n, k);
    } else if (mode == Mode::launcher) {
      kernel(stream, a, b, c, m, n, k);
    } else {
      kernel(stream, grid, a, b, c, m, n, k);
    }
  };

  const wt::Config winner = (mode == Mode::launcher ? kernel.tune(stream, a, b, c, m, n, k)
                                                    : kernel.tune(stream, grid, a, b, c, m, n, k))
                                .config;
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
  compare_host_times(state, stream, ours, peer);
  state.counters["keys_tuned"] = static_cast<double>(kernel.table().entries().size());
  RAW_CALL(cuModuleUnload, module);
}

}  // namespace

void add_launch_family() {
  for (const auto& [name, mode] : {std::pair{"launch/known_key", Mode::plain},
                                   {"launch/native_stream", Mode::native_stream},
                                   {"launch/while_tuning", Mode::while_tuning},
                                   {"launch/bundle", Mode::bundle},
                                   {"launch/launcher", Mode::launcher}}) {
    add_gpu_case(name, launch_batches,
                 [chosen = mode](benchmark::State& state, wt::Device device) { run(state, device, chosen); });
  }
}

}  // namespace bench
