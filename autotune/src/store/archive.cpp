#include "store/archive.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "device/target.hpp"
#include "options/assumptions.hpp"
#include "options/identity.hpp"
#include "options/method.hpp"
#include "store/nearest.hpp"
#include "store/overlaps.hpp"
#include "system/log.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

/// Another device's winner counts as a key this much further away: about four times the size.
constexpr double other_device_distance = 1.5;

double count_shapes(const Config& key) {
  double count = 1;
  for (const Range& range : ranges_of(key)) count *= static_cast<double>(range.last - range.first + 1);
  return count;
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
  subject_.sm_count = Target::named(subject_.arch).is_host() ? 0 : context.device->sm_count;
  subject_.driver = context.device->driver;
  subject_.identity = identity_of(definition, implementation);
  subject_.space = identity_of(implementation.space, definition.options.search);
  subject_.method = method_of(definition.options);
  if (!definition.bundled)
    cache_.emplace(subject_, first_text(definition, implementation, *context.device_values),
                   implementation.source.path());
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

bool Archive::is_of_subject(const TableEntry& entry) const {
  return entry.identity == subject_.identity && entry.kernel == subject_.kernel;
}

std::vector<const TableEntry*> Archive::by_distance(const Config& place) {
  if (!cached_)
    cached_ = cache_ ? cache_->sample(context_.definition->options.keys_kept) : std::vector<TableEntry>();
  std::vector<std::pair<double, const TableEntry*>> ranked;
  const auto rank = [&](const TableEntry& entry) {
    if (!is_of_subject(entry) || !assumes_no_more(context_.definition->options, entry.config, place)) return;
    if (const std::optional<double> distance = key_distance(place, entry.key, exact_))
      ranked.emplace_back(*distance + (has_same_device(entry, subject_) ? 0 : other_device_distance), &entry);
  };
  known_->for_each(rank);
  std::ranges::for_each(*cached_, rank);
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<const TableEntry*> entries;
  entries.reserve(ranked.size());
  for (const auto& each : ranked) entries.push_back(each.second);
  return entries;
}

std::vector<Config> Archive::neighbours(const Config& place, std::size_t most) {
  const std::scoped_lock lock(known_->mutex);
  std::vector<Config> configs;
  for (const TableEntry* entry : by_distance(place)) {
    if (configs.size() == most) break;
    if (std::ranges::count(configs, entry->config) == 0 &&
        has_tuned_names(*context_.definition, *context_.implementation, entry->config) &&
        variants_->is_available(entry->config))
      configs.push_back(entry->config);
  }
  return configs;
}

std::vector<Outcome> Archive::nearest_outcomes(const Config& place, std::size_t most) {
  std::vector<TableEntry> nearest;
  std::unique_lock lock(known_->mutex);
  for (const TableEntry* entry : by_distance(place)) {
    if (nearest.size() == most) break;
    const auto is_same = [&](const TableEntry& each) {
      return has_same_device(each, *entry) && each.key == entry->key;
    };
    if (!entry->estimated && std::ranges::none_of(nearest, is_same)) nearest.push_back(*entry);
  }
  lock.unlock();
  std::vector<Outcome> outcomes;
  for (TableEntry& entry : nearest) {
    if (entry.candidates.empty() && cache_) entry = cache_->whole(entry).value_or(entry);
    if (!entry.candidates.empty()) outcomes.push_back(std::move(entry));
  }
  return outcomes;
}

std::vector<StretchKey> Archive::stretches() {
  const std::scoped_lock lock(known_->mutex);
  std::vector<StretchKey> keys;
  known_->for_each_stretch([&](const TableEntry& entry, Shelf shelf) {
    if (is_of_subject(entry) && entry.arch == subject_.arch)
      keys.push_back({.key = entry.key,
                      .is_cached = shelf == Shelf::cache,
                      .is_foreign = !has_same_device(entry, subject_)});
  });
  if (!cached_stretches_) {
    cached_stretches_ = cache_ ? cache_->stretch_keys() : std::vector<Config>();
    // The cache's entries have no age. Where two tunings overlap, the narrower stretch is the better
    // informed.
    std::ranges::stable_sort(*cached_stretches_, {}, count_shapes);
  }
  for (const Config& key : *cached_stretches_) keys.push_back({.key = key, .is_cached = true});
  // A further part of a key narrows a stretch to its aligned shapes.
  std::ranges::stable_sort(keys, {}, [](const StretchKey& each) {
    return std::tuple(each.is_cached, each.is_foreign, -std::ssize(each.key));
  });
  return keys;
}

std::optional<TableEntry> Archive::given_entry(const Config& key) const {
  TableEntry like = subject_;
  like.key = key;
  const std::scoped_lock lock(known_->mutex);
  const TableEntry* given = known_->find_given(like);
  return given != nullptr ? std::optional(*given) : std::nullopt;
}

void Archive::store_range(const Config& range, std::span<const TableEntry> stretches) {
  if (cache_) cache_->store_range(range, stretches);
  const std::scoped_lock lock(known_->mutex);
  cached_stretches_.reset();
  cached_.reset();
}

void Archive::list_stored(Table& table) const {
  if (!cache_) return;
  cache_->for_each([&](TableEntry& entry) {
    const bool is_ours =
        has_same_device(entry, subject_) && entry.arch == subject_.arch && entry.space == subject_.space;
    if (is_ours && !is_stretch(entry) && table.find(entry) == nullptr) table.add(std::move(entry));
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
