#include "bundle/exporter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <warptune/error.hpp>

#include "bundle/cover.hpp"
#include "device/target.hpp"
#include "options/assumptions.hpp"
#include "options/identity.hpp"
#include "options/method.hpp"
#include "options/valid_space.hpp"
#include "policy/verdict.hpp"
#include "system/log.hpp"
#include "variants/bundled_variants.hpp"
#include "variants/compile_queue.hpp"
#include "variants/compiled_variants.hpp"
#include "variants/interface.hpp"

namespace warptune {
namespace {

void add_once(std::vector<Config>& configs, const Config& config) {
  if (std::ranges::count(configs, config) == 0) configs.push_back(config);
}

class Exporter {
 public:
  Exporter(const Definition& definition, BundledKernel& kernel) : definition_(definition), kernel_(kernel) {}

  void run(const Table& table, const BundleOptions& options) {
    for (const ImplementationDefinition& each : definition_.implementations)
      identities_.insert(identity_of(definition_, each));
    const Table own = select(table, options);
    for (const TableEntry& entry : own.entries()) archs_.insert(entry.arch);
    for (const ReadyVariant& variant : kernel_.variants) archs_.insert(variant.arch);
    if (archs_.empty() && options.archs.empty()) {
      throw NothingToBundle(
          definition_.label +
          (table.entries().empty()
               ? ": there is nothing to bundle; call or tune the kernel first"
               : ": there is nothing to bundle; the table has no winner for this kernel with "
                 "these defines and options"));
    }
    compile_winners(own);
    vouch_for(own);
    std::vector<TableEntry> kept = (options.max_loss > 0 ? cover(own, options.max_loss) : own).entries();
    if (options.max_loss > 0 && !kept.empty()) kernel_.variants.clear();
    for (TableEntry& entry : kept) entry.code = keep(implementation(entry), entry.arch, entry.config);
    archs_.insert(options.archs.begin(), options.archs.end());
    for (const std::string& arch : archs_) {
      add_listed(arch, options.configs);
      for (const std::int64_t bytes : Target::named(arch).shared_bytes_served())
        add_fallbacks(arch, bytes, kept);
      add_general(arch);
    }
    kernel_.table = [result = Table(std::move(kept))] { return result; };
  }

 private:
  const ImplementationDefinition& implementation(const TableEntry& entry) const {
    return *std::ranges::find(definition_.implementations, entry.implementation,
                              &ImplementationDefinition::name);
  }

  Variants& variants(const ImplementationDefinition& implementation, const std::string& arch) {
    return variants_.try_emplace({implementation.name, arch}, definition_, implementation, arch, compiled_)
        .first->second;
  }

  /// This kernel's entries. Its name comes from the compiler, which needs an architecture.
  Table select(const Table& table, const BundleOptions& options) {
    std::vector<TableEntry> own;
    for (const TableEntry& entry : table.entries()) {
      if (!identities_.contains(entry.identity)) continue;
      learn_interface(entry.arch);
      if (entry.kernel == kernel_.interface.name &&
          std::ranges::count(definition_.implementations, entry.implementation,
                             &ImplementationDefinition::name) != 0)
        own.push_back(entry);
    }
    if (!options.archs.empty()) learn_interface(options.archs.front());
    const auto others = std::ranges::count_if(table.entries(), [&](const TableEntry& entry) {
      return entry.kernel == kernel_.interface.name && !identities_.contains(entry.identity) &&
             std::ranges::count(definition_.implementations, entry.defines,
                                &ImplementationDefinition::defines) != 0;
    });
    if (others != 0)
      warn(fmt::format("{}: {} of the table's winners were tuned with other options, and are left out",
                       kernel_.interface.name, others));
    return Table(std::move(own));
  }

  void learn_interface(const std::string& arch) {
    if (kernel_.interface.name.empty())
      kernel_.interface = find_interface(definition_, variants(definition_.implementations.back(), arch),
                                         arch, arch_values(arch));
  }

