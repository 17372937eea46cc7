#pragma once

#include <string>
#include <warptune/argument.hpp>
#include <warptune/signature.hpp>

namespace warptune {

/// The first difference between a host struct's fields and the device's, or nothing if they agree.
std::string compare_struct(const detail::HostField& host, const Parameter& device);

}  // namespace warptune
