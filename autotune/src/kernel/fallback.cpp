#include "kernel/fallback.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// How far to look for a borrowed or a default configuration that compiles.
constexpr std::size_t defaults_tried = 16;
/// Most may fail `same_bits`.
constexpr std::size_t reproducible_defaults_tried = 4096;
constexpr std::uint64_t widest_alignment = 4096;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace

Fallback::Fallback(const Recipe::Context& context, const Call& call, LoadedVariants& loaded_variants,
                   Archive& archive, std::atomic<std::uint64_t>& version)
    : context_(&context),
      is_reproducible_(context.definition->options.reproducible || is_reproducible()),
      loaded_variants_(&loaded_variants),
      archive_(&archive),
      substitutes_(context.definition->options.keys_kept, version) {
  const Scope scope = context.scope(call);
  const std::vector<std::string> tuned = context.implementation->space.names();
  std::set<std::string> names;
  for (const Space::Constraint& constraint : context.implementation->space.constraints()) {
    for (const std::string& name : constraint.expression.names()) {
      const std::optional<Operand> operand = scope.find(name);
      if (!operand || operand->kind == Operand::Kind::constant || std::ranges::count(tuned, name) != 0 ||
          !names.insert(name).second)
        continue;
      const std::optional<Place> place = find_place(scope.parameters, name);
      inputs_.push_back({.value = BoundExpression(name, scope),
                         .is_address = place && place->part->kind == Parameter::Kind::pointer});
    }
  }
}

Choice Fallback::substitute(const Call& call, const Key& key, const Choice& known,
                            FunctionRef<KeyedCall()> keyed) {
  std::uint64_t hash = mixed(reinterpret_cast<std::uintptr_t>(known.loaded), known.entry ? 1 : 0);
  for (std::size_t index = 0; index < key.size(); ++index)
    hash = mixed(hash, std::bit_cast<std::uint64_t>(key[index].as<double>()));
  for (const Input& input : inputs_) {
    const Scalar value = input.value.evaluate({.call = &call});
    const auto word = value.kind == Scalar::Kind::real ? std::bit_cast<std::uint64_t>(value.real)
                                                       : static_cast<std::uint64_t>(value.integer);
    hash = mixed(hash, input.is_address ? std::countr_zero(word | widest_alignment) : word);
  }
  Key occasion(1);
  occasion.set(0, static_cast<std::int64_t>(hash));
  if (const std::optional<Choice> found = substitutes_.find(occasion);
      found && found->loaded->recipe().suits(call))
    return *found;
  const Choice choice = borrow(keyed(), known.entry.get());
  substitutes_.keep(occasion, choice);
  return choice;
}

bool Fallback::allows(const Config& config) const {
  return !is_reproducible_ || takes_only_first() ||
         has_same_bits(*context_->implementation, config, context_->interface->name);
}

bool Fallback::may_serve(const Config& config, const KeyedCall& keyed, const TableEntry* entry) const {
  const auto rules_out = [&](const Rejection& each) {
    return each.config == config && (!each.transient || each.reason == Reason::wrong);
  };
  return !keyed.space.violated_by(config) && allows(config) &&
         (entry == nullptr || std::ranges::none_of(entry->rejected, rules_out));
}

const LoadedVariant& Fallback::load_checked(const Config& config, const Call& call) {
  const LoadedVariant& loaded = loaded_variants_->get(config, call.hints);
  loaded.check(call);
  return loaded;
}

const LoadedVariant* Fallback::load(const Config& config, const Call& call) {
  try {
    return &load_checked(config, call);
  } catch (const Error&) {
    return nullptr;
  }
}

Choice Fallback::borrow(const KeyedCall& keyed, const TableEntry* entry) {
  std::vector<Config> known;
  for (const Measurement& each :
       entry != nullptr ? std::span(entry->candidates) : std::span<const Measurement>()) {
    if (!each.unchecked) known.push_back(each.config);
  }
  if (known.empty()) known = archive_->neighbours(keyed.place, defaults_tried);
  for (const Config& config : known) {
    if (const LoadedVariant* loaded = may_serve(config, keyed, entry) ? load(config, keyed.call) : nullptr)
      return {.loaded = loaded, .origin = Origin::nearest, .is_miss = true};
  }
  return first_valid(keyed, entry);
}

std::optional<Choice> Fallback::borrow_at_hand(const KeyedCall& keyed, const TableEntry* entry) {
  const auto find = [&](const Config& config) {
    return loaded_variants_->find(config) != nullptr && may_serve(config, keyed, entry)
               ? load(config, keyed.call)
               : nullptr;
  };
  for (const Config& config : archive_->neighbours(keyed.place, defaults_tried)) {
    if (const LoadedVariant* loaded = find(config))
      return Choice{.loaded = loaded, .origin = Origin::nearest, .is_miss = true};
  }
  const LoadedVariant* first = find(keyed.space.default_config());
  return first != nullptr ? std::optional(Choice{.loaded = first, .is_miss = true}) : std::nullopt;
}

Choice Fallback::first_valid(const KeyedCall& keyed, const TableEntry* entry) {
  const ValidSpace& space = keyed.space;
  const bool is_bundled = context_->definition->bundled.has_value();
  std::size_t most_tried = defaults_tried + (entry != nullptr ? entry->rejected.size() : 0);
  if (is_reproducible_ && !takes_only_first()) most_tried = reproducible_defaults_tried;
  if (is_bundled) most_tried = ValidSpace::most_listed;
  std::vector<Point> points;
  try {
    points = space.list(most_tried);
  } catch (const OptionError& error) {
    if (!is_bundled) throw;
    if (loaded_variants_->variants().is_empty())
      throw CompileError(context_->interface->name + ": the bundle has no binary of it for " +
                         context_->device->arch);
    throw OptionError(error.what() +
                      std::string(", of those in the bundle; tune such a call, and export again"));
  }
  std::exception_ptr first_failure;
  for (const Point& point : points) {
    const Config config = space.config(point);
    try {
      if (!may_serve(config, keyed, entry)) continue;
      return {.loaded = &load_checked(config, keyed.call),
              .is_miss = !context_->implementation->space.names().empty() && !takes_only_first()};
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
  throw TuningError(context_->interface->name +
                    ": every configuration that is valid for these arguments was rejected in tuning" +
                    (is_reproducible_ ? ", or fails same_bits" : ""));
}

}  // namespace warptune
