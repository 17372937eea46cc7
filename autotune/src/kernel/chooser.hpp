#pragma once

#include <mutex>
#include <optional>
#include <stop_token>
#include <warptune/assignment.hpp>

#include "call/extents.hpp"
#include "call/key_reader.hpp"
#include "call/launchers.hpp"
#include "capture/recorder.hpp"
#include "kernel/known_keys.hpp"
#include "kernel/miss_counts.hpp"
#include "options/valid_space.hpp"
#include "store/archive.hpp"
#include "trial/footprint.hpp"

namespace warptune {

/// Picks one implementation's configuration for each call on one device: from memory, else from a table or
/// the cache, else by tuning.
class Chooser {
 public:
  /// `call` is the first. It tells which names are hints.
  Chooser(KernelCore& core, const Recipe::Context& context, const Call& call, Launchers& launchers);

  /// Whether the call is on this chooser's device, and has every argument.
  [[nodiscard]] bool fits(const Call& call) const {
    return &call.stream.device().info() == context_.device && call.arguments.size() == parameter_count_;
  }
  /// For a known key, takes no lock and allocates nothing.
  void launch(const Call& call);

  /// `must_tune` overrides the policy for a miss, and has even a space of one timed.
  Choice choose(const Call& call, bool must_tune) {
    extents_.check(call);
    return choose(call, key_of(call), must_tune);
  }

  /// All but the count of what was compiled.
  Findings carry_out(const Assignment& assignment, const Call& call);

  /// Checks `config` against the space's names and constraints.
  const Launcher& force(const Config& config, const Call& call);

  /// Fills in what the call alone tells: its key, its default configuration and its work.
  void describe(const Call& call, Outcome& outcome) const;
  void list_misses(const std::string& device, Misses& misses) const;
  /// Makes every key be looked up again.
  void forget() { known_.forget(); }
  /// Adds the winners that the core's table had no room for.
  void list_overflow(Table& table) const;

 private:
  [[nodiscard]] const std::string& kernel() const { return context_.interface->name; }
  [[nodiscard]] Key key_of(const Call& call) const { return key_.read(call); }
  [[nodiscard]] Scope scope(const Call& call) const;

  [[gnu::noinline]] void launch_in_full(const Call& call, const Key& key);
  Choice choose(const Call& call, const Key& key, bool must_tune);
  Choice choose_anew(const Call& call, const Key& key, bool must_tune);
  /// For a call that its key's winner does not suit, or whose key has none. `entry` may be null.
  Choice borrow(const Call& call, const Key& key, const TableEntry* entry);
  /// Checks the arguments before the whole space is compiled. A call with no work has no fastest way.
  bool has_work(const Call& call, const ValidSpace& space);
  [[nodiscard]] bool has_winner(const Key& key) const;
  /// With `tuning_` held. `earlier` may be null.
  Choice tune(const Call& call, const Key& key, Footprint footprint, const TableEntry* earlier,
              const std::stop_token& stop, const Assignment& assignment = {});
  [[nodiscard]] Search search_for(const Assignment& assignment) const;
  [[nodiscard]] Footprint footprint_of(const Call& call) const;
  Choice tune_in_background(const Call& call, const Key& key, const ValidSpace& space,
                            const std::optional<TableEntry>& earlier);
  Choice remember(const Key& key, Choice choice);
  Choice adopt(const Call& call, const Key& key, TableEntry entry);

  // What each launch reads comes first.
  Recipe::Context context_;
  std::size_t parameter_count_;
  Extents extents_;
  KeyReader key_;
  KnownKeys known_;
  KernelCore* core_;
  Launchers* launchers_;
  Archive archive_;
  MissCounts misses_;
  /// Empty unless calls are being captured.
  std::optional<CaptureSite> capture_;

  /// Held while tuning, so that threads that meet a new key tune it once.
  std::timed_mutex tuning_;
  /// Held while a background job is set up, for the same reason.
  std::mutex starting_;
};

}  // namespace warptune
