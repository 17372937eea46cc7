#pragma once

#include <memory>

#include "backend.hpp"
#include "cuda/scope.hpp"

namespace warptune::cuda {

std::unique_ptr<Backend> make_backend(const Context& context);

}  // namespace warptune::cuda
