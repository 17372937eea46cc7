#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "call/resolved_launch.hpp"

namespace warptune {

/// One kernel's or plan's resolved launches. They lie in memory of bounded size that each thread has for all
/// kernels, so finding one takes no lock, and it is changed in place.
class LaunchCache {
 public:
  explicit LaunchCache(bool takes_tensors);

  /// False, having done nothing, if this thread has not resolved such a call.
  bool try_launch(const Call& call) const;
  /// Keeps the launch for as long as `*version` is `resolved_at`. With no version, it is not kept.
  void resolve_and_launch(const Resolution& resolution, const std::atomic<std::uint64_t>* version,
                          std::uint64_t resolved_at);

 private:
  [[nodiscard]] std::uint64_t hash(const Call& call) const;
  void learn_what_to_hash(const ResolvedLaunch& launch, const Resolution& resolution);

  std::uint64_t id_;
  bool takes_tensors_;
  // The hash only has to tell shapes apart, since a launch itself says whether it serves a call.
  /// A bit for the position of each number that an expression reads.
  std::atomic<std::uint64_t> numbers_ = 0;
  /// The same for fields of structs: the position, and above it one more than the offset. 0 ends the list.
  std::array<std::atomic<std::uint32_t>, 8> fields_{};
};

}  // namespace warptune
