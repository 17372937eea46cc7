#include "records.hpp"

#include <array>

#include <functional>
#include "values.hpp"

namespace warptune::python {
namespace {

using Field = std::pair<const char*, nb::object>;

nb::object make(const char* type, std::initializer_list<Field> fields, const nb::dict& inherited = {}) {
  nb::dict own;
  for (const auto& [name, value] : fields) own[name] = value;
  return imported("_records", type)(**inherited, **own);
}

nb::list texts_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_text(text));
  return list;
}

nb::object record_of(const Resources& used) {
  return make("Resources", {{"registers", nb::cast(used.registers)},
                            {"shared_bytes", nb::cast(used.shared_bytes)},
                            {"stack_bytes", nb::cast(used.stack_bytes)},
                            {"spill_bytes", nb::cast(used.spill_bytes)},
                            {"serialized_wgmma", nb::cast(used.serialized_wgmma)}});
}

nb::dict fields_of(const Outcome& outcome) {
  nb::dict fields;
  fields["key"] = to_python(outcome.key);
  fields["implementation"] = to_text(outcome.implementation);
  fields["config"] = to_python(outcome.config);
  fields["time_us"] = outcome.time_us;
  fields["spread_us"] = outcome.spread_us;
  fields["checked"] = to_text(to_string(outcome.checked));
  fields["contended"] = outcome.contended;
  fields["candidates"] = to_record(outcome.candidates);
  fields["rejected"] = to_record(outcome.rejected);
  fields["default_config"] = to_python(outcome.default_config);
  fields["flops"] = outcome.flops;
  fields["bytes"] = outcome.bytes;
  fields["inconclusive"] = outcome.inconclusive;
  fields["made_up_indices"] = outcome.made_up_indices;
  fields["energy_uj"] = outcome.energy_uj;
  return fields;
}

nb::dict fields_of(const Result& result) {
  nb::dict fields = fields_of(static_cast<const Outcome&>(result));
  fields["origin"] = to_text(to_string(result.origin));
  fields["compiled"] = result.compiled;
  fields["measured"] = result.measured;
  return fields;
}

}  // namespace

nb::object to_record(const Binary& binary) {
  return make("Binary", {{"signature", to_record(binary.signature)},
                         {"symbol", to_text(binary.symbol)},
                         {"arch", to_text(binary.arch)},
                         {"image", nb::bytes(binary.image.data(), binary.image.size())},
                         {"ptx", to_text(binary.ptx)},
                         {"compiler", to_text(binary.compiler)},
                         {"log", to_text(binary.log)},
                         {"resources", record_of(binary.resources)}});
}

nb::object to_record(const Bundle::Item& item) {
  return make("BundleItem", {{"name", to_text(item.name)},
                             {"defines", to_python(item.defines)},
                             {"archs", texts_of(item.archs)},
                             {"keys", nb::cast(item.keys)},
                             {"variants", nb::cast(item.variants)},
                             {"features", texts_of(item.features)},
                             {"made_up_keys", nb::cast(item.made_up_keys)},
                             {"least_driver", nb::cast(item.least_driver)}});
}

nb::object to_record(const DeviceInfo& info) {
  return make("DeviceInfo", {{"name", to_text(info.name)},
                             {"arch", to_text(info.arch)},
                             {"driver", to_text(info.driver)},
                             {"compute_capability", nb::cast(info.compute_capability)},
                             {"sm_count", nb::cast(info.sm_count)},
                             {"l2_bytes", nb::cast(info.l2_bytes)},
                             {"max_shared_bytes", nb::cast(info.max_shared_bytes)},
                             {"max_threads", nb::cast(info.max_threads)},
                             {"supports_clusters", nb::cast(info.supports_clusters)},
                             {"supports_cooperative", nb::cast(info.supports_cooperative)},
                             {"supports_pdl", nb::cast(info.supports_pdl)},
                             {"supports_tensor_maps", nb::cast(info.supports_tensor_maps)}});
}

