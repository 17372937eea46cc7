#include <thread>

#include "support/allocation_count.hpp"
#include "support/fixtures.hpp"
#include "support/graph.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// Two kernels that meet in a device variable, with scratch memory between them.
constexpr const char* mean_removal = R"(
  #include <algorithm>
  #include <string>
  __device__ float total;
  __constant__ float weight = 1;
  namespace {
  template <class T, int Block> __global__ void add_up(const T* x, T* copy, int n) {
    __shared__ float sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    for (int i = blockIdx.x * Block + threadIdx.x; i < n; i += gridDim.x * Block) atomicAdd(&sum, copy[i] = x[i]);
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd(&total, sum);
  }
  }
  static __global__ void subtract(const float* copy, float* y, int n) {
    extern __shared__ float mean[];
    if (threadIdx.x == 0) mean[0] = weight * total / n;
    __syncthreads();
    if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n) y[i] = copy[i] - mean[0];
  }
  const std::string greeting(40, 'x');
  #define CHECK(call) if (const cudaError_t status = call) return status
  template <class T, int Block> cudaError_t center(const T* x, T* y, cudaStream_t stream, int n) {
    if (greeting.size() != 40) return cudaErrorUnknown;
    int device = 0, multiprocessors = 0, resident = 0;
    CHECK(cudaGetDevice(&device));
    CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, (add_up<T, Block>), Block, 0));
    void* sum = nullptr;
    T* copy = nullptr;
    CHECK(cudaGetSymbolAddress(&sum, total));
    CHECK(cudaMemsetAsync(sum, 0, sizeof(float), stream));
    CHECK(cudaMallocAsync(&copy, n * sizeof(T), stream));
    const unsigned blocks = (n + Block - 1) / Block;
    add_up<T, Block><<<std::min<unsigned>(blocks, multiprocessors * resident), Block, 0, stream>>>(x, copy, n);
    CHECK(cudaFuncSetAttribute(subtract, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    const cudaLaunchConfig_t config{.gridDim = blocks, .blockDim = Block, .dynamicSmemBytes = 60000, .stream = stream};
    CHECK(cudaLaunchKernelEx(&config, subtract, copy, y, n));
    CHECK(cudaFreeAsync(copy, stream));
    return cudaGetLastError();
  })";

class Launchers : public support::DeviceTest {
 protected:
  static wt::Kernel centering(wt::Options options = {}) {
    options.defines = {{"TYPE", wt::dtype::f32}};
    if (options.space.empty()) options.space.tune("BLOCK", {32, 128});
    options.key = {"n"};
    options.launcher = "center<TYPE, BLOCK>";
    return wt::Kernel(support::fresh(mean_removal), options);
  }
  static void expect_centered(const wt::Kernel& kernel) {
    const wt::Buffer x(device(), std::vector<float>{1, 2, 3, 6});
    const wt::Buffer<float> y(device(), 4);
    kernel(stream(), x, y, 4);
    EXPECT_THAT(y.to_host(), ElementsAre(-2, -1, 0, 3));
  }
};

TEST_P(Launchers, AreTunedCheckedAndBundledWithTheirKernels) {
  wt::Kernel kernel = centering();
  expect_centered(kernel);
  const wt::TableEntry entry = kernel.table().entries().at(0);
  EXPECT_EQ(std::tuple(entry.candidates.size(), entry.checked), std::tuple(2, wt::Check::consensus));
  EXPECT_EQ(kernel.signature(device()).parameters.size(), 3);
  EXPECT_EQ(kernel.get<float>("total"), 12);
  const wt::Bundle bundle = kernel.bundle();
  EXPECT_THAT(bundle.contents().at(0).features, testing::Contains("launcher"));
  expect_centered(wt::Kernel::load(bundle.bytes()));

  kernel.set("weight", 0);
  const wt::Buffer x(device(), std::vector<float>(4, 5));
  kernel(stream(), x, x, 4);
  EXPECT_THAT(x.to_host(), Each(5));
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Grid{1}, x, x, 4), "its own grids");
}

TEST_P(Launchers, ReplayInAGraphAfterTheirKernelIsGone) {
  if (device().is_cpu()) GTEST_SKIP() << "the CPU has no graphs";
  const wt::OwnedStream own = device().create_stream();
  wt::Buffer x(device(), std::vector<float>{1, 1, 1, 1});
  const wt::Buffer<float> y(device(), 4);
  std::optional kernel = centering();
  kernel->prepare(own, x, y, 4);
  const support::Graph graph(own, [&] { (*kernel)(own, x, y, 4); });
  kernel.reset();
  x.from_host(std::vector<float>{0, 0, 0, 8});
  graph.replay();
  EXPECT_THAT(y.to_host(), ElementsAre(-2, -2, -2, 6));
}

