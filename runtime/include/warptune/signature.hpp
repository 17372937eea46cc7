#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>
#include <warptune/argument.hpp>
#include <warptune/dtype.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// A kernel's parameter, or a field of one.
struct Parameter {
  enum class Kind : std::uint8_t {
    scalar,
    pointer,
    /// A struct, a union or an array. An array's `fields` hold its first element.
    record,
    array,
    tensor_map,
    /// Only the size is known, as for ready-made PTX.
    unknown,
  };

  std::string name;
  /// As C++ spells it, such as "const float *".
  std::string type;
  Kind kind = Kind::unknown;
  /// From the start of the packed buffer, or of the enclosing struct.
  std::size_t offset = 0;
  std::size_t size = 0;
  std::size_t alignment = 1;
  /// A scalar's type. For a pointer, the one scalar type that its target is made of (`float4` is `f32`).
  dtype scalar = dtype::opaque;
  /// A pointer's target. The size is 0 for `void` and for incomplete types.
  std::size_t target_size = 0;
  std::size_t target_alignment = 1;
  bool target_is_const = false;
  /// The target holds pointers that are not to const, so the kernel can write to memory beyond it.
  bool target_leads_on = false;
  std::vector<Parameter> fields;
  /// Of a tensor map that is declared for a tile, and else 0. Its box is as wide as the swizzle.
  int box_rows = 0;
  int swizzle_bytes = 0;
  /// A launcher's `DLTensor*` or `TensorView`. It counts as a pointer, whose type and shape are packed after
  /// it.
  bool is_tensor = false;
  /// From an `ExternalCompiler`: a tensor map's whole box, outermost axis first, with `swizzle_bytes`.
  std::vector<int> box{};
  /// From an `ExternalCompiler`: a pointer that the library fills, with this many bytes for each block of the
  /// grid.
  bool is_scratch = false;
  std::size_t scratch_bytes = 0;

  /// Such as "const float *a".
  [[nodiscard]] WARPTUNE_API std::string declaration() const;
};

/// What a kernel takes. The packed buffer holds each parameter at its natural alignment and ends with the
/// last.
struct WARPTUNE_API Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::size_t size = 0;

  /// Checks the arguments against the parameters, and writes them to `buffer`. Allocates nothing.
  template <class... Args>
  void pack(std::span<std::byte> buffer, Args&&... args) const {
    const std::array<Argument, sizeof...(Args)> arguments{Argument(args)...};
    pack_list(buffer, arguments);
  }
  void pack_list(std::span<std::byte> buffer, std::span<const Argument> arguments) const;
};

}  // namespace warptune