nb::object to_record(const Measurement& measurement) {
  return make("Measurement", {{"config", to_python(measurement.config)},
                              {"time_us", nb::cast(measurement.time_us)},
                              {"spread_us", nb::cast(measurement.spread_us)},
                              {"resources", record_of(measurement.resources)},
                              {"unchecked", nb::cast(measurement.unchecked)},
                              {"energy_uj", nb::cast(measurement.energy_uj)}});
}

nb::object to_record(const Misses& misses) {
  return make("Misses", {{"calls", nb::cast(misses.calls)}, {"keys", to_record(misses.keys)}});
}

nb::object to_record(const Misses::OfKey& misses) {
  return make("KeyMisses", {{"key", to_python(misses.key)},
                            {"device", to_text(misses.device)},
                            {"calls", nb::cast(misses.calls)}});
}

nb::object to_record(const Parameter& parameter) {
  constexpr std::array kinds{"scalar", "pointer", "record", "array", "tensor_map", "unknown"};
  return make("Parameter", {{"name", to_text(parameter.name)},
                            {"type", to_text(parameter.type)},
                            {"kind", to_text(kinds.at(static_cast<std::size_t>(parameter.kind)))},
                            {"offset", nb::cast(parameter.offset)},
                            {"size", nb::cast(parameter.size)},
                            {"scalar", to_text(to_string(parameter.scalar))},
                            {"target_is_const", nb::cast(parameter.target_is_const)},
                            {"fields", to_record(parameter.fields)}});
}

nb::object to_record(const TensorSpecs& tensors) {
  const auto texts = [](const auto& items, auto text_of) {
    nb::list list;
    for (const auto& item : items) list.append(to_text(std::invoke(text_of, item)));
    return nb::tuple(list);
  };
  using namespace nb::literals;
  nb::dict all;
  for (const auto& [name, tensor] : tensors) {
    all[to_text(name)] = imported("_options", "TensorSpec")(
        texts(tensor.shape, &TensorSpec::Axis::text), "type"_a = to_text(tensor.type),
        "output"_a = tensor.output, "updated"_a = tensor.updated, "optional"_a = tensor.optional,
        "among"_a = texts(tensor.among, [](dtype type) { return warptune::to_string(type); }),
        "strides"_a = texts(tensor.strides, &Expression::text), "may_alias"_a = to_text(tensor.may_alias),
        "broadcast"_a = tensor.broadcast);
  }
  return all;
}

nb::object to_record(const Plan& plan) {
  return make("Plan", {{"workspace_bytes", nb::cast(plan.workspace_bytes)}}, fields_of(plan));
}

nb::object to_record(const Probe& probe) { return make("Outcome", {}, fields_of(probe)); }

nb::object to_record(const Progress& progress) {
  return make("Progress", {{"kernel", to_text(progress.kernel)},
                           {"done", nb::cast(progress.done)},
                           {"total", nb::cast(progress.total)},
                           {"best_us", nb::cast(progress.best_us)}});
}

nb::object to_record(const Rejection& rejection) {
  return make("Rejection", {{"config", to_python(rejection.config)},
                            {"reason", to_text(to_string(rejection.reason))},
                            {"detail", to_text(rejection.detail)},
                            {"transient", nb::cast(rejection.transient)}});
}

nb::object to_record(const Result& result) { return make("Result", {}, fields_of(result)); }

nb::object to_record(const Signature& signature) {
  return make("Signature",
              {{"name", to_text(signature.name)}, {"parameters", to_record(signature.parameters)}});
}

nb::object to_record(const TableEntry& entry) {
  return make("TableEntry",
              {{"kernel", to_text(entry.kernel)},
               {"defines", to_python(entry.defines)},
               {"device", to_text(entry.device)},
               {"arch", to_text(entry.arch)},
               {"driver", to_text(entry.driver)},
               {"compiler", to_text(entry.compiler)},
               {"method", to_python(entry.method)},
               {"probes", to_record(entry.probes)},
               {"sm_count", nb::cast(entry.sm_count)}},
              fields_of(entry));
}

}  // namespace warptune::python
