#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <warptune/result.hpp>

#include "call/key.hpp"
#include "call/loaded_variant.hpp"
#include "system/growing_map.hpp"
#include "system/mutex.hpp"
#include "tuning/retry.hpp"

namespace warptune {

/// The configuration for a call.
struct Choice {
  const LoadedVariant* loaded = nullptr;
  Origin origin = Origin::default_config;
  /// Null if it was never timed.
  std::shared_ptr<const TableEntry> entry{};
  std::size_t measured = 0;
  /// It stands in for a winner that the call lacks.
  bool is_miss = false;
  /// `Kernel::tune` has nothing to add to it.
  bool is_final = false;
  /// Another of the entry's candidates may take its place for a shape that suits that one better.
  bool follows_shape = false;
  /// Each shape gets what the pretuned times predict for it, and the loaded variant only if they cannot.
  bool follows_estimates = false;
  /// It serves one call, while the right variant is compiled.
  bool is_provisional = false;
  /// Set if it serves only until the key has been checked or tuned.
  std::shared_ptr<Retry> retry{};
};

/// The choice for each key, in bounded memory. The first `limit` keys stay for good, and are found without a
/// lock. Of later keys, the `limit` that were used last are kept.
class KnownKeys {
 public:
  /// `version` is raised whenever a choice that stays for good is replaced or forgotten.
  KnownKeys(std::size_t limit, std::atomic<std::uint64_t>& version) : limit_(limit), version_(&version) {}

  [[nodiscard]] std::optional<Choice> find(const Key& key) const;
  /// Whether the key has this choice until the version changes.
  [[nodiscard]] bool lasts(const Key& key, const Choice& choice) const;

  /// A choice replaces only one that is no better. Returns whether the key stays for good.
  bool keep(const Key& key, const Choice& choice);
  /// Makes every key unknown.
  void forget();

  /// Whether some key did not get to stay for good.
  [[nodiscard]] bool is_full() const { return is_full_; }
  /// Adds the entries of the keys that do not stay for good.
  void list_recent(Table& table) const;

 private:
  struct Slot {
    mutable std::atomic<const Choice*> choice = nullptr;
  };
  using Recent = std::list<std::pair<Key, Choice>>;

  void keep_recent(const Key& key, const Choice& choice);

  GrowingMap<Key, Slot, Key::Hash> lasting_;
  std::size_t limit_;
  std::atomic<std::uint64_t>* version_;
  std::atomic<bool> is_full_ = false;

  /// Guards the rest.
  mutable DataMutex mutex_;
  std::size_t lasting_count_ = 0;
  /// What the slots point to. A reader may still hold one that has been replaced.
  std::deque<Choice> choices_;
  /// The last used first.
  mutable Recent recent_;
  std::unordered_map<Key, Recent::iterator, Key::Hash> places_;
};

}  // namespace warptune
