#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <warptune/error.hpp>
#include <warptune/workload.hpp>

#include <functional>
#include "call/argument_parts.hpp"
#include "device/complex.hpp"
#include "device/packing.hpp"
#include "options/tensor_layout.hpp"
#include "spec/buffer_data.hpp"
#include "spec/complex_text.hpp"
#include "spec/workload_series.hpp"
#include "spec/workload_state.hpp"
#include "system/suggest.hpp"

namespace warptune {

class [[gnu::visibility("hidden")]] Workload::FromSpec : public State {
 public:
  using BufferLender =
      std::function<Memory(const ArgumentSpec&, const Parameter&, const std::string& path, const Scope&)>;

  /// With no lender, it makes and owns its buffers.
  FromSpec(Spec spec, const Signature& signature, Device on, const Config& shape, BufferLender lend = {})
      : State(signature.name, on), lend_(std::move(lend)), device_values_(device_values(on.info())) {
    check_names(spec, signature);
    complete_tensors(spec.options, kernel);
    const std::vector<TensorLayout> tensors = lay_out(spec.options.tensors, spec.options.defines, signature);
    spec.options.defaults.merge(dense_strides(tensors));
    for (const auto& [name, value] : spec.options.defaults) {
      const std::optional<Place> place = find_place(signature.parameters, name);
      if (place && place->part->kind != Parameter::Kind::pointer)
        spec.arguments.try_emplace(name, ArgumentSpec{.value = value});
    }
    find_scalars(spec, signature, shape);
    for (Parameter parameter : signature.parameters) {
      const auto tensor = std::ranges::find(tensors, parameter.name, &TensorLayout::name);
      if (tensor != tensors.end()) describe_data(*tensor, spec, parameter);
      arguments_.push_back(make(spec, parameter, parameter.name));
      if (tensor != tensors.end() && is_packed(tensor->type)) arguments_.back().memory.type = tensor->type;
      if (parameter.is_tensor)
        give_layout(spec, parameter.name, tensor != tensors.end() ? &*tensor : nullptr);
    }
    for (const auto& [name, value] : values_) {
      if (!value.is_text() && !find_place(signature.parameters, name))
        hints_.push_back({.name = name, .value = value});
    }
  }

  [[nodiscard]] Call call() const override {
    return {.stream = device.stream(), .arguments = arguments_, .hints = hints_};
  }

 private:
  [[nodiscard]] Scope scope() const {
    return {.kernel = kernel, .constants = &values_, .device = &device_values_};
  }

  static bool is_buffer(const ArgumentSpec& argument) {
    return !argument.size.empty() || !argument.file.empty();
  }

  static bool is_complex_part(const Signature& signature, std::string_view path) {
    if (!path.ends_with(".real") && !path.ends_with(".imag")) return false;
    const std::optional<Place> whole = find_place(signature.parameters, path.substr(0, path.rfind('.')));
    return whole && takes_complex(*whole->part);
  }

  void check_names(const Spec& spec, const Signature& signature) const {
    for (const auto& [path, argument] : spec.arguments) {
      if (find_place(signature.parameters, path) || is_complex_part(signature, path)) continue;
      throw ArgumentError(fmt::format("{}{} has no parameter '{}'{}",
                                      argument.origin.empty() ? "" : argument.origin + ": ", kernel, path,
                                      suggest(path, names_of(signature.parameters, &Parameter::name))));
    }
  }

  /// The shape overrides the spec's scalars, and those may read each other.
  void find_scalars(const Spec& spec, const Signature& signature, const Config& shape) {
    values_ = Config(spec.options.defines).update(shape);
    std::vector<std::string> waiting;
    for (const auto& [path, argument] : spec.arguments) {
      const std::optional<Place> place = find_place(signature.parameters, path);
      const bool is_pointer = place && place->part->kind == Parameter::Kind::pointer;
      if (!is_pointer && !is_buffer(argument) && !argument.value.empty() && !shape.contains(path))
        waiting.push_back(path);
    }
    while (!waiting.empty()) {
      auto next = std::ranges::find_if(
          waiting, [&](const std::string& path) { return scope().knows_all(spec.arguments.at(path).value); });
      if (next == waiting.end()) next = waiting.begin();  // Its error names what is missing.
      values_.set(*next, BoundExpression(spec.arguments.at(*next).value, scope()).evaluate({}).to_value());
      waiting.erase(next);
    }
  }

