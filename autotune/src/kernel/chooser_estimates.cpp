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
  return Choice{.launcher = pick ? pick->launcher : fallback_.borrow(keyed, nullptr).launcher,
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
  const auto list = [this, wanted, best = pick.best] {
    if (!launchers_->variants().get(best.config)->error.empty()) return;
    const TableEntry entry =
        archive_.complete(wanted, {.config = best.config, .time_us = best.time_us, .candidates = {best}});
    const std::scoped_lock lock(core_->results.mutex);
    core_->results.use({.entry = entry});
  };
  if (!pick.stands_in) {
    list();
    return;
  }
  // An entry names its winner's code, which is still being compiled.
  compile_ahead(core_, [list] {
    try {
      list();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the compile has reported it
    }
  });
}

}  // namespace warptune
