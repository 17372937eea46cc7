// What a Chooser leaves to other threads.

#include <fmt/format.h>

#include <warptune/error.hpp>

#include "kernel/chooser.hpp"
#include "system/log.hpp"
#include "tuning/background.hpp"
#include "tuning/detached_call.hpp"
#include "tuning/tuning_lock.hpp"

namespace warptune {

void Chooser::compile_in_background(const Call& call, const Key& key) {
  if (core_->definition.bundled || fallback_.takes_only_first() || call.stream.is_capturing()) return;
  const std::optional<TableEntry> given = archive_.given_entry(key_.named(key));
  if (!given || loaded_variants_->find(given->config) != nullptr) return;
  const KeyedCall keyed = keyed_call(call, key, Request::launch);
  const Pending pending{.key = key, .keyed = keyed, .epoch = epoch()};
  std::optional<Choice> meanwhile = fallback_.borrow_at_hand(keyed, &*given);
  const std::scoped_lock lock(starting_);
  if (!meanwhile || known_.find(key)) return;
  meanwhile->retry = std::make_shared<Retry>();
  meanwhile->retry->suspend();
  remember(pending, *meanwhile);
  const auto owned = std::make_shared<const OwnedCall>(
      call, *context_.interface, [](const void* pointer) { return const_cast<void*>(pointer); });
  compile_ahead(core_, [this, key, owned, retry = meanwhile->retry, device = call.stream.device()] {
    try {
      // Deciding compiles all that it needs, so the caller's own decision will be quick.
      const Call own = owned->on(background_stream(device));
      const Decision decision = tuner_.decide(keyed_call(own, key, Request::launch));
      if (decision.stored) loaded_variants_->get(decision.stored->entry.config, own.hints);
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call reports it
    }
    retry->postpone();
  });
}

Choice Chooser::settle_in_background(const Pending& pending, const Decision& decision) {
  const KeyedCall& keyed = pending.keyed;
  Choice meanwhile = stand_in(pending, decision);
  std::unique_lock lock(starting_);
  // With no room or no work nothing is remembered, so a later call tries again.
  if ((!pending.retry && known_.find(pending.key)) || !background_has_room() ||
      !tuner_.has_work(keyed, meanwhile.loaded->recipe().variant().config))
    return meanwhile;
  std::shared_ptr<const DetachedCall> detached;
  try {
    detached = std::make_shared<const DetachedCall>(keyed.call, context_, extents_, keyed.space);
  } catch (const OutOfMemoryError& error) {
    return postpone(pending, decision, error.what());
  } catch (const Uncopyable&) {
    if (decision.stored) return leave_unsettled(pending, decision);
    if (core_->own_on_miss.load()) throw;
    if (meanwhile.follows_estimates) return leave_unsettled(pending, decision);
    // A default for all kernels must not break one whose inputs have no known sizes.
    lock.unlock();
    return settle_now(pending, decision);
  }
  meanwhile.retry = pending.retry ? pending.retry : std::make_shared<Retry>();
  meanwhile.retry->suspend();
  remember(pending, meanwhile);
  run_in_background(
      core_, [this, key = pending.key, retry = meanwhile.retry, detached](const std::stop_token& stop) {
        try {
          const TuningLock tuning(tuning_, key);
          if (const std::optional<Choice> known = known_.find(key); known && known->is_final) return;
          const Call call = detached->call();
          const KeyedCall own = keyed_call(call, key, Request::launch);
          const Pending job{.key = key, .keyed = own, .epoch = epoch()};
          adopt(job, tuner_.settle(own, detached->footprint(), stop));
        } catch (const Postponed& cause) {
          warn_of_postponing(cause.what());
          retry->postpone();
        } catch (const std::exception& error) {
          if (!stop.stop_requested())
            warn(fmt::format("background tuning of {{{}}} failed: {}", key_.named(key).to_string(),
                             error.what()));
        }
      });
  return meanwhile;
}

}  // namespace warptune
