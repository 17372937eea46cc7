#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warptune {

/// What code is compiled for. Files and the public API hold its name, such as "sm_90a" or "cpu".
struct Target {
  enum class Vendor : std::uint8_t { host, nvidia };
  /// Code may use the instructions that all later GPUs have, those of its family, or those of just its own.
  enum class Instructions : std::uint8_t { common, family, specific };

  /// Empty for a name of no known form. The toolkit decides which of the others it has.
  static std::optional<Target> parse(std::string_view name);
  /// Throws a CompileError for such a name.
  static Target named(std::string_view name);
  /// For code that is made for this very GPU, and so may use all that it has.
  static Target of_gpu(int capability);

  Vendor vendor = Vendor::host;
  /// 90 for Hopper.
  int capability = 0;
  Instructions instructions = Instructions::common;
  int warp_size = 32;

  [[nodiscard]] std::string name() const;

  /// Its code is a shared object. It runs on the cores that also compile, and has ended when a launch
  /// returns.
  [[nodiscard]] bool is_host() const { return vendor == Vendor::host; }
  [[nodiscard]] bool has_clusters() const { return capability >= 90; }
  [[nodiscard]] bool has_dependent_launch() const { return capability >= 90; }
  [[nodiscard]] bool has_tensor_maps() const { return capability >= 90; }
  /// For one block. A GPU that is newer than this release is taken to have the most that any has.
  [[nodiscard]] std::int64_t max_shared_bytes() const;

  /// Whether a binary for this runs on a device, by CUDA's rules.
  [[nodiscard]] bool runs_on(const Target& device) const;
  /// The shared memory of each kind of device that it runs on, the most first.
  [[nodiscard]] std::vector<std::int64_t> shared_bytes_served() const;

  /// Of two that run on a device, the greater suits it better.
  auto operator<=>(const Target&) const = default;
};

}  // namespace warptune
