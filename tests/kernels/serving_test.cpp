// The C++ functions of a server's steps. The Python tests check the kernels behind them in depth.

#include <cmath>
#include <warptune/serving.hpp>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;
using testing::ElementsAre;
using enum wt::dtype;

using Serving = support::DeviceTest;

TEST_P(Serving, AGraphAppendsToAnFp8CacheAndAttendsAsLengthsChange) {
  const wt::OwnedStream own = device().create_stream();
  const Array zeros(device(), bf16, Numbers(64)), twos(device(), bf16, Numbers(64, 2));
  const Array q(device(), bf16, Numbers(64, 9)), out(device(), bf16, Numbers(64));
  const Array keys(device(), f8e4m3, Numbers(2 * 4 * 64)), values(device(), f8e4m3, Numbers(2 * 4 * 64));
  const auto head = [](const Array& array) { return wt::Tensor(array.memory(), {1, 1, 64}); };
  const auto pages = [](const Array& array) { return wt::Tensor(array.memory(), {2, 4, 1, 64}); };
  const wt::Buffer<float> cos_sin(device(), {1.0F, 0.0F}), lse(device(), {0.0F});
  const wt::Buffer<int> table(device(), {1, 0}), position(device(), {0});
  wt::Buffer<int> slot(device(), {-1}), length(device(), {0});
  const auto step = [&] {
    wt::rotary_append(own, head(zeros), head(zeros), head(twos), pages(keys), pages(values), head(q),
                      {.positions = position, .slots = slot, .cos_sin = {cos_sin, {1, 2}}, .v_scale = 4});
    wt::attention_varlen(own, head(q), pages(keys), pages(values), head(out),
                         {.lengths = length,
                          .table = wt::Tensor(table, {1, 2}),
                          .v_scale = 4,
                          .lse = wt::Tensor(lse, {1, 1})});
  };
  step();
  const wt::Graph graph(own, step);
  // All keys are zeros, so the output is the values' mean. The sequence's third and sixth get the twos.
  for (const auto& [to, count, mean] : {std::tuple(6, 4, 0.5), {1, 8, 0.5}, {-1, 2, 0.0}}) {
    slot.from_host({&to, 1});
    length.from_host({&count, 1});
    graph.replay();
    EXPECT_TRUE(out.holds(Numbers(64, mean), 0));
    EXPECT_NEAR(lse.to_host()[0], std::log(count), 1e-5);
  }
}

TEST_P(Serving, AGraphThatFailsLeavesItsStreamUsable) {
  const wt::OwnedStream own = device().create_stream();
  const auto work = [] { throw wt::ArgumentError("midway"); };
  EXPECT_ERROR(ArgumentError, wt::Graph(own, work).replay(), "midway");
  EXPECT_FALSE(own.is_capturing());
}

TEST_P(Serving, PackedSequencesTakeAScoreAndAMask) {
  const Array q(device(), f16, Numbers(3 * 8)), out(device(), f16, Numbers(3 * 8));
  const Array v(device(), f16, support::tabulate(3, 8, [](int row, int) { return 4 * row; }));
  const auto heads = [](const Array& array) { return wt::Tensor(array.memory(), {3, 1, 8}); };
  const wt::Buffer<int> starts(device(), {0, 1, 3});
  const wt::Buffer<float> logs(device(), {0.0F, std::log(3.0F)});
  const auto means = [](std::array<double, 3> rows) {
    return support::tabulate(3, 8, [&](int row, int) { return rows.at(row); });
  };
  wt::attention_varlen(
      stream(), heads(q), heads(q), heads(v), heads(out),
      {.q_starts = starts, .kv_starts = starts, .causal = true, .score = "data[key]", .data = logs});
  EXPECT_TRUE(out.holds(means({0, 4, 7}), 2e-3));
  const wt::Buffer<bool> mask(device(), {false, true});
  wt::attention_varlen(stream(), heads(q), heads(q), heads(v), heads(out),
                       {.q_starts = starts, .kv_starts = starts, .bias = wt::Tensor(mask, {1, 1, 1, 2})});
  EXPECT_TRUE(out.holds(means({0, 8, 8}), 0));
}

