#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>

#include "call/extents.hpp"
#include "call/key.hpp"
#include "call/launchers.hpp"
#include "search/valid_space.hpp"
#include "store/archive.hpp"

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

  /// For a known key, takes no lock and allocates nothing. `must_tune` overrides the policy for a miss,
  /// and has even a space of one timed.
  Choice choose(const Call& call, bool must_tune) {
    extents_.check(call);
    const Key key = key_of(call);
    const Slot* slot = winners_.find(key);
    const Choice* known = slot != nullptr ? slot->choice.load(std::memory_order_acquire) : nullptr;
    if (known == nullptr || (must_tune && known->entry == nullptr)) return choose_anew(call, key, must_tune);
    return known->launcher->recipe().suits(call) ? *known : borrow(call, key, known->entry);
  }

  /// Checks `config` against the space's names and constraints.
  const Launcher& force(const Config& config, const Call& call);

  [[nodiscard]] Config describe_key(const Call& call) const { return named(key_of(call)); }
  /// Makes every key be looked up again.
  void forget();

 private:
  struct Slot {
    mutable std::atomic<const Choice*> choice = nullptr;
  };

  [[nodiscard]] const std::string& kernel() const { return context_.interface->name; }
  [[nodiscard]] Key key_of(const Call& call) const;
  [[nodiscard]] Config named(const Key& key) const;
  [[nodiscard]] Config specialised(const Key& key) const;
  [[nodiscard]] Scope scope(const Call& call) const;

  Choice choose_anew(const Call& call, const Key& key, bool must_tune);
  /// For a call that its key's winner does not suit, or whose key has none. `entry` may be null.
  Choice borrow(const Call& call, const Key& key, const TableEntry* entry);
  Choice tune(const Call& call, const Key& key, const ValidSpace& space, const Outcome* earlier);
  Choice remember(const Key& key, Choice choice, std::optional<TableEntry> entry);
  Choice adopt(const Call& call, const Key& key, TableEntry entry);

  KernelCore* core_;
  Recipe::Context context_;
  Launchers* launchers_;
  std::vector<BoundExpression> key_;
  Extents extents_;
  Archive archive_;

  GrowingMap<Key, Slot, Key::Hash> winners_;
  /// Held while tuning, so that threads that meet a new key tune it once.
  std::mutex tuning_;
  /// What the slots point to. Guarded by the core's mutex.
  std::deque<std::pair<Choice, std::optional<TableEntry>>> remembered_;
  std::size_t borrowed_count_ = 0;
};

}  // namespace warptune
