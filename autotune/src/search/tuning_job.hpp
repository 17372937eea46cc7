#pragma once

#include <functional>
#include <memory>
#include <string>
#include <warptune/assignment.hpp>
#include <warptune/objective.hpp>

#include "options/valid_space.hpp"
#include "trial/runner.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// One key to tune. It touches the device only through its runners.
struct TuningJob {
  std::string kernel;
  /// Called anew if the search starts again.
  std::function<std::unique_ptr<Runner>()> make_runner;
  /// On the CPU, the compiler would take cores from the kernel that is being timed.
  bool compiles_while_timing = true;
  /// What the runner compares outputs with.
  Check check = Check::none;
  /// The kernel is known to be right, so a check that proves nothing deserves no warning.
  bool is_advisory = false;
  /// What the reference leaves unwritten. Asked at most once, since it runs the reference again.
  std::function<Coverage()> reference_coverage{};
  /// The program's function compares the outputs, and it may have changed since any earlier check.
  bool has_compare = false;
  Objective objective{};
  Search search{};
  /// Says which part to try, or what the parts found.
  Assignment assignment{};
  const ValidSpace* space = nullptr;
  Variants* variants = nullptr;
  /// Throws an ArgumentError or a LaunchError if the variant cannot serve the call.
  std::function<Trial(const std::shared_ptr<const Variant>&)> make_trial{};
  /// The winners of nearby keys and other devices.
  std::vector<Config> starts{};
  /// All that was measured there, the nearest first. Asked only by a search that cannot try everything.
  std::function<std::vector<Outcome>()> sources{};
  /// If it has any, these are tried in place of a search.
  std::span<const Config> shortlist{};
  bool warns_of_rival = true;
  /// For the same key and code, but unfinished or for another space. Only what it lacks is measured, beside
  /// its winner.
  const Outcome* earlier = nullptr;
  std::function<void(const Progress&)> on_progress{};
  /// Given what is known so far, now and then, so that tuning can resume after an interruption.
  std::function<void(const Outcome&)> on_checkpoint{};
};

}  // namespace warptune
