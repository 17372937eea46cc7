#pragma once

#include <warptune/dtype.hpp>

namespace warptune {

/// `opaque` for a type that we lack. A complex number gives the type of its parts.
dtype from_dlpack(int code, int bits);
/// DLPack's code for the type, whose bits are `bits_of` it.
int dlpack_code(dtype type);

}  // namespace warptune