TEST_P(Launchers, TakeTheirKernelsFromNvccToo) {
  if (!support::has_compiler("nvcc")) GTEST_SKIP() << "the toolkit has no nvcc";
  const wt::Kernel kernel =
      centering({.space = wt::Space{}.tune("BLOCK", {64}).tune("compiler", {"llvm", "nvcc", "nvrtc"})});
  const wt::Binary binary = kernel.compile("sm_90a", {{"compiler", "nvcc"}}).at(0);
  EXPECT_THAT(binary.compiler, HasSubstr("nvcc"));
  EXPECT_EQ(binary.kernels.size(), 2);
  EXPECT_ERROR(CompileError, kernel.compile("sm_90a", {{"compiler", "nvrtc"}}), "no host code");
  expect_centered(kernel);
  EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), device().is_cpu() ? 1 : 2);
}

constexpr const char* troubled = R"(
  #include <cstdlib>
  #include <stdexcept>
  #include <cuda.h>
  __global__ void fill(int* y) { y[threadIdx.x] = 7; }
  int elsewhere(int);
  enum class Status { fine, misaligned = 3 };
  Status run(int* y, int trouble) {
    static const int once = (trouble == 9 ? exit(2), 0 : 1);
    switch (trouble + TUNED) {
      case 1: return Status::misaligned;
      case 2: throw std::invalid_argument("the width is odd");
      case 3: cudaDeviceSynchronize(); break;
      case 4: fill<<<1, 2048>>>(y); break;
      case 5: assert(trouble != 5); break;
      case 6: abort();
      case 7: elsewhere(1); break;
      case 8: *static_cast<volatile int*>(nullptr) = 1;
    }
    fill<<<1, 4 * once>>>(y);
    return Status::fine;
  })";

TEST_P(Launchers, WhatGoesWrongIsTheCallsError) {
  const wt::Kernel kernel(troubled, {.defines = {{"TUNED", 0}}, .launcher = "run"});
  const wt::Buffer<int> y(device(), 4);
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 9), "run: it called exit(2)");
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 1), "the status 3");
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 2), "the width is odd");
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 5), "trouble != 5");
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 6), "abort()");
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 7), "elsewhere(int)");
  EXPECT_THAT(y.to_host(), Each(0));
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 3), "cudaDeviceSynchronize");
  EXPECT_ERROR(LaunchError, kernel(stream(), y, 4), "its kernel fill", "2048 threads");
  kernel(stream(), y, 0);
  EXPECT_THAT(y.to_host(), Each(7));
}

TEST_P(Launchers, WhatGoesWrongRejectsOneCandidate) {
  const wt::Kernel kernel(
      support::fresh(troubled),
      {.space = wt::Space{}.tune("TUNED", {2, 8, 0, 1}), .worker = true, .launcher = "run"});
  const wt::Buffer<int> y(device(), 4);
  const wt::Result result = kernel.tune(stream(), y, 0);
  EXPECT_EQ(result.config["TUNED"], 0);
  std::map<int, std::string> details;
  for (const wt::Rejection& each : result.rejected) details[each.config["TUNED"].as<int>()] = each.detail;
  EXPECT_THAT(details,
              ElementsAre(testing::Pair(1, HasSubstr("status 3")), testing::Pair(2, HasSubstr("odd")),
                          testing::Pair(8, HasSubstr("signal 11"))));
}

TEST_P(Launchers, TakeStructsAndOverloadsAndServeManyThreadsWithoutAllocating) {
  struct Job {
    int* y;
    short value;
  };
  const wt::Kernel kernel(R"(
    struct Job { int* y; short value; };
    template <class F> __global__ void apply(F f) { f(); }
    bool run(const Job& job, double extra) { apply<<<1, 1>>>([=] __device__ { atomicAdd(job.y, job.value + int(extra)); }); return job.value != 0; }
    void run(int) {})",
                          {.launcher = "run(const Job&, double)"});
  const wt::Buffer<int> y(device(), 1);
  const wt::Stream on = stream();
  const auto add_often = [&] {
    for (int turn = 0; turn < 50; ++turn) kernel(on, Job{y.data(), 2}, 1);
  };
  add_often();
  const std::size_t before = support::allocation_count();
  add_often();
  if (!device().is_cpu()) {
    EXPECT_EQ(support::allocation_count(), before);
  }
  {
    const std::jthread one(add_often), two(add_often);
  }
  EXPECT_THAT(y.to_host(), ElementsAre(600));
  EXPECT_ERROR(LaunchError, kernel(on, Job{y.data(), 0}, 1), "status");
}

