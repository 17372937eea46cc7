#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "call/recipe.hpp"
#include "system/growing_map.hpp"

namespace warptune {

/// How much of the device a launch takes. All zero if it cannot be made.
struct Filling {
  /// Of its largest stage.
  double blocks = 0;
  /// How many times its work fills the device. A last round that is nearly empty counts in full.
  double rounds = 0;
};

/// How one configuration divides a call's work, which it tells with nothing compiled.
class Tiling {
 public:
  /// `call` tells which names are hints. The names in `given` are read from a frame, and not from its call.
  Tiling(const Recipe::Context& context, const Config& config, const Call& call,
         std::span<const std::string> given = {});
  Tiling(const Tiling&) = delete;
  Tiling& operator=(const Tiling&) = delete;

  /// Asks the call's grid callback, if it has one.
  [[nodiscard]] Filling filling(const Call& call) const;
  /// The same, whatever the constraints say.
  [[nodiscard]] Filling unconstrained(const Frame& frame) const;

 private:
  struct BoundGrid {
    BoundExpression when;
    std::vector<BoundExpression> axes;
    bool takes_call_grid;
  };

  [[nodiscard]] double count_blocks(const Frame& frame) const;

  Config values_;
  double multiprocessors_;
  std::vector<BoundExpression> constraints_;
  std::vector<BoundGrid> grids_;
  std::optional<BoundExpression> rounds_;
};

/// One implementation's tilings on one device, bound as they are asked for.
class Tilings {
 public:
  explicit Tilings(const Recipe::Context& context) : context_(&context) {}

  /// Zero too where an expression or the grid callback fails.
  Filling filling(const Config& config, const Call& call);

 private:
  const Recipe::Context* context_;
  GrowingMap<Config, std::unique_ptr<Tiling>, ConfigHash> bound_;
};

}  // namespace warptune
