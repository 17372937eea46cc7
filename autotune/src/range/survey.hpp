#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <warptune/range_tuning.hpp>

#include "range/spot.hpp"
#include "range/workbench.hpp"
#include "spec/workload_series.hpp"

namespace warptune {

/// Shapes that can share candidates: one implementation serves them, and their keys agree but for the sizes.
struct Kind {
  Workbench* bench;
  /// What their stretches' keys have beside the ranges.
  Config key;

  bool operator==(const Kind&) const = default;
};

/// A call of one shape of a range.
class ShapedCall {
 public:
  ShapedCall(Workload workload, Config shape, const RangeOptions& options);
  ShapedCall(const ShapedCall&) = delete;
  ShapedCall& operator=(const ShapedCall&) = delete;

  [[nodiscard]] const Call& call() const { return call_; }

 private:
  Workload workload_;
  std::function<Launch(const Config&)> grid_;
  Call call_;
};

/// Tells what a call at any spot of a range would be, without making its data or compiling for it.
class Survey {
 public:
  struct Visit {
    std::unique_ptr<ShapedCall> outline;
    /// Null if no implementation or no configuration serves it.
    Workbench* bench = nullptr;
    Config key{};
    /// Its key and its shape.
    Config place{};
    /// The first of its valid configurations.
    std::vector<Point> valid{};
    /// Why there is no bench.
    std::string refusal{};
  };

  /// Borrows all that it is given. `bench_for` throws an ArgumentError if no implementation serves a call.
  Survey(const Options& kernel, const RangeOptions& options, detail::WorkloadSeries& workloads,
         std::function<Workbench&(const Call&)> bench_for);

  [[nodiscard]] const Box& box() const { return box_; }
  [[nodiscard]] std::size_t axis_count() const { return options_->ranges.size(); }
  /// The ranged names, with their values.
  [[nodiscard]] Config named(const Spot& spot) const;
  /// Empty unless `shape` has a whole number for each ranged name.
  [[nodiscard]] std::optional<Spot> spot_of(const Config& shape) const;
  [[nodiscard]] Config key_of(const Kind& kind, const Box& box) const;
  /// With its data. Valid until the next is made.
  [[nodiscard]] ShapedCall make_call(const Spot& spot) const;

  const Visit& visit(const Spot& spot);
  /// Empty if nothing serves it.
  std::optional<Kind> kind_at(const Spot& spot);
  /// Narrows a kind to the shapes whose value along an axis is a multiple of `step`.
  void require_multiple(Kind& kind, std::size_t axis, std::int64_t step) const;

  /// How many of a space's valid configurations a visit lists.
  static constexpr std::size_t most_listed = 129;

 private:
  /// The visits along an axis, in order.
  std::vector<const Visit*> sample_axis(std::size_t axis);
  void sort_key_parts(const Options& kernel);

  const RangeOptions* options_;
  detail::WorkloadSeries* workloads_;
  std::function<Workbench&(const Call&)> bench_for_;
  Box box_;
  std::map<Spot, Visit> visits_;
  /// The parts of a key that stay in a stretch's, and the names that stand for those that the ranges replace.
  std::vector<std::string> kept_names_;
  /// For the other numbers that those read, how they followed the ranges.
  Config relations_;
};

}  // namespace warptune
