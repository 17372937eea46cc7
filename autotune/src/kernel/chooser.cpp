#include "kernel/chooser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "search/none_agrees.hpp"
#include "system/environment.hpp"
#include "system/interrupt.hpp"
#include "system/log.hpp"
#include "system/suggest.hpp"
#include "tuning/head_start.hpp"

namespace warptune {
namespace {

/// How far to look for a borrowed or a default configuration that compiles.
constexpr std::size_t defaults_tried = 16;

bool has_one_combination(const Space& space) {
  return space.configs().size() <= 1 &&
         std::ranges::all_of(space.axes(), [](const auto& axis) { return axis.values.size() == 1; });
}

}  // namespace

Chooser::Chooser(KernelCore& core, const Recipe::Context& context, const Call& call, Launchers& launchers)
    : context_(context),
      parameter_count_(context.interface->parameters.size()),
      extents_(core.definition.options.extents, scope(call)),
      key_(core.definition.options, scope(call)),
      known_(core.definition.options.keys_kept),
      core_(&core),
      launchers_(&launchers),
      archive_(core, context, launchers.variants()),
      misses_(core.definition.options.keys_kept) {
  if (!environment().capture.empty()) capture_.emplace(core, context_, extents_, key_);
}

Scope Chooser::scope(const Call& call) const {
  return {.kernel = context_.interface->name,
          .constants = &context_.implementation->defines,
          .parameters = context_.interface->parameters,
          .hints = call.hints,
          .device = context_.device_values};
}

[[gnu::flatten]] void Chooser::launch(const Call& call) {
  extents_.check(call);
  const Key key = key_of(call);
  const QuickLaunch* quick = known_.quick(key);
  if (quick == nullptr || !quick->try_launch(call)) [[unlikely]]
    launch_in_full(call, key);
}

void Chooser::launch_in_full(const Call& call, const Key& key) {
  const Choice choice = choose(call, key, false);
  const Launcher& launcher = *choice.launcher;
  if (capture_) capture_->record(call, key, launcher);
  if (log_enabled()) {
    log(fmt::format("launching {} for {{{}}} on {}",
                    warptune::describe(kernel(), launcher.recipe().variant().config),
                    key_.named(key).to_string(), call.stream.device().to_string()));
  }
  launcher.launch(call);
  if (choice.is_miss) misses_.add(key);
}

void Chooser::describe(const Call& call, Outcome& outcome) const {
  const Key key = key_of(call);
  const Options& options = core_->definition.options;
  const Scope names = scope(call);
  const auto amount = [&](const Expression& expression) {
    const auto value = BoundExpression(expression, names).evaluate({.call = &call}).to_value().as<double>();
    return value > 0 && value < 1e30 ? value : 0;
  };
  outcome.key = key_.named(key);
  outcome.flops = amount(options.flops);
  outcome.bytes = amount(options.bytes);
  // A bundle's space is no longer the one that had the default.
  if (core_->definition.bundled) return;
  const ValidSpace space(*context_.implementation, names, &call, key_.specialised(key));
  outcome.default_config = space.config(space.list(1).front());
}

void Chooser::list_misses(const std::string& device, Misses& misses) const {
  misses.calls += misses_.total();
  misses_.for_each([&](const Key& key, std::uint64_t calls) {
    misses.keys.push_back({.key = key_.named(key), .device = device, .calls = calls});
  });
}

Choice Chooser::choose(const Call& call, const Key& key, bool must_tune) {
  const std::optional<Choice> known = known_.find(key);
  if (!known || (must_tune && !known->entry)) return choose_anew(call, key, must_tune);
  return known->launcher->recipe().suits(call) ? *known : borrow(call, key, known->entry.get());
}

Choice Chooser::choose_anew(const Call& call, const Key& key, bool must_tune) {
  const ValidSpace space(*context_.implementation, scope(call), &call, key_.specialised(key));
  const bool is_bundled = core_->definition.bundled.has_value();
  const Options& options = core_->definition.options;
  const bool must_check = options.check && !options.reference.empty() && !options.reference.advisory &&
                          core_->on_miss == OnMiss::tune;
  if (!must_tune && !must_check && has_one_combination(context_.implementation->space) && !is_bundled) {
    return remember(key, {.launcher = &launchers_->get(space.config(space.list().front()), call.hints)});
  }
  const std::optional<Archive::Found> stored = archive_.find(key_.named(key), true);
  const OnMiss policy = must_tune ? OnMiss::tune : core_->on_miss.load();
  const bool may_tune = (policy == OnMiss::tune || policy == OnMiss::background) && !is_bundled;
  if (stored && (stored->is_final || !may_tune)) {
    const Choice choice = adopt(call, key, stored->entry);
    return space.violated_by(stored->entry.config) ? borrow(call, key, choice.entry.get()) : choice;
  }
  if (policy == OnMiss::error) {
    throw TuningError(fmt::format("{}: {{{}}} has no winner on {}, and on_miss is error", kernel(),
                                  key_.named(key).to_string(), context_.device->name));
  }
  if (!may_tune) return remember(key, borrow(call, key, nullptr));
  if (call.stream.is_capturing()) {
    warn_once(
        archive_.subject().identity + kernel(),
        fmt::format(
            "{}: {{{}}} cannot be tuned during graph capture, so the graph gets the nearest or the default "
            "configuration; call prepare() before capturing",
            kernel(), key_.named(key).to_string()));
    return borrow(call, key, nullptr);
  }
  const std::optional<TableEntry> earlier = stored ? std::optional(stored->entry) : std::nullopt;
  if (policy == OnMiss::background) return tune_in_background(call, key, space, earlier);
  const HeadStart head_start(context_, launchers_->variants(), space, earlier.has_value());
  if (!has_work(call, space))
    return {.launcher = &launchers_->get(space.config(space.list(1).front()), call.hints)};

  std::unique_lock lock = lock_interruptibly(tuning_);
  if (has_winner(key)) {
    lock.unlock();
    return choose(call, key, must_tune);
  }
  try {
    return tune(call, key, footprint_of(call), earlier ? &*earlier : nullptr, {});
  } catch (const NoneAgrees& error) {
    if (must_tune || !options.reference.advisory) throw;
    warn(fmt::format(
        "{}: {{{}}} stays untuned, since no candidate can be checked on this data. Does it hold NaN or "
        "infinities? {}",
        kernel(), key_.named(key).to_string(), error.what()));
    return remember(key, borrow(call, key, nullptr));
  }
}

bool Chooser::has_work(const Call& call, const ValidSpace& space) {
  const auto first = launchers_->variants().get(space.config(space.list(1).front()));
  try {
    return !first->error.empty() || !launchers_->make_trial(first, call).steps.empty();
  } catch (const LaunchError&) {
    return true;  // Another configuration may fit.
  }
}

bool Chooser::has_winner(const Key& key) const {
  const std::optional<Choice> known = known_.find(key);
  return known && known->entry;
}

Choice Chooser::borrow(const Call& call, const Key& key, const TableEntry* entry) {
  const ValidSpace space(*context_.implementation, scope(call), &call, key_.specialised(key));
  std::exception_ptr first_failure;
  const auto try_out = [&](const Config& config) -> const Launcher* {
    if (space.violated_by(config) ||
        (entry != nullptr && std::ranges::count(entry->rejected, config, &Rejection::config) != 0))
      return nullptr;
    try {
      const Launcher& launcher = launchers_->get(config, call.hints);
      launcher.check(call);
      return &launcher;
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
      return nullptr;
    }
  };
  std::vector<Config> known;
  if (entry != nullptr)
    std::ranges::transform(entry->candidates, std::back_inserter(known), &Measurement::config);
  if (known.empty()) known = archive_.neighbours(key_.named(key), defaults_tried);
  for (const Config& config : known) {
    if (const Launcher* launcher = try_out(config))
      return {.launcher = launcher, .origin = Origin::nearest, .is_miss = true};
  }
  first_failure = nullptr;
  const std::size_t tried = defaults_tried + (entry != nullptr ? entry->rejected.size() : 0);
  std::vector<Point> points;
  try {
    points = space.list(core_->definition.bundled ? SIZE_MAX : tried);
  } catch (const OptionError& error) {
    if (!core_->definition.bundled) throw;
    throw OptionError(error.what() +
                      std::string(", of those in the bundle; tune such a call, and export again"));
  }
  for (const Point& point : points) {
    if (const Launcher* launcher = try_out(space.config(point)))
      return {.launcher = launcher, .is_miss = !context_.implementation->space.names().empty()};
  }
  if (first_failure) std::rethrow_exception(first_failure);
  throw TuningError(kernel() +
                    ": every configuration that is valid for these arguments was rejected in tuning");
}

Choice Chooser::adopt(const Call& call, const Key& key, TableEntry entry) {
  return remember(key, {.launcher = &launchers_->get(entry.config, call.hints),
                        .origin = Origin::stored,
                        .entry = std::make_shared<const TableEntry>(std::move(entry))});
}

Choice Chooser::remember(const Key& key, Choice choice) {
  if (log_enabled()) {
    log(fmt::format("chose {} for {{{}}} ({})",
                    warptune::describe(kernel(), choice.launcher->recipe().variant().config),
                    key_.named(key).to_string(), to_string(choice.origin)));
  }
  const std::scoped_lock lock(core_->mutex);
  if (known_.keep(key, choice) && choice.entry) core_->results.add(*choice.entry);
  return choice;
}

void Chooser::list_overflow(Table& table) const {
  if (!known_.is_full()) return;
  archive_.list_stored(table);
  known_.list_recent(table);
}

const Launcher& Chooser::force(const Config& config, const Call& call) {
  extents_.check(call);
  if (core_->definition.options.specialize.empty()) {
    const Launcher* known = launchers_->find(config);
    if (known != nullptr && known->recipe().suits(call)) return *known;
  }
  const Config fixed = key_.specialised(key_of(call));
  const std::vector<std::string> names = context_.implementation->space.names();
  for (const auto& [name, value] : config) {
    if (std::ranges::count(names, name) != 0 || fixed.contains(name) || is_tunable_option(name)) continue;
    throw OptionError(
        fmt::format("{}: the space does not tune '{}'{}", kernel(), name, suggest(name, names)));
  }
  for (const std::string& name : names) {
    if (!config.contains(name))
      throw OptionError(fmt::format("{}: the configuration gives no value for {}", kernel(), name));
  }
  const Config whole = Config(config).update(fixed);
  if (const auto broken =
          ValidSpace(*context_.implementation, scope(call), &call, fixed).violated_by(whole)) {
    throw OptionError(
        fmt::format("{} does not meet the constraint {}", warptune::describe(kernel(), whole), *broken));
  }
  return launchers_->get(whole, call.hints);
}

}  // namespace warptune