  /// The axes in memory, gaps included, or one axis if they do not nest.
  [[nodiscard]] std::vector<Expression> stored_size(const TensorLayout& tensor) const {
    std::vector<Expression> size;
    std::int64_t span = 1;
    std::int64_t outer_stride = -1;
    bool nests = !is_packed(tensor.type);
    for (const std::size_t index : tensor.order) {
      const std::int64_t extent = BoundExpression(tensor.axes[index].extent, scope()).integer({});
      const std::int64_t stride = BoundExpression(tensor.axes[index].stride, scope()).integer({});
      if (extent <= 0) return {extent};
      std::int64_t reach = 0;
      if (__builtin_mul_overflow(extent - 1, stride, &reach) || __builtin_add_overflow(span, reach, &span))
        return {INT64_MAX};
      nests &=
          stride > 0 && (outer_stride < 0 || (outer_stride % stride == 0 && outer_stride / stride >= extent));
      if (nests) size.emplace_back(outer_stride < 0 ? extent : outer_stride / stride);
      outer_stride = stride;
    }
    if (nests && outer_stride == 1) return size;
    return {is_packed(tensor.type) ? cdiv(span, 2) : span};
  }

  /// A launcher's tensor has its declared axes, or else those of its size or its file.
  void give_layout(const Spec& spec, const std::string& name, const TensorLayout* declared) {
    if (!spec.arguments.contains(name)) return;
    const auto value = [&](const Expression& number) { return BoundExpression(number, scope()).integer({}); };
    Layout& layout = layouts_.emplace_back();
    if (declared != nullptr) {
      for (const TensorLayout::Axis& axis : declared->axes) {
        layout.shape.push_back(value(axis.extent));
        layout.strides.push_back(value(axis.stride));
      }
    } else if (lend_) {
      std::ranges::transform(spec.arguments.at(name).size, std::back_inserter(layout.shape), value);
    } else {
      layout.shape = buffers.back().shape;
    }
    layout.apply(arguments_.back());
  }

  /// Adds what the spec's arguments leave unsaid about a tensor's data.
  void describe_data(const TensorLayout& tensor, Spec& spec, Parameter& pointer) const {
    if (!spec.arguments.contains(tensor.name) && spec.options.defaults.contains(tensor.name)) return;
    ArgumentSpec& data = spec.arguments[tensor.name];
    const auto is_known = [&](const TensorLayout::Axis& axis) { return scope().knows_all(axis.extent); };
    if (!data.size.empty() || (!data.file.empty() && !std::ranges::all_of(tensor.axes, is_known))) return;
    data.size = stored_size(tensor);
    if (tensor.type != dtype::opaque) {
      pointer.scalar = is_packed(tensor.type) ? dtype::u8 : tensor.type;
      pointer.target_size = size_of(pointer.scalar);
    }
    if (!data.value.empty() || !data.range.empty() || !data.file.empty()) return;
    if (tensor.spec->output) {
      data.value = 0;
    } else if (is_packed(tensor.type)) {
      data.range = {0, 256};
    }
  }

  Memory make_buffer(const ArgumentSpec& argument, const Parameter& pointer, const std::string& path) {
    HostArray data = make_buffer_data(argument, pointer, path, scope());
    buffers.push_back({.path = path,
                       .type = data.type,
                       .shape = std::move(data.shape),
                       .memory = Allocation(device, data.bytes.size(), 1, data.bytes.data())});
    return Memory(buffers.back().memory).as(data.type);
  }

  Argument make(const Spec& spec, const Parameter& part, const std::string& path) {
    const auto given = spec.arguments.find(path);
    const bool is_given = given != spec.arguments.end();
    if (part.kind == Parameter::Kind::record || part.kind == Parameter::Kind::array)
      return make_struct(spec, part, path);
    if (part.kind == Parameter::Kind::pointer || (is_given && is_buffer(given->second))) {
      if (!is_given && spec.options.defaults.contains(path)) return nullptr;
      if (!is_given) {
        throw ArgumentError(fmt::format(
            "{}: the spec's [arguments] must say what {} points to, as in {} = {{ size = \"n\" }}", kernel,
            path, path));
      }
      Memory memory =
          lend_ ? lend_(given->second, part, path, scope()) : make_buffer(given->second, part, path);
      const bool points_to_structs = part.scalar == dtype::opaque && part.target_size != 0;
      if (points_to_structs) {
        memory.type = dtype::opaque;
        memory.element_bytes = 0;
      }
      if (path != part.name) hints_.push_back({.name = paths_.emplace_back(path), .value = memory});
      return memory;
    }
    const Value* value = values_.contains(path) ? values_.find(path) : values_.find(part.name);
    if (value == nullptr || value->is_text()) {
      throw ArgumentError(
          fmt::format("{}: {} needs a number, from the shape or from the spec's [arguments]{}", kernel, path,
                      value != nullptr ? ", but was given '" + value->to_string() + "'"
                                       : suggest(path, names_of(values_, &Config::Item::first))));
    }
    return *value;
  }

