#include <thread>

#include "support/fixtures.hpp"

namespace {

using testing::Each;
using testing::ElementsAre;

constexpr const char* split_sum = R"(
  __global__ void add_parts(const int* x, int* parts, int* total, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += SPLITS * blockDim.x) atomicAdd(SPLITS > 1 ? &parts[blockIdx.x] : total, x[i]);
  }
  __global__ void add_up(int* total, const int* parts) {
    assert(NUM_WARPS == 1 && blockDim.x == 32);
    if (threadIdx.x < SPLITS) atomicAdd(total, parts[threadIdx.x]);
  })";

class Stages : public support::DeviceTest {
 protected:
  static wt::Options split_options() {
    return {.space = wt::Space{}.tune("SPLITS", {1, 2, 8}),
            .workspaces = {{"parts", {.bytes = "4 * SPLITS", .zeroed = true}}},
            .stages = {{.kernel = "add_parts"},
                       {.kernel = "add_up", .grid = {1}, .when = "SPLITS > 1", .num_warps = 1}}};
  }
  static wt::Grid grid(const wt::Config& config) { return config["SPLITS"]; }
};

TEST_P(Stages, ShareAConfigurationAndAWorkspaceAndAreCheckedAsOne) {
  const wt::Kernel kernel(support::fresh(split_sum), split_options());
  const wt::Buffer x(device(), std::vector(5000, 2));
  const wt::Buffer<int> total(device(), 1);
  kernel(stream(), grid, x, total, 5000);
  kernel.launch({{"SPLITS", 8}}, stream(), grid, x, total, 5000);
  kernel.launch({{"SPLITS", 8}}, stream(), &grid, x, total, 5000);
  EXPECT_THAT(total.to_host(), ElementsAre(30000));
  EXPECT_EQ(kernel.table().entries().at(0).candidates.size(), 3);
  EXPECT_EQ(kernel.compile("sm_80", {{"SPLITS", 1}}).size(), 1);
}

TEST_P(Stages, NoneRunsIfALaterOneCannot) {
  wt::Options options = split_options();
  options.stages[1].grid = {1, "n"};
  options.stages[1].when = {};
  const wt::Buffer x(device(), std::vector(70000, 2));
  const wt::Buffer<int> total(device(), 1);
  EXPECT_ERROR(LaunchError,
               wt::Kernel(split_sum, options).launch({{"SPLITS", 1}}, stream(), grid, x, total, 70000),
               "add_up", "y axis");
  EXPECT_THAT(total.to_host(), ElementsAre(0));
}

TEST_P(Stages, ThreadsDoNotMixTheirWorkspaces) {
  const wt::Kernel kernel(split_sum, split_options());
  const wt::Buffer x(device(), std::vector(500, 1));
  const wt::Buffer<int> totals(device(), 4);
  const wt::OwnedStream shared = device().create_stream();
  std::vector<std::jthread> threads;
  threads.reserve(totals.size());
  for (std::size_t index = 0; index < totals.size(); ++index) {
    threads.emplace_back([&, index] {
      const wt::OwnedStream used = index < 2 ? shared : device().create_stream();
      for (int turn = 0; turn < 200; ++turn)
        kernel.launch({{"SPLITS", 2}}, used, grid, x, totals.span(index, 1), 500);
    });
  }
  threads.clear();
  EXPECT_THAT(totals.to_host(), Each(100'000));
}

TEST_P(Stages, AWorkspaceMayBeAnArgumentAndTheCallersOwnMemory) {
  const wt::Kernel kernel(support::fresh("__global__ void k(int* scratch, int* out) { if (threadIdx.x == 0) "
                                         "*out = (scratch[N - 1] += 5); }"),
                          {.space = wt::Space{}.tune("N", {2, 100}), .grid = {1}});
  const wt::Buffer own(device(), std::vector{9, 9, 9});
  const wt::Buffer<int> out(device(), 1);
  const wt::Workspace scratch{.bytes = "4 * N", .zeroed = true, .memory = own};
  const wt::Plan plan = kernel.prepare(stream(), scratch, out);
  EXPECT_EQ(plan.workspace_bytes, 8);
  EXPECT_EQ(plan.rejected.at(0).reason, wt::Reason::resources);
  EXPECT_THAT(own.to_host(), Each(9));
  kernel(stream(), scratch, out);
  EXPECT_THAT(own.to_host(), ElementsAre(0, 5, 9));
}

TEST_P(Stages, TheFirstImplementationWhoseGuardHoldsServesTheCall) {
  const char* source = R"(
    __global__ void wide(int4* x) { x[threadIdx.x / 128] = make_int4(MARK, MARK, MARK, MARK); }
    __global__ void narrow(int* x, int n) { if (threadIdx.x < n) x[threadIdx.x] = MARK; })";
  const wt::Kernel kernel(
      support::fresh(source),
      {.defines = {{"MARK", 1}},
       .grid = {1},
       .implementations = {
           {.name = "future", .when = "arch >= 900", .source = "not even C++"},
           {.when = "aligned(x, 16) and n == 4", .kernel = "wide", .defines = {{"MARK", 2}}},
           {.when = "n <= 128", .kernel = "narrow", .space = wt::Space{}.tune("num_warps", {4, 8})}}});
  const wt::Buffer<int> x(device(), 6);
  kernel(stream(), x.span(2, 4), 4);
  kernel(stream(), x, 4);
  EXPECT_THAT(x.to_host(), ElementsAre(2, 2, 2, 2, 1, 1));
  EXPECT_EQ(kernel.prepare(stream(), x, 3).implementation, "narrow");
  EXPECT_ERROR(ArgumentError, kernel(stream(), x, 129), "no implementation serves", "narrow needs n <= 128");
}

TEST_P(Stages, AConfigurationGoesToTheFirstImplementationThatTunesItsNames) {
  const wt::Kernel kernel(
      "__global__ void mark(int* x, int n) { *x = VALUE; }",
      {.grid = {1},
       .implementations = {
           {.name = "new", .when = "n < 4", .space = wt::Space{}.tune("VALUE", {2}).tune("MORE", {2})},
           {.name = "old", .when = "n > 0", .space = wt::Space{}.tune("VALUE", {3})}}});
  const wt::Buffer<int> x(device(), 1);
  kernel.launch({{"VALUE", 3}}, stream(), x, 1);
  EXPECT_THAT(x.to_host(), ElementsAre(3));
  EXPECT_ERROR(OptionError, kernel.launch({{"VALUE", 3}}, stream(), x, 0), "gives no value for MORE");
}

ON_EACH_DEVICE(Stages);

}  // namespace