  /// On all cores.
  void compile_winners(const Table& table) {
    std::map<Variants*, std::vector<Config>> wanted;
    for (const TableEntry& entry : table.entries()) {
      if (has_tuned_names(definition_, implementation(entry), entry.config))
        add_once(wanted[&variants(implementation(entry), entry.arch)], entry.config);
    }
    for (auto& [each, configs] : wanted) CompileQueue(*each, configs).wait_for_all();
  }

  /// Throws unless every winner is the code that was timed.
  void vouch_for(const Table& table) {
    std::vector<const TableEntry*> stale;
    std::size_t unchecked = 0;
    for (const TableEntry& entry : table.entries()) {
      const ImplementationDefinition& own = implementation(entry);
      Variants& compiled = variants(own, entry.arch);
      Situation situation{
          .wanted = entry, .on_miss = OnMiss::nearest, .code_of = [&](const Config& config) {
            CodeState code = code_state(definition_, own, compiled, config);
            if (code.kind != CodeState::Kind::broken) return code;
            throw CompileError(describe(entry.kernel, config) + ": " + compiled.get(config)->error);
          }};
      situation.wanted.method = method_;
      const Verdict verdict = judge({.entry = entry, .shelf = Shelf::table}, situation);
      if (!verdict.can_launch()) stale.push_back(&entry);
      if (verdict.is_unchecked) ++unchecked;
    }
    if (unchecked != 0) {
      warn(
          fmt::format("{}: {} of the table's winners passed another check, reference or tolerance than the "
                      "present one; tune them again",
                      kernel_.interface.name, unchecked));
    }
    if (const auto made_up = std::ranges::count(table.entries(), true, &TableEntry::made_up_indices)) {
      warn(
          fmt::format("{}: {} of the table's winners were tuned on made-up indices, and may be slow on real "
                      "ones; capture with WARPTUNE_CAPTURE_DATA",
                      kernel_.interface.name, made_up));
    }
    if (stale.empty()) return;
    throw TuningError(
        fmt::format("{}: {} of the table's winners were timed with another source or compiler, first that "
                    "for {{{}}} on {} ({}); tune them again",
                    kernel_.interface.name, stale.size(), stale.front()->key.to_string(),
                    stale.front()->device, stale.front()->compiler));
  }

  /// Returns its code's hash.
  std::string keep(const ImplementationDefinition& implementation, const std::string& arch,
                   const Config& config) {
    const auto variant = variants(implementation, arch).get(config);
    if (!variant->error.empty())
      throw CompileError(describe(kernel_.interface.name, config) + ": " + variant->error);
    if (kept_.insert(variant.get()).second)
      kernel_.variants.push_back(ready_variant(variant, implementation.name, arch));
    return variant->code;
  }

  void add_listed(const std::string& arch, const std::vector<Config>& configs) {
    for (const Config& config : configs) {
      const auto own = std::ranges::find_if(definition_.implementations, [&](const auto& each) {
        return has_tuned_names(definition_, each, config);
      });
      if (own == definition_.implementations.end())
        throw OptionError(describe(definition_.label, config) +
                          " does not give just the tuned and specialised values");
      keep(*own, arch, config);
    }
  }

  /// For each set of specialised values, one variant that assumes nothing, if any compiles.
  void add_general(const std::string& arch) {
    const Options& options = definition_.options;
    if (options.assume.empty()) return;
    const Config device = arch_values(arch);
    for (const ImplementationDefinition& each : definition_.implementations) {
      std::vector<Config> configs;
      for (const ReadyVariant& variant : kernel_.variants) {
        if (variant.implementation == each.name && variant.arch == arch)
          add_once(configs, assuming_nothing(options, variant.config));
      }
      std::vector<Config> kinds;
      for (const Config& config : configs) add_once(kinds, specialised_in(options, config));
      for (const Config& fixed : kinds) {
        for (Config& first : first_configs(definition_, each, device, general_variants_tried))
          add_once(configs, first.update(fixed));
        const auto general = std::ranges::find_if(configs, [&](const Config& config) {
          return specialised_in(options, config) == fixed && variants(each, arch).get(config)->error.empty();
        });
        if (general != configs.end()) keep(each, arch, *general);
      }
    }
  }

