#pragma once

#include <deque>
#include <string>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/function_ref.hpp>
#include <warptune/signature.hpp>
#include "call/argument_parts.hpp"

namespace warptune {

/// A copy of a call's arguments and hints that borrows nothing but device memory.
class OwnedCall {
 public:
  /// Every pointer, also in a struct or a tensor map, is passed through `redirect`.
  OwnedCall(const Call& call, const Signature& interface, FunctionRef<void*(const void*)> redirect);
  OwnedCall(const OwnedCall&) = delete;
  OwnedCall& operator=(const OwnedCall&) = delete;
  ~OwnedCall() = default;

  [[nodiscard]] Call on(Stream stream, GridRef grid = {}) const {
    return {.stream = stream, .grid = grid, .arguments = arguments_, .hints = hints_};
  }

 private:
  std::deque<Layout> layouts_;
  std::vector<Argument> arguments_;
  std::vector<Hint> hints_;
  // What those point to. A deque does not move its elements.
  std::deque<std::string> bytes_;
  std::deque<InPlace> in_place_;
  std::deque<TensorMap> maps_;
  std::deque<Workspace> workspaces_;
};

}  // namespace warptune
