// A bundle's first part lists its kernels. Each kernel has a part, and so has each variant's description,
// each image and each compressed table. A kernel's part repeats its winners in short, so that starting reads
// little.

#include <zlib.h>

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include <warptune/error.hpp>

#include "binary/binary_json.hpp"
#include "bundle/bundled_kernel.hpp"
#include "device/target.hpp"
#include "options/option_json.hpp"
#include "store/overlaps.hpp"
#include "store/variable_json.hpp"

namespace warptune {

using nlohmann::json;

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BundleListing, name, defines, archs, keys, variants, features,
                                                made_up_keys, least_driver, part)
/// What a run of winners has in common.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableEntry, kernel, implementation, defines, device, arch,
                                                driver, compiler, identity, space, sm_count)

/// Without folders and places, so that the bytes do not depend on where the spec lay.
void to_json(json& out, const ArgumentSpec& spec) {
  out = {{"size", spec.size},
         {"value", spec.value},
         {"range", spec.range},
         {"file", spec.file.filename().string()},
         {"type", spec.type}};
}
void from_json(const json& in, ArgumentSpec& spec) {
  in.at("size").get_to(spec.size);
  in.at("value").get_to(spec.value);
  in.at("range").get_to(spec.range);
  in.at("type").get_to(spec.type);
  spec.file = in.at("file").get<std::string>();
  if (!spec.range.empty() && spec.range.size() != 2) throw FileError("a range is [first, end]");
}

