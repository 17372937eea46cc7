#pragma once

#include <string>
#include <warptune/npy.hpp>
#include <warptune/spec.hpp>

#include "expression/scope.hpp"

namespace warptune {

/// The content of the buffer behind `pointer`, as its spec describes it. `path` seeds the random values.
HostArray make_buffer_data(const ArgumentSpec& spec, const Parameter& pointer, const std::string& path,
                           const Scope& scope);

/// The type and the bytes that it would have. The spec must give a size.
std::pair<dtype, std::size_t> measure_buffer(const ArgumentSpec& spec, const Parameter& pointer,
                                             const std::string& path, const Scope& scope);

/// Memory that is not there: its address is aligned, and far from that of any other `path`.
Memory outline_of_buffer(Device device, const std::string& path, dtype type, std::size_t bytes);

}  // namespace warptune
