#include <numeric>
#include <thread>

#include "support/fixtures.hpp"
#include "support/graph.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Cuda = support::GpuTest;
using Hopper = support::HopperTest;

constexpr const char* counter =
    "__global__ void increment(int* x) { if (threadIdx.x == 0) atomicAdd(x, 1); }";

TEST_F(Cuda, MemoryMustBeOnTheLaunchsDevice) {
  const wt::Kernel kernel(counter);
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, wt::Buffer<int>(wt::Device::cpu(), 1)),
               "(int *x) is in the memory of the CPU", "cuda:0");
  EXPECT_ERROR(ArgumentError, kernel(wt::Device::cpu().stream(), wt::Grid{1}, wt::Buffer<int>(device(), 1)),
               "memory of cuda:0");
  EXPECT_ERROR(DeviceError, wt::Device::cuda(99), "no cuda:99");
}

TEST_F(Cuda, ANewThreadLaunchesWithNoCudaCallBefore) {
  const wt::Kernel kernel(counter);
  const wt::Buffer<int> x(device(), 1);
  const wt::OwnedStream own = device().create_stream();
  std::jthread([&] { kernel(own.native(), wt::Grid{1}, x); }).join();
  std::jthread([&] { kernel(CUstream{}, wt::Grid{1}, x); }).join();
  std::jthread([&] { kernel(CU_STREAM_PER_THREAD, wt::Grid{1}, x); }).join();
  std::jthread([&] { kernel(own, wt::Grid{1}, x); }).join();
  EXPECT_THAT(x.to_host(), ElementsAre(4));
}

TEST_F(Cuda, OneKernelServesEveryDeviceAndContext) {
  const wt::Kernel kernel(support::fresh("__global__ void k(int* x) { if (threadIdx.x == 0) *x += N / N; }"),
                          {.space = wt::Space{}.tune("N", {1, 2})});
  const auto count_on = [&](wt::Stream where) {
    const wt::Buffer<int> x(where.device(), 1);
    kernel(where, wt::Grid{1}, x);
    return x.to_host()[0];
  };
  EXPECT_EQ(count_on(stream()), 1);
  EXPECT_EQ(count_on(wt::Device::cpu().stream()), 1);
  // Twice, since the second context may get the first one's handle.
  for (int turn = 0; turn < 2; ++turn) {
    CUcontext own = nullptr;
    CUcontext current = nullptr;
    CUstream own_stream = nullptr;
    RAW_CALL(cuCtxCreate, &own, nullptr, 0, 0);
    RAW_CALL(cuStreamCreate, &own_stream, 0);
    EXPECT_NE(wt::Stream(own_stream).device(), device());
    EXPECT_EQ(count_on(CUstream{}), 1);
    EXPECT_EQ(count_on(stream()), 1);
    RAW_CALL(cuCtxPopCurrent, &current);
    EXPECT_EQ(current, own);
    EXPECT_EQ(count_on(own_stream), 1);
    RAW_CALL(cuCtxDestroy, own);
  }
}

TEST_F(Cuda, AGraphReplaysAfterItsKernelIsGone) {
  const wt::OwnedStream own = device().create_stream();
  const wt::Buffer<int> x(device(), 1);
  auto kernel = std::make_optional<wt::Kernel>(
      support::fresh(
          "__global__ void k(int* x, int* w, int n) { if (threadIdx.x == 0) *x += (w[n - 1] += N / N); }"),
      wt::Options{.space = wt::Space{}.tune("N", {1, 2}),
                  .grid = {1},
                  .workspaces = {{"w", {.bytes = "4 * n", .zeroed = true}}}});
  EXPECT_EQ(kernel->prepare(own, x, 10).workspace_bytes, 40);
  const support::Graph graph(own, [&] { (*kernel)(own.native(), x, 10); });
  (*kernel)(own, x, 1 << 20);  // The workspace grows, and the graph keeps the old one.
  kernel.reset();
  graph.replay();
  graph.replay();
  EXPECT_THAT(x.to_host(), ElementsAre(3));
  EXPECT_EQ(warnings(), "");
}

TEST_F(Cuda, AMissDuringCaptureWarnsStoresNothingAndLeavesTheCaptureValid) {
  const wt::OwnedStream own = device().create_stream();
  const wt::Buffer<int> x(device(), 1);
  const wt::Kernel kernel(support::fresh("__global__ void k(int* x, int* w) { *x = N + *w; }"),
                          {.space = wt::Space{}.tune("N", {7, 8}),
                           .grid = {1},
                           .workspaces = {{"w", {.bytes = 4, .zeroed = true}}},
                           .check = false});
  const support::Graph graph(own, [&] { kernel(own, x); });
  graph.replay();
  EXPECT_THAT(x.to_host(), ElementsAre(7));
  EXPECT_THAT(warnings(), HasSubstr("during graph capture"));
  EXPECT_TRUE(kernel.table().entries().empty());
  EXPECT_EQ(kernel.tune(own, x).origin, wt::Origin::tuned);
}

