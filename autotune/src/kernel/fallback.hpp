#pragma once

#include "kernel/known_keys.hpp"
#include "tuning/key_tuner.hpp"

namespace warptune {

/// Finds a configuration for a call whose key has no winner, or whose winner breaks a constraint for it.
class Fallback {
 public:
  /// `call` is the first. It tells which names are hints.
  Fallback(const Recipe::Context& context, const Call& call, Launchers& launchers, Archive& archive,
           std::atomic<std::uint64_t>& version);

  /// The fastest valid candidate of `entry`, which may be null, else the nearest key's valid winner, else the
  /// first valid configuration.
  Choice borrow(const KeyedCall& keyed, const TableEntry* entry);

  /// As `borrow`, in place of the key's `known` choice. It searches once for each set of the values that the
  /// constraints read, and only then asks for the `KeyedCall`.
  Choice substitute(const Call& call, const Key& key, const Choice& known, FunctionRef<KeyedCall()> keyed);
  void forget() { substitutes_.forget(); }

 private:
  struct Input {
    BoundExpression value;
    /// Only its alignment counts, or every allocation would be searched for.
    bool is_address;
  };

  const Recipe::Context* context_;
  Launchers* launchers_;
  Archive* archive_;
  /// The arguments and hints that the constraints read.
  std::vector<Input> inputs_;
  /// By a hash of the key, its choice and those inputs.
  KnownKeys substitutes_;
};

}  // namespace warptune
