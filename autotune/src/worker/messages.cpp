#include "worker/messages.hpp"

#include <sys/mman.h>

#include "binary/binary_json.hpp"
#include "options/option_table.hpp"
#include "system/descriptor.hpp"
#include "system/environment.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace warptune {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Grid, x, y, z)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, grid, shared_bytes, cluster, cooperative, pdl)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VariableWrite, symbol, bytes)

// Both ends are the same build, so a plain struct can travel as its bytes.
void to_json(json& out, const Trial::MapPatch& patch) {
  out = std::string(reinterpret_cast<const char*>(&patch), sizeof patch);
}
void from_json(const json& in, Trial::MapPatch& patch) {
  in.get<std::string>().copy(reinterpret_cast<char*>(&patch), sizeof patch);
}

void to_json(json& out, const Trial::Step& step) {
  const Binary& binary = *step.binary;
  const Binary loadable{.signature = binary.signature,
                        .symbol = binary.symbol,
                        .arch = binary.arch,
                        .image = binary.image,
                        .ptx = environment().pose_as.empty() ? "" : binary.ptx,
                        .cuda_version = binary.cuda_version,
                        .variables = binary.variables,
                        .host_image = binary.host_image,
                        .kernels = binary.kernels};
  out =
      json::array({loadable, step.launch, step.block, step.packed, step.pointers, step.maps, step.variables});
}
void from_json(const json& in, Trial::Step& step) {
  step.binary = std::make_shared<Binary>(in.at(0).get<Binary>());
  in.at(1).get_to(step.launch);
  in.at(2).get_to(step.block);
  in.at(3).get_to(step.packed);
  in.at(4).get_to(step.pointers);
  in.at(5).get_to(step.maps);
  in.at(6).get_to(step.variables);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial::Scratch, placeholder, bytes, zeroed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Trial, steps, workspaces)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint::Region, name, address, bytes, writable, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint::Output, name, address, bytes, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint::Input, address, bytes, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Footprint, regions, outputs, inputs)
void to_json(json& out, const Agreement& agreement) {
  out = {{"narrowest_input", agreement.narrowest_input}, {"sizes", agreement.sizes}};
  for_each_option<Tolerance>([&](const auto& row) { out[row.name] = agreement.tolerance.*row.member; });
}
void from_json(const json& in, Agreement& agreement) {
  in.at("narrowest_input").get_to(agreement.narrowest_input);
  in.at("sizes").get_to(agreement.sizes);
  for_each_option<Tolerance>(
      [&](const auto& row) { in.at(row.name).get_to(agreement.tolerance.*row.member); });
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Runner::Settings, check, agreement, clear_l2)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerRequest, kind, device, footprint, has_expected, settings,
                                   has_compare, id, trial, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Membership, group, differences)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Unwritten, output, values, zeros)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Admission, rejected, detail, is_transient, membership, coverage,
                                   is_conclusive, rough_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Question, output, type)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerReply, fault, error, is_out_of_memory, admission, times, watts,
                                   question)

std::string encode(const WorkerRequest& request) { return to_bytes(request); }

std::string encode(const WorkerReply& reply) { return to_bytes(reply); }

std::string encode(const Match& match) { return to_bytes(json::array({match.agrees, match.reason})); }

Match decode_match(std::string_view bytes) {
  const json in = json::from_msgpack(bytes);
  return {in.at(0).get<bool>(), in.at(1).get<std::string>()};
}

WorkerRequest decode_worker_request(std::string_view bytes) { return json::from_msgpack(bytes); }

WorkerReply decode_worker_reply(std::string_view bytes) { return json::from_msgpack(bytes); }

MappedFile::MappedFile(int descriptor, std::size_t bytes) : bytes_(bytes) {
  if (bytes == 0) return;
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, descriptor, 0);
  if (address == MAP_FAILED)
    throw OutOfMemoryError("there is no room to hand the arguments to the worker: " + errno_text());
  data_ = static_cast<std::byte*>(address);
}

MappedFile::~MappedFile() {
  if (data_ != nullptr) munmap(data_, bytes_);
}

std::size_t data_bytes(const Footprint& footprint, bool has_expected) {
  std::size_t total = 0;
  for (const Footprint::Region& region : footprint.regions) total += region.bytes;
  for (const Footprint::Output& output : footprint.outputs) total += has_expected ? output.bytes : 0;
  return total;
}

}  // namespace warptune
