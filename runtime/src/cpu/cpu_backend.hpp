#pragma once

#include "device/backend.hpp"

namespace warptune::cpu {

/// Its work is done by the time a call returns, so its streams have nothing to order.
Backend& backend();

}  // namespace warptune::cpu
