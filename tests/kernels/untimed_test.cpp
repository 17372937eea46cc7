// Every configuration of the shipped kernels, launched without the tuner. Timing is slow under
// compute-sanitizer, so this is what scripts/sanitize runs.

#include <cstring>
#include <future>
#include <numeric>
#include <warptune/shipped.hpp>

#include "kernels/array.hpp"

namespace {

/// Whether or not they meet the constraints.
std::vector<wt::Config> configurations_of(const wt::Space& space) {
  std::vector<wt::Config> all = space.configs().empty() ? std::vector<wt::Config>(1) : space.configs();
  for (const wt::Space::Axis& axis : space.axes()) {
    std::vector<wt::Config> longer;
    for (const wt::Config& config : all) {
      for (const wt::Value& value : axis.values) longer.push_back(wt::Config(config).set(axis.name, value));
    }
    all = longer;
  }
  return all;
}

class Untimed : public support::GpuTest {
 protected:
  /// Each valid configuration must give what the default one does, to within `slack`. `change` may replace
  /// the arguments that the shape gives.
  static void launch_all(
      const std::string& name, const wt::Config& defines, const wt::Config& shape, const char* output,
      double slack, const std::function<void(const wt::Signature&, std::span<wt::Argument>)>& change = {}) {
    SCOPED_TRACE(name + " " + shape.to_string());
    wt::Spec spec = wt::shipped(name).define(defines);
    spec.options.on_miss = wt::OnMiss::nearest;
    const wt::Kernel kernel = spec.kernel();
    const wt::Workload workload(spec, kernel.signature(device()), device(), shape);
    wt::Call call = workload.call();
    std::vector<wt::Argument> arguments(call.arguments.begin(), call.arguments.end());
    if (change) change(kernel.signature(device()), arguments);
    call.arguments = arguments;
    const auto& implementations = spec.options.implementations;
    const auto own =
        std::ranges::find(implementations, kernel.prepare(call).implementation, &wt::Implementation::name);
    const bool has_own_space = own != implementations.end() && !own->space.names().empty();
    std::vector<wt::Config> configs = configurations_of(has_own_space ? own->space : spec.options.space);

    // Side by side, since each first has to be compiled.
    std::vector<std::future<void>> launches;
    launches.reserve(configs.size());
    for (const wt::Config& config : configs)
      launches.push_back(std::async(std::launch::async, [&] { kernel.launch(config, call); }));
    std::vector<wt::Config> valid;
    for (std::size_t index = 0; index < configs.size(); ++index) {
      try {
        launches[index].get();
        valid.push_back(configs[index]);
      } catch (const wt::OptionError& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("does not meet the constraint"));
      }
    }
    EXPECT_EQ(valid.empty(), configs.empty());

    const auto sample = [&] {
      const wt::HostArray array = workload.read(output);
      support::Numbers values;
      for (std::size_t index = 0; index < array.size(); index += 1 + (array.size() / 5003))
        values.push_back(wt::load_number(array.type, &array.bytes[index * size_of(array.type)]));
      return values;
    };
    kernel(call);
    const support::Numbers first = sample();
    for (const wt::Config& config : valid) {
      kernel.launch(config, call);
      EXPECT_THAT(sample(), testing::Pointwise(testing::DoubleNear(slack), first)) << config.to_string();
    }
  }
};

TEST_F(Untimed, Gemm) {
  launch_all("gemm", {}, {{"M", 130}, {"N", 136}, {"K", 2104}}, "c", 0.5);
  launch_all("gemm", {}, {{"M", 13}, {"N", 136}, {"K", 2104}, {"constant_b", 1}}, "c", 0.5);
  launch_all("gemm", {}, {{"M", 70}, {"N", 72}, {"K", 264}, {"batch", 140}, {"constant_b", 1}}, "c", 0.25);
  launch_all("gemm", {{"TRANSPOSE_B", 1}}, {{"M", 130}, {"N", 131}, {"K", 72}, {"constant_b", 1}}, "c",
             0.125);
}

TEST_F(Untimed, GemmFp8) {
  launch_all("gemm_fp8", {}, {{"M", 67}, {"N", 248}, {"K", 4112}}, "c", 2);
  launch_all("gemm_fp8", {}, {{"M", 17000}, {"N", 8}, {"K", 144}}, "c", 0.5);
  launch_all("gemm_fp8", {}, {{"M", 67}, {"N", 131}, {"K", 144}}, "c", 0.5);
  launch_all("gemm_fp8", {}, {{"M", 67}, {"N", 520}, {"K", 48}}, "c", 0.5);
}

