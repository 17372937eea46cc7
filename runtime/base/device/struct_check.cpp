#include "device/struct_check.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace warptune {
namespace {

/// The field's own type, or an array's elements'.
const Parameter& innermost(const Parameter& field) {
  return field.kind == Parameter::Kind::array ? innermost(field.fields.front()) : field;
}

bool types_agree(const detail::HostField& host, const Parameter& device) {
  const Parameter& element = innermost(device);
  if (host.is_pointer != (element.kind == Parameter::Kind::pointer) || host.size != device.size) return false;
  // A void* or a struct that is not adapted says nothing more.
  if (host.type == dtype::opaque) return host.is_pointer || element.kind != Parameter::Kind::scalar;
  return host.type == element.scalar || (host.is_pointer && element.target_size == 0);
}

std::string host_type(const detail::HostField& field) {
  const std::string name(field.type == dtype::opaque && !field.is_pointer ? "a struct"
                                                                          : cuda_name(field.type));
  return fmt::format("{}{} of {} bytes", name, field.is_pointer ? " *" : "", field.size);
}

std::string compare_field(const detail::HostField& host, const Parameter& device) {
  if (host.name != device.name) return fmt::format("{} is named {} on the host", device.name, host.name);
  if (host.fields != nullptr && device.kind == Parameter::Kind::record) {
    if (const std::string inner = compare_struct(host, device); !inner.empty())
      return device.name + "." + inner;
  }
  if (!types_agree(host, device)) {
    return fmt::format("{} is {} on the device, but {} on the host", device.name, device.type,
                       host_type(host));
  }
  if (host.offset != device.offset) {
    return fmt::format("{} is at offset {} on the device, but {} on the host", device.name, device.offset,
                       host.offset);
  }
  return {};
}

}  // namespace

std::string compare_struct(const detail::HostField& host, const Parameter& device) {
  const std::size_t shared = std::min(host.field_count, device.fields.size());
  for (std::size_t index = 0; index < shared; ++index) {
    if (std::string problem = compare_field(host.fields[index], device.fields[index]); !problem.empty())
      return problem;
  }
  if (device.fields.size() > shared) return device.fields[shared].name + " is missing on the host";
  if (host.field_count > shared) return std::string(host.fields[shared].name) + " is missing on the device";
  return {};
}

}  // namespace warptune
