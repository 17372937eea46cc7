#pragma once

#include <nlohmann/json.hpp>
#include <warptune/compile.hpp>

namespace warptune {

// Bundles store these fields by name, so a field may be added but never renamed, and enums only extended.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Parameter, name, type, kind, offset, size, alignment, scalar,
                                                target_size, target_alignment, target_is_const,
                                                target_leads_on, fields, box_rows, swizzle_bytes, is_tensor,
                                                box, is_scratch, scratch_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Signature, name, parameters, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Variable, declaration, symbol, kernel_may_write,
                                                address_symbol)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Resources, registers, shared_bytes, stack_bytes, spill_bytes,
                                                serialized_wgmma)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LaunchNeeds, threads, cluster_blocks, cooperative, pdl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Binary, signature, symbol, arch, image, ptx, ir, compiler,
                                                log, resources, cuda_version, variables, dynamic_shared_bytes,
                                                required_block, max_threads, defers_writes, host_image,
                                                kernels, is_external, needs, code)

/// MessagePack, unlike JSON text, carries strings that are not UTF-8: cubins, and sources in any encoding.
inline std::string to_bytes(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(message, bytes);
  return bytes;
}

}  // namespace warptune
