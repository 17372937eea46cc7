#pragma once

#include <atomic>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <warptune/argument.hpp>
#include <warptune/device.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// Where an argument is going: what its checks and their messages need.
struct PackSite {
  std::string_view kernel;
  /// The argument's place in the call, from 1.
  std::size_t position = 0;
  /// Null if memory may be anywhere.
  const DeviceInfo* device = nullptr;
  /// Remembers the last host struct that matched, so that a launch does not compare its fields again.
  std::atomic<const void*>* matched_layout = nullptr;
};

/// Whether it is an `InPlace` around a handle, such as a surface's, which the kernel takes as a number.
inline bool is_handle(const Parameter& parameter, const Argument& argument) {
  return argument.kind == Argument::Kind::memory && argument.details != nullptr &&
         argument.memory.location == Memory::Location::unknown && parameter.kind == Parameter::Kind::scalar &&
         parameter.scalar == dtype::u64;
}

/// Gives the parameters their offsets, and the signature its size.
void place_parameters(Signature& signature);

/// From an `ExternalCompiler`'s parameters, which say only what they are.
Signature completed_signature(std::string name, std::vector<Parameter> parameters);

/// Converts `argument` to the parameter's type and writes it to `to`, or throws an ArgumentError.
void pack_argument(const Parameter& parameter, const Argument& argument, std::byte* to, const PackSite& site);

/// The same for a launcher's tensor. Memory of no shape has one axis, and of no type holds bytes.
void pack_tensor(const Parameter& parameter, const Argument& argument, std::byte* to, const PackSite& site);

/// Throws if the memory is known to belong to another device.
void check_location(const Parameter& parameter, const Memory& memory, const PackSite& site);

/// Throws "<kernel>: argument <position> (<declaration>) <problem>".
[[noreturn]] void refuse_argument(const Parameter& parameter, const PackSite& site,
                                  const std::string& problem);

[[noreturn]] void refuse_count(std::string_view kernel, std::span<const Parameter> parameters,
                               std::size_t given);

}  // namespace warptune
