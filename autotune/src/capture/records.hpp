#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <vector>
#include <warptune/capture.hpp>

#include "call/argument_parts.hpp"
#include "call/kept_grids.hpp"
#include "call/variable_settings.hpp"
#include "store/container.hpp"

namespace warptune {

inline constexpr ContainerFormat capture_format{
    .kind = "capture", .version = 2, .largest = std::size_t{16} << 30};

/// An argument that borrows nothing. Its addresses are those of the program that was recorded.
struct ArgumentRecord {
  /// Without `details`.
  Argument value;
  /// A struct's.
  std::string bytes{};
  /// Null unless it is one.
  std::shared_ptr<const TensorMap> map{};
  Workspace workspace{};
  /// Whether it was InPlace, and whether that had a reset.
  bool in_place = false;
  bool has_reset = false;
  /// Of a launcher's tensor.
  std::optional<Layout> layout{};
};

/// Memory that arguments point into. Those that overlap share one.
struct RegionRecord {
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
  dtype type = dtype::opaque;
  /// Null if it was not recorded.
  std::shared_ptr<const std::string> content{};
};

struct detail::CallRecord {
  std::string implementation;
  Config key;
  Config shape;
  std::uint64_t calls = 0;
  std::string problem;
  std::vector<ArgumentRecord> arguments;
  std::map<std::string, ArgumentRecord> hints;
  std::vector<RegionRecord> regions;
  KeptGrids grids;
  /// What the program launched, on its real data. Null if it had no winner.
  std::shared_ptr<const TableEntry> winner;

  /// The recorded bytes of the regions that hold no floats, and of all.
  [[nodiscard]] std::pair<std::uint64_t, std::uint64_t> data_bytes() const {
    std::pair<std::uint64_t, std::uint64_t> sums;
    for (const RegionRecord& region : regions) {
      if (!region.content) continue;
      sums.first += is_floating(region.type) ? 0 : region.bytes;
      sums.second += region.bytes;
    }
    return sums;
  }
  [[nodiscard]] bool lacks_indices() const {
    return std::ranges::any_of(
        regions, [](const RegionRecord& region) { return !region.content && !is_floating(region.type); });
  }
};

/// What a capture has in place of a source that is a function.
struct GeneratedRecord {
  bool is_external = false;
  /// An `ExternalCompiler`'s.
  std::vector<Parameter> parameters{};
  /// By `generated_name`. Of a function that gives text, only the `image`, which holds that.
  std::map<std::string, std::shared_ptr<const Binary>> results{};
};

struct detail::KernelRecord {
  std::string name;
  /// A hash of the options, which tells the same kernel in another process, a dash, and a hash of the
  /// sources.
  std::string identity;
  std::string problem;
  Source source;
  /// Nothing in them is a function.
  Options options;
  /// What the sources include from their own folders, by absolute path.
  std::map<std::string, std::string> headers;
  VariableSettings variables;
  std::vector<CallRecord> calls;
  /// By the implementation's number. Its source is then the text of the first configuration.
  std::map<std::size_t, GeneratedRecord> generated{};
};

struct detail::CaptureAccess {
  /// Of a CapturedKernel or a CapturedCall.
  static auto& record(auto& captured) { return captured.record_; }
};

using detail::CallRecord;
using detail::KernelRecord;

std::string encode_capture(const std::vector<KernelRecord>& kernels);
std::vector<KernelRecord> decode_capture(std::string bytes, const std::string& origin);

}  // namespace warptune