/// With a stand-in for tvm-ffi's class, whose own headers the Python tests use.
constexpr const char* row_sums = R"(
  struct DLTensor { void* data; struct { int device_type, device_id; } device; int ndim;
                    struct { uint8_t code, bits; uint16_t lanes; } dtype; int64_t *shape, *strides; uint64_t byte_offset; };
  namespace tvm::ffi { class TensorView { public: TensorView(const DLTensor* given) : tensor(*given) {} DLTensor tensor; }; }
  __global__ void sum(const float* x, float* y, long width, long row_stride, long step, const float* bias) {
    y[blockIdx.x] = bias ? *bias : 0;
    for (long i = 0; i < width; ++i) y[blockIdx.x] += x[blockIdx.x * row_stride + i * step];
  }
  int run(const DLTensor* x, tvm::ffi::TensorView y, DLTensor* bias) {
    if (x->ndim != 2 || x->dtype.code != 2 || x->dtype.bits != 32 || y.tensor.shape[0] != x->shape[0]) return 1;
  #ifdef WARPTUNE_CPU
    if (x->device.device_type != 1) return 2;
  #else
    if (x->device.device_type != 2) return 2;
  #endif
    sum<<<x->shape[0], 1>>>((const float*)x->data, (float*)y.tensor.data, x->shape[1], x->strides[0], x->strides[1], bias ? (float*)bias->data : nullptr);
    return 0;
  })";

TEST_P(Launchers, TakeTensorsWithTheirShapesAndStrides) {
  const wt::Kernel kernel(
      support::fresh(row_sums),
      {.space = wt::Space{}.tune("UNUSED", {1, 2}), .key = {"x.shape[1]"}, .launcher = "run"});
  const wt::Buffer x(device(), std::vector<float>{1, 2, 3, 4, 5, 6});
  const wt::Buffer other(device(), std::vector<float>(6, 1));
  const wt::Buffer<float> two(device(), 2), three(device(), 3);
  kernel(stream(), wt::Tensor(x, {2, 3}), two, nullptr);
  EXPECT_THAT(two.to_host(), ElementsAre(6, 15));
  kernel(stream(), wt::Tensor(other, {2, 3}), two, nullptr);
  EXPECT_THAT(two.to_host(), ElementsAre(3, 3));
  kernel(stream(), wt::Tensor(x, {2, 3}, {1, 2}), two, nullptr);
  EXPECT_THAT(two.to_host(), ElementsAre(9, 12));
  kernel(stream(), wt::Tensor(x, {2, 3}).transposed(), three, other);
  EXPECT_THAT(three.to_host(), ElementsAre(6, 8, 10));
  EXPECT_EQ(kernel.table().entries().size(), 2);
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Tensor(x, {2, 3}), two.data(), nullptr), "needs a shape");
  EXPECT_ERROR(ArgumentError, kernel(stream(), wt::Tensor(x, {2, 3}), nullptr, nullptr), "cannot be null");
  EXPECT_ERROR(ExpressionError, kernel(stream(), x, two, nullptr), "x has no axis 1");
}

TEST_P(Launchers, TuneOnDataMadeFromTheirDeclaredTensors) {
  const wt::Spec spec{.source = support::fresh(row_sums),
                      .options = {.space = wt::Space{}.tune("UNUSED", {1, 2}),
                                  .key = {"width"},
                                  .tensors = {{"x", {.shape = {"rows", "width"}, .type = "f32"}},
                                              {"y", {.shape = {"rows"}, .type = "f32", .output = true}},
                                              {"bias", {.shape = {1}, .type = "f32", .optional = true}}},
                                  .launcher = "run"},
                      .arguments = {{"x", {.value = 2}}, {"bias", {.value = 1}}}};
  const wt::Kernel kernel = spec.kernel();
  const wt::Signature signature = kernel.signature(device());
  EXPECT_TRUE(signature.parameters.at(0).target_is_const);
  const wt::Workload workload(spec, signature, device(), {{"rows", 3}, {"width", 5}});
  kernel(workload.call());
  const wt::HostArray y = workload.read("y");
  EXPECT_THAT(std::span(reinterpret_cast<const float*>(y.bytes.data()), y.size()), ElementsAre(11, 11, 11));
  EXPECT_EQ(kernel.table().entries().at(0).key, (wt::Config{{"width", 5}}));
}

