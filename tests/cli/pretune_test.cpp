// `warptune pretune` and `warptune precompile`.

#include "cli/command_test.hpp"

namespace {

using PretuneCommands = support::CommandTest;

TEST_P(PretuneCommands, MakeASpecsFirstCallsNeedNoCompiler) {
  write("ready.toml",
        "extends = 'axpy.toml'\npretuned = 'times'\nsignature = 'const TYPE* x, TYPE* y, float alpha, int "
        "n'\nspecialize = { EVEN = 'int(n % 2 == 0)' }");
  EXPECT_EQ(run_json({"precompile", "ready.toml"})["variants"], 0);
  const nlohmann::json measured = run_json(
      {"pretune", "ready.toml", "--sweep", "n=100,1000,10000", "--shape", "n=1", "--device", GetParam()});
  EXPECT_EQ(measured["shapes"], 3);
  EXPECT_EQ(measured["output"].get<std::string>(), folder() / "times" / (device().info().arch + ".json"));
  EXPECT_EQ(run_json({"precompile", "ready.toml", "-D", "EVEN=0"})["variants"], measured["configs"]);

  const wt::Buffer<float> x(device(), std::vector<float>(777, 3));
  const wt::Buffer<float> y(device(), std::vector<float>(777, 1));
  const wt::Plan plan = wt::Kernel::load(folder() / "ready.toml").prepare(stream(), x, y, 2.0F, 777);
  EXPECT_EQ(std::tuple(plan.origin, plan.compiled, plan.measured), std::tuple(wt::Origin::stored, 0, 0));
  plan(stream(), x, y, 2.0F, 777);
  EXPECT_EQ(y.to_host(), std::vector<float>(777, 7));
}

TEST_P(PretuneCommands, NeedAFolder) {
  EXPECT_THAT(run({"pretune", "axpy.toml", "--device", GetParam()}).err,
              testing::HasSubstr("needs a folder"));
  EXPECT_THAT(run({"precompile", "axpy.toml"}).err, testing::HasSubstr("has no pretuned times"));
  EXPECT_EQ(run_json({"pretune", "axpy.toml", "-o", "elsewhere", "--device", GetParam()})["shapes"], 2);
}

ON_EACH_DEVICE(PretuneCommands);

}  // namespace
