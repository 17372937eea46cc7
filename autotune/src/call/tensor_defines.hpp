// The defines that a call's tensors set.
#pragma once

#include <warptune/call.hpp>

#include "options/definition.hpp"

namespace warptune {

/// The types in which the call differs from the kernel's own defines. Allocates nothing if there are none.
Config types_set_by(const Call& call, const Definition& definition);
/// The same for the defines that choose between strides.
Config layouts_set_by(const Call& call, const Definition& definition);

/// Whether a tensor may set this define.
bool is_set_by_tensors(const Options& options, const std::string& define);

/// Whether any argument is a tensor, and not only memory.
bool has_shapes(const Call& call);

/// The argument that stands for the declared tensor of this number, or null if the call has too few.
const Argument* tensor_argument(const Call& call, std::size_t index);

}  // namespace warptune
