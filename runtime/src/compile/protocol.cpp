#include "compile/protocol.hpp"

#include <array>
#include <utility>

#include "binary/binary_json.hpp"

namespace warptune {
namespace {

// MessagePack is read a byte at a time, which took a third of a warm start. So what is long, the code and the
// hundreds of dependencies, follows it as plain fields, each with its size in front.
void put_field(std::string& bytes, std::string_view field) {
  const auto size = static_cast<std::uint32_t>(field.size());
  bytes.append(reinterpret_cast<const char*>(&size), sizeof size).append(field);
}

std::string_view take_field(std::string_view& bytes) {
  std::uint32_t size = 0;
  bytes.copy(reinterpret_cast<char*>(&size), sizeof size);
  const std::string_view field = bytes.substr(sizeof size, size);
  bytes = bytes.substr(sizeof size + size);
  return field;
}

void put_dependencies(std::string& bytes, const std::vector<Dependency>& dependencies) {
  for (const Dependency& each : dependencies) {
    for (const std::string* field : {&each.path, &each.digest, &each.stamp}) put_field(bytes, *field);
  }
}

std::vector<Dependency> take_dependencies(std::string_view bytes) {
  std::vector<Dependency> dependencies;
  while (!bytes.empty()) {
    Dependency& each = dependencies.emplace_back();
    for (std::string* field : {&each.path, &each.digest, &each.stamp}) *field = take_field(bytes);
  }
  return dependencies;
}

constexpr std::array code_fields{&Binary::image, &Binary::ptx, &Binary::host_image};

}  // namespace

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Define, head, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CacheSettings, folder, layers, limit_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HeaderFacts, tested, covered, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileRequest, source, path, headers, defines, name, arch, cpu,
                                   include_dirs, flags, max_registers, block_threads, keep_ir, line_info,
                                   signature_only, is_launcher, shares_variables, cuda, resources, compiler,
                                   tool, tool_identity, cache, toolchain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CompileResponse, error, error_is_lasting, has_signature, binary)

std::string encode(const CompileRequest& request) { return to_bytes(request); }

std::string encode(CompileResponse response) {
  std::string bytes;
  for (const auto field : code_fields) put_field(bytes, std::exchange(response.binary.*field, {}));
  put_field(bytes, to_bytes(response));
  put_dependencies(bytes, response.dependencies);
  return bytes;
}

std::string encode(const HeaderFacts& facts) {
  std::string bytes;
  put_field(bytes, to_bytes(facts));
  put_dependencies(bytes, facts.dependencies);
  return bytes;
}

CompileRequest decode_request(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

CompileResponse decode_response(std::string_view bytes) {
  std::array<std::string_view, code_fields.size()> code;
  for (std::string_view& each : code) each = take_field(bytes);
  CompileResponse response = nlohmann::json::from_msgpack(take_field(bytes));
  for (std::size_t index = 0; index < code.size(); ++index) response.binary.*code_fields[index] = code[index];
  response.dependencies = take_dependencies(bytes);
  return response;
}

HeaderFacts decode_header_facts(std::string_view bytes) {
  HeaderFacts facts = nlohmann::json::from_msgpack(take_field(bytes));
  facts.dependencies = take_dependencies(bytes);
  return facts;
}

}  // namespace warptune
