#include "compile/protocol.hpp"

#include "binary/binary_json.hpp"

namespace warptune {

// There are hundreds, so they are one string, which reads several times as fast as a list of objects.
void to_json(nlohmann::json& out, const std::vector<Dependency>& dependencies) {
  std::string all;
  for (const Dependency& each : dependencies) {
    for (const std::string* field : {&each.path, &each.digest, &each.stamp})
      all.append(*field).push_back('\0');
  }
  out = std::move(all);
}
void from_json(const nlohmann::json& in, std::vector<Dependency>& dependencies) {
  const auto& all = in.get_ref<const std::string&>();
  for (std::size_t at = 0; at < all.size();) {
    Dependency& each = dependencies.emplace_back();
    for (std::string* field : {&each.path, &each.digest, &each.stamp}) {
      *field = all.substr(at, all.find('\0', at) - at);
      at += field->size() + 1;
    }
  }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Define, head, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CacheSettings, folder, layers, limit_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HeaderFacts, dependencies, tested, covered, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileRequest, source, path, headers, defines, name, arch, cpu,
                                   include_dirs, flags, max_registers, block_threads, keep_ir, line_info,
                                   signature_only, is_launcher, shares_variables, cuda, resources, compiler,
                                   tool, tool_identity, cache, toolchain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileResponse, error, error_is_lasting, has_signature, binary,
                                   dependencies)

std::string encode(const CompileRequest& request) { return to_bytes(request); }

std::string encode(const CompileResponse& response) { return to_bytes(response); }

std::string encode(const HeaderFacts& facts) { return to_bytes(facts); }

CompileRequest decode_request(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

CompileResponse decode_response(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

HeaderFacts decode_header_facts(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

}  // namespace warptune
