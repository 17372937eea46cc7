#pragma once

#include <functional>
#include <string>
#include <utility>
#include <warptune/npy.hpp>

namespace warptune {

/// Whether an output is right. Text rejects it, and shows in the rejection.
struct Match {
  bool agrees = false;
  std::string reason{};

  Match(bool does_agree, std::string why_not = {}) : agrees(does_agree), reason(std::move(why_not)) {}
  Match(std::string why_not) : reason(std::move(why_not)) {}
  Match(const char* why_not) : reason(why_not) {}
};

/// Judges one output of a candidate. `expected` is the reference's, or else another candidate's. Both are
/// flat copies of the output's memory; memory of mixed types comes as bytes.
using Compare =
    std::function<Match(const std::string& output, const HostArray& values, const HostArray& expected)>;

}  // namespace warptune
