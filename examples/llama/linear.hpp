// A projection's weights: in bf16, or in 4 bits from a GPTQ or AWQ checkpoint.
#pragma once

#include <variant>
#include <warptune/experts.hpp>

#include "checkpoint.hpp"

class Linear {
 public:
  /// The named projections are joined, and have `lines` outputs together.
  Linear(const Checkpoint& checkpoint, wt::Stream stream, const std::vector<std::string>& names,
         std::int64_t lines, std::int64_t depth)
      : lines_(lines), depth_(depth) {
    const auto named = [&](const char* ending) {
      std::vector<std::string> all = names;
      for (std::string& name : all) name += ending;
      return all;
    };
    if (!checkpoint.config.contains("quantization_config")) {
      weights_ = checkpoint.load<wt::bfloat16>(named(".weight"), lines, depth);
      return;
    }
    const nlohmann::json& config = checkpoint.config.at("quantization_config");
    const bool is_awq = config.at("quant_method") == "awq" && config.value("version", "gemm") == "gemm";
    const std::string format = config.value("checkpoint_format", "gptq");
    const bool is_gptq = config.at("quant_method") == "gptq" && (format == "gptq" || format == "gptq_v2");
    if (!(is_awq || is_gptq) || config.at("bits") != 4 || config.value("desc_act", false))
      throw std::runtime_error("it takes 4 bits from AWQ, or from GPTQ without desc_act");
    const std::int64_t group = config.at("group_size");
    scale_rows_ = group > 0 ? depth / group : 1;
    const std::int64_t rows = is_awq ? depth : depth / 8;
    const std::int64_t columns = is_awq ? lines / 8 : lines;
    const auto packed = checkpoint.load<int>(named(".qweight"), rows, columns, true);
    const auto scales = checkpoint.load<wt::bfloat16>(named(".scales"), scale_rows_, lines, true);
    const auto zeros = checkpoint.load<int>(named(".qzeros"), scale_rows_, lines / 8, true);
    const wt::Device device = stream.device();
    weights_ = Quantized{{device, packed.size()}, {device, scales.size()}, {device, scales.size()}};
    const wt::Int4Layout of_gptq = format == "gptq" ? wt::Int4Layout::gptq : wt::Int4Layout::gptq_v2;
    wt::reorder_int4(stream,
                     {.layout = is_awq ? wt::Int4Layout::awq : of_gptq,
                      .packed = {packed, {rows, columns}},
                      .scales = {scales, {scale_rows_, lines}},
                      .zeros = wt::Tensor(zeros, {scale_rows_, lines / 8})},
                     int4_weights());
    stream.synchronize();
  }

  [[nodiscard]] bool is_quantized() const { return std::holds_alternative<Quantized>(weights_); }

  /// Only for bf16.
  [[nodiscard]] wt::Tensor weight() const { return {std::get<Values>(weights_), {lines_, depth_}}; }

  /// `gated` is SwiGLU.
  void multiply(wt::Stream stream, const Values& in, const Values& out, std::int64_t rows,
                bool gated = false) const {
    const wt::Activation activation = gated ? wt::Activation::silu : wt::Activation::none;
    if (is_quantized()) {
      wt::gemm_int4(stream, {in, {rows, depth_}}, int4_weights(), nullptr,
                    {out, {rows, gated ? lines_ / 2 : lines_}}, {.activation = activation, .gated = gated});
    } else {
      wt::gemm(stream, in, weight(), out, {rows, lines_, depth_},
               {.activation = activation, .gated = gated, .constant_b = true});
    }
  }

 private:
  struct Quantized {
    wt::Buffer<int> values;
    Values scales;
    wt::Buffer<std::uint8_t> zeros;
  };

  [[nodiscard]] wt::Int4Weights int4_weights() const {
    const auto& [values, scales, zeros] = std::get<Quantized>(weights_);
    return {{values, {lines_ / 64, 8 * depth_}},
            {scales, {scale_rows_, lines_}},
            wt::Tensor(zeros, {scale_rows_, lines_})};
  }

  std::int64_t lines_;
  std::int64_t depth_;
  std::int64_t scale_rows_ = 0;
  std::variant<std::monostate, Values, Quantized> weights_;
};