TEST_P(Launchers, FillAndCopyRowsAndVariables) {
  const wt::Kernel kernel(R"(
    __constant__ int step[2];
    __global__ void k(int* y) { y[0] = step[1]; }
    void run(int* y, int value) {
      size_t room = 0;
      if (cudaOccupancyAvailableDynamicSMemPerBlock(&room, k, 1, 32) || room < 48000) throw "no room";
      cudaMemcpyToSymbolAsync(step, &value, 4, 4);
      cudaMemset2DAsync(y + 1, 12, 0xFF, 4, 2);
      k<<<1, 1>>>(y);
      cudaMemcpy2DAsync(y + 2, 12, y, 4, 4, 2, cudaMemcpyDeviceToDevice);
      cudaMemcpyFromSymbolAsync(y + 6, step, 4, 4, cudaMemcpyDeviceToDevice);
    })",
                          {.launcher = "run"});
  const wt::Buffer<int> y(device(), 7);
  kernel(stream(), y, 9);
  EXPECT_THAT(y.to_host(), ElementsAre(9, -1, 9, 0, -1, -1, 9));
}

TEST_P(Launchers, EncodeTensorMapsAndLaunchClusters) {
  const wt::Kernel kernel(R"(
    #include <cuda.h>
    #include <cudaTypedefs.h>
    __global__ void tell(const __grid_constant__ CUtensorMap map, int* y) {
    #if __CUDA_ARCH__ >= 900
      asm volatile("prefetch.tensormap [%0];" ::"l"(&map));
      *y = __clusterSizeInBlocks();
    #endif
    }
    int run(int* y) {
      PFN_cuTensorMapEncodeTiled_v12000 encode = nullptr;
      if (cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", (void**)&encode, 12000, cudaEnableDefault)) return 1;
      CUtensorMap map;
      const cuuint64_t size = 4;
      const cuuint32_t box = 4, step = 1;
      if (encode(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, y, &size, &size, &box, &step, {}, {}, {}, {})) return 2;
      cudaLaunchAttribute cluster{.id = cudaLaunchAttributeClusterDimension};
      cluster.val.clusterDim = {2, 1, 1};
      const cudaLaunchConfig_t config{.gridDim = 4, .blockDim = 1, .attrs = &cluster, .numAttrs = 1};
      int clusters = 0;
      if (cudaOccupancyMaxPotentialClusterSize(&clusters, tell, &config) || clusters != 8) return 5;
      cudaFuncAttributes attributes;
      cudaDeviceProp device;
      if (cudaOccupancyMaxActiveClusters(&clusters, tell, &config) || clusters < 1) return 3;
      if (cudaFuncGetAttributes(&attributes, tell) || cudaGetDeviceProperties(&device, 0) || attributes.binaryVersion != 10 * device.major + device.minor) return 4;
      return cudaLaunchKernelEx(&config, tell, map, y);
    })",
                          {.launcher = "run"});
  const wt::Buffer<int> y(device(), 4);
  if (!device().info().supports_tensor_maps) {
    EXPECT_ERROR(LaunchError, kernel(stream(), y), "cuTensorMapEncodeTiled", "does not support tensor maps");
    return;
  }
  kernel(stream(), y);
  EXPECT_THAT(y.to_host(), ElementsAre(2, 0, 0, 0));
}

ON_EACH_DEVICE(Launchers);

TEST(LauncherSource, MistakesAreNamed) {
  const auto compile = [](const char* source) {
    return wt::compile(source, {.name = "run", .is_launcher = true});
  };
  EXPECT_ERROR(CompileError, compile("__global__ void run() {}"), "is a kernel");
  EXPECT_ERROR(CompileError, compile("void other() {}"), "'run'");
  EXPECT_ERROR(CompileError, compile("#include <string>\nvoid run(std::string) {}"),
               "a launcher takes numbers");
  EXPECT_ERROR(CompileError, compile("float run() { return 1; }"), "a launcher returns");
  EXPECT_ERROR(CompileError, compile("extern int other; int run() { return other; }"), "other is used");
  EXPECT_ERROR(CompileError, compile("__managed__ int flag; int run() { return flag; }"), "flag");
  EXPECT_ERROR(OptionError, wt::Kernel("void run() {}", {.grid = {1}, .launcher = "run"}), "leave grid out");
}

TEST(LauncherSource, KeepsOnlyWhatItCanReach) {
  const wt::Binary binary = wt::compile(R"(
    struct Registry { static Registry all; void add(void (*)()); };
    __global__ void used() {}
    __global__ void unused() {}
    void other() { unused<<<1, 1>>>(); }
    static const int registered = (Registry::all.add(other), 0);
    void run() { asm volatile("pause"); used<<<1, 1>>>(); })",
                                        {.name = "run", .is_launcher = true});
  EXPECT_THAT(binary.kernels, ElementsAre("_Z4usedv"));
  EXPECT_THAT(binary.host_image, testing::Not(HasSubstr("libcuda")));
}

}  // namespace
