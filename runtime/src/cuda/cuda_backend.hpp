#pragma once

#include <memory>

#include "cuda/scope.hpp"
#include "device/backend.hpp"

namespace warptune::cuda {

std::unique_ptr<Backend> make_backend(const Context& context);

}  // namespace warptune::cuda
