// The shipped attention, tuned, beside the fastest plan of cuDNN's fused attention.

#include <array>
#include <warptune/attention.hpp>

#include "comparison.hpp"
#include "cudnn.hpp"
#include "harness.hpp"

namespace bench {
namespace {

constexpr auto attention_shapes =
    std::to_array<wt::AttentionShape>({{4, 16, 4096, 128}, {1, 16, 16384, 128}, {4, 32, 4096, 64}});

void run(benchmark::State& state, wt::Device device, const wt::AttentionShape& shape, bool causal) {
  Comparison comparison(device);
  const wt::Stream stream = comparison.stream();
  const std::int64_t count = shape.batch * shape.heads * shape.q_length * shape.head_size;
  const auto q = comparison.random<wt::bfloat16>(count);
  const auto k = comparison.random<wt::bfloat16>(count);
  const auto v = comparison.random<wt::bfloat16>(count);
  const auto ours = comparison.random<wt::bfloat16>(count);
  const auto peers = comparison.random<wt::bfloat16>(count);
  const wt::Allocation workspace(device, std::size_t{1} << 30);
  const wt::Result tuned = wt::tune_attention(stream, q, k, v, ours, shape, {.causal = causal});
  const Launch peer =
      comparison.fastest(cudnn_plans({.stream = stream.native(),
                                      .sizes = {shape.batch, shape.heads, shape.q_length, shape.head_size},
                                      .causal = causal,
                                      .tensors = {q.data(), k.data(), v.data(), peers.data()},
                                      .workspace = workspace.data(),
                                      .workspace_bytes = workspace.bytes()}));
  const Launch launch = [&] { wt::attention(stream, q, k, v, ours, shape, {.causal = causal}); };
  launch();
  peer();
  // The first causal queries have few keys, and so outputs and errors as large as v's values.
  comparison.require_close(ours, peers, causal ? 0.01 : 0.002);
  comparison.report(state, tuned, launch, peer, "tflops",
                    (causal ? 2e-6 : 4e-6) * static_cast<double>(count * shape.q_length));
}

}  // namespace

void add_attention_family() {
  for (const wt::AttentionShape& shape : attention_shapes) {
    for (const bool causal : {false, true}) {
      add_gpu_case("attention/" + shape_name({shape.batch, shape.heads, shape.q_length, shape.head_size}) +
                       (causal ? "_causal" : "_full"),
                   Comparison::iterations,
                   [=](benchmark::State& state, wt::Device device) { run(state, device, shape, causal); });
    }
  }
}

}  // namespace bench
