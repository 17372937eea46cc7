#include "support/fixtures.hpp"

namespace {

using testing::ElementsAre;

class Defaults : public support::DeviceTest {
 protected:
  static wt::Kernel make(const std::map<std::string, wt::Expression>& defaults) {
    return wt::Kernel(
        "__global__ void k(int* out, int n, int twice, const int* extra) { out[0] = twice; out[1] = extra ? "
        "*extra : -1; }",
        {.defines = {{"FACTOR", 2}}, .key = {"twice"}, .grid = {1}, .defaults = defaults});
  }
};

TEST_P(Defaults, StandInForTheLastArgumentsAlsoInABundle) {
  const wt::Kernel kernel = make({{"twice", "FACTOR * n"}, {"extra", 0}});
  const wt::Buffer<int> out(device(), 2);
  kernel(stream(), out, 4);
  EXPECT_THAT(out.to_host(), ElementsAre(8, -1));
  kernel(stream(), out, 4, 5, wt::Buffer(device(), std::vector{6}));
  EXPECT_THAT(out.to_host(), ElementsAre(5, 6));
  EXPECT_EQ(kernel.tune(stream(), out, 3).key, (wt::Config{{"twice", 6}}));
  kernel.bundle().save(folder() / "k.wtb");
  wt::Kernel::load(folder() / "k.wtb")(stream(), out, 7);
  EXPECT_THAT(out.to_host(), ElementsAre(14, -1));
  EXPECT_ERROR(ArgumentError, kernel(stream(), out), "4 arguments");
  EXPECT_ERROR(ArgumentError, kernel(stream(), out, 1 << 30), "twice", "cannot hold");
}

TEST_P(Defaults, ThatCannotWorkAreRefused) {
  EXPECT_ERROR(OptionError, make({{"twice", 1}}).signature(device()), "extra needs a default");
  EXPECT_ERROR(OptionError, make({{"extr", 0}}).signature(device()), "did you mean 'extra'");
  EXPECT_ERROR(OptionError, make({{"extra", 8}}).signature(device()), "can only be 0");
  EXPECT_ERROR(ExpressionError, make({{"twice", "extra"}, {"extra", 0}}).signature(device()), "'extra'");
}

ON_EACH_DEVICE(Defaults);

}  // namespace
