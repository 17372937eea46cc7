#pragma once

#include "tuning/key_tuner.hpp"

namespace warptune {

/// What tuning a range needs of one implementation on one device.
class Workbench {
 public:
  virtual ~Workbench() = default;

  /// With the call's own key, whatever stretch it lies in.
  [[nodiscard]] virtual KeyedCall keyed_call(const Call& call) const = 0;
  /// As `KeyTuner::probe`, once no other thread is tuning.
  virtual Probe probe(const Call& call, std::span<const Config> shortlist, std::vector<Outcome> earlier) = 0;

  virtual KeyTuner& tuner() = 0;
  virtual Archive& archive() = 0;
  virtual Tilings& tilings() = 0;
};

}  // namespace warptune
