#pragma once

#include <optional>
#include <stop_token>

#include "call/loaded_variants.hpp"
#include "search/tuner.hpp"
#include "trial/expected.hpp"
#include "tuning/kernel_core.hpp"

namespace warptune {

/// One call's data, made ready for candidates to run on: the memory that they start from, and the outputs
/// that they must give. It borrows all that it is given.
class TuningSession {
 public:
  /// Waits for the call's stream, and runs the reference.
  TuningSession(KernelCore& core, const Recipe::Context& context, LoadedVariants& loaded_variants,
                const Call& call, const ValidSpace& space, Footprint footprint, std::stop_token stop);

  /// Runs this call's candidates, and is valid while the session lasts. Watching for other users of the GPU
  /// takes milliseconds, so only a job that `is_timed` does.
  [[nodiscard]] TuningJob job(bool is_timed) const;

 private:
  [[nodiscard]] std::unique_ptr<Runner> make_runner(bool is_timed) const;
  [[nodiscard]] Trial trial_of(const std::shared_ptr<const Variant>& variant) const;
  void refuse_surfaces(const Variant& variant) const;

  KernelCore* core_;
  const Recipe::Context* context_;
  LoadedVariants* loaded_variants_;
  const Call* call_;
  const ValidSpace* space_;
  Footprint footprint_;
  std::stop_token stop_;
  Agreement agreement_;
  /// The caller's writable memory, as it was at the start. Other threads may go on writing between the rows
  /// of a strided output, and every launch must start from the same bytes.
  std::optional<Snapshot> initial_;
  std::optional<Expected> expected_;
};

}  // namespace warptune
