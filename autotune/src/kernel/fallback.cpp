#include "kernel/fallback.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <warptune/error.hpp>

namespace warptune {
namespace {

/// How far to look for a borrowed or a default configuration that compiles.
constexpr std::size_t defaults_tried = 16;
constexpr std::uint64_t widest_alignment = 4096;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace

Fallback::Fallback(const Recipe::Context& context, const Call& call, Launchers& launchers, Archive& archive,
                   std::atomic<std::uint64_t>& version)
    : context_(&context),
      launchers_(&launchers),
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
  std::uint64_t hash = mixed(reinterpret_cast<std::uintptr_t>(known.launcher), known.entry ? 1 : 0);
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
      found && found->launcher->recipe().suits(call))
    return *found;
  const Choice choice = borrow(keyed(), known.entry.get());
  substitutes_.keep(occasion, choice);
  return choice;
}

Choice Fallback::borrow(const KeyedCall& keyed, const TableEntry* entry) {
  const ValidSpace& space = keyed.space;
  std::exception_ptr first_failure;
  const auto try_out = [&](const Config& config) -> const Launcher* {
    const auto rules_out = [&](const Rejection& each) {
      return each.config == config && (!each.transient || each.reason == Reason::wrong);
    };
    if (space.violated_by(config) || (entry != nullptr && std::ranges::any_of(entry->rejected, rules_out)))
      return nullptr;
    try {
      const Launcher& launcher = launchers_->get(config, keyed.call.hints);
      launcher.check(keyed.call);
      return &launcher;
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
      return nullptr;
    }
  };

  std::vector<Config> known;
  for (const Measurement& each :
       entry != nullptr ? std::span(entry->candidates) : std::span<const Measurement>()) {
    if (!each.unchecked) known.push_back(each.config);
  }
  if (known.empty()) known = archive_->neighbours(keyed.key, defaults_tried);
  for (const Config& config : known) {
    if (const Launcher* launcher = try_out(config))
      return {.launcher = launcher, .origin = Origin::nearest, .is_miss = true};
  }

  first_failure = nullptr;
  const bool is_bundled = context_->definition->bundled.has_value();
  std::vector<Point> points;
  try {
    points = space.list(is_bundled ? ValidSpace::most_listed
                                   : defaults_tried + (entry != nullptr ? entry->rejected.size() : 0));
  } catch (const OptionError& error) {
    if (!is_bundled) throw;
    throw OptionError(error.what() +
                      std::string(", of those in the bundle; tune such a call, and export again"));
  }
  for (const Point& point : points) {
    if (const Launcher* launcher = try_out(space.config(point)))
      return {.launcher = launcher, .is_miss = !context_->implementation->space.names().empty()};
  }
  if (first_failure) std::rethrow_exception(first_failure);
  throw TuningError(context_->interface->name +
                    ": every configuration that is valid for these arguments was rejected in tuning");
}

}  // namespace warptune
