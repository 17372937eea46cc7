#include "store/archive.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "options/identity.hpp"
#include "options/method.hpp"
#include "store/nearest.hpp"
#include "system/log.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

/// Another device's winner counts as a key this much further away: about four times the size.
constexpr double other_device_distance = 1.5;

std::string default_source_text(const Recipe::Context& context) {
  const ImplementationDefinition& implementation = *context.implementation;
  if (!implementation.source.is_generated()) return implementation.source.text();
  const Config first = first_configs(*context.definition, implementation, *context.device_values, 1).front();
  return implementation.source.text(complete(implementation, first, context.interface->name));
}

}  // namespace

Archive::Archive(KnownResults& known, const Recipe::Context& context, Variants& variants)
    : known_(&known),
      context_(context),
      variants_(&variants),
      exact_(exact_parts(context.definition->options)) {
  const Definition& definition = *context.definition;
  const ImplementationDefinition& implementation = *context.implementation;
  subject_.kernel = context.interface->name;
  subject_.implementation = implementation.name;
  subject_.defines = implementation.defines;
  subject_.device = context.device->name;
  subject_.arch = context.device->arch;
  subject_.driver = context.device->driver;
  subject_.identity = identity_of(definition, implementation);
  subject_.space = identity_of(implementation.space, definition.options.search);
  subject_.method = method_of(definition.options);
  if (!definition.bundled)
    cache_.emplace(subject_, default_source_text(context), implementation.source.path());
}

std::vector<StoredResult> Archive::find(const TableEntry& wanted) {
  std::unique_lock lock(known_->mutex);
  std::vector<StoredResult> found = known_->find(wanted);
  lock.unlock();
  if (!cache_ || context_.definition->options.retune) return found;
  for (TableEntry& entry : cache_->find(wanted.key, wanted.made_up_indices))
    found.push_back({.entry = std::move(entry)});
  if (found.empty() && cache_->remove_outdated(wanted.key)) {
    warn(fmt::format("{}: the source has changed since {{{}}} was tuned, so its winner is replaced",
                     subject_.kernel, wanted.key.to_string()));
  }
  return found;
}

std::vector<Config> Archive::neighbours(const Config& key, std::size_t most) {
  const std::scoped_lock lock(known_->mutex);
  if (!cached_)
    cached_ = cache_ ? cache_->sample(context_.definition->options.keys_kept) : std::vector<TableEntry>();
  std::vector<std::pair<double, const Config*>> ranked;
  const auto rank = [&](const TableEntry& entry) {
    if (entry.identity != subject_.identity || entry.kernel != subject_.kernel) return;
    if (const std::optional<double> distance = key_distance(key, entry.key, exact_))
      ranked.emplace_back(*distance + (entry.device != subject_.device ? other_device_distance : 0),
                          &entry.config);
  };
  known_->for_each(rank);
  std::ranges::for_each(*cached_, rank);
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<Config> configs;
  for (const auto& [distance, config] : ranked) {
    if (configs.size() == most) break;
    if (std::ranges::count(configs, *config) == 0 &&
        has_tuned_names(*context_.definition, *context_.implementation, *config) &&
        variants_->is_available(*config))
      configs.push_back(*config);
  }
  return configs;
}

void Archive::list_stored(Table& table) const {
  if (!cache_) return;
  cache_->for_each([&](TableEntry& entry) {
    const bool is_ours =
        entry.device == subject_.device && entry.arch == subject_.arch && entry.space == subject_.space;
    if (is_ours && table.find(entry) == nullptr) table.add(std::move(entry));
    return true;
  });
}

TableEntry Archive::complete(TableEntry wanted, const Outcome& outcome) const {
  TableEntry entry = wanted;
  static_cast<Outcome&>(entry) = outcome;
  entry.key = std::move(wanted.key);
  entry.implementation = std::move(wanted.implementation);
  entry.default_config = std::move(wanted.default_config);
  entry.flops = wanted.flops;
  entry.bytes = wanted.bytes;
  entry.made_up_indices = wanted.made_up_indices;
  if (entry.candidates.empty()) return entry;
  const auto winner = variants_->get(entry.config);
  entry.code = winner->code;
  for (const auto& binary : winner->binaries) {
    if (binary) entry.compiler = binary->compiler;
  }
  return entry;
}

void Archive::store(const TableEntry& entry) const {
  if (cache_) cache_->store(entry);
}

}  // namespace warptune
