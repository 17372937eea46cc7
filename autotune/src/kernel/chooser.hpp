#pragma once

#include <optional>
#include <warptune/assignment.hpp>

#include "call/extents.hpp"
#include "call/key_reader.hpp"
#include "capture/recorder.hpp"
#include "kernel/estimates.hpp"
#include "kernel/fallback.hpp"
#include "kernel/known_keys.hpp"
#include "kernel/miss_counts.hpp"
#include "kernel/stretches.hpp"
#include "range/workbench.hpp"
#include "tuning/key_tuner.hpp"

namespace warptune {

/// Picks one implementation's configuration for each call on one device. It remembers each key's choice, and
/// for a new key does what the policy decides.
class Chooser final : public Workbench {
 public:
  /// `call` is the first. It tells which names are hints.
  Chooser(KernelCore& core, const Recipe::Context& context, const Call& call,
          LoadedVariants& loaded_variants);

  struct ToLaunch {
    const LoadedVariant* loaded = nullptr;
    MissCounters misses{};
    /// The same call gets the same until the core's version changes, and need not be seen here again.
    bool lasts = true;
    /// Set if the choice read more of the call than the loaded variant does.
    std::optional<Dependence> dependence{};
  };
  /// For a known key of a kernel without ranges, takes no lock and allocates nothing.
  ToLaunch choose_to_launch(const Call& call);
  /// Also fills in what the call alone tells: its key, its default configuration and its work.
  Choice choose(const Call& call, Request request, Outcome& outcome);
  /// All but the count of what was compiled.
  Findings carry_out(const Assignment& assignment, const Call& call);
  /// Checks `config` against the space's names and constraints.
  const LoadedVariant& force(const Config& config, const Call& call);

  [[nodiscard]] KeyedCall keyed_call(const Call& call) const override {
    return keyed_call(call, key_.read(call), Request::assignment);
  }
  Probe probe(const Call& call, std::span<const Config> shortlist, std::vector<Outcome> earlier) override;
  [[nodiscard]] const Recipe::Context& context() const { return context_; }
  [[nodiscard]] Variants& variants() const { return loaded_variants_->variants(); }
  KeyTuner& tuner() override { return tuner_; }
  Archive& archive() override { return archive_; }
  Tilings& tilings() override { return tilings_; }

  void list_misses(const std::string& device, Misses& misses) const;
  /// Makes every key be looked up again.
  void forget();
  /// Adds the winners that the core's results had no room for.
  void list_overflow(Table& table) const;

 private:
  /// A key that is being decided about.
  struct Pending {
    const Key& key;
    const KeyedCall& keyed;
    /// Of the known results, when the deciding began.
    std::uint64_t epoch;
    /// That of the choice which serves the key until now, or null.
    std::shared_ptr<Retry> retry{};
  };

  [[nodiscard]] const std::string& kernel() const { return context_.interface->name; }
  [[nodiscard]] KeyedCall keyed_call(const Call& call, const Key& key, Request request) const;
  [[nodiscard]] std::uint64_t epoch() const;
  [[nodiscard]] Footprint footprint_of(const Call& call) const;

  /// The key of the stretch that the call lies in, or else its own. `index` may be null.
  [[nodiscard]] Key key_of(const Call& call, const StretchIndex* index) const;
  Choice choose_for_key(const Call& call, const Key& key, Request request);
  /// The key's choice, or another if the call breaks its constraints or has a shape that suits another
  /// better. With `may_wait`, no variant stands in for one that has to be compiled.
  Choice suit(const Call& call, const Key& key, Request request, const Choice& choice, bool may_wait);
  Choice choose_anew(const Pending& pending);
  /// For a launch of a new key. Has a variant at hand serve while a table's winner is compiled.
  void compile_in_background(const Call& call, const Key& key);
  Choice settle_now(const Pending& pending, const Decision& decision);
  Choice settle_in_background(const Pending& pending, const Decision& decision);
  /// What serves the key while it is not settled.
  Choice stand_in(const Pending& pending, const Decision& decision);
  /// Empty if the pretuned times have nothing for the call.
  std::optional<Choice> estimate(const Pending& pending, const Decision& decision);
  /// So that a table or a bundle that is saved later serves the key.
  void list_estimate(const Pending& pending, const Estimates::Pick& pick);
  /// Has the stand-in serve for good.
  Choice leave_unsettled(const Pending& pending, const Decision& decision);
  Choice postpone(const Pending& pending, const Decision& decision, const std::string& cause);
  void warn_of_postponing(const std::string& cause) const;
  [[nodiscard]] Choice choice_of(const StoredResult& stored, const Call& call) const;
  Choice adopt(const Pending& pending, const Settled& settled);
  /// `stored` is null if the choice has no entry.
  void remember(const Pending& pending, const Choice& choice, const StoredResult* stored = nullptr);

  Recipe::Context context_;
  Extents extents_;
  KeyReader key_;
  KnownKeys known_;

  KernelCore* core_;
  LoadedVariants* loaded_variants_;
  Archive archive_;
  Stretches stretches_;
  Tilings tilings_;
  Pretuned pretuned_;
  KeyTuner tuner_;
  Fallback fallback_;
  Estimates estimates_;
  MissCounts misses_;
  /// Empty unless calls are being captured.
  std::optional<CaptureSite> capture_;
  /// For `TuningLock`.
  Mutex tuning_;
  /// Held while a background job is set up, so that a key gets one.
  Mutex starting_;
};

}  // namespace warptune
