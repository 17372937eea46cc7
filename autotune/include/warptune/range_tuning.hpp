#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>
#include <warptune/argument_spec.hpp>
#include <warptune/call.hpp>
#include <warptune/range.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// The shapes that `Kernel::tune_range` finds winners for, and how to make a call of each.
struct RangeOptions {
  static constexpr std::size_t usual_probes = 96;

  /// One or two. Left out, the spec's.
  std::vector<Range> ranges{};
  /// The rest of the shape.
  Config shape{};
  /// Those that a call's tensors would set, such as {{"TYPE", dtype::f16}}.
  Config defines{};
  /// How to make the data, where the kernel's spec, tensors or extents do not say.
  std::map<std::string, ArgumentSpec> arguments{};
  /// For a kernel that declares no grid. It is given a configuration together with the shape.
  std::function<Launch(const Config&)> grid{};
  /// Shapes that a program has, each with its number of calls. Measuring then goes where its time does.
  std::vector<std::pair<Config, std::uint64_t>> calls{};
  /// The most shapes to measure, those of earlier runs included. Left out, `usual_probes` for each range.
  std::size_t probes = 0;
  /// No further shape is measured after this time, once every shape has a winner.
  double seconds = 0;
  /// Called with each shape before it is measured. An exception from it cancels the tuning.
  std::function<void(const Config&)> on_probe{};
};

struct RangeResult {
  /// An entry for each stretch: an interval of shapes with one winner.
  Table table;
  /// What this call did: the shapes that it measured, and the configurations that it compiled and timed.
  std::size_t probes = 0;
  std::size_t compiled = 0;
  std::size_t measured = 0;
};

}  // namespace warptune