TEST_F(Untimed, Attention) {
  const wt::Config shape{{"batch", 2}, {"heads", 24}, {"kv_heads", 3}, {"q_length", 390}, {"kv_length", 300}};
  launch_all("attention", {}, wt::Config(shape).update({{"head_size", 128}, {"causal", 1}}), "out", 0.01);
  launch_all("attention", {}, wt::Config(shape).update({{"head_size", 64}}), "out", 0.01);
  launch_all("attention", {}, wt::Config(shape).update({{"head_size", 248}, {"causal", 1}}), "out", 0.01);
  launch_all("attention", {},
             {{"batch", 1}, {"heads", 2}, {"q_length", 70}, {"head_size", 20}, {"causal", 1}}, "out", 0.01);
}

TEST_F(Untimed, AttentionForFewQueries) {
  const wt::Config shape{{"batch", 3}, {"heads", 24}, {"kv_heads", 1}, {"q_length", 1}, {"kv_length", 1300}};
  launch_all("attention", {}, wt::Config(shape).set("head_size", 120), "out", 0.01);
}

TEST_F(Untimed, AttentionVarlen) {
  const wt::Config shape{{"batch", 3},       {"pages", 3},    {"page_size", 700}, {"kv_heads", 2},
                         {"head_size", 120}, {"v_size", 120}, {"causal", 1}};
  for (const auto& [tokens, heads] : {std::pair(3, 8), {3, 48}, {6, 64}, {390, 4}})
    launch_all("attention_varlen", {}, wt::Config(shape).update({{"tokens", tokens}, {"heads", heads}}),
               "out", 0.01);
}

/// Ragged lengths, and a table with pages that the cache lacks.
class UntimedPages : public Untimed {
 protected:
  static void launch_paged(int page_size, wt::Config shape, bool is_latent = false) {
    const int width = 768 / page_size;
    std::vector<int> pages(3 * width);
    std::iota(pages.rbegin(), pages.rend(), 0);
    pages[1] = -7;
    pages[2] = INT32_MAX;
    const wt::Buffer<int> table(device(), pages), lengths(device(), {INT32_MAX, 0, 333});
    shape.update({{"batch", 3},
                  {"pages", 3 * width},
                  {"page_size", page_size},
                  {"table_rows", 3},
                  {"table_width", width},
                  {"causal", 1}});
    launch_all("attention_varlen", {}, shape, "out", 0.01,
               [&](const wt::Signature& signature, std::span<wt::Argument> arguments) {
                 const auto named = [&](const std::string& name) -> wt::Argument& {
                   return arguments[std::ranges::find(signature.parameters, name, &wt::Parameter::name) -
                                    signature.parameters.begin()];
                 };
                 named("table") = table;
                 named("lengths") = lengths;
                 if (!is_latent) return;
                 for (const std::string part : {"", "_page_stride", "_stride", "_head_stride"})
                   named("v" + part) = named("k" + part);
               });
  }
};

TEST_F(UntimedPages, Plain) {
  launch_paged(16, {{"tokens", 3},
                    {"heads", 8},
                    {"kv_heads", 2},
                    {"head_size", 120},
                    {"v_size", 120},
                    {"window", 500},
                    {"constant_indices", 1}});
  launch_paged(1, {{"tokens", 390}, {"heads", 4}, {"kv_heads", 2}, {"head_size", 192}, {"v_size", 128}});
  launch_paged(16, {{"tokens", 3900}, {"heads", 16}, {"kv_heads", 2}, {"head_size", 120}, {"v_size", 120}});
}

TEST_F(UntimedPages, Latent) {
  if (device().info().arch == "sm_75") GTEST_SKIP() << "latent keys do not fit its shared memory";
  for (const auto& [tokens, heads] : {std::pair(3, 80), {3, 128}, {30, 80}})
    launch_paged(32,
                 {{"tokens", tokens}, {"heads", heads}, {"kv_heads", 1}, {"head_size", 576}, {"v_size", 512}},
                 true);
}

