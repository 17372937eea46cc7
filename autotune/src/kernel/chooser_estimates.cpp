// How a Chooser serves a key from pretuned times.

#include "kernel/chooser.hpp"
#include "tuning/background.hpp"

namespace warptune {

std::optional<Choice> Chooser::estimate(const Pending& pending, const Decision& decision) {
  const KeyedCall& keyed = pending.keyed;
  if (pretuned_.estimator(keyed.call) == nullptr) return std::nullopt;
  const std::optional<Estimates::Pick> pick =
      estimates_.pick(keyed.call, key_.specialised(pending.key), false);
  if (pick && !known_.is_full()) list_estimate(pending, *pick);
  const bool is_covered = decision.action == Decision::Action::use_estimates;
  // Even if they have nothing for this shape, they may for the key's others.
  return Choice{.loaded = pick ? pick->loaded : fallback_.borrow(keyed, nullptr).loaded,
                .origin = is_covered ? Origin::stored : Origin::nearest,
                .is_miss = !is_covered,
                .follows_estimates = true};
}

void Chooser::list_estimate(const Pending& pending, const Estimates::Pick& pick) {
  TableEntry wanted = archive_.subject();
  tuner_.describe(pending.keyed, wanted);
  wanted.shape = pending.keyed.shape;
  wanted.space.clear();
  wanted.estimated = true;
  const auto list = [this, wanted, pick] {
    const Measurement& winner = estimates_.is_ready(pick.best.config) ? pick.best : pick.launched;
    const TableEntry entry = archive_.complete(
        wanted, {.config = winner.config, .time_us = winner.time_us, .candidates = {winner}});
    const std::scoped_lock lock(core_->results.mutex);
    core_->results.use({.entry = entry});
  };
  // An entry names its winner's code, so it waits its turn behind that compile.
  pick.stands_in() ? compile_ahead(core_, list) : list();
}

}  // namespace warptune
