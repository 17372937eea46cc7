#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pretuned/cost_model.hpp"
#include "pretuned/times_file.hpp"

namespace warptune {

/// Predicts each configuration's time at any shape: by its cost model, corrected by that model's errors at
/// the nearest shapes that were timed. Its answers depend on the call alone. Thread-safe.
class Estimator {
 public:
  struct Estimate {
    std::size_t config;
    double time_us;
  };
  enum class Among : std::uint8_t {
    /// Those that were close to the best at some shape nearby, and so need not be taken on trust.
    contenders,
    all,
  };

  /// `times` has rows, which were timed on `sm_count` multiprocessors. `call` tells which names are hints.
  Estimator(PretunedTimes times, int sm_count, const Recipe::Context& context, const Call& call);
  Estimator(const Estimator&) = delete;
  Estimator& operator=(const Estimator&) = delete;

  /// The fastest first, whatever the constraints say.
  std::vector<Estimate> rank(const Call& call, const Config& specialised, Among among);
  /// Whether some shape that was timed has a key near this one, which may hold other names too.
  [[nodiscard]] bool is_near(const Config& key) const;

  [[nodiscard]] const Config& config(std::size_t index) const { return times_.configs[index]; }
  /// The numbers that it reads of a call.
  [[nodiscard]] std::span<const BoundExpression> shape() const { return shape_; }

 private:
  /// What was learnt of one configuration at one shape. Logarithms, to base 2.
  struct Cell {
    bool is_timed = false;
    bool contends = false;
    double rounds = 0;
    double blocks = 0;
    /// Of its cost model, less what all good configurations' errors at this shape have in common.
    double error = 0;
  };
  struct Row {
    std::vector<Scalar> shape;
    std::vector<double> sizes;
    std::vector<double> octaves;
    std::vector<double> key_octaves;
    std::vector<Cell> cells;
    double common_error = 0;
  };
  struct Neighbour {
    /// Squared, in octaves.
    double distance;
    const Row* row;
  };

  [[nodiscard]] Row row_at(std::vector<Scalar> shape, const Call& call) const;
  void fit(const Recipe::Context& measured, const Call& call);
  void separate_common_errors();
  [[nodiscard]] std::vector<Neighbour> neighbours(const Row& own, const Config& specialised) const;

  PretunedTimes times_;
  Recipe::Context context_;
  std::vector<std::string> names_;
  std::vector<BoundExpression> shape_;
  /// The flops and the bytes.
  std::vector<BoundExpression> work_;
  std::vector<Row> rows_;
  std::vector<CostModel> models_;
  /// On this device: for each set of specialised values, one for each configuration.
  GrowingMap<Config, std::vector<std::unique_ptr<Tiling>>, ConfigHash> tilings_;
};

/// The numbers of a call that an estimate has to know: those that the key, the work and the launch read.
Config estimated_shape(const Recipe::Context& context, const Call& call);

}  // namespace warptune
