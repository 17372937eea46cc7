#include "call/extents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "device/packing.hpp"
#include "system/suggest.hpp"

namespace warptune {

Extents::Extents(const std::map<std::string, Expression>& declared, const Scope& scope)
    : kernel_(scope.kernel) {
  for (const auto& [path, count] : declared) {
    const std::optional<Place> place = find_place(scope.parameters, path);
    if (!place ||
        (place->part->kind != Parameter::Kind::pointer && place->part->kind != Parameter::Kind::unknown)) {
      throw OptionError(
          fmt::format("{}: an extent is declared for '{}', which is not a pointer parameter{}", kernel_, path,
                      place ? "" : suggest(path, names_of(scope.parameters, &Parameter::name))));
    }
    extents_.push_back({.path = path, .place = *place, .count = BoundExpression(count, scope)});
  }
}

std::size_t Extents::bytes(const Extent& extent, const Call& call) const {
  const Argument& argument = call.arguments[extent.place.position];
  std::size_t element = extent.place.part->target_size;
  if (element == 0 && extent.place.part->kind == Parameter::Kind::unknown)
    element = argument.memory.element_bytes;
  const std::int64_t count = extent.count.integer({.call = &call});
  std::int64_t total = 0;
  if (count < 0 || __builtin_mul_overflow(count, std::max<std::size_t>(element, 1), &total)) {
    throw ArgumentError(fmt::format("{}: {} cannot have {} elements (\"{}\")", kernel_, extent.path, count,
                                    extent.count.expression().text()));
  }
  return static_cast<std::size_t>(total);
}

void Extents::check_each(const Call& call) const {
  for (const Extent& extent : extents_) check(extent, call);
}

void Extents::check(const Extent& extent, const Call& call) const {
  const Argument& argument = call.arguments[extent.place.position];
  const std::size_t needed = bytes(extent, call);
  // A null pointer is how an optional buffer is left out.
  if (argument.kind != Argument::Kind::memory || argument.memory.bytes >= needed ||
      (argument.memory.data == nullptr && argument.memory.location == Memory::Location::unknown)) {
    return;
  }
  refuse_argument(*extent.place.part, {.kernel = kernel_, .position = extent.place.position + 1},
                  fmt::format("needs {} bytes (\"{}\" elements), but the memory given has {}", needed,
                              extent.count.expression().text(), argument.memory.bytes));
}

std::optional<std::size_t> Extents::bytes(const std::string& path, const Call& call) const {
  const auto extent = std::ranges::find(extents_, path, &Extent::path);
  return extent != extents_.end() ? std::optional(bytes(*extent, call)) : std::nullopt;
}

}  // namespace warptune
