#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include <warptune/table.hpp>

namespace warptune {

/// Candidates whose outputs agree are in one group.
struct Membership {
  std::size_t group = 0;
  /// By group: how the outputs differ from that group's, if they were compared.
  std::vector<std::string> differences{};
};

/// The elements of an output that a launch does not write, by what they held. They agree with the expected
/// values only because of what was there before.
struct Unwritten {
  std::string output;
  std::uint64_t values = 0;
  std::uint64_t zeros = 0;
};

/// One for each output. It is empty for an output that the kernel also reads, where nothing can be told.
using Coverage = std::vector<std::optional<Unwritten>>;

/// How a candidate's first run went.
struct Admission {
  /// Empty if it ran, stayed within its memory, and agrees with the reference, if there is one.
  std::optional<Reason> rejected{};
  std::string detail{};
  /// The cause of the rejection may pass.
  bool is_transient = false;
  Membership membership{};
  Coverage coverage{};
  /// False if a candidate that wrote zeros, or nothing, would have passed too.
  bool is_conclusive = true;
  /// Includes loading, so it only tells how many samples can be afforded.
  double rough_us = 0;
};

/// What one more check of a stored winner shows.
enum class Recheck : std::uint8_t {
  failed,
  inconclusive,
  passed,
  /// It passed, but so did a configuration that had been found wrong.
  passed_with_others,
};

}  // namespace warptune
