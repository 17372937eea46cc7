// A Llama with one sequence. All of its state is on the device, so every step is the same launches.
#pragma once

#include <cmath>
#include <numbers>
#include <warptune/rows.hpp>
#include <warptune/serving.hpp>

#include "linear.hpp"

/// Takes `count` more tokens into the sequence: the prompt's, and after those the one that was sampled last.
inline constexpr const char* advance_source = R"(
  __global__ void advance(int* tokens, int* length, int* positions, uint4* residual, const uint4* embedding,
                          const int* sampled, int prompt_length, int count, int width) {
    const int first = *length;
    __syncthreads();
    if (threadIdx.x == 0) *length = first + count;
    for (int row = 0; row < count; ++row) {
      const int token = first + row < prompt_length ? tokens[first + row] : *sampled;
      if (threadIdx.x == 0) positions[row] = first + row;
      if (threadIdx.x == 0 && first + row >= prompt_length) tokens[first + row] = token;
      for (int i = threadIdx.x; i < width / 8; i += blockDim.x)
        residual[row * width / 8 + i] = embedding[int64_t{token} * width / 8 + i];
    }
  })";

class Llama {
 public:
  /// A prompt goes in so many tokens at a time, and its rest one by one. So two shapes serve any prompt.
  static constexpr int chunk = 64;

  Llama(const Checkpoint& checkpoint, wt::Kernel advance, wt::Stream stream, int context)
      : checkpoint_(&checkpoint), advance_(std::move(advance)), stream_(stream), context_(context) {
    if (config().at("model_type") != "llama" || config().value("attention_bias", false) ||
        config().value("mlp_bias", false) || config().value("hidden_act", "silu") != "silu")
      throw std::runtime_error("it takes a model of the type llama, with SiLU and no biases");
    for (int index = 0; index < config().at("num_hidden_layers"); ++index) {
      const std::string prefix = "model.layers." + std::to_string(index) + ".";
      const auto linear = [&](std::vector<std::string> names, std::int64_t lines, std::int64_t depth) {
        for (std::string& name : names) name.insert(0, prefix);
        return Linear(checkpoint, stream, names, lines, depth);
      };
      layers_.push_back(
          {load(prefix + "input_layernorm"), load(prefix + "post_attention_layernorm"),
           linear({"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"}, qkv_width_, width_),
           linear({"self_attn.o_proj"}, width_, heads_ * head_size_),
           linear({"mlp.gate_proj", "mlp.up_proj"}, 2 * inner_, width_),
           linear({"mlp.down_proj"}, width_, inner_), zeros(context * kv_heads_ * head_size_),
           zeros(context * kv_heads_ * head_size_)});
    }
    if (checkpoint.has("lm_head.weight")) head_ = load("lm_head", vocabulary_);
  }

  /// The first `length` tokens count as taken already.
  void start(std::vector<int> prompt, int length = 0) {
    if (std::ranges::any_of(prompt, [&](int token) { return token < 0 || token >= vocabulary_; }))
      throw std::runtime_error("the prompt has a token that the model lacks");
    prompt_length_ = static_cast<int>(prompt.size());
    prompt.resize(context_);
    tokens.from_host(prompt);
    length_.from_host({&length, 1});
  }

  /// Takes `count` tokens, and samples the one after them.
  void step(std::int64_t count, wt::SampleOptions sampling) const {
    advance_(stream_, tokens, length_, positions_, residual_, embedding_, sampled_, prompt_length_, count,
             width_);
    count == 1 && !layers_.at(0).qkv.is_quantized() ? run_fused() : run(count);
    wt::gemv(stream_, {residual_.span((count - 1) * width_, width_), {1, width_}},
             {head_ ? *head_ : embedding_, {vocabulary_, width_}}, {logits, {1, vocabulary_}},
             {.norm = final_norm_, .epsilon = epsilon_, .constant_weights = true});
    sampling.counters = length_;
    wt::sample(stream_, wt::Tensor(logits, {1, vocabulary_}), sampled_, sampling);
  }

 private:
  struct Layer {
    Values attention_norm, mlp_norm;
    Linear qkv, out, gate_up, down;
    Values keys, values;
  };

  /// One token's projections are `gemv`s, which take the steps before and after them along.
  void run_fused() const {
    const wt::Tensor row(residual_, {1, width_});
    const wt::GemvOptions adding{.addend = row, .constant_weights = true};
    for (const Layer& layer : layers_) {
      wt::gemv_rotary_append(stream_, row, layer.qkv.weight(), cache(layer.keys), cache(layer.values),
                             queries(q_, 1), rotary(1),
                             {.norm = layer.attention_norm, .epsilon = epsilon_, .constant_weights = true});
      attend(layer, 1);
      wt::gemv(stream_, {attended_, {1, heads_ * head_size_}}, layer.out.weight(), row, adding);
      wt::gemv(stream_, row, layer.gate_up.weight(), {hidden_, {1, inner_}},
               {.norm = layer.mlp_norm,
                .epsilon = epsilon_,
                .activation = wt::Activation::silu,
                .gated = true,
                .constant_weights = true});
      wt::gemv(stream_, {hidden_, {1, inner_}}, layer.down.weight(), row, adding);
    }
  }

