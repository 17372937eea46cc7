#include "compile/protocol.hpp"

#include "compile/binary_json.hpp"

namespace warptune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dependency, path, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileRequest, source, path, defines, name, arch, cpu, include_dirs,
                                   flags, max_registers, block_threads, keep_ir, signature_only, cuda,
                                   resources, cache, toolchain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileResponse, error, error_is_lasting, has_signature, binary,
                                   dependencies)

std::string encode(const CompileRequest& request) { return to_bytes(request); }

std::string encode(const CompileResponse& response) { return to_bytes(response); }

CompileRequest decode_request(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

CompileResponse decode_response(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

}  // namespace warptune
