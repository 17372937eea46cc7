#include "kernel/chooser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <warptune/error.hpp>

#include "call/argument_parts.hpp"
#include "policy/bucket.hpp"
#include "search/none_agrees.hpp"
#include "system/environment.hpp"
#include "system/log.hpp"
#include "system/suggest.hpp"
#include "tuning/head_start.hpp"
#include "tuning/tuning_lock.hpp"

namespace warptune {

Chooser::Chooser(KernelCore& core, const Recipe::Context& context, const Call& call,
                 LoadedVariants& loaded_variants)
    : context_(context),
      extents_(core.definition.options.extents, *context.tensors, context.scope(call)),
      key_(core.definition.options, context.scope(call)),
      known_(core.definition.options.keys_kept, core.version),
      core_(&core),
      loaded_variants_(&loaded_variants),
      archive_(core.results, context, loaded_variants.variants()),
      stretches_(context_, key_, archive_),
      tilings_(context_),
      pretuned_(context_),
      tuner_(core, context_, loaded_variants, archive_, tilings_, pretuned_),
      fallback_(context_, call, loaded_variants, archive_, core.version),
      estimates_(core, pretuned_, loaded_variants, tilings_, fallback_),
      misses_(core.definition.options.keys_kept) {
  if (!environment().capture.empty())
    capture_.emplace(core.variables, context_, extents_, key_, loaded_variants.variants());
}

Chooser::ToLaunch Chooser::choose_to_launch(const Call& call) {
  extents_.check(call);
  const std::shared_ptr<const StretchIndex> index = stretches_.index(call);
  const Key key = key_of(call, index.get());
  if (core_->on_miss() == OnMiss::background && !known_.find(key)) compile_in_background(call, key);
  const Choice of_key = choose_for_key(call, key, Request::launch);
  const Choice choice = suit(call, key, Request::launch, of_key, false);
  const LoadedVariant& loaded = *choice.loaded;
  if (capture_) {
    const Key own = key_.read(call);
    capture_->record(call, own, loaded, own == key ? choice.entry.get() : nullptr);
  }
  if (log_enabled()) {
    log(fmt::format("launching {} for {{{}}} on {}", describe(kernel(), loaded.recipe().variant().config),
                    key_.named(key).to_string(), call.stream.device().to_string()));
  }
  ToLaunch chosen{.loaded = &loaded,
                  .misses = choice.is_miss ? misses_.counters(key) : MissCounters(),
                  .lasts = !capture_ && !log_enabled() && !choice.is_provisional &&
                           (fallback_.takes_only_first() || known_.lasts(key, of_key))};
  const auto depend_on = [&](std::span<const BoundExpression> expressions) {
    (chosen.dependence ? *chosen.dependence : chosen.dependence.emplace(loaded.dependence()))
        .add(expressions, context_);
  };
  if (index) depend_on(index->expressions());
  if (choice.follows_estimates) depend_on(pretuned_.estimator(call)->shape());
  return chosen;
}

Key Chooser::key_of(const Call& call, const StretchIndex* index) const {
  const Key own = key_.read(call);
  const StretchIndex::Found* stretch = index != nullptr ? index->find(call) : nullptr;
  if (stretch == nullptr || (stretch->is_cached && archive_.given_entry(key_.named(own)))) return own;
  return stretch->key;
}

KeyedCall Chooser::keyed_call(const Call& call, const Key& key, Request request) const {
  return {.call = call,
          .key = key_.named(key),
          .place = shape_of(call, *context_.interface).update(key_.named(key_.read(call))),
          .shape = key_.bucketed(call),
          .space = ValidSpace(*context_.implementation, context_.scope(call), &call, key_.specialised(key)),
          .request = request};
}

std::uint64_t Chooser::epoch() const {
  const std::scoped_lock lock(core_->results.mutex);
  return core_->results.epoch();
}

Footprint Chooser::footprint_of(const Call& call) const {
  return find_footprint(*context_.interface, extents_, call,
                        core_->uses_worker(call.stream.device()) ? "in a worker" : nullptr);
}

Choice Chooser::choose(const Call& call, Request request, Outcome& outcome) {
  extents_.check(call);
  const Key key = key_of(call, stretches_.index(call).get());
  Choice choice = suit(call, key, request, choose_for_key(call, key, request), true);
  if (choice.entry) outcome = *choice.entry;
  tuner_.describe(keyed_call(call, key, request), outcome);
  return choice;
}

Choice Chooser::choose_for_key(const Call& call, const Key& key, Request request) {
  // For each call anew, or its result would depend on the calls before it.
  if (fallback_.takes_only_first()) return fallback_.first_valid(keyed_call(call, key, request), nullptr);
  std::optional<Choice> choice = known_.find(key);
  if (!choice || (request == Request::tune && !choice->is_final) ||
      (choice->retry && choice->retry->is_due())) {
    const std::shared_ptr<Retry> retry = choice ? choice->retry : nullptr;
    choice =
        choose_anew({.key = key, .keyed = keyed_call(call, key, request), .epoch = epoch(), .retry = retry});
  }
  return *choice;
}

Choice Chooser::suit(const Call& call, const Key& key, Request request, const Choice& choice, bool may_wait) {
  if (const auto pick =
          choice.follows_estimates ? estimates_.pick(call, key_.specialised(key), may_wait) : std::nullopt) {
    return {.loaded = pick->loaded,
            .origin = choice.origin,
            .is_miss = choice.is_miss || pick->stands_in(),
            .follows_estimates = true,
            .is_provisional = pick->stands_in()};
  }
  const Recipe& recipe = choice.loaded->recipe();
  const bool suits = recipe.suits(call);
  if (!suits || !fallback_.allows(recipe.variant().config)) {
    Choice other = fallback_.substitute(call, key, choice, [&] { return keyed_call(call, key, request); });
    // No further tuning would help a call whose winner is passed over for its rounding alone.
    if (suits) other.is_miss = choice.is_miss;
    return other;
  }
  if (!choice.follows_shape || !key_.differs_from(choice.entry->shape, call)) return choice;
  const Measurement* rival = best_for_shape(*choice.entry, [&](const Config& config) {
    return fallback_.allows(config) ? tilings_.filling(config, call).rounds : 0;
  });
  if (rival == nullptr || loaded_variants_->variants().get(rival->config)->code != rival->code) return choice;
  Choice suited = choice;
  if (const LoadedVariant* loaded = fallback_.load(rival->config, call)) suited.loaded = loaded;
  return suited;
}

Choice Chooser::choose_anew(const Pending& pending) {
  using enum Decision::Action;
  const KeyedCall& keyed = pending.keyed;
  const Decision decision = tuner_.decide(keyed);
  if (decision.action == refuse) {
    throw TuningError(fmt::format("{}: {{{}}} has no winner on {}, and on_miss is error", kernel(),
                                  keyed.key.to_string(), context_.device->name));
  }
  if (decision.action == check_stored || decision.action == tune)
    return decision.in_background ? settle_in_background(pending, decision) : settle_now(pending, decision);
  Choice choice =
      decision.action == launch_only_one
          ? Choice{.loaded = &loaded_variants_->get(keyed.space.default_config(), keyed.call.hints)}
          : stand_in(pending, decision);
  if (!decision.is_for_this_call) remember(pending, choice, decision.stored ? &*decision.stored : nullptr);
  return choice;
}

Choice Chooser::settle_now(const Pending& pending, const Decision& decision) {
  const KeyedCall& keyed = pending.keyed;
  const bool is_launch = keyed.request == Request::launch;
  const HeadStart head_start(context_, loaded_variants_->variants(), keyed.space,
                             decision.stored.has_value());
  if (!tuner_.has_work(keyed)) {
    return decision.stored
               ? stand_in(pending, decision)
               : Choice{.loaded = &loaded_variants_->get(keyed.space.default_config(), keyed.call.hints)};
  }
  try {
    const TuningLock lock(tuning_, pending.key);
    // Another thread may have tuned it meanwhile.
    if (const std::optional<Choice> known = known_.find(pending.key); known && known->is_final) return *known;
    return adopt(pending, tuner_.settle(keyed, footprint_of(keyed.call)));
  } catch (const Postponed& cause) {
    if (is_launch) return postpone(pending, decision, cause.what());
    throw TuningError(
        fmt::format("{}: {{{}}} cannot be tuned now: {}", kernel(), keyed.key.to_string(), cause.what()));
  } catch (const NoneAgrees& error) {
    if (!is_launch || !core_->definition.options.reference.advisory) throw;
    warn(
        fmt::format("{}: {{{}}} stays untuned, since no candidate can be checked on this data. Does it hold "
                    "NaN or infinities? {}",
                    kernel(), keyed.key.to_string(), error.what()));
  } catch (const Uncopyable&) {
    // A program that launches stored winners has had no need to give its pointers' sizes.
    if (!is_launch || !decision.stored) throw;
  }
  return leave_unsettled(pending, decision);
}

Choice Chooser::leave_unsettled(const Pending& pending, const Decision& decision) {
  if (!decision.warning_if_unchecked.empty())
    warn_once(decision.warning_if_unchecked, decision.warning_if_unchecked);
  Choice choice = stand_in(pending, decision);
  remember(pending, choice, decision.stored ? &*decision.stored : nullptr);
  return choice;
}

Choice Chooser::stand_in(const Pending& pending, const Decision& decision) {
  if (decision.stored) return choice_of(*decision.stored, pending.keyed.call);
  if (const auto estimated = decision.estimates_serve ? estimate(pending, decision) : std::nullopt)
    return *estimated;
  const std::optional<Choice> at_hand =
      decision.in_background ? fallback_.borrow_at_hand(pending.keyed, nullptr) : std::nullopt;
  return at_hand ? *at_hand : fallback_.borrow(pending.keyed, nullptr);
}

Choice Chooser::postpone(const Pending& pending, const Decision& decision, const std::string& cause) {
  Choice choice = stand_in(pending, decision);
  warn_of_postponing(cause);
  choice.retry = pending.retry ? pending.retry : std::make_shared<Retry>();
  choice.retry->postpone();
  remember(pending, choice);
  return choice;
}

void Chooser::warn_of_postponing(const std::string& cause) const {
  warn_once(
      "postponed " + archive_.subject().identity + kernel(),
      kernel() +
          ": tuning is left to a later call, and until then the nearest or the default configuration runs: " +
          cause);
}

Choice Chooser::choice_of(const StoredResult& stored, const Call& call) const {
  return {.loaded = &loaded_variants_->get(stored.entry.config, call.hints),
          .origin = Origin::stored,
          .entry = std::make_shared<const TableEntry>(stored.entry),
          .is_final = stored.is_settled && !stored.entry.estimated &&
                      std::ranges::none_of(stored.entry.rejected, &Rejection::transient),
          // A program follows a table as it is, so that all that load it choose alike.
          .follows_shape = stored.shelf == Shelf::cache && stored.is_settled};
}

Choice Chooser::adopt(const Pending& pending, const Settled& settled) {
  Choice choice = choice_of(settled.result, pending.keyed.call);
  remember(pending, choice, &settled.result);
  choice.origin = settled.origin;
  choice.measured = settled.measured;
  return choice;
}

void Chooser::remember(const Pending& pending, const Choice& choice, const StoredResult* stored) {
  if (log_enabled()) {
    log(fmt::format("chose {} for {{{}}} ({})", describe(kernel(), choice.loaded->recipe().variant().config),
                    pending.keyed.key.to_string(), to_string(choice.origin)));
  }
  {
    const std::scoped_lock lock(core_->results.mutex);
    // A table that came meanwhile has the last word, so the next call decides anew.
    if (core_->results.epoch() != pending.epoch) return;
    if (known_.keep(pending.key, choice) && stored != nullptr) core_->results.use(*stored);
  }
  if (capture_ && choice.entry) capture_->record_winner(pending.key, *choice.entry);
}

Findings Chooser::carry_out(const Assignment& assignment, const Call& call) {
  extents_.check(call);
  const Key key = key_of(call, stretches_.index(call).get());
  KeyedCall keyed = keyed_call(call, key, Request::assignment);
  keyed.assignment = assignment;
  Findings findings{.valid = keyed.space.list(Findings::most_counted).size()};
  const TuningLock lock(tuning_, key);
  const Pending pending{.key = key, .keyed = keyed, .epoch = epoch()};
  const Decision decision = tuner_.decide(keyed);
  Settled settled;
  if (decision.action == Decision::Action::use_stored && decision.stored) {
    settled.result = *decision.stored;
  } else if (assignment.only_stored) {
    return findings;
  } else {
    const bool is_whole = assignment.parts == 1 && assignment.findings.empty() && assignment.budget == 0;
    const HeadStart head_start(context_, loaded_variants_->variants(), keyed.space,
                               decision.stored || !is_whole);
    if (!tuner_.has_work(keyed)) {
      findings.entry = archive_.subject();
      tuner_.describe(keyed, findings.entry);
      findings.entry.config = findings.entry.default_config;
      return findings;
    }
    settled = tuner_.settle(keyed, footprint_of(call));
  }
  if (assignment.parts == 1 || settled.origin == Origin::stored) adopt(pending, settled);
  findings.entry = std::move(settled.result.entry);
  findings.origin = settled.origin;
  findings.measured = settled.measured;
  return findings;
}

Probe Chooser::probe(const Call& call, std::span<const Config> shortlist, std::vector<Outcome> earlier) {
  extents_.check(call);
  const KeyedCall keyed = keyed_call(call);
  const TuningLock lock(tuning_, key_.read(call));
  const HeadStart head_start(context_, loaded_variants_->variants(), keyed.space, !shortlist.empty());
  if (!tuner_.has_work(keyed)) throw TuningError(kernel() + ": the call has no work, so it has no winner");
  return tuner_.probe(keyed, footprint_of(call), shortlist, std::move(earlier));
}

void Chooser::forget() {
  stretches_.forget();
  known_.forget();
  fallback_.forget();
}

void Chooser::list_misses(const std::string& device, Misses& misses) const {
  misses.calls += misses_.total();
  misses_.for_each([&](const Key& key, std::uint64_t calls) {
    if (calls != 0) misses.keys.push_back({.key = key_.named(key), .device = device, .calls = calls});
  });
}

void Chooser::list_overflow(Table& table) const {
  if (!known_.is_full()) return;
  archive_.list_stored(table);
  known_.list_recent(table);
}

const LoadedVariant& Chooser::force(const Config& config, const Call& call) {
  extents_.check(call);
  if (core_->definition.options.specialize.empty()) {
    const LoadedVariant* known = loaded_variants_->find(config);
    if (known != nullptr && known->recipe().suits(call)) return *known;
  }
  const Config fixed = key_.specialised(key_.read(call));
  const std::vector<std::string> names = context_.implementation->space.names();
  for (const auto& [name, value] : config) {
    if (std::ranges::count(names, name) != 0 || fixed.contains(name) || is_tunable_option(name)) continue;
    throw OptionError(
        fmt::format("{}: the space does not tune '{}'{}", kernel(), name, suggest(name, names)));
  }
  const Config whole = with_neutral_values(config, context_.implementation->space).update(fixed);
  for (const std::string& name : names) {
    if (!whole.contains(name))
      throw OptionError(fmt::format("{}: the configuration gives no value for {}", kernel(), name));
  }
  if (const auto broken =
          ValidSpace(*context_.implementation, context_.scope(call), &call, fixed).violated_by(whole)) {
    throw OptionError(
        fmt::format("{} does not meet the constraint {}", warptune::describe(kernel(), whole), *broken));
  }
  return loaded_variants_->get(whole, call.hints);
}

}  // namespace warptune
