#include <algorithm>
#include <cmath>
#include <warptune/attention.hpp>

#include "kernels/array.hpp"

namespace {

using support::Array;
using support::Numbers;

struct Case {
  wt::AttentionShape shape;
  bool causal = false;
  wt::dtype type = wt::dtype::bf16;
  std::int64_t shift = 0;
  std::optional<float> scale{};
  /// The tensors are batch x length x heads x head_size.
  bool interleaves_heads = false;
  /// Changes the random q and k.
  std::function<void(Numbers& q, Numbers& k)> adjust{};
};

wt::AttentionStrides strides_of(const Case& given, std::int64_t heads, std::int64_t length) {
  const std::int64_t size = given.shape.head_size;
  return {.batch = heads * length * size,
          .head = given.interleaves_heads ? size : length * size,
          .position = given.interleaves_heads ? heads * size : size};
}

/// Adds one query's output to zeros.
void attend(const double* query, const double* keys, const double* values, std::int64_t stride,
            std::int64_t count, std::int64_t size, double scale, double* out) {
  if (count <= 0) return;
  Numbers scores(count);
  for (std::int64_t key = 0; key < count; ++key) {
    double sum = 0;
    for (std::int64_t index = 0; index < size; ++index) sum += query[index] * keys[(key * stride) + index];
    scores[key] = sum * scale;
  }
  const double largest = std::ranges::max(scores);
  double total = 0;
  for (double& score : scores) total += score = std::exp(score - largest);
  for (std::int64_t key = 0; key < count; ++key) {
    const double weight = scores[key] / total;
    for (std::int64_t index = 0; index < size; ++index) out[index] += weight * values[(key * stride) + index];
  }
}

/// Checks the typed call and every candidate against the same in double precision.
wt::Result check(wt::Device device, const Case& given) {
  const wt::AttentionShape& shape = given.shape;
  const std::int64_t kv_heads = shape.kv_heads.value_or(shape.heads);
  const std::int64_t kv_length = shape.kv_length.value_or(shape.q_length);
  SCOPED_TRACE(testing::Message() << shape.q_length << " queries, " << kv_length << " keys of "
                                  << shape.head_size << ", causal " << given.causal);
  const wt::AttentionStrides of_q = strides_of(given, shape.heads, shape.q_length);
  const wt::AttentionStrides of_kv = strides_of(given, kv_heads, kv_length);
  // Wide enough that a few keys dominate, and one that is missed or let in shows.
  Numbers queries = support::draw(shape.batch * of_q.batch, 1, -3, 3);
  Numbers keys = support::draw(shape.batch * of_kv.batch, 2, -3, 3);
  if (given.adjust) given.adjust(queries, keys);
  const Array q(device, given.type, queries, given.shift);
  const Array k(device, given.type, keys, given.shift);
  const Array v(device, given.type, support::draw(std::ssize(keys), 3), given.shift);
  Array out(device, given.type, Numbers(queries.size(), 77), given.shift);
  const float scale = given.scale.value_or(static_cast<float>(1 / std::sqrt(shape.head_size)));
  Numbers wanted(queries.size());
  for (std::int64_t index = 0; index < shape.batch * shape.heads * shape.q_length; ++index) {
    const std::int64_t row = index % shape.q_length;
    const std::int64_t head = index / shape.q_length % shape.heads;
    const std::int64_t batch = index / shape.q_length / shape.heads;
    const std::int64_t own = (batch * of_q.batch) + (head * of_q.head) + (row * of_q.position);
    const std::int64_t theirs = (batch * of_kv.batch) + (head / (shape.heads / kv_heads) * of_kv.head);
    attend(&q.values()[own], k.values().data() + theirs, v.values().data() + theirs, of_kv.position,
           given.causal ? row + 1 + kv_length - shape.q_length : kv_length, shape.head_size, scale,
           &wanted[own]);
  }

  wt::AttentionOptions options{.causal = given.causal, .scale = given.scale};
  if (given.interleaves_heads) {
    options.q = options.out = of_q;
    options.kv = of_kv;
  }
  // The weights are rounded once, and so is the output. v's values reach 1.
  const double rounding = 1.1 * support::rounding_of(given.type);
  wt::attention(device.stream(), q.memory(), k.memory(), v.memory(), out.memory(), shape, options);
  EXPECT_TRUE(out.holds(wanted, rounding, rounding));
  if (wanted.empty()) return {};
  wt::Result tuned =
      wt::tune_attention(device.stream(), q.memory(), k.memory(), v.memory(), out.memory(), shape, options);
  const auto launch = [&](const wt::Config& config) {
    wt::attention_kernel(given.type)
        .launch(config, device.stream(), q.memory(), k.memory(), v.memory(), out.memory(), shape.batch,
                shape.heads, shape.q_length, shape.head_size, given.causal, kv_heads, kv_length, scale,
                of_q.position, of_q.head, of_q.batch, of_kv.position, of_kv.head, of_kv.batch);
  };
  support::expect_all_candidates(tuned, out, launch, wanted, rounding, rounding);
  return tuned;
}

using Attention = support::DeviceTest;

TEST_P(Attention, IsRightOnRaggedTinyEmptyAndUnalignedShapes) {
  for (const bool causal : {false, true}) {
    for (const std::int64_t length : {0, 1, 201})
      check(device(), {.shape = {1, 2, length, 64}, .causal = causal});
    check(device(), {.shape = {1, 1, 70, 64}, .causal = causal, .shift = 1});
    check(device(), {.shape = {1, 1, 3, 64, 1, 0}, .causal = causal});
    check(device(), {.shape = {1, 1, 70, 5}, .causal = causal});
  }
  check(device(), {.shape = {1, 1, 70, 128}, .type = wt::dtype::f16});
  check(device(), {.shape = {1, 1, 70, 80}, .type = wt::dtype::f16, .shift = 1});
}

TEST_P(Attention, TakesGroupedQueriesOtherLengthsAndStrides) {
  check(device(), {.shape = {2, 4, 1, 64, 2, 300}, .causal = true});
  check(device(), {.shape = {2, 3, 33, 40, 1, 70}, .causal = true, .interleaves_heads = true});
  check(device(), {.shape = {1, 1, 40, 64}, .causal = true, .scale = -0.1F});
}

TEST_P(Attention, SharesOutTheKeysOfFewQueries) {
  EXPECT_EQ(check(device(), {.shape = {1, 4, 1, 128, 1, 2100}}).implementation, "decode");
  EXPECT_EQ(check(device(), {.shape = {5, 6, 3, 40, 1, 130}, .causal = true, .interleaves_heads = true})
                .implementation,
            "decode");
}

TEST_P(Attention, LaunchesTheConfigurationsForManyQueriesOnFewToo) {
  const Array ones(device(), wt::dtype::bf16, Numbers(200 * 64, 1));
  const Array out(device(), wt::dtype::bf16, Numbers(64));
  const wt::Config config = device().info().compute_capability == 90
                                ? wt::Config{{"BM", 128}, {"BN", 128}}
                                : wt::Config{{"num_warps", 4}, {"BN", 32}};
  wt::attention_kernel(wt::dtype::bf16)
      .launch(config, stream(), ones.memory(), ones.memory(), ones.memory(), out.memory(), 1, 1, 1, 64, false,
              1, 200);
  EXPECT_TRUE(out.holds(Numbers(64, 1), 0));
}

TEST_P(Attention, TakesHeadsOf256) {
  check(device(), {.shape = {1, 2, 200, 256, 1, 330}, .causal = true});
  check(device(), {.shape = {1, 2, 1, 200, 1, 330}});
}

TEST_P(Attention, GivesZerosToQueriesThatSeeNoKey) {
  check(device(), {.shape = {1, 2, 300, 64, 2, 37}, .causal = true});
}

TEST_P(Attention, TakesScoresThatGrowShrinkOrAreHuge) {
  constexpr std::int64_t length = 600;
  for (const double step : {0.25, -0.25}) {
    const auto sloping = [&](Numbers& q, Numbers& k) {
      for (std::size_t first = 0; first < q.size(); first += 64) q[first] = 8;
      for (std::int64_t key = 0; key < length; ++key) k[64 * key] = step * static_cast<double>(key);
    };
    check(device(), {.shape = {1, 1, 8, 64, 1, length}, .type = wt::dtype::f16, .adjust = sloping});
  }
  // The largest scores are tied, and far past where a float can tell them from their scaled form.
  const auto huge = [](Numbers& q, Numbers& k) {
    std::ranges::fill(q, 0x1p20);
    for (std::size_t index = 0; index < k.size(); ++index) k[index] = index / 64 % 7 == 3 ? 0x3p20 : -0x1p20;
  };
  check(device(), {.shape = {1, 1, 8, 64, 1, length}, .adjust = huge});
}

TEST_P(Attention, RefusesWhatDoesNotFit) {
  const wt::Buffer<wt::bfloat16> x(device(), 4096);
  const auto with = [&](const wt::AttentionShape& shape) { wt::attention(stream(), x, x, x, x, shape); };
  EXPECT_ERROR(ArgumentError, with({1, 1, 4, 264}), "head_size must be from 1 to 256");
  EXPECT_ERROR(ArgumentError, with({1, 4, 4, 64, 3}), "kv_heads must divide heads");
  EXPECT_ERROR(ArgumentError, with({1, 1, 4, 64, 1, 65}), "attention", "needs 8320 bytes");
  EXPECT_ERROR(ArgumentError, with({1, -1, 4, 64}), "negative");
}

ON_EACH_DEVICE(Attention);

using HopperAttention = support::HopperTest;

TEST_F(HopperAttention, EveryConfigurationIsRightWithMoreTilesThanBlocks) {
  for (const bool causal : {false, true}) {
    for (const std::int64_t size : {64, 128, 192})
      EXPECT_EQ(check(device(), {.shape = {2, size == 64 ? 36 : 18, 390, size, 3, causal ? 300 : 190},
                                 .causal = causal})
                    .implementation,
                "hopper");
  }
  check(device(), {.shape = {1, 1, 1000, 128}, .causal = true});
}

}  // namespace
