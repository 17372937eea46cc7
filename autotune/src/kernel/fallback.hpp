#pragma once

#include "kernel/known_keys.hpp"
#include "tuning/key_tuner.hpp"

namespace warptune {

/// Finds a configuration for a call whose key has no winner, or whose winner breaks a constraint for it.
class Fallback {
 public:
  /// `call` is the first. It tells which names are hints.
  Fallback(const Recipe::Context& context, const Call& call, LoadedVariants& loaded_variants,
           Archive& archive, std::atomic<std::uint64_t>& version);

  /// The fastest valid candidate of `entry`, which may be null, else the nearest key's valid winner, else the
  /// first valid configuration.
  Choice borrow(const KeyedCall& keyed, const TableEntry* entry);

  /// The nearest winner, or else the default, that is loaded and that `entry`, if any, has not rejected.
  std::optional<Choice> borrow_at_hand(const KeyedCall& keyed, const TableEntry* entry);
  /// The first valid configuration that works. `entry` may be null, and rules out what it has rejected.
  Choice first_valid(const KeyedCall& keyed, const TableEntry* entry);

  /// Whether results must not depend on times, and no two configurations are known to give the same.
  [[nodiscard]] bool takes_only_first() const {
    return is_reproducible_ && context_->implementation->same_bits.empty();
  }
  /// False if results must not depend on times, and this one's would.
  [[nodiscard]] bool allows(const Config& config) const;

  /// As `borrow`, in place of the key's `known` choice. It searches once for each set of the values that the
  /// constraints read, and only then asks for the `KeyedCall`.
  Choice substitute(const Call& call, const Key& key, const Choice& known, FunctionRef<KeyedCall()> keyed);
  /// Null if it cannot launch the call.
  const LoadedVariant* load(const Config& config, const Call& call);
  void forget() { substitutes_.forget(); }

 private:
  struct Input {
    BoundExpression value;
    /// Only its alignment counts, or every allocation would be searched for.
    bool is_address;
  };

  [[nodiscard]] bool may_serve(const Config& config, const KeyedCall& keyed, const TableEntry* entry) const;
  /// Throws unless it can launch the call.
  const LoadedVariant& load_checked(const Config& config, const Call& call);

  const Recipe::Context* context_;
  bool is_reproducible_;
  LoadedVariants* loaded_variants_;
  Archive* archive_;
  /// The arguments and hints that the constraints read.
  std::vector<Input> inputs_;
  /// By a hash of the key, its choice and those inputs.
  KnownKeys substitutes_;
};

}  // namespace warptune