  void run(std::int64_t count) const {
    const auto heads = [&](std::int64_t first, std::int64_t number) {
      return wt::Tensor(qkv_.span(first * head_size_, qkv_.size() - (first * head_size_)),
                        {count, number, head_size_}, {qkv_width_, head_size_, 1});
    };
    const wt::Tensor x(x_, {count, width_});
    const wt::Tensor residual(residual_, x.shape());
    wt::rms_norm(stream_, residual_, layers_.at(0).attention_norm, x_, {count, width_}, epsilon_);
    for (auto layer = layers_.begin(); layer != layers_.end(); ++layer) {
      layer->qkv.multiply(stream_, x_, qkv_, count);
      wt::rotary_append(stream_, heads(0, heads_), heads(heads_, kv_heads_),
                        heads(heads_ + kv_heads_, kv_heads_), cache(layer->keys), cache(layer->values),
                        queries(q_, count), rotary(count));
      attend(*layer, count);
      layer->out.multiply(stream_, attended_, x_, count);
      wt::add_rms_norm(stream_, x, residual, layer->mlp_norm, x, epsilon_);
      layer->gate_up.multiply(stream_, x_, hidden_, count, true);
      layer->down.multiply(stream_, hidden_, x_, count);
      wt::add_rms_norm(stream_, x, residual,
                       layer + 1 != layers_.end() ? layer[1].attention_norm : final_norm_, x, epsilon_);
    }
  }

  void attend(const Layer& layer, std::int64_t count) const {
    wt::attention_varlen(stream_, queries(q_, count), cache(layer.keys), cache(layer.values),
                         queries(attended_, count),
                         {.lengths = length_, .causal = true, .constant_indices = true});
  }

  [[nodiscard]] wt::Tensor queries(const Values& values, std::int64_t count) const {
    return {values, {count, heads_, head_size_}};
  }
  [[nodiscard]] wt::Tensor cache(const Values& values) const {
    return {values, {1, context_, kv_heads_, head_size_}};
  }
  [[nodiscard]] wt::RotaryOptions rotary(std::int64_t count) const {
    const wt::Span<int> positions = positions_.span(0, count);
    return {.positions = positions, .slots = positions, .cos_sin = {cos_sin_, {context_, head_size_}}};
  }

  [[nodiscard]] Values load(const std::string& name, std::int64_t rows = 1) const {
    return checkpoint_->load<wt::bfloat16>({name + ".weight"}, rows, width_);
  }
  [[nodiscard]] const nlohmann::json& config() const { return checkpoint_->config; }
  [[nodiscard]] Values zeros(std::int64_t count) const {
    return {stream_.device(), static_cast<std::size_t>(count)};
  }

  /// Llama 3 slows its long waves down, for longer contexts.
  [[nodiscard]] std::vector<float> rotation_table() const {
    nlohmann::json rope = config().value("rope_parameters", config().value("rope_scaling", nlohmann::json()));
    if (rope.is_null()) rope = nlohmann::json::object();
    const std::string type = rope.value("rope_type", rope.value("type", "default"));
    if (type != "default" && type != "llama3") throw std::runtime_error("it has no rope_type " + type);
    const double theta = rope.value("rope_theta", config().value("rope_theta", 10000.0));
    std::vector<float> table(context_ * head_size_);
    for (std::int64_t pair = 0; pair < head_size_ / 2; ++pair) {
      double frequency = std::pow(theta, -2.0 * static_cast<double>(pair) / static_cast<double>(head_size_));
      if (type == "llama3") {
        const double waves =
            rope.at("original_max_position_embeddings").get<double>() * frequency / 2 / std::numbers::pi;
        const double low = rope.at("low_freq_factor");
        const double kept =
            std::clamp((waves - low) / (rope.at("high_freq_factor").get<double>() - low), 0.0, 1.0);
        frequency *= kept + ((1 - kept) / rope.at("factor").get<double>());
      }
      for (int position = 0; position < context_; ++position) {
        table[(position * head_size_) + pair] = static_cast<float>(std::cos(position * frequency));
        table[(position * head_size_) + (head_size_ / 2) + pair] =
            static_cast<float>(std::sin(position * frequency));
      }
    }
    return table;
  }

  const Checkpoint* checkpoint_;
  wt::Kernel advance_;
  wt::Stream stream_;
  std::int64_t context_;
  int prompt_length_ = 0;
  float epsilon_ = config().at("rms_norm_eps");
  std::int64_t width_ = config().at("hidden_size");
  std::int64_t inner_ = config().at("intermediate_size");
  std::int64_t vocabulary_ = config().at("vocab_size");
  std::int64_t heads_ = std::max(config().at("num_attention_heads").get<int>(), 1);
  std::int64_t kv_heads_ = config().value("num_key_value_heads", heads_);
  std::int64_t head_size_ = config().value("head_dim", width_ / heads_);
  std::int64_t qkv_width_ = (heads_ + (2 * kv_heads_)) * head_size_;

  std::vector<Layer> layers_;
  Values embedding_ = load("model.embed_tokens", vocabulary_);
  Values final_norm_ = load("model.norm");
  /// Left out, it is the embedding.
  std::optional<Values> head_;
  wt::Buffer<float> cos_sin_{stream_.device(), rotation_table()};

  Values residual_ = zeros(chunk * width_), x_ = zeros(chunk * width_), qkv_ = zeros(chunk * qkv_width_);
  Values q_ = zeros(chunk * heads_ * head_size_), attended_ = zeros(chunk * heads_ * head_size_);
  Values hidden_ = zeros(chunk * inner_);
  wt::Buffer<int> length_{stream_.device(), std::size_t{1}}, sampled_{stream_.device(), std::size_t{1}};
  wt::Buffer<int> positions_{stream_.device(), std::size_t{chunk}};

 public:
  /// The sequence, and the logits for the token after it.
  wt::Buffer<int> tokens{stream_.device(), static_cast<std::size_t>(context_)};
  Values logits = zeros(vocabulary_);
};