namespace {

/// What a runtime must know of a bundle's binaries and winners. All came with version 2.
constexpr std::array<const char*, 7> content_features{
    "binaries.shared_bytes",     "binaries.tile_maps", "binaries.deferred_writes", "ranges",
    "binaries.shared_variables", "binaries.cpu_waits", "binaries.external"};

void add_features(const Binary& binary, std::set<std::string>& features) {
  if (binary.dynamic_shared_bytes != 0) features.insert(content_features[0]);
  if (std::ranges::any_of(binary.signature.parameters, &Parameter::box_rows))
    features.insert(content_features[1]);
  if (binary.is_external) features.insert(content_features[6]);
  if (binary.defers_writes) features.insert(content_features[2]);
  // Its threads keep state that an older runtime has no room for.
  if (Target::parse(binary.arch) == Target()) features.insert(content_features[5]);
  if (std::ranges::any_of(binary.variables,
                          [](const Variable& each) { return !each.address_symbol.empty(); }))
    features.insert(content_features[4]);
}

std::string deflated(std::string_view text) {
  uLongf size = compressBound(text.size());
  std::string bytes(size, '\0');
  if (compress(reinterpret_cast<Bytef*>(bytes.data()), &size, reinterpret_cast<const Bytef*>(text.data()),
               text.size()) != Z_OK)
    throw std::bad_alloc();
  bytes.resize(size);
  return bytes;
}

Table inflate_table(std::string_view bytes, std::size_t length, const std::string& origin) {
  // Deflate cannot shrink anything further than this.
  constexpr std::size_t best_ratio = 1032;
  std::string text(std::min({length, bytes.size() * best_ratio, bundle_format.largest}), '\0');
  uLongf size = text.size();
  if (uncompress(reinterpret_cast<Bytef*>(text.data()), &size, reinterpret_cast<const Bytef*>(bytes.data()),
                 bytes.size()) != Z_OK ||
      size != length)
    throw FileError(origin + ": the bundle's table is damaged");
  return Table::from_json(text, origin);
}

json write_variant(const ReadyVariant& variant, ContainerWriter& writer, std::set<std::string>& features,
                   int& least_driver) {
  json binaries = json::array();
  for (const auto& binary : variant.binaries()) {
    json& written = binaries.emplace_back();
    if (!binary) continue;
    add_features(*binary, features);
    // Within a major version, a driver runs cubins from later toolkits too.
    if (Target::parse(variant.arch) != Target())
      least_driver = std::max({least_driver, 12000, binary->cuda_version / 1000 * 1000});
    written = *binary;
    // The log holds timings and paths, and the same input must give the same bytes.
    for (const char* unused : {"ptx", "ir", "log", "image", "host_image"}) written.erase(unused);
    written["image_part"] = writer.add(binary->image);
    if (!binary->host_image.empty()) written["host_image_part"] = writer.add(binary->host_image);
  }
  return {{"implementation", variant.implementation},
          {"arch", variant.arch},
          {"config", variant.config},
          {"code", variant.code},
          {"cpu_level", variant.cpu_level},
          {"part", writer.add_packed(binaries)}};
}

ReadyVariant read_variant(const json& in, const std::shared_ptr<const Container>& bundle) {
  const auto read_binaries = [bundle, part = in.at("part").get<std::size_t>()] {
    Binaries binaries;
    bundle->unpack(part, [&](const json& list) {
      for (const json& each : list) {
        const auto binary = each.is_null() ? nullptr : std::make_shared<Binary>(each.get<Binary>());
        if (binary) binary->image = bundle->part(each.at("image_part"));
        if (binary && each.contains("host_image_part"))
          binary->host_image = bundle->part(each.at("host_image_part"));
        binaries.push_back(binary);
      }
    });
    return binaries;
  };
  return {.implementation = in.at("implementation"),
          .arch = in.at("arch"),
          .config = in.at("config").get<Config>(),
          .binaries = read_binaries,
          .code = in.at("code"),
          .cpu_level = in.at("cpu_level")};
}

/// A row is a key's values, the winning variant, its time, spread and check, and the rejected variants with
/// reasons.
json write_winners(const Table& table, const std::vector<ReadyVariant>& variants) {
  json runs = json::array();
  for (const TableEntry& entry : table.entries()) {
    const auto number_of = [&](const Config& config) -> std::size_t {
      return std::ranges::find_if(variants,
                                  [&](const ReadyVariant& each) {
                                    return each.config == config && each.arch == entry.arch &&
                                           each.implementation == entry.implementation;
                                  }) -
             variants.begin();
    };
    json subject = entry;
    json values = json::array();
    subject["key"] = json::array();
    for (const auto& [name, value] : entry.key) {
      subject["key"].push_back(name);
      values.push_back(value);
    }
    json rejected = json::array();
    for (const Rejection& each : entry.rejected) {
      if (const std::size_t number = number_of(each.config); number < variants.size())
        rejected.push_back(json::array({number, each.reason}));
    }
    if (runs.empty() || runs.back()["subject"] != subject) runs.push_back({{"subject", subject}});
    runs.back()["rows"].push_back(json::array(
        {values, number_of(entry.config), entry.time_us, entry.spread_us, entry.checked, rejected}));
  }
  return runs;
}

std::vector<TableEntry> read_winners(const json& runs, const std::vector<ReadyVariant>& variants) {
  std::vector<TableEntry> entries;
  for (const json& run : runs) {
    const auto subject = run.at("subject").get<TableEntry>();
    const auto names = run.at("subject").at("key").get<std::vector<std::string>>();
    if (entries.empty()) entries.reserve(run.at("rows").size());
    for (const json& row : run.at("rows")) {
      TableEntry& entry = entries.emplace_back(subject);
      for (std::size_t index = 0; index < names.size(); ++index)
        entry.key.set(names[index], row.at(0).at(index).get<Value>());
      const ReadyVariant& winner = variants.at(row.at(1));
      entry.config = winner.config;
      entry.code = winner.code;
      entry.time_us = row.at(2);
      entry.spread_us = row.at(3);
      entry.checked = std::min(row.at(4).get<Check>(), Check::reference);
      for (const json& each : row.at(5))
        entry.rejected.push_back({.config = variants.at(each.at(0)).config,
                                  .reason = std::min(each.at(1).get<Reason>(), Reason::timeout)});
    }
  }
  return entries;
}

BundleListing write_kernel(const BundledKernel& kernel, ContainerWriter& writer) {
  const std::string text = kernel.table().to_json();
  // As a reader will see it, with its times rounded.
  const Table table = Table::from_json(text);
  json variants = json::array();
  std::set<std::string> archs;
  int least_driver = 0;
  std::set<std::string> features;
  for (const ReadyVariant& variant : kernel.variants) {
    variants.push_back(write_variant(variant, writer, features, least_driver));
    archs.insert(variant.arch);
  }
  for (const NeededFeature& feature : needed_features(kernel.options)) features.insert(feature.name);
  if (std::ranges::any_of(table.entries(), is_stretch)) features.insert(content_features[3]);
  const json record{{"options", kernel.options},
                    {"interface", kernel.interface},
                    {"variables", kernel.variables},
                    {"arguments", kernel.arguments},
                    {"shapes", kernel.shapes},
                    {"variants", variants},
                    {"winners", write_winners(table, kernel.variants)},
                    {"table_part", writer.add(deflated(text))},
                    {"table_bytes", text.size()}};
  return {{.name = kernel.interface.name,
           .defines = kernel.options.defines,
           .archs = {archs.begin(), archs.end()},
           .keys = table.entries().size(),
           .variants = kernel.variants.size(),
           .features = {features.begin(), features.end()},
           .made_up_keys = static_cast<std::size_t>(
               std::ranges::count(table.entries(), true, &TableEntry::made_up_indices)),
           .least_driver = least_driver},
          writer.add_packed(record)};
}

}  // namespace

