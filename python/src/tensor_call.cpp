#include "tensor_call.hpp"

#include <algorithm>
#include <warptune/error.hpp>

#include "interpreter.hpp"
#include "values.hpp"

namespace warptune::python {
namespace {

bool is_to_be_made(const TensorSpec& tensor, nb::handle given) {
  return tensor.output && !tensor.optional && given.is_none();
}

}  // namespace

void arrange(const TensorSpecs& tensors, nb::handle positional, std::span<const nb::handle> named,
             Arranged& arranged) {
  const auto given = nb::borrow<nb::tuple>(positional);
  const auto is_named = [&](std::size_t index) { return index < named.size() && named[index].is_valid(); };
  std::size_t inputs = 0;
  bool has_output = false;
  bool has_early_output = false;
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const TensorSpec& tensor = tensors[index].second;
    if (is_named(index)) continue;
    has_early_output |= has_output && !tensor.output && !tensor.optional;
    has_output |= tensor.output;
    inputs += tensor.output ? 0 : 1;
  }
  std::size_t count = 0;
  if (has_early_output) {
    for (const nb::handle each : given) count += is_memory(each) ? 1 : 0;
  }
  const bool skips_outputs = has_early_output && count <= inputs;
  for (std::size_t index = 0; index < tensors.size(); ++index)
    arranged.values.push_back(is_named(index) ? named[index] : nb::none());
  std::size_t next = 0;
  for (const nb::handle each : given) {
    while (next < tensors.size() && (is_named(next) || (skips_outputs && tensors[next].second.output)))
      ++next;
    if (next < tensors.size() && is_memory(each)) {
      arranged.values[next++] = each;
    } else {
      arranged.values.push_back(each);
    }
  }
}

std::size_t OutputMakers::ByWords::operator()(std::span<const std::int64_t> key) const {
  std::size_t hash = 0;
  for (const std::int64_t word : key) hash = (hash * 1'000'003) + static_cast<std::size_t>(word);
  return hash;
}

/// All that the outputs' shapes and places can depend on.
void OutputMakers::describe_inputs(const Arguments& arguments, const FrameworkTensor& like, Key& key) {
  key.push_back(reinterpret_cast<std::intptr_t>(like.producer));
  key.push_back(like.is_on_gpu() ? like.layout.device.device_id : -1);
  for (const Argument& argument : arguments.values()) {
    const Memory& memory = argument.memory;
    key.push_back((argument.rank * 0x10000) + (static_cast<int>(argument.kind) * 0x100) +
                  static_cast<int>(memory.type));
    if (argument.rank < 0)
      key.push_back(static_cast<std::int64_t>(is_floating(argument.type) ? 0 : argument.bits + memory.bytes));
    for (int axis = 0; axis < argument.rank; ++axis) key.push_back(argument.shape[axis]);
    if (argument.kind == Argument::Kind::object)
      key.insert(key.end(), static_cast<const char*>(memory.data),
                 static_cast<const char*>(memory.data) + memory.bytes);
  }
  for (const Hint& hint : arguments.hints()) {
    key.insert(key.end(), hint.name.begin(), hint.name.end());
    key.push_back(is_floating(hint.value.type) ? 0 : static_cast<std::int64_t>(hint.value.bits));
  }
}

void OutputMakers::make_missing(const Kernel& kernel, const Stream& stream, Arranged& arranged,
                                Arguments& arguments) {
  const TensorSpecs& tensors = kernel.tensors();
  const FrameworkTensor* like = arguments.leading();
  if (like == nullptr) return;
  Key key;
  describe_inputs(arguments, *like, key);
  auto known = known_.find(std::span(key.data(), key.size()));
  if (known == known_.end()) {
    Makers makers;
    const Call call{.stream = stream, .arguments = arguments.values(), .hints = arguments.hints()};
    for (const OutputShape& output : in_library([&] { return kernel.outputs(call); })) {
      nb::list shape;
      for (const std::int64_t extent : output.shape) shape.append(extent);
      makers.push_back(
          {static_cast<std::size_t>(std::ranges::find(tensors, output.name, &TensorSpecs::value_type::first) -
                                    tensors.begin()),
           like->framework().attr("maker")(arguments.leading_object(), nb::tuple(shape),
                                           to_text(to_string(output.type)))});
    }
    constexpr std::size_t most_kept = 4096;
    if (known_.size() == most_kept) known_.clear();
    known = known_.emplace(std::vector(key.begin(), key.end()), std::move(makers)).first;
  }
  // A copy, since making a tensor lets other threads run.
  for (const Maker& maker : Makers(known->second)) {
    arranged.values[maker.position] = arranged.made.emplace_back(maker.make());
    arguments.replace(maker.position, arranged.made.back());
  }
}

bool lacks_outputs(const TensorSpecs& tensors, const Arranged& arranged) {
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (is_to_be_made(tensors[index].second, arranged.values[index])) return true;
  }
  return false;
}

void mark_written(const TensorSpecs& tensors, const Arranged& arranged) {
  static const nb::handle mark = imported("_tensors", "mark_written").release();
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    const nb::handle tensor = arranged.values[index];
    const auto is_it = [&](const nb::object& made) { return made.is(tensor); };
    if (tensors[index].second.is_written() && !tensor.is_none() && std::ranges::none_of(arranged.made, is_it))
      mark(tensor);
  }
}

nb::object outputs_of(const TensorSpecs& tensors, const Arranged& arranged) {
  const auto is_output = [](const auto& each) { return each.second.output; };
  const auto count = std::ranges::count_if(tensors, is_output);
  if (count == 0) return nb::none();
  if (count == 1)
    return nb::borrow(arranged.values[std::ranges::find_if(tensors, is_output) - tensors.begin()]);
  nb::list outputs;
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    if (is_output(tensors[index])) outputs.append(arranged.values[index]);
  }
  return nb::tuple(outputs);
}

}  // namespace warptune::python
