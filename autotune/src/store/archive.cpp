#include "store/archive.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "options/identity.hpp"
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

Archive::Archive(KernelCore& core, const Recipe::Context& context, Variants& variants)
    : core_(&core),
      implementation_(context.implementation),
      variants_(&variants),
      exact_(exact_parts(core.definition.options)) {
  subject_.kernel = context.interface->name;
  subject_.implementation = implementation_->name;
  subject_.defines = implementation_->defines;
  subject_.device = context.device->name;
  subject_.arch = context.device->arch;
  subject_.driver = context.device->driver;
  subject_.identity = identity_of(core.definition, *implementation_);
  subject_.space = identity_of(implementation_->space, core.definition.options.search);
  if (!core.definition.bundled)
    cache_.emplace(subject_, default_source_text(context), implementation_->source.path());
}

bool Archive::has_tuned_names(const Config& config) const {
  return warptune::has_tuned_names(core_->definition, *implementation_, config);
}

bool Archive::has_current_code(const TableEntry& entry) {
  if (!has_tuned_names(entry.config)) return false;
  const auto variant = variants_->get(entry.config);
  return variant->error.empty() && variant->code == entry.code;
}

bool Archive::is_current(const TableEntry& entry, const std::string& where) {
  if (has_current_code(entry)) return true;
  const bool has_names = has_tuned_names(entry.config);
  if (!has_names && where == "the cache") return false;
  const bool compiles = !has_names || variants_->get(entry.config)->error.empty();
  const std::string message = fmt::format(
      "{}: the winner for {{{}}} in {} {}, so it is not used", subject_.kernel, entry.key.to_string(), where,
      compiles ? "was timed with another source or compiler" : "no longer compiles");
  warn_once(entry.identity + entry.code + message, message);
  return false;
}

std::optional<TableEntry> Archive::find_in(const Table& table, const Config& key, bool on_any_device) const {
  TableEntry wanted = subject_;
  wanted.key = key;
  const std::scoped_lock lock(core_->mutex);
  if (const TableEntry* entry = table.find(wanted)) return *entry;
  const TableEntry* found = nullptr;
  // Also finds a key whose parts a tool has put in another order.
  for (const TableEntry& entry : table.entries()) {
    if (entry.identity != subject_.identity || entry.key != key || entry.kernel != subject_.kernel ||
        entry.arch != subject_.arch)
      continue;
    if (entry.device == subject_.device) return entry;
    if (on_any_device && found == nullptr) found = &entry;
  }
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::optional<Archive::Found> Archive::find(const Config& key, bool on_any_device) {
  const auto from = [&](const Table& table, const std::string& where) -> std::optional<Found> {
    std::optional<TableEntry> entry = find_in(table, key, on_any_device);
    if (!entry || !variants_->is_available(entry->config) || !is_current(*entry, where)) return std::nullopt;
    if (entry->device != subject_.device) {
      const std::string message =
          fmt::format("{}: {} has winners for {}, which are used on {} since both are {}", subject_.kernel,
                      where, entry->device, subject_.device, subject_.arch);
      warn_once(message, message);
    }
    return Found{.entry = std::move(*entry), .is_final = true};
  };
  if (auto found = from(core_->preferred, "the table")) return found;
  if (const auto& bundled = core_->definition.bundled) return from(bundled->winners, "the bundle");
  if (auto entry = find_in(core_->results, key, false)) return Found{.entry = *entry, .is_final = true};
  if (!cache_ || core_->definition.options.retune) return std::nullopt;
  const std::optional<TableEntry> entry =
      cache_->find(key, [&](const TableEntry& each) { return has_current_code(each); });
  if (!entry && cache_->remove_outdated(key)) {
    warn(fmt::format("{}: the source has changed since {{{}}} was tuned, so its winner is replaced",
                     subject_.kernel, key.to_string()));
  }
  const Options& options = core_->definition.options;
  // A winner that only the consensus has checked must not pass for one that the reference has.
  if (entry && options.check && !options.reference.empty() && entry->checked == Check::consensus)
    return std::nullopt;
  if (!entry || !is_current(*entry, "the cache")) return std::nullopt;
  if (entry->checked == Check::none && options.check &&
      std::ranges::count(entry->rejected, Reason::wrong, &Rejection::reason) != 0) {
    warn_once(
        entry->identity + entry->code,
        fmt::format("{}: the winner for {{{}}} in the cache is unchecked, since its candidates disagreed; "
                    "once the cause is mended, run with WARPTUNE_RETUNE=1",
                    subject_.kernel, key.to_string()));
  }
  return Found{.entry = *entry, .is_final = entry->space == subject_.space && !entry->contended};
}

std::vector<Config> Archive::neighbours(const Config& key, std::size_t most) {
  const std::scoped_lock lock(core_->mutex);
  if (!cached_)
    cached_ = cache_ ? cache_->sample(core_->definition.options.keys_kept) : std::vector<TableEntry>();
  std::vector<std::pair<double, const Config*>> ranked;
  const Table& own = core_->definition.bundled ? core_->definition.bundled->winners : core_->results;
  for (const auto* entries : {&core_->preferred.entries(), &own.entries(), &std::as_const(*cached_)}) {
    for (const TableEntry& entry : *entries) {
      if (entry.identity != subject_.identity || entry.kernel != subject_.kernel) continue;
      const std::optional<double> distance = key_distance(key, entry.key, exact_);
      if (distance)
        ranked.emplace_back(*distance + (entry.device != subject_.device ? other_device_distance : 0),
                            &entry.config);
    }
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<Config> configs;
  for (const auto& [distance, config] : ranked) {
    if (configs.size() == most) break;
    if (std::ranges::count(configs, *config) == 0 && has_tuned_names(*config) &&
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

TableEntry Archive::complete(const Config& key, const Outcome& outcome) const {
  TableEntry entry = subject_;
  static_cast<Outcome&>(entry) = outcome;
  entry.key = key;
  entry.implementation = subject_.implementation;
  if (entry.candidates.empty()) return entry;
  const auto winner = variants_->get(entry.config);
  entry.code = winner->code;
  for (const auto& binary : winner->binaries) {
    if (binary) entry.compiler = binary->compiler;
  }
  return entry;
}

TableEntry Archive::store(const Config& key, const Outcome& outcome, const std::string& space) {
  TableEntry entry = complete(key, outcome);
  entry.space = space;
  if (cache_) cache_->store(entry);
  return entry;
}

}  // namespace warptune
