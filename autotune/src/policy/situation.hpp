#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <warptune/options.hpp>
#include <warptune/table.hpp>

#include "variants/variants.hpp"

namespace warptune {

/// Who asks about a key: a call or `prepare`, `Kernel::tune`, or `Kernel::carry_out`.
enum class Request : std::uint8_t { launch, tune, assignment };

/// What a configuration gives today.
struct CodeState {
  enum class Kind : std::uint8_t {
    /// It has other names than those that are tuned now.
    foreign,
    /// The bundle lacks it.
    missing,
    broken,
    compiled,
  };

  Kind kind = Kind::compiled;
  std::string hash{};
};

/// May compile it.
CodeState code_state(const Definition& definition, const ImplementationDefinition& implementation,
                     Variants& variants, const Config& config);

/// All that the policy knows besides the stored results. Its functions are asked only as far as need be,
/// since they may compile, and each must give the same answer every time.
struct Situation {
  /// What a result that was tuned now would say of itself: kernel, device, key, space, method and kind of
  /// data.
  TableEntry wanted{};
  Request request = Request::launch;
  OnMiss on_miss = OnMiss::tune;
  /// Pretuned times come with the kernel, for this architecture.
  bool is_pretuned = false;
  /// Nobody has set `on_miss`.
  bool has_usual_policy = false;
  bool has_source = true;
  bool has_one_configuration = false;
  bool has_advisory_reference = false;
  bool is_capturing_graph = false;
  /// For an assignment with a budget: how many configurations a result must have tried. Otherwise 0.
  std::size_t enough = 0;
  std::function<CodeState(const Config&)> code_of{};
  std::function<bool(const Config&)> is_in_space = [](const Config&) { return true; };
  /// Whether some pretuned shape has a key near this one.
  std::function<bool()> is_near_pretuned = [] { return false; };
  /// The method's `reference.content`. Empty if there is none, or if it cannot be had.
  std::function<std::string()> reference_content = [] { return std::string(); };

  [[nodiscard]] bool has_reference() const {
    return wanted.method["check"] != 0 && wanted.method.contains("reference");
  }
  [[nodiscard]] bool has_compare() const {
    return wanted.method["check"] != 0 && wanted.method.contains("compare");
  }
  [[nodiscard]] bool may_tune() const {
    return has_source &&
           (request != Request::launch || on_miss == OnMiss::tune || on_miss == OnMiss::background);
  }
};

}  // namespace warptune
