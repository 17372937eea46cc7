#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <cstring>

#include "device/dlpack_types.hpp"
#include "device/launcher_abi.hpp"
#include "device/packing.hpp"

namespace warptune {

void pack_tensor(const Parameter& parameter, const Argument& argument, std::byte* to, const PackSite& site) {
  const Memory& memory = argument.memory;
  if (argument.kind != Argument::Kind::memory) refuse_argument(parameter, site, "takes a tensor");
  if (argument.rank < 0 && memory.bytes == Memory::unknown_size)
    refuse_argument(parameter, site, "needs a shape; pass a Tensor, a Buffer or a Span");
  if (argument.rank > static_cast<int>(Tensor::most_axes))
    refuse_argument(parameter, site, fmt::format("has more than {} axes", Tensor::most_axes));
  if (memory.element_bytes != 0 &&
      (memory.type == dtype::opaque || memory.element_bytes != size_of(memory.type)))
    refuse_argument(parameter, site,
                    "was given structs, vectors or complex numbers; pass a view of their parts");
  const bool is_left_out =
      argument.rank < 0 && memory.data == nullptr && memory.location == Memory::Location::unknown;
  if (is_left_out && !parameter.type.ends_with('*') && parameter.type.find("ptional") == std::string::npos)
    refuse_argument(parameter, site, "cannot be null");
  check_location(parameter, memory, site);

  const dtype type = memory.element_bytes != 0 ? memory.type : dtype::u8;
  const int rank = argument.rank < 0 ? 1 : argument.rank;  // NOLINT(bugprone-signed-char-misuse)
  const bool on_gpu = site.device != nullptr && site.device->kind == DeviceKind::cuda;
  launcher::PackedTensor packed{.data = memory.data,
                                .device_type = on_gpu ? kDLCUDA : kDLCPU,
                                .device_id = on_gpu ? site.device->ordinal : 0,
                                .rank = is_left_out ? -1 : rank,
                                .code = static_cast<unsigned char>(dlpack_code(type)),
                                .bits = static_cast<unsigned char>(bits_of(type)),
                                .lanes = 1,
                                .own_shape = {static_cast<long long>(8 * memory.bytes / bits_of(type))},
                                .own_strides = {1}};
  // Unsigned, since the other axes of an empty tensor may be of any size.
  std::uint64_t dense = 1;
  for (int axis = argument.rank < 0 ? 0 : rank; axis-- > 0;
       dense *= static_cast<std::uint64_t>(argument.shape[axis])) {
    packed.own_shape[axis] = argument.shape[axis];
    packed.own_strides[axis] =
        argument.strides != nullptr ? argument.strides[axis] : static_cast<std::int64_t>(dense);
  }
  std::memcpy(to, &packed, sizeof packed);
}

}  // namespace warptune
