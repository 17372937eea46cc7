#include "device/packing.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <warptune/error.hpp>

#include <algorithm>
#include <array>
#include "device/complex.hpp"
#include "device/struct_check.hpp"

namespace warptune {
namespace {

__extension__ using Wide = __int128;

const char* describe(const Argument& argument) {
  switch (argument.kind) {
    case Argument::Kind::scalar: return "a number";
    case Argument::Kind::memory: return "memory";
    case Argument::Kind::object: return is_complex(argument) ? "a complex number" : "a struct";
    case Argument::Kind::tensor_map: return "a TensorMap";
    default: return "a Workspace";
  }
}

[[noreturn]] void refuse_kind(const Parameter& parameter, const Argument& argument, const PackSite& site,
                              const char* wanted) {
  refuse_argument(parameter, site, fmt::format("takes {}, but was given {}", wanted, describe(argument)));
}

/// A constant size lets the compiler move the value in one instruction.
void store_bits(std::byte* to, std::uint64_t bits, std::size_t size) {
  switch (size) {
    case 1: std::memcpy(to, &bits, 1); break;
    case 2: std::memcpy(to, &bits, 2); break;
    case 4: std::memcpy(to, &bits, 4); break;
    default: std::memcpy(to, &bits, 8);
  }
}

// Scalars

Wide integer_value(const Argument& argument) {
  return is_signed_integer(argument.type) ? Wide{static_cast<std::int64_t>(argument.bits)}
                                          : Wide{argument.bits};
}

bool fits(Wide value, dtype type) {
  if (type == dtype::boolean) return value == 0 || value == 1;
  const Wide count = Wide{1} << (8 * size_of(type));
  return is_signed_integer(type) ? value >= -count / 2 && value < count / 2 : value >= 0 && value < count;
}

[[noreturn]] void refuse_value(const Parameter& parameter, const Argument& argument, const PackSite& site) {
  const double real = load_number(argument.type, &argument.bits);
  const char* advice = "int64_t";
  if (is_floating(parameter.scalar) || real != std::trunc(real) || real < -0x1p63 || real > 0x1p64) {
    advice = parameter.scalar != dtype::f32 && !(std::fabs(real) > 0x1p127) ? "float" : "double";
  } else if (real >= 0x1p63) {
    advice = "uint64_t";
  } else if (real < 0 && real >= -0x1p31 && !is_signed_integer(parameter.scalar)) {
    advice = "int";
  }
  const std::string value =
      is_floating(argument.type) ? fmt::format("{}", real) : fmt::format("{}", integer_value(argument));
  refuse_argument(parameter, site, fmt::format("cannot hold {}; declare it as {}", value, advice));
}

void convert_scalar(const Parameter& parameter, const Argument& argument, std::byte* to,
                    const PackSite& site) {
  if (is_floating(parameter.scalar)) {
    const double value = load_number(argument.type, &argument.bits);
    store_number(parameter.scalar, value, to);
    if (std::isfinite(value) && !std::isfinite(load_number(parameter.scalar, to)))
      refuse_value(parameter, argument, site);
    return;
  }
  Wide value = 0;
  if (is_floating(argument.type)) {
    const double real = load_number(argument.type, &argument.bits);
    if (real != std::trunc(real) || std::fabs(real) > 0x1p64) refuse_value(parameter, argument, site);
    value = static_cast<Wide>(real);
  } else {
    value = integer_value(argument);
  }
  if (!fits(value, parameter.scalar)) refuse_value(parameter, argument, site);
  store_bits(to, static_cast<std::uint64_t>(value), parameter.size);
}

// Pointers

/// A `char` or a `std::byte` may look at any memory. The other types of one byte are usually numbers.
bool points_to_raw_bytes(const Parameter& parameter) {
  const auto has = [&](const char* word) { return parameter.type.find(word) != std::string::npos; };
  return has("byte") || (has("char ") && !has("signed") && !has("uchar"));
}

/// `int4*` and `uint2*` are the usual ways to ask for wide loads of any type.
bool points_to_wide_words(const Parameter& parameter) {
  const std::string_view type = parameter.type;
  const std::string_view target = type.substr(type.starts_with("const ") ? 6 : 0);
  return std::ranges::any_of(std::array{"int4 ", "uint4 ", "int2 ", "uint2 ", "longlong2 ", "ulonglong2 "},
                             [&](const char* name) { return target.starts_with(name); });
}

bool elements_match(const Parameter& parameter, const Memory& memory) {
  if (memory.element_bytes == 0 || parameter.target_size == 0 || points_to_wide_words(parameter)) return true;
  if (parameter.scalar == dtype::i8 || parameter.scalar == dtype::u8)
    return size_of(memory.type) <= 1 || points_to_raw_bytes(parameter);
  if (memory.type != dtype::opaque) return memory.type == parameter.scalar;
  // A host struct stands for the device's struct of its size, or for several of a scalar, as float4 does.
  const bool to_scalar = parameter.target_size == size_of(parameter.scalar);
  return to_scalar ? memory.element_bytes % parameter.target_size == 0
                   : memory.element_bytes == parameter.target_size;
}

void pack_pointer(const Parameter& parameter, const Memory& memory, std::byte* to, const PackSite& site) {
  if (!elements_match(parameter, memory)) {
    refuse_argument(parameter, site,
                    memory.type != dtype::opaque
                        ? fmt::format("cannot point to {} values", cuda_name(memory.type))
                        : fmt::format("points to elements of {} bytes, but those given have {}",
                                      parameter.target_size, memory.element_bytes));
  }
  if (memory.read_only && !parameter.target_is_const && parameter.kind == Parameter::Kind::pointer) {
    refuse_argument(parameter, site, "was given const memory; declare it as a pointer to const");
  }
  check_location(parameter, memory, site);
  const auto address = reinterpret_cast<std::uintptr_t>(memory.data);
  if ((address & (parameter.target_alignment - 1)) != 0) {
    refuse_argument(
        parameter, site,
        fmt::format("must be aligned to {} bytes, but is at {:#x}", parameter.target_alignment, address));
  }
  store_bits(to, address, sizeof address);
}

// Structs

void convert_complex(const Parameter& parameter, const Argument& argument, std::byte* to,
                     const PackSite& site) {
  const auto* const parts = static_cast<const std::byte*>(argument.memory.data);
  Parameter declared = parameter;
  declared.scalar = complex_part(parameter);
  for (const std::size_t part : {0U, 1U}) {
    convert_scalar(declared, Argument::scalar(argument.type, parts + (part * size_of(argument.type))),
                   to + (part * size_of(declared.scalar)), site);
  }
}

void pack_object(const Parameter& parameter, const Argument& argument, std::byte* to, const PackSite& site) {
  if (has_other_precision(argument, parameter)) {
    convert_complex(parameter, argument, to, site);
    return;
  }
  if (is_complex(argument) && parameter.kind == Parameter::Kind::record && !takes_complex(parameter))
    refuse_kind(parameter, argument, site, "a struct");
  const bool is_known = site.matched_layout != nullptr && site.matched_layout->load() == argument.details;
  if (argument.details != nullptr && parameter.kind == Parameter::Kind::record && !is_known) {
    const std::string problem =
        compare_struct(*static_cast<const detail::HostField*>(argument.details), parameter);
    if (!problem.empty()) refuse_argument(parameter, site, "differs from the host's struct: " + problem);
    if (site.matched_layout != nullptr) site.matched_layout->store(argument.details);
  }
  if (argument.memory.bytes != parameter.size) {
    refuse_argument(
        parameter, site,
        fmt::format("has {} bytes, but the struct given has {}", parameter.size, argument.memory.bytes));
  }
  std::memcpy(to, argument.memory.data, parameter.size);
}

/// With only a size to go by, nothing can be converted.
void pack_unknown(const Parameter& parameter, const Argument& argument, std::byte* to, const PackSite& site) {
  if (argument.kind == Argument::Kind::object) {
    pack_object(parameter, argument, to, site);
    return;
  }
  const bool is_scalar = argument.kind == Argument::Kind::scalar;
  const std::size_t size = is_scalar ? size_of(argument.type) : sizeof(void*);
  if (size != parameter.size) {
    refuse_argument(
        parameter, site,
        fmt::format("has {} bytes, but was given {} of {}; pass the exact type, or give .signature",
                    parameter.size, describe(argument), size));
  }
  if (is_scalar) {
    store_bits(to, argument.bits, size);
  } else {
    pack_pointer(parameter, argument.memory, to, site);
  }
}

}  // namespace

void check_location(const Parameter& parameter, const Memory& memory, const PackSite& site) {
  if (site.device == nullptr || memory.location == Memory::Location::unknown) return;
  const bool on_cpu = memory.location == Memory::Location::cpu;
  const bool for_cpu = site.device->kind == DeviceKind::cpu;
  if (on_cpu == for_cpu && (on_cpu || static_cast<int>(memory.ordinal) == site.device->ordinal)) return;
  refuse_argument(parameter, site,
                  fmt::format("is in the memory of {}, but the launch is on {}; {}",
                              on_cpu ? "the CPU" : fmt::format("cuda:{}", memory.ordinal),
                              for_cpu ? "the CPU" : fmt::format("cuda:{}", site.device->ordinal),
                              on_cpu || for_cpu ? "copy it to that device"
                                                : "with peer access enabled, pass it as a Span"));
}

void pack_argument(const Parameter& parameter, const Argument& argument, std::byte* to,
                   const PackSite& site) {
  if (argument.kind > Argument::Kind::object) refuse_kind(parameter, argument, site, "a plain value");
  switch (parameter.kind) {
    case Parameter::Kind::scalar:
      if (is_handle(parameter, argument)) {
        store_bits(to, reinterpret_cast<std::uintptr_t>(argument.memory.data), parameter.size);
      } else if (argument.kind != Argument::Kind::scalar) {
        refuse_kind(parameter, argument, site, "a number");
      } else if (argument.type == parameter.scalar) {
        store_bits(to, argument.bits, parameter.size);
      } else {
        convert_scalar(parameter, argument, to, site);
      }
      break;
    case Parameter::Kind::pointer:
      if (parameter.is_tensor) {
        pack_tensor(parameter, argument, to, site);
      } else if (argument.kind == Argument::Kind::memory) {
        pack_pointer(parameter, argument.memory, to, site);
      } else if (argument.may_be_address) {
        store_bits(to, argument.bits, sizeof(void*));
      } else {
        refuse_kind(parameter, argument, site, "memory");
      }
      break;
    case Parameter::Kind::unknown: pack_unknown(parameter, argument, to, site); break;
    default:
      if (argument.kind != Argument::Kind::object) {
        refuse_kind(parameter, argument, site,
                    parameter.kind == Parameter::Kind::tensor_map ? "a TensorMap" : "a struct");
      }
      pack_object(parameter, argument, to, site);
  }
}

void refuse_argument(const Parameter& parameter, const PackSite& site, const std::string& problem) {
  const std::string place = site.position != 0
                                ? fmt::format("argument {} ({})", site.position, parameter.declaration())
                                : parameter.declaration();
  throw ArgumentError(fmt::format("{}: {} {}", site.kernel, place, problem));
}

void refuse_count(std::string_view kernel, std::span<const Parameter> parameters, std::size_t given) {
  std::string list;
  for (const Parameter& parameter : parameters) list += (list.empty() ? "" : ", ") + parameter.declaration();
  throw ArgumentError(fmt::format("{}: takes {} argument{} ({}), but was given {}", kernel, parameters.size(),
                                  parameters.size() == 1 ? "" : "s", list, given));
}

std::string Parameter::declaration() const {
  return type + (type.empty() || type.ends_with('*') ? "" : " ") + name;
}

void Signature::pack_list(std::span<std::byte> buffer, std::span<const Argument> arguments) const {
  if (arguments.size() != parameters.size()) refuse_count(name, parameters, arguments.size());
  if (buffer.size() < size) {
    throw ArgumentError(
        fmt::format("{}: the arguments take {} bytes, but the buffer has {}", name, size, buffer.size()));
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    pack_argument(parameters[index], arguments[index], buffer.data() + parameters[index].offset,
                  {.kernel = name, .position = index + 1});
  }
}

}  // namespace warptune