TEST_F(Untimed, Steps) {
  launch_all("gemv", {}, {{"rows", 1}, {"N", 70}, {"K", 4104}}, "y", 0.5);
  launch_all("gemv", {}, {{"rows", 2}, {"N", 70}, {"K", 4096}, {"constant_weights", 1}}, "y", 0.5);
  for (const int depth : {520, 4096}) {
    launch_all("gemv_rotary_append", {},
               wt::Config(wt::shipped("gemv_rotary_append").shapes.front())
                   .update({{"rows", 7}, {"K", depth}, {"rotary_size", 24}, {"constant_weights", 1}}),
               "q_out", 0.5);
  }
  const wt::Buffer<wt::bfloat16> norm(device(), std::vector(520, wt::bfloat16(0.125F)));
  launch_all(
      "gemv", {{"GATED", 1}}, {{"rows", 7}, {"N", 70}, {"K", 520}}, "y", 0.125,
      [&](const wt::Signature& /*signature*/, std::span<wt::Argument> arguments) { arguments[3] = norm; });
  const wt::Buffer<wt::bfloat16> zeros(device(), std::vector(7 * 1001, wt::bfloat16(0.0F)));
  launch_all(
      "add_rms_norm", {}, {{"rows", 7}, {"width", 1001}}, "y", 0.02,
      [&](const wt::Signature& /*signature*/, std::span<wt::Argument> arguments) { arguments[0] = zeros; });
  launch_all("gated_activation", {}, {{"rows", 7}, {"width", 2054}}, "y", 0);
  launch_all(
      "rotary_append", {},
      wt::Config(wt::shipped("rotary_append").shapes.front()).update({{"tokens", 19}, {"rotary_size", 24}}),
      "q_out", 0);
}

/// Between them, these take every configuration that the GPU can have.
const std::array<wt::Config, 3> grouped_shapes{wt::Config{{"a_rows", 50}, {"groups", 3}},
                                               {{"a_rows", 300}, {"groups", 3}},
                                               {{"a_rows", 700}, {"groups", 2}}};

TEST_F(Untimed, Grouped) {
  for (wt::Config shape : grouped_shapes)
    launch_all("gemm_grouped", {}, shape.update({{"N", 200}, {"K", 1032}}), "c", 0.5);
}

TEST_F(Untimed, GroupedFp8) {
  for (wt::Config shape : grouped_shapes) {
    launch_all("gemm_grouped_fp8", {}, shape.update({{"N", 200}, {"K", 1040}}), "c", 1);
    launch_all("gemm_grouped_fp8", {}, shape.update({{"K", 48}}), "c", 0.5);
  }
  // More tiles than multiprocessors, so that a block finds its next one while it loads.
  launch_all("gemm_grouped_fp8", {}, {{"a_rows", 700}, {"groups", 2}, {"N", 8200}, {"K", 272}}, "c", 0.5);
}

TEST_F(Untimed, Int4) {
  for (wt::Config shape : grouped_shapes)
    launch_all("gemm_int4", {}, shape.update({{"N", 320}, {"K", 1024}, {"scale_rows", 8}}), "c", 2);
}

TEST_F(Untimed, Int4ForFewRows) {
  const wt::Config shape{{"groups", 1}, {"N", 384}, {"K", 1152}};
  launch_all("gemm_int4", {}, wt::Config(shape).update({{"a_rows", 13}, {"scale_rows", 9}}), "c", 2);
  launch_all("gemm_int4", {{"GATED", 1}}, wt::Config(shape).update({{"a_rows", 3}, {"scale_rows", 36}}), "c",
             64);
}

TEST_F(Untimed, Experts) {
  for (const int tokens : {1, 300}) {
    launch_all("moe", {}, {{"tokens", tokens}, {"experts", 5}, {"top_k", 2}, {"width", 136}, {"inner", 72}},
               "y", 0.5);
  }
  // Lines that are longer than a warp loads at a time.
  launch_all("moe", {}, {{"tokens", 1}, {"experts", 5}, {"top_k", 5}, {"width", 1032}, {"inner", 1032}}, "y",
             32);
  launch_all("quantize_fp8", {}, {{"rows", 70}, {"width", 300}}, "values", 0);
  launch_all("quantize_fp8", {{"WHOLE_ROWS", 1}}, {{"rows", 7}, {"width", 9000}}, "values", 0);
  launch_all("reorder_int4", {}, wt::shipped("reorder_int4").shapes.front(), "values", 0);
}

TEST_F(Untimed, Sample) {
  launch_all("sample", {}, {{"rows", 7}, {"width", 50257}, {"top_k", 50}, {"top_p", 0.9}}, "tokens", 0);
}

TEST_F(Untimed, Rows) {
  for (const int width : {1000, 12296, 50257, 131064}) {
    const wt::Config shape{{"rows", 7}, {"width", width}};
    launch_all("softmax", {}, shape, "y", 0.02 / width);
    launch_all("layer_norm", {}, shape, "y", 0.02);
    launch_all("rms_norm", {}, shape, "y", 0.02);
    launch_all("cross_entropy", {}, shape, "loss", 1e-4);
  }
}

}  // namespace
