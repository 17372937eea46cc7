#include "call/owned_call.hpp"

#include "call/argument_parts.hpp"

namespace warptune {

OwnedCall::OwnedCall(const Call& call, const Signature& interface, FunctionRef<void*(const void*)> redirect)
    : arguments_(call.arguments.begin(), call.arguments.end()) {
  const auto own_memory = [&](Argument& argument) {
    argument.memory.data = redirect(argument.memory.data);
    argument.rank = -1;
    if (argument.details == nullptr) return;
    argument.details = &in_place_.emplace_back(
        InPlace{.memory = argument.memory, .reset = static_cast<const InPlace*>(argument.details)->reset});
  };
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    Argument& argument = arguments_[position];
    void* bytes = &argument.bits;
    if (argument.kind == Argument::Kind::memory) {
      const std::optional<Layout> layout =
          interface.parameters[position].is_tensor ? layout_of(argument) : std::nullopt;
      own_memory(argument);
      if (layout) layouts_.emplace_back(*layout).apply(argument);
    } else if (argument.kind == Argument::Kind::tensor_map) {
      TensorMap& map = maps_.emplace_back(*static_cast<const TensorMap*>(argument.details));
      map.memory.memory.data = redirect(map.memory.memory.data);
      argument.details = &map;
    } else if (argument.kind == Argument::Kind::workspace) {
      argument.details = &workspaces_.emplace_back(*static_cast<const Workspace*>(argument.details));
    } else {
      if (argument.kind == Argument::Kind::object) {
        bytes =
            bytes_.emplace_back(static_cast<const char*>(argument.memory.data), argument.memory.bytes).data();
        argument.memory.data = bytes;
      }
      for_each_pointer(interface.parameters[position], 0, {},
                       [&](const Parameter&, std::size_t offset, const std::string&) {
                         redirect_at(static_cast<char*>(bytes) + offset, redirect);
                       });
    }
  }
  for (Hint hint : call.hints) {
    hint.name = bytes_.emplace_back(hint.name);
    if (hint.value.kind == Argument::Kind::memory) own_memory(hint.value);
    hints_.push_back(hint);
  }
}

}  // namespace warptune
