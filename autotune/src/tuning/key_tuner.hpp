#pragma once

#include <stop_token>
#include <warptune/assignment.hpp>

#include "call/loaded_variants.hpp"
#include "call/tiling.hpp"
#include "options/valid_space.hpp"
#include "policy/decision.hpp"
#include "pretuned/pretuned.hpp"
#include "store/archive.hpp"
#include "tuning/kernel_core.hpp"
#include "tuning/tuning_session.hpp"

namespace warptune {

/// A call whose key has to be decided about, with what follows from it.
struct KeyedCall {
  const Call& call;
  /// Each key expression, with its value.
  Config key;
  /// The call's own key and its shape, to find its neighbours by.
  Config place;
  /// The numbers that its key does not tell.
  Config shape;
  ValidSpace space;
  Request request = Request::launch;
  Assignment assignment{};
};

/// What checking or tuning came to.
struct Settled {
  StoredResult result;
  Origin origin = Origin::stored;
  std::size_t measured = 0;
};

/// Asks the policy about one implementation's keys on one device, and does the checking and the tuning that
/// it calls for. It borrows all that it is given.
class KeyTuner {
 public:
  KeyTuner(KernelCore& core, const Recipe::Context& context, LoadedVariants& loaded_variants,
           Archive& archive, Tilings& tilings, Pretuned& pretuned)
      : core_(&core),
        context_(&context),
        loaded_variants_(&loaded_variants),
        archive_(&archive),
        tilings_(&tilings),
        pretuned_(&pretuned) {}

  /// Gives the decision's warnings too.
  Decision decide(const KeyedCall& keyed);
  /// Checks and tunes until the key has a winner, and stores that in the cache, unless the assignment is only
  /// a part. Throws Postponed if it cannot be done now.
  Settled settle(const KeyedCall& keyed, const Footprint& footprint, const std::stop_token& stop = {});

  /// Measures one shape of a range, and stores nothing. With no shortlist it searches the space, and learns
  /// from the `earlier` shapes, the nearest first.
  Probe probe(const KeyedCall& keyed, const Footprint& footprint, std::span<const Config> shortlist,
              std::vector<Outcome> earlier);
  /// The stored probes of the key's stretch, if what they measured still holds.
  std::vector<Probe> find_probes(const KeyedCall& keyed);
  /// The entry that stores an outcome for the key.
  TableEntry entry_of(const KeyedCall& keyed, const Outcome& outcome);

  /// Checks the arguments before the whole space is compiled. A call with no work has no fastest way.
  [[nodiscard]] bool has_work(const KeyedCall& keyed) const {
    return has_work(keyed, keyed.space.default_config());
  }
  /// Asks that of a configuration that has been compiled.
  [[nodiscard]] bool has_work(const KeyedCall& keyed, const Config& config) const;
  /// Fills in what the call alone tells: its key, its default configuration and its work.
  void describe(const KeyedCall& keyed, Outcome& outcome) const;

 private:
  [[nodiscard]] Search search_for(const Assignment& assignment) const;
  /// For the candidates that were timed on this call.
  void add_rounds(const Call& call, Outcome& outcome) const;
  [[nodiscard]] TuningJob timed_job(const KeyedCall& keyed, const TuningSession& session) const;
  void start_from_neighbours(const KeyedCall& keyed, TuningJob& job) const;
  Situation situation_of(const KeyedCall& keyed);
  Settled check_and_tune(const KeyedCall& keyed, const Footprint& footprint, const std::stop_token& stop);
  Settled tune(const KeyedCall& keyed, const Situation& situation, const TuningSession& session,
               const Outcome* earlier);

  KernelCore* core_;
  const Recipe::Context* context_;
  LoadedVariants* loaded_variants_;
  Archive* archive_;
  Tilings* tilings_;
  Pretuned* pretuned_;
  /// By default configuration, which a reference kernel is compiled with.
  GrowingMap<Config, std::string, ConfigHash> reference_contents_;
};

}  // namespace warptune
