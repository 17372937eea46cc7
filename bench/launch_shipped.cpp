// The host's time for a shipped kernel's call with a known shape and new addresses, beside a bare launch of
// the same binary with its parameters ready.

#include <array>
#include <warptune/attention.hpp>
#include <warptune/gemm.hpp>
#include <warptune/shipped.hpp>

#include "host_time.hpp"
#include "support/allocation_count.hpp"
#include "support/raw_driver.hpp"

namespace bench {
namespace {

namespace wt = warptune;

/// What one call asks of the driver, read from a graph that captured it.
class BareLaunch {
 public:
  BareLaunch(wt::Stream stream, const std::function<void()>& call) {
    RAW_CALL(cuStreamBeginCapture, stream.native(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    call();
    RAW_CALL(cuStreamEndCapture, stream.native(), &graph_);
    CUgraphNode node = nullptr;
    std::size_t count = 1;
    RAW_CALL(cuGraphGetNodes, graph_, &node, &count);
    RAW_CALL(cuGraphKernelNodeGetParams, node, &kernel_);
    auto& [dependent, cluster] = attributes_;
    // Every shipped kernel has it, and it shortens the driver's part.
    dependent.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    dependent.value.programmaticStreamSerializationAllowed = 1;
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    RAW_CALL(cuGraphKernelNodeGetAttribute, node, cluster.id, &cluster.value);
    config_ = {kernel_.gridDimX,       kernel_.gridDimY,
               kernel_.gridDimZ,       kernel_.blockDimX,
               kernel_.blockDimY,      kernel_.blockDimZ,
               kernel_.sharedMemBytes, stream.native(),
               attributes_.data(),     cluster.value.clusterDim.x > 1 ? 2U : 1U};
  }
  BareLaunch(const BareLaunch&) = delete;
  BareLaunch& operator=(const BareLaunch&) = delete;
  ~BareLaunch() { destroy_(graph_); }

  void operator()() const { launch_(&config_, kernel_.func, kernel_.kernelParams, nullptr); }

 private:
  decltype(&cuLaunchKernelEx) launch_ = RAW_FUNCTION(cuLaunchKernelEx);
  decltype(&cuGraphDestroy) destroy_ = RAW_FUNCTION(cuGraphDestroy);
  CUgraph graph_ = nullptr;
  CUDA_KERNEL_NODE_PARAMS kernel_{};
  std::array<CUlaunchAttribute, 2> attributes_{};
  CUlaunchConfig config_{};
};

using Values = wt::Buffer<wt::bfloat16>;
constexpr std::int64_t side = 128;

/// `call(stream, inputs, output)` takes three inputs of ones, and fills its output with `wanted`.
template <class Call>
void time_shipped(benchmark::State& state, wt::Device device, float wanted, Call call) {
  const wt::OwnedStream stream = device.create_stream();
  const std::vector<wt::bfloat16> ones(side * side, 1.0F);
  std::vector<Values> buffers;
  buffers.reserve(8);
  for (int index = 0; index < 8; ++index) buffers.emplace_back(device, ones);
  std::size_t first = 0;
  const auto ours = [&] {
    first ^= 4;
    call(stream, &buffers[first], buffers[first + 3]);
  };
  const auto check = [&](const auto& launch) {
    for (const std::size_t output : {3, 7}) buffers[output].from_host(std::vector<wt::bfloat16>(side * side));
    launch();
    if (static_cast<float>(buffers[first + 3].to_host().back()) != wanted)
      throw std::runtime_error("the result is wrong");
  };
  check(ours);
  check(ours);
  const BareLaunch bare(stream, ours);
  check(bare);

  const std::size_t before = support::allocation_count();
  nanoseconds_for_a_call(stream, ours);
  state.counters["allocations"] = static_cast<double>(support::allocation_count() - before);
  compare_host_times(state, stream, ours, [&] { bare(); });
}

}  // namespace

void add_launch_shipped_family() {
  const auto add = [](const std::string& name, float wanted, auto make_call) {
    add_gpu_case("launch_shipped/" + name, launch_batches / 2,
                 [=](benchmark::State& state, wt::Device device) {
                   time_shipped(state, device, wanted, make_call());
                 });
  };
  add("gemm", side, [] {
    return [](const wt::Stream& stream, const Values* in, const Values& out) {
      wt::gemm(stream, in[0], in[1], out, {side, side, side});
    };
  });
  add("attention", 1, [] {
    return [](const wt::Stream& stream, const Values* in, const Values& out) {
      wt::attention(stream, in[0], in[1], in[2], out, {1, 2, side, side / 2});
    };
  });
  add("attention_tensors", 1, [] {
    return [kernel = wt::shipped_kernel("attention")](const wt::Stream& stream, const Values* in,
                                                      const Values& out) {
      const auto tensor = [](const Values& values) { return wt::Tensor(values, {1, 2, side, side / 2}); };
      kernel(stream, tensor(in[0]), tensor(in[1]), tensor(in[2]), tensor(out));
    };
  });
}

}  // namespace bench
