// The miss policy of a whole process, and calls that wait for no compiler.

#include <future>
#include <thread>

#include "support/fixtures.hpp"

namespace {

using namespace std::chrono_literals;

class NoStall : public support::DeviceTest {
 protected:
  ~NoStall() override { wt::set_default_on_miss(std::nullopt); }

  static wt::Options adding() {
    return {.space = wt::Space{}.tune("A", {0, 1, 2}), .key = {"tag"}, .grid = {1}};
  }

  static wt::Origin settled_origin(const wt::Kernel& kernel, const auto&... arguments) {
    for (int tries = 0; tries < 6000 && kernel.prepare(stream(), arguments...).origin != wt::Origin::stored;
         ++tries)
      std::this_thread::sleep_for(10ms);
    return kernel.prepare(stream(), arguments...).origin;
  }

  const std::string add =
      support::fresh("__global__ void add(const int* x, int* y, int tag) { y[0] = x[0] + 1; }");
};

TEST_P(NoStall, TheDefaultPolicyReachesKernelsThatExistAndYieldsToTheirOwn) {
  const wt::Buffer<int> x(device(), 1);
  const wt::Buffer<int> y(device(), 1);
  const wt::Kernel kernel(add, adding());
  wt::Options own = adding();
  own.on_miss = wt::OnMiss::tune;
  wt::set_default_on_miss(wt::OnMiss::error);
  EXPECT_ERROR(TuningError, kernel(stream(), x, y, 1), "on_miss is error");
  EXPECT_EQ(wt::Kernel(add, own).prepare(stream(), x, y, 2).origin, wt::Origin::tuned);
  EXPECT_EQ(kernel.tune(stream(), x, y, 3).origin, wt::Origin::tuned);

  const wt::Bundle bundle = kernel.bundle();
  EXPECT_ERROR(TuningError, wt::Kernel::load(bundle)(stream(), x, y, 4), "on_miss is error");
  wt::set_default_on_miss(std::nullopt);
  EXPECT_EQ(wt::Kernel::load(bundle).prepare(stream(), x, y, 4).origin, wt::Origin::nearest);
}

TEST_P(NoStall, ABackgroundDefaultTunesAtOnceWhatItCannotTakeAway) {
  const wt::Buffer<int> x(device(), 1);
  const wt::Buffer<int> y(device(), 1);
  wt::set_default_on_miss(wt::OnMiss::background);
  const wt::Kernel kernel(add, adding());
  EXPECT_EQ(kernel.prepare(stream(), x, y, 1).origin, wt::Origin::default_config);
  EXPECT_EQ(settled_origin(kernel, x, y, 1), wt::Origin::stored);
  EXPECT_EQ(kernel.prepare(stream(), static_cast<const int*>(x.data()), y, 2).origin, wt::Origin::tuned);

  wt::Options checked = adding();
  checked.reference.function = wt::Kernel(add, {.grid = {1}});
  EXPECT_EQ(wt::Kernel(add, checked).prepare(stream(), x, y, 3).origin, wt::Origin::tuned);
}

TEST_P(NoStall, ATablesWinnerIsCompiledOffTheCallersThread) {
  const wt::Buffer<int> y(device(), 1);
  const std::string tell = support::fresh("__global__ void tell(int* y, int tag) { y[0] = A; }");
  wt::Options options = adding();
  options.check = false;
  options.space.where("A == tag or A == 0");
  wt::Table table;
  {
    // For its key, only A = 2 is left.
    wt::Options narrow = options;
    narrow.space.where("A == tag");
    const wt::Kernel tuner(tell, narrow);
    tuner.tune(stream(), y, 2);
    table = tuner.table();
  }
  std::promise<void> go_on;
  std::atomic<bool> has_waited_here = false;
  const auto slow_source = [&, may_go_on = go_on.get_future().share(),
                            caller = std::this_thread::get_id()](const wt::Config& config) {
    if (config["A"] == 2 && std::this_thread::get_id() == caller) has_waited_here = true;
    if (config["A"] == 2 && !has_waited_here) may_go_on.wait();
    return std::string(tell);
  };
  options.on_miss = wt::OnMiss::background;
  wt::Kernel kernel(slow_source, options);
  kernel.use(table);
  kernel.launch({{"A", 0}}, stream(), y, 0);
  for (int call = 0; call < 3; ++call) kernel(stream(), y, 2);
  EXPECT_EQ(y.to_host()[0], 0);
  EXPECT_EQ(kernel.misses().calls, 3);
  go_on.set_value();
  EXPECT_EQ(settled_origin(kernel, y, 2), wt::Origin::stored);
  kernel(stream(), y, 2);
  EXPECT_EQ(y.to_host()[0], 2);
  EXPECT_FALSE(has_waited_here);
}

ON_EACH_DEVICE(NoStall);

}  // namespace
