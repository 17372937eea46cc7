// The host's side of CUDA, on the stand-in driver. Nothing runs, so these tests look only at what is
// launched.

#include <cstring>
#include <warptune/shipped.hpp>

#include "driver/stand_in.hpp"
#include "support/fixtures.hpp"

namespace {

using enum stand_in::Ordinal;
using testing::HasSubstr;

wt::Device gpu(int ordinal) { return wt::Device::cuda(ordinal); }

class StandIn : public support::Test {
 protected:
  StandIn() { stand_in::state() = {}; }

  static const stand_in::Launch& last_launch() {
    return stand_in::state().launches.at(stand_in::state().launches.size() - 1);
  }

  /// It launches its default, since nothing can be timed.
  static wt::Spec untimed(wt::Spec spec) {
    spec.options.on_miss = wt::OnMiss::nearest;
    return spec;
  }

  static void call(const wt::Kernel& kernel, const wt::Spec& spec, int ordinal, const wt::Config& shape) {
    kernel(wt::Workload(spec, kernel.signature(gpu(ordinal)), gpu(ordinal), shape).call());
    EXPECT_EQ(last_launch().gpu, ordinal);
  }

  /// Its first configuration needs 128 KiB.
  static wt::Spec hungry() {
    return untimed(
        {.source =
             "__global__ void hungry(float* x, int n) { extern __shared__ float s[]; x[0] = s[n] + KIB; }",
         .options = {.space = wt::Space{}.tune("KIB", {128, 64}).where("1024 * KIB <= max_shared_bytes"),
                     .grid = {1},
                     .shared_bytes = "1024 * KIB"},
         .arguments = {{"x", {.size = {"n"}}}}});
  }
};

TEST_F(StandIn, EachGpuIsDescribedAndGetsItsOwnCodeFromOneKernel) {
  const wt::Kernel kernel(support::bump, {.grid = {1}, .pdl = true});
  const std::array archs{"sm_90a", "sm_75",   "sm_80",   "sm_89", "sm_90a",
                         "sm_90a", "sm_100a", "sm_120a", "sm_90a"};
  ASSERT_EQ(wt::Device::cuda_count(), archs.size());
  for (int ordinal = 0; ordinal < std::ssize(archs); ++ordinal) {
    const wt::OwnedStream stream = gpu(ordinal).create_stream();
    const wt::Buffer<float> x(gpu(ordinal), std::size_t{4});
    EXPECT_EQ(gpu(ordinal).info().arch, archs.at(ordinal));
    for (int repeat = 0; repeat < 2; ++repeat) {
      kernel(stream.native(), x, 4, 0);
      EXPECT_EQ(last_launch().gpu, ordinal);
      EXPECT_EQ(last_launch().capability, stand_in::gpus.at(ordinal).capability);
      EXPECT_EQ(last_launch().is_dependent, last_launch().capability >= 90);
    }
  }
  EXPECT_EQ(gpu(part_of_h100).info().sm_count, 20);
  EXPECT_ERROR(ArgumentError, kernel(gpu(t4).stream(), wt::Buffer<float>(gpu(l4), std::size_t{4}), 4, 0),
               "cuda:3");
  EXPECT_ERROR(DeviceError, gpu(9), "lists 9");
}

class ShippedOn : public StandIn, public testing::WithParamInterface<int> {};

TEST_P(ShippedOn, EveryKernelLaunchesWithinTheGpusLimits) {
  for (const std::string& name : wt::shipped_names()) {
    SCOPED_TRACE(name);
    const wt::Spec spec = untimed(wt::shipped(name));
    call(spec.kernel(), spec, GetParam(), spec.shapes.front());
  }
}

INSTANTIATE_TEST_SUITE_P(, ShippedOn, testing::Values(t4, l4, rtx_5090));

TEST_F(StandIn, APartOfAGpuRunsEveryClusterAndWhatIsEstimated) {
  const wt::Spec spec = wt::shipped("gemm");
  const wt::Kernel kernel = untimed(spec).kernel();
  const wt::Workload workload(spec, kernel.signature(gpu(mig_slice)), gpu(mig_slice),
                              {{"M", 4096}, {"N", 4096}, {"K", 64}});
  kernel.launch({{"BM", 128}, {"BN", 256}, {"CLUSTER_M", 2}, {"CLUSTER_N", 2}}, workload.call());
  EXPECT_EQ(last_launch().blocks, 12);
  const wt::Spec softmax = wt::shipped("softmax");
  call(softmax.kernel(), softmax, mig_slice, {{"rows", 8}, {"width", 128256}});
  EXPECT_LE(last_launch().cluster_blocks, 8);
}

TEST_F(StandIn, ABundleServesTheGpusThatCudasRulesAllow) {
  const wt::Spec spec = hungry();
  for (const auto& [arch, served, capability, other] : {std::tuple("sm_90", h100, 90, b200),
                                                        {"sm_100f", b200, 100, rtx_5090},
                                                        {"sm_120", rtx_5090, 120, b200},
                                                        {"sm_80", l4, 80, t4}}) {
    const wt::Bundle bundle = spec.kernel().bundle({.archs = {arch}});
    const wt::Kernel loaded = wt::Kernel::load(bundle);
    call(loaded, spec, served, {{"n", 1}});
    EXPECT_EQ(last_launch().capability, capability);
    EXPECT_ERROR(Error, call(loaded, spec, other, {{"n", 1}}), "no binary", gpu(other).info().arch);
    EXPECT_EQ(bundle.contents().front().least_driver,
              spec.kernel().compile(arch).front().cuda_version / 1000 * 1000);
  }
  const wt::Kernel both = wt::Kernel::load(spec.kernel().bundle({.archs = {"sm_80", "sm_86"}}));
  call(both, spec, l4, {{"n", 1}});
  EXPECT_EQ(last_launch().capability, 86);
  call(both, spec, a100, {{"n", 1}});
  EXPECT_EQ(last_launch().shared_bytes, 128 << 10);
}

TEST_F(StandIn, ABundleForSm90PassesOverWhatNeedsSm90a) {
  const wt::Spec spec = untimed(wt::shipped("gemm"));
  wt::Spec plain = spec;
  plain.options.pretuned.clear();
  plain.options.specialize.clear();
  plain.define({{"BIAS", 0}, {"SCALED", 0}});
  call(wt::Kernel::load(plain.kernel().bundle({.archs = {"sm_90"}})), plain, h100, spec.shapes.front());
  EXPECT_THAT(last_launch().symbol, HasSubstr("gemm_portable"));
}

TEST_F(StandIn, AnExportForAnotherGpuFitsItsSharedMemory) {
  const wt::Spec spec = wt::shipped("softmax");
  const wt::Kernel kernel = spec.kernel();
  const wt::Config shape{{"rows", 4096}, {"width", 65536}};
  call(kernel, spec, h100, shape);
  const wt::Kernel loaded = wt::Kernel::load(kernel.bundle({.archs = {"sm_120a", "sm_80"}}));
  for (const int ordinal : {rtx_5090, a100, l4}) call(loaded, spec, ordinal, shape);
}

TEST_F(StandIn, BlackwellsSmallTensorMapsHaveBit85Clear) {
  static CUtensorMap seen;
  stand_in::state().map_flags = ~0ULL;
  stand_in::state().observer = [](const CUlaunchConfig*, const char*, std::size_t, void** parameters) {
    std::memcpy(&seen, parameters[0], sizeof seen);
  };
  const wt::Kernel kernel("#include <cuda.h>\n__global__ void k(const __grid_constant__ CUtensorMap map) {}",
                          {.grid = {1}});
  for (const auto& [ordinal, rows, is_set] :
       {std::tuple(b200, 511, false), {rtx_5090, 1, false}, {b200, 512, true}, {h100, 1, true}}) {
    const wt::Buffer<float> x(gpu(ordinal), std::size_t{512} * 64);
    // An axis of one row may have any stride.
    kernel(
        gpu(ordinal).stream(),
        wt::TensorMap{.memory = x, .shape = {rows, 64}, .strides = {rows == 1 ? 1 : 64, 1}, .box = {1, 64}});
    EXPECT_EQ(seen.opaque[1], is_set ? ~0ULL : ~(1ULL << 21)) << ordinal << " " << rows;
  }
}

TEST_F(StandIn, InExclusiveProcessModeCandidatesRunHere) {
  wt::Spec spec = hungry();
  spec.options.worker = true;
  const wt::Kernel kernel = spec.kernel();
  const wt::Workload workload(spec, kernel.signature(gpu(exclusive_h100)), gpu(exclusive_h100), {{"n", 1}});
  // It gets as far as asking for a time, which the stand-in never gives.
  EXPECT_ERROR(TuningError, kernel.tune(workload.call()), "reading events");
  EXPECT_THAT(stand_in::state().launches,
              testing::Contains(testing::Field(&stand_in::Launch::symbol, HasSubstr("hungry"))));
  EXPECT_THAT(warnings(), HasSubstr("exclusive-process mode"));
}

TEST_F(StandIn, WithItsMemoryFullACallLaunchesTheDefault) {
  wt::Spec spec = hungry();
  spec.options.on_miss = wt::OnMiss::tune;
  const wt::Kernel kernel = spec.kernel();
  const wt::Workload workload(spec, kernel.signature(gpu(a100)), gpu(a100), {{"n", 1}});
  stand_in::state().free_bytes = 0;
  kernel(workload.call());
  EXPECT_THAT(last_launch().symbol, HasSubstr("hungry"));
  EXPECT_THAT(warnings(), HasSubstr("memory"));
  EXPECT_ERROR(OutOfMemoryError, wt::Buffer<float>(gpu(a100), std::size_t{1}), "allocating 4 bytes");
}

/// The driver and the environment are read once, so each of these needs a process of its own.
void print_launch_and_exit(int version, const char* pose_as = "") {
  stand_in::state().version = version;
  setenv("WARPTUNE_POSE_AS", pose_as, 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  try {
    const wt::Buffer<float> x(gpu(h100), std::size_t{4});
    wt::Kernel(support::bump, {.grid = {1}, .pdl = true})(gpu(h100).stream(), x, 4, 0);
    const stand_in::Launch& launch = stand_in::state().launches.back();
    std::cerr << gpu(h100).info().name << ", " << gpu(h100).info().max_shared_bytes << ", "
              << launch.capability << (launch.is_ptx ? " as PTX" : "")
              << (launch.is_dependent ? " dependent" : ".");
  } catch (const wt::DeviceError& error) {
    std::cerr << error.what();
  }
  std::_Exit(0);
}

TEST(OldDrivers, AreRefusedByName) {
  EXPECT_EXIT(print_launch_and_exit(11080), testing::ExitedWithCode(0),
              "there is no GPU: the NVIDIA driver has no");
  if (wt::compile(support::bump).cuda_version < 13000)
    GTEST_SKIP() << "a driver for CUDA 12 runs this toolkit's code";
  EXPECT_EXIT(print_launch_and_exit(12040), testing::ExitedWithCode(0),
              "by CUDA 13.*supports CUDA 12.4: update the driver");
}

TEST(Posing, RunsAnOlderGpusPtxWithinItsLimits) {
  EXPECT_EXIT(print_launch_and_exit(13000, "sm_89"), testing::ExitedWithCode(0),
              "HBM3 as sm_89, 101376, 89 as PTX\\.");
  EXPECT_EXIT(print_launch_and_exit(13000, "sm_120"), testing::ExitedWithCode(0),
              "only the PTX of sm_90 and before");
}

}  // namespace