TEST_F(Cuda, TuningOnOneThreadDoesNotBreakAnothersCapture) {
  const wt::OwnedStream captured = device().create_stream();
  const wt::OwnedStream other = device().create_stream();
  const wt::Buffer<int> x(device(), 2);
  const wt::Kernel plain(counter);
  const wt::Kernel tuned(support::fresh("__global__ void k(int* x) { if (threadIdx.x == 0) *x += N / N; }"),
                         {.space = wt::Space{}.tune("N", {1, 2, 3})});
  const support::Graph graph(captured, [&] {
    plain(captured, wt::Grid{1}, x);
    std::jthread([&] { tuned(other, wt::Grid{1}, x.span(1, 1)); }).join();
    plain(captured, wt::Grid{1}, x);
  });
  graph.replay();
  EXPECT_THAT(x.to_host(), ElementsAre(2, 1));
}

TEST_F(Cuda, CooperativeLaunchesSynchroniseTheGrid) {
  const wt::Kernel kernel(R"(#include <cooperative_groups.h>
    __global__ void k(int* count, int* seen) {
      if (threadIdx.x == 0) atomicAdd(count, 1);
      cooperative_groups::this_grid().sync();
      seen[blockIdx.x] = *count; })");
  const int blocks = device().info().sm_count;
  const wt::Buffer<int> count(device(), 1);
  const wt::Buffer<int> seen(device(), blocks);
  kernel(stream(), wt::Launch{.grid = blocks, .cooperative = true}, count, seen);
  EXPECT_THAT(seen.to_host(), Each(blocks));
  EXPECT_ERROR(LaunchError,
               kernel(stream(), wt::Launch{.grid = 100 * blocks, .cooperative = true}, count, seen),
               "too many blocks");
}

TEST_F(Cuda, ReadyMadeKernelsLaunchAndTune) {
  const wt::Binary binary = wt::compile(support::fresh(R"(__constant__ int step;
    __global__ void add(int* x, int n) { const int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n) x[i] += step; })"),
                                        {.arch = device().info().arch});
  for (const std::string& image : {binary.ptx, binary.image}) {
    const wt::Buffer<int> x(device(), 1000);
    wt::Kernel bare(image);
    bare.set("step", 2);
    bare(stream(), wt::Grid{8}, x, 1000);
    EXPECT_ERROR(ArgumentError, bare(stream(), wt::Grid{8}, x, 1000L), "has 4 bytes", ".signature");
    wt::Kernel named(image, {.space = wt::Space{}.tune("num_warps", {2, 8}),
                             .key = {"n"},
                             .grid = {"cdiv(n, 32 * num_warps)"},
                             .signature = "int* x, int n"});
    named.set("step", 3);
    named(stream(), x, 1000L);
    EXPECT_THAT(x.to_host(), Each(5));
    EXPECT_EQ(named.table().entries().at(0).checked, wt::Check::consensus);
  }
}

TEST_F(Cuda, ABinaryTooNewForTheDriverNamesBothVersions) {
  const wt::Buffer<int> x(device(), 1);
  const wt::Binary binary = wt::compile(counter, {.arch = device().info().arch});
  const std::string driver = "driver supports CUDA " + device().info().driver;
  const wt::Kernel from_ptx(".version 99.1" + binary.ptx.substr(binary.ptx.find("\n.target")));
  EXPECT_ERROR(DeviceError, from_ptx(stream(), wt::Grid{1}, x), "PTX 99.1", driver);

  // The attribute that holds the toolkit's version, as 130 for 13.0.
  std::string cubin = binary.image;
  cubin[cubin.find(std::string("\x04\x37\x04\x00", 4)) + 4] = static_cast<char>(251);
  EXPECT_ERROR(DeviceError, wt::Kernel(cubin)(stream(), wt::Grid{1}, x), "CUDA 25.1", driver);
}

TEST_F(Hopper, ClustersComeFromTheLaunchOrFromTheSource) {
  const std::string body = R"( k(int* out) {
    __shared__ int mine; mine = blockIdx.x;
    const auto cluster = cooperative_groups::this_cluster();
    cluster.sync();
    out[blockIdx.x] = *cluster.map_shared_rank(&mine, (cluster.block_rank() + 1) % cluster.num_blocks());
    cluster.sync(); })";
  const wt::Kernel free("#include <cooperative_groups.h>\n__global__ void" + body);
  const wt::Kernel fixed("#include <cooperative_groups.h>\n__global__ void __cluster_dims__(2, 1, 1)" + body);
  const wt::Buffer<int> out(device(), 4);
  free(stream(), wt::Launch{.grid = 4, .cluster = 4}, out);
  EXPECT_THAT(out.to_host(), ElementsAre(1, 2, 3, 0));
  fixed(stream(), wt::Grid{4}, out);
  EXPECT_THAT(out.to_host(), ElementsAre(1, 0, 3, 2));
  EXPECT_ERROR(LaunchError, fixed(stream(), wt::Grid{3}, out), "x axis is 3", "multiple of the cluster's 2");
}

