#pragma once

#include "call/kept_grids.hpp"
#include "call/owned_call.hpp"
#include "trial/snapshot.hpp"

namespace warptune {

/// What background jobs run on.
Stream background_stream(Device device);

/// All that tuning needs of a call once that has returned. Its memory is copied in the order of the caller's
/// stream, which nothing waits for.
class DetachedCall {
 public:
  /// Throws an OutOfMemoryError if there is no room for the copies.
  DetachedCall(const Call& call, const Recipe::Context& context, const Extents& extents,
               const ValidSpace& space);

  [[nodiscard]] Call call() const { return call_.on(stream_, grids_.ref()); }
  [[nodiscard]] const Footprint& footprint() const { return footprint_; }

 private:
  Stream stream_;
  Footprint footprint_;
  KeptGrids grids_;
  OwnedCall call_;
  Snapshot memory_;
};

}  // namespace warptune
