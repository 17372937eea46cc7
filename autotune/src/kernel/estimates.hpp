#pragma once

#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "kernel/fallback.hpp"
#include "pretuned/pretuned.hpp"

namespace warptune {

/// Finds a loaded variant for a call from the pretuned times. While the best configuration is being compiled,
/// the best that needs no compiler serves.
class Estimates {
 public:
  Estimates(KernelCore& core, Pretuned& pretuned, LoadedVariants& loaded_variants, Tilings& tilings,
            Fallback& fallback)
      : core_(&core),
        pretuned_(&pretuned),
        loaded_variants_(&loaded_variants),
        tilings_(&tilings),
        fallback_(&fallback) {}

  struct Pick {
    const LoadedVariant* loaded;
    /// With their estimated times.
    Measurement launched;
    Measurement best;

    [[nodiscard]] bool stands_in() const { return launched.config != best.config; }
  };
  /// Empty if none of the pretuned configurations can serve the call. It waits for the compiler only with
  /// `may_wait`, during graph capture, or if none is compiled.
  std::optional<Pick> pick(const Call& call, const Config& specialised, bool may_wait);
  /// Whether it has binaries, and they have not failed to load.
  bool is_ready(const Config& config) { return code_of(config) == Code::compiled; }

 private:
  using Ranking = std::vector<Estimator::Estimate>;
  enum class Code : std::uint8_t { missing, compiling, compiled, broken };
  struct Known {
    Code code = Code::missing;
    /// A forked child has none of its parent's background jobs.
    unsigned generation = 0;
  };

  std::shared_ptr<const Ranking> contenders(Estimator& estimator, const Call& call,
                                            const Config& specialised);
  /// Calls `accept` with each valid configuration, the best first, until it returns true.
  void for_each_valid(Estimator& estimator, const Call& call, const Config& specialised,
                      FunctionRef<bool(const Measurement&)> accept);
  Code code_of(const Config& config);
  void note(const Config& config, Code code);
  /// Null if it does not compile, or cannot launch the call.
  const LoadedVariant* load(const Config& config, const Call& call);
  void compile_in_background(const Config& config);

  KernelCore* core_;
  Pretuned* pretuned_;
  LoadedVariants* loaded_variants_;
  Tilings* tilings_;
  Fallback* fallback_;
  /// Guards the rest.
  DataMutex mutex_;
  /// By the shape's numbers and the specialised values. Emptied when it has `keys_kept`.
  std::map<std::vector<double>, std::shared_ptr<const Ranking>> rankings_;
  std::unordered_map<Config, Known, ConfigHash> codes_;
};

}  // namespace warptune