TEST_F(Hopper, PdlLetsAKernelStartBeforeItsPredecessorEnds) {
  const char* source = R"(
    __global__ void first(volatile int* flags) {
      asm volatile("griddepcontrol.launch_dependents;");
      for (const long long start = clock64(); flags[0] == 0 && clock64() - start < 400000000;) {}
      flags[1] = flags[0];
    }
    __global__ void second(volatile int* flags) { flags[0] = 1; })";
  const wt::Kernel first(source, {.name = "first"});
  const wt::Kernel second(source, {.name = "second"});
  const wt::OwnedStream own = device().create_stream();
  for (const bool pdl : {true, false}) {
    const wt::Buffer<int> flags(device(), 2);
    second.prepare(own, wt::Grid{1}, flags);
    first(own, wt::Grid{1}, flags);
    second(own, wt::Launch{.grid = 1, .pdl = pdl}, flags);
    EXPECT_THAT(flags.to_host(), ElementsAre(1, pdl ? 1 : 0));
  }
}

/// Doubles each box in place through TMA. Its parameters have the layout that the driver pads in its own way.
constexpr const char* double_boxes = R"(
  #include <cuda.h>
  __global__ void k(int factor, const __grid_constant__ CUtensorMap map, int addend) {
    __shared__ __align__(128) float box[ROWS * 32];
    __shared__ uint64_t arrived;
    const uint32_t barrier = __cvta_generic_to_shared(&arrived), start = __cvta_generic_to_shared(box);
    if (threadIdx.x == 0) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(1) : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(ROWS * 128) : "memory");
      asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                   ::"r"(start), "l"(&map), "r"(0), "r"(blockIdx.x * ROWS), "r"(barrier) : "memory");
    }
    __syncthreads();
    asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra again; }"
                 ::"r"(barrier), "r"(0) : "memory");
    for (int i = threadIdx.x; i < ROWS * 32; i += blockDim.x) box[i] = box[i] * factor + addend;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    if (threadIdx.x == 0) {
      asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3]; cp.async.bulk.commit_group;"
                   ::"l"(&map), "r"(0), "r"(blockIdx.x * ROWS), "r"(start) : "memory");
      asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    }
  })";

TEST_F(Hopper, ATensorMapIsRebuiltForEachCandidateAndItsMemoryIsCopied) {
  const wt::Kernel kernel(support::fresh(double_boxes), {.space = wt::Space{}.tune("ROWS", {8, 16, 64})});
  const int rows = 100;
  const wt::Buffer x(device(), std::vector<float>(std::size_t{rows} * 32, 1));
  const auto grid = [&](const wt::Config& config) { return wt::Grid{wt::cdiv(rows, config["ROWS"])}; };
  const auto launch = [&](const wt::TensorMap& map) { kernel(stream(), grid, 2, map, 5); };
  launch({.memory = x, .shape = {rows, 32}, .box = {"ROWS", 32}});
  EXPECT_THAT(x.to_host(), Each(7));
  EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), 3);

  EXPECT_ERROR(ArgumentError, launch({.memory = x, .shape = {rows + 1, 32}, .box = {"ROWS", 32}}),
               "argument 2 (CUtensorMap map)", "spans 12928 bytes");
  EXPECT_ERROR(ArgumentError, launch({.memory = x, .shape = {rows, 30}, .box = {"ROWS", 32}}),
               "strides[0] is 30", "multiple of 16");
  EXPECT_ERROR(ArgumentError, launch({.memory = x, .shape = {rows, 32}, .box = {"ROWS", 32}, .swizzle = 64}),
               "128 bytes, more than its swizzle of 64");
  EXPECT_THAT(x.to_host(), Each(7));
}

TEST_F(Hopper, ADeclaredTensorMapMayLieOverAWorkspace) {
  const wt::Kernel kernel(
      support::fresh(double_boxes),
      {.space = wt::Space{}.tune("ROWS", {8, 16}),
       .grid = {"64 // ROWS"},
       .tensor_maps =
           {{"map", {.memory = "scratch", .shape = {64, 32}, .box = {"ROWS", 32}, .type = wt::dtype::f32}}},
       .workspaces = {{"scratch", {.bytes = 64 * 32 * 4, .zeroed = true}}}});
  const wt::Plan plan = kernel.prepare(stream(), 2, 5);
  EXPECT_EQ(plan.workspace_bytes, 8192);
  EXPECT_EQ(plan.candidates.size(), 2);
  kernel(stream(), 2, 5);
  EXPECT_NO_THROW(device().synchronize());
}

}  // namespace
