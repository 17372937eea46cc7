#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include <warptune/call.hpp>
#include <warptune/config.hpp>
#include <warptune/export.hpp>
#include <warptune/table.hpp>

namespace warptune {

/// Where a call's configuration came from.
enum class Origin : std::uint8_t {
  /// Tuned by this call.
  tuned,
  /// Tuned earlier for this key: by this process, another, or whoever made a table. Or predicted from
  /// pretuned times that cover the key.
  stored,
  /// Another key's winner, or an estimate that stands in.
  nearest,
  /// The first valid configuration, which was not timed.
  default_config,
};

/// "tuned", "stored", "nearest" or "default".
WARPTUNE_API std::string_view to_string(Origin origin);

/// What `Kernel::tune` found.
struct Result : Outcome {
  Origin origin = Origin::default_config;
  /// Configurations that this call compiled, and that it timed.
  std::size_t compiled = 0;
  std::size_t measured = 0;
};

/// What a call would launch. It can be launched itself, as its kernel is, and then always runs its
/// configuration.
struct WARPTUNE_API Plan : Result {
  /// All its workspaces together.
  std::size_t workspace_bytes = 0;

  /// Never tunes. The arguments may be others, if they meet the configuration's constraints.
  template <class... Args>
  [[gnu::always_inline, gnu::flatten]] void operator()(const Stream& stream, Args&&... args) const {
    (*this)(detail::CallStorage(stream, args...).call());
  }
  void operator()(const Call& call) const;

  struct Launches;
  /// The library's own. It keeps the kernel alive.
  std::shared_ptr<Launches> launches_{};
};

/// The launches that had no winner of their own, and took the nearest or the default configuration.
struct Misses {
  struct OfKey {
    Config key;
    /// Such as "cuda:0".
    std::string device;
    std::uint64_t calls = 0;
  };

  std::uint64_t calls = 0;
  /// The most frequent first. Keys past the first `keys_kept` count in `calls` only.
  std::vector<OfKey> keys;
};

/// How far tuning has got with one key.
struct Progress {
  std::string_view kernel;
  /// Configurations tried, of `total`.
  std::size_t done = 0;
  std::size_t total = 0;
  /// 0 until one has been timed.
  double best_us = 0;
};

}  // namespace warptune
