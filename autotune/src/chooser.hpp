#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>

#include "call/extents.hpp"
#include "call/key_reader.hpp"
#include "call/launchers.hpp"
#include "search/valid_space.hpp"
#include "store/archive.hpp"
#include "trial/footprint.hpp"

namespace warptune {

/// The configuration for a call.
struct Choice {
  const Launcher* launcher = nullptr;
  Origin origin = Origin::default_config;
  /// Null if it was never timed.
  const TableEntry* entry = nullptr;
  std::size_t measured = 0;
};

/// Picks one implementation's configuration for each call on one device: from memory, else from a table or
/// the cache, else by tuning.
class Chooser {
 public:
  /// `call` is the first. It tells which names are hints.
  Chooser(KernelCore& core, const Recipe::Context& context, const Call& call, Launchers& launchers);

  /// The whole of the usual call. False, having done nothing, if `choose` is needed.
  [[nodiscard]] bool try_launch(const Call& call) const {
    const Slot* slot = winners_.find(key_of(call));
    const QuickLaunch* quick = slot != nullptr ? slot->quick.load(std::memory_order_acquire) : nullptr;
    if (quick == nullptr) return false;
    extents_.check(call);
    return quick->try_launch(call);
  }

  void launch(const Call& call);

  /// For a known key, takes no lock and allocates nothing. `must_tune` overrides the policy for a miss,
  /// and has even a space of one timed.
  Choice choose(const Call& call, bool must_tune) {
    extents_.check(call);
    const Key key = key_of(call);
    const Slot* slot = winners_.find(key);
    const Remembered* known = slot != nullptr ? slot->known.load(std::memory_order_acquire) : nullptr;
    if (known == nullptr || (must_tune && known->choice.entry == nullptr))
      return choose_anew(call, key, must_tune);
    if (known->choice.launcher->recipe().suits(call)) return known->choice;
    return borrow(call, key, known->choice.entry);
  }

  /// Checks `config` against the space's names and constraints.
  const Launcher& force(const Config& config, const Call& call);

  [[nodiscard]] Config describe_key(const Call& call) const { return key_.named(key_of(call)); }
  /// Makes every key be looked up again.
  void forget();

 private:
  struct Remembered {
    Choice choice;
    std::optional<TableEntry> entry;
  };
  struct Slot {
    mutable std::atomic<const Remembered*> known = nullptr;
    /// Set if the choice has one, and no constraint reads the arguments.
    mutable std::atomic<const QuickLaunch*> quick = nullptr;
  };

  [[nodiscard]] const std::string& kernel() const { return context_.interface->name; }
  [[nodiscard]] Key key_of(const Call& call) const { return key_.read(call); }
  [[nodiscard]] Scope scope(const Call& call) const;

  Choice choose_anew(const Call& call, const Key& key, bool must_tune);
  /// For a call that its key's winner does not suit, or whose key has none. `entry` may be null.
  Choice borrow(const Call& call, const Key& key, const TableEntry* entry);
  /// Checks the arguments before the whole space is compiled. A call with no work has no fastest way.
  bool has_work(const Call& call, const ValidSpace& space);
  [[nodiscard]] bool has_winner(const Key& key) const;
  /// With `tuning_` held. `earlier` may be null.
  Choice tune(const Call& call, const Key& key, Footprint footprint, const TableEntry* earlier,
              const std::stop_token& stop);
  Choice tune_in_background(const Call& call, const Key& key, const ValidSpace& space,
                            const std::optional<TableEntry>& earlier);
  Choice remember(const Key& key, Choice choice, std::optional<TableEntry> entry);
  Choice adopt(const Call& call, const Key& key, TableEntry entry);

  // What each launch reads comes first.
  GrowingMap<Key, Slot, Key::Hash> winners_;
  KernelCore* core_;
  Recipe::Context context_;
  Launchers* launchers_;
  Extents extents_;
  KeyReader key_;
  Archive archive_;

  /// Held while tuning, so that threads that meet a new key tune it once.
  std::mutex tuning_;
  /// Held while a background job is set up, for the same reason.
  std::mutex starting_;
  /// What the slots point to. Guarded by the core's mutex.
  std::deque<Remembered> remembered_;
  std::size_t borrowed_count_ = 0;
};

}  // namespace warptune