std::string rules_of(const BundledKernel& kernel) {
  json options = kernel.options;
  const auto keep_constraints = [](json& owner) { owner["space"] = json(owner["space"]["where"]); };
  keep_constraints(options);
  for (json& implementation : options["implementations"]) keep_constraints(implementation);
  return to_bytes(json::array({options, kernel.interface, kernel.variables}));
}

std::string encode_bundle(std::vector<BundledKernel> kernels) {
  std::ranges::sort(kernels, {}, [](const BundledKernel& each) {
    return describe(each.interface.name, each.options.defines);
  });
  ContainerWriter writer;
  json listings = json::array();
  int version = 1;
  for (const BundledKernel& kernel : kernels) {
    const BundleListing listing = write_kernel(kernel, writer);
    listings.push_back(listing);
    if (std::ranges::find_first_of(listing.features, content_features) != listing.features.end())
      version = std::max(version, 2);
    for (const NeededFeature& feature : needed_features(kernel.options, version + 1))
      version = std::max(version, feature.since);
  }
  return writer.finish(bundle_format, {{"kernels", listings}}, version);
}

std::vector<BundleListing> list_bundle(const Container& bundle) {
  std::vector<BundleListing> listings;
  bundle.unpack(0, [&](const json& root) { root.at("kernels").get_to(listings); });
  return listings;
}

BundledKernel decode_kernel(const std::shared_ptr<const Container>& bundle, const BundleListing& listing) {
  std::set<std::string> known = known_features();
  known.insert(content_features.begin(), content_features.end());
  for (const std::string& feature : listing.features) {
    if (known.contains(feature)) continue;
    throw FileError(fmt::format("{}: {} needs the feature '{}', which this release lacks; use a later one",
                                bundle->origin(), describe(listing.name, listing.defines), feature));
  }
  BundledKernel kernel;
  bundle->unpack(listing.part, [&](const json& in) {
    in.at("options").get_to(kernel.options);
    in.at("interface").get_to(kernel.interface);
    in.at("variables").get_to(kernel.variables);
    in.at("arguments").get_to(kernel.arguments);
    in.at("shapes").get_to(kernel.shapes);
    for (const json& variant : in.at("variants")) kernel.variants.push_back(read_variant(variant, bundle));
    kernel.winners = read_winners(in.at("winners"), kernel.variants);
    kernel.table = [bundle, bytes = bundle->part(in.at("table_part")),
                    length = in.at("table_bytes").get<std::size_t>()] {
      return inflate_table(bytes, length, bundle->origin());
    };
  });
  return kernel;
}

}  // namespace warptune