  /// The first configuration that tuning has not found at fault.
  static Config sound_default(const ValidSpace& space, const std::string& implementation,
                              const std::vector<TableEntry>& entries) {
    constexpr std::size_t most_tried = 64;
    for (const Point& point : space.list(most_tried)) {
      Config config = space.config(point);
      const auto blames = [&](const Rejection& each) {
        return each.reason != Reason::resources && each.config == config &&
               (!each.transient || each.reason == Reason::wrong);
      };
      if (std::ranges::none_of(entries, [&](const TableEntry& entry) {
            return entry.implementation == implementation && std::ranges::any_of(entry.rejected, blames);
          }))
        return config;
    }
    throw TuningError("its first configurations were all rejected");
  }

  /// An implementation gets its default if a call's arguments, reproducibility or a smaller GPU that the
  /// architecture serves can rule out its winners.
  /// With no binary for the architecture, it also gets the winners of the others.
  void add_fallbacks(const std::string& arch, std::int64_t shared_bytes,
                     const std::vector<TableEntry>& entries) {
    std::vector<Config> specialised;
    const Options& options = definition_.options;
    for (const TableEntry& entry : entries) add_once(specialised, specialised_in(options, entry.config));
    const Config general = assuming_nothing(options, {});
    if (specialised.empty() && general.size() == options.specialize.size() &&
        (options.assume.empty() || !has_binary(arch, nullptr)))
      specialised.push_back(general);
    const Config device = arch_values(arch).set("max_shared_bytes", shared_bytes);
    std::string first_error;
    for (const ImplementationDefinition& each : definition_.implementations) {
      const Scope scope{.kernel = definition_.label, .constants = &each.defines, .device = &device};
      const bool has_own = has_binary(arch, &each);
      if (!scope.may_hold(each.when)) continue;
      for (const Config& fixed : specialised) {
        try {
          const ValidSpace space(each, scope, nullptr, fixed);
          const auto is_ruled_out = [&](const ReadyVariant& ready) {
            return ready.arch == arch && ready.implementation == each.name &&
                   Config(ready.config).update(fixed) == ready.config && space.violated_by(ready.config);
          };
          if (has_own && std::ranges::none_of(kernel_.variants, is_ruled_out) &&
              !space.leaves_constraints_out() && each.same_bits.empty() && !definition_.options.reproducible)
            continue;
          keep(each, arch, sound_default(space, each.name, entries));
          if (has_own) continue;
          std::vector<Config> configs;
          for (const TableEntry& entry : entries) {
            if (entry.implementation == each.name && Config(entry.config).update(fixed) == entry.config &&
                !space.violated_by(entry.config))
              add_once(configs, entry.config);
          }
          for (const Config& config : configs) keep(each, arch, config);
        } catch (const Error& error) {
          // Not every implementation serves every specialised value.
          if (first_error.empty()) first_error = error.what();
        }
      }
    }
    if (!has_binary(arch, nullptr))
      throw CompileError(
          fmt::format("{}: nothing can be bundled for {}. {}", definition_.label, arch, first_error));
  }

  /// Null stands for any implementation.
  [[nodiscard]] bool has_binary(const std::string& arch,
                                const ImplementationDefinition* implementation) const {
    return std::ranges::any_of(kernel_.variants, [&](const ReadyVariant& each) {
      return each.arch == arch && (implementation == nullptr || each.implementation == implementation->name);
    });
  }

  const Definition& definition_;
  BundledKernel& kernel_;
  Config method_ = method_of(definition_.options);
  std::set<std::string> identities_;
  std::set<std::string> archs_;
  std::atomic<std::size_t> compiled_ = 0;
  std::map<std::pair<std::string, std::string>, CompiledVariants> variants_;
  std::set<const Variant*> kept_;
};

}  // namespace

void export_kernel(const Definition& definition, const Table& table, const BundleOptions& options,
                   BundledKernel& kernel) {
  Exporter(definition, kernel).run(table, options);
}

}  // namespace warptune