  /// Empty if it is given field by field.
  [[nodiscard]] std::optional<std::complex<double>> find_complex(const std::string& path) const {
    const auto part = [&](const char* name) {
      return values_.contains(path + name) ? values_[path + name].as<double>() : 0;
    };
    const bool has_parts = values_.contains(path + ".real") || values_.contains(path + ".imag");
    const Value* whole = values_.find(path);
    if (whole == nullptr)
      return has_parts ? std::optional(std::complex(part(".real"), part(".imag"))) : std::nullopt;
    if (!whole->is_text()) return whole->as<double>();
    if (const auto number = parse_complex(whole->text())) return number;
    throw ArgumentError(fmt::format("{}: {} needs a complex number such as 1+2j, but was given '{}'", kernel,
                                    path, whole->text()));
  }

  Argument make_struct(const Spec& spec, const Parameter& part, const std::string& path) {
    std::vector<std::byte>& bytes = structs_.emplace_back(part.size);
    if (const auto number = takes_complex(part) ? find_complex(path) : std::nullopt) {
      pack_argument(part, *number, bytes.data(), {.kernel = kernel});
      return Argument::object(bytes);
    }
    const auto fill = [&](Parameter field, std::size_t offset, const std::string& field_path) {
      const Argument value = make(spec, field, field_path);
      field.name = field_path;
      pack_argument(field, value, bytes.data() + offset, {.kernel = kernel});
    };
    if (part.kind == Parameter::Kind::record) {
      for (const Parameter& field : part.fields) fill(field, field.offset, path + "." + field.name);
    } else {
      const Parameter& element = part.fields.front();
      for (std::size_t at = 0; at < part.size; at += element.size)
        fill(element, at, fmt::format("{}[{}]", path, at / element.size));
    }
    return Argument::object(bytes);
  }

  BufferLender lend_;
  Config device_values_;
  /// Defines, the shape and the scalars.
  Config values_;
  // Arguments and hints point into these, and a deque does not move its elements.
  std::deque<std::vector<std::byte>> structs_;
  std::deque<std::string> paths_;
  std::deque<Layout> layouts_;
  std::vector<Argument> arguments_;
  std::vector<Hint> hints_;
};

Workload::Workload(const Spec& spec, const Signature& signature, Device device, const Config& shape)
    : state_(std::make_unique<FromSpec>(spec, signature, device, shape)) {}
Workload::Workload(std::unique_ptr<State> state) : state_(std::move(state)) {}
Workload::Workload(Workload&&) noexcept = default;
Workload& Workload::operator=(Workload&&) noexcept = default;
Workload::~Workload() = default;

Workload Workload::outline(const Spec& spec, const Signature& signature, Device device, const Config& shape) {
  const auto lend = [device](const ArgumentSpec& argument, const Parameter& pointer, const std::string& path,
                             const Scope& scope) {
    // Only a file's content tells its size.
    if (argument.size.empty()) {
      const HostArray data = make_buffer_data(argument, pointer, path, scope);
      return outline_of_buffer(device, path, data.type, data.bytes.size());
    }
    const auto [type, bytes] = measure_buffer(argument, pointer, path, scope);
    return outline_of_buffer(device, path, type, bytes);
  };
  return Workload(std::make_unique<FromSpec>(spec, signature, device, shape, lend));
}

Workload detail::WorkloadSeries::make(const Config& shape, bool with_data) {
  const auto lend = [this, with_data](const auto&... buffer) { return find_buffer(buffer..., with_data); };
  return Workload(std::make_unique<Workload::FromSpec>(spec_, signature_, device_, shape, lend));
}

Call Workload::call() const { return state_->call(); }

std::vector<std::string> Workload::buffer_names() const {
  return names_of(state_->buffers, &State::NamedBuffer::path);
}

HostArray Workload::read(const std::string& buffer) const {
  const auto found = std::ranges::find(state_->buffers, buffer, &State::NamedBuffer::path);
  if (found == state_->buffers.end())
    throw ArgumentError(fmt::format("{}: no buffer is named '{}'{}", state_->kernel, buffer,
                                    suggest(buffer, buffer_names())));
  HostArray array{
      .type = found->type, .shape = found->shape, .bytes = std::vector<std::byte>(found->memory.bytes())};
  found->memory.read(array.bytes);
  array.bytes.erase(array.bytes.begin(), array.bytes.begin() + static_cast<std::ptrdiff_t>(found->offset));
  return array;
}

}  // namespace warptune