TEST_P(Serving, TheStepsBetweenAreRight) {
  const wt::Buffer<float> x(device(), {1, -2, 3, 4}), residual(device(), {1, 0, -1, -2}), y(device(), {0, 0});
  wt::gated_activation(stream(), wt::Tensor(x, {1, 4}), wt::Tensor(y, {1, 2}), wt::Activation::relu);
  EXPECT_THAT(y.to_host(), ElementsAre(3, 0));
  const wt::Buffer<int> token(device(), {0});
  wt::sample(stream(), wt::Tensor(x, {1, 4}), token, {.top_p = 0.5F});
  EXPECT_THAT(token.to_host(), ElementsAre(3));
  wt::add_rms_norm(stream(), wt::Tensor(x, {1, 4}), wt::Tensor(residual, {1, 4}), nullptr,
                   wt::Tensor(x, {1, 4}), 0);
  EXPECT_THAT(residual.to_host(), ElementsAre(2, -2, 2, 2));
  EXPECT_THAT(x.to_host(), testing::Pointwise(testing::FloatNear(1e-6F), {1.0F, -1.0F, 1.0F, 1.0F}));
}

TEST_P(Serving, GemvNormsGatesAndAdds) {
  const Array x(device(), bf16, Numbers(8, 5)), norm(device(), bf16, Numbers(8, 2)),
      y(device(), bf16, {100, 200});
  const Array weight(device(), bf16, support::tabulate(4, 8, [](int row, int) { return (row - 0.5) / 8; }));
  const wt::Tensor out(y.memory(), {1, 2});
  wt::gemv(stream(), wt::Tensor(x.memory(), {1, 8}), wt::Tensor(weight.memory(), {4, 8}), out,
           {.norm = norm.memory(), .activation = wt::Activation::relu, .gated = true, .addend = out});
  EXPECT_TRUE(y.holds({100, 205}, 0));
}

TEST_P(Serving, GemvRotaryAppendTurnsQueriesAndKeys) {
  const Array x(device(), bf16, Numbers(8, 1)), q(device(), bf16, Numbers(8, 0));
  const Array keys(device(), bf16, Numbers(16, 0)), values(device(), bf16, Numbers(16, 0));
  const Array weight(device(), bf16, support::tabulate(24, 8, [](int row, int) { return row / 8.0; }));
  const wt::Buffer<int> position(device(), std::vector{0}), slot(device(), std::vector{1});
  const wt::Buffer<float> quarter_turn(device(), std::vector<float>{0, 0, 0, 0, 1, 1, 1, 1});
  const auto call = [&](const wt::GemvOptions& options) {
    wt::gemv_rotary_append(stream(), wt::Tensor(x.memory(), {1, 8}), wt::Tensor(weight.memory(), {24, 8}),
                           wt::Tensor(keys.memory(), {1, 2, 1, 8}), wt::Tensor(values.memory(), {1, 2, 1, 8}),
                           wt::Tensor(q.memory(), {1, 1, 8}),
                           {.positions = position, .slots = slot, .cos_sin = {quarter_turn, {1, 8}}},
                           options);
  };
  call({.constant_weights = true});
  EXPECT_TRUE(q.holds({-4, -5, -6, -7, 0, 1, 2, 3}, 0));
  EXPECT_TRUE(keys.holds({0, 0, 0, 0, 0, 0, 0, 0, -12, -13, -14, -15, 8, 9, 10, 11}, 0));
  EXPECT_TRUE(values.holds({0, 0, 0, 0, 0, 0, 0, 0, 16, 17, 18, 19, 20, 21, 22, 23}, 0));
  EXPECT_ERROR(ArgumentError, call({.gated = true}), "no activation, gate or addend");
}

ON_EACH_DEVICE(Serving);

}  // namespace
