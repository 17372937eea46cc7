#pragma once

#include "device/backend.hpp"

namespace warptune::cuda {

// Each CUDA context has one Backend, made when it is first met.

Backend& primary_backend(int ordinal);

/// Takes no lock once the stream's context is known.
Backend& backend_of_stream(NativeStream stream);

}  // namespace warptune::cuda
