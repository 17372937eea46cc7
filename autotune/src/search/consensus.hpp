#pragma once

#include <span>
#include <string>
#include <warptune/config.hpp>

#include "trial/admission.hpp"

namespace warptune {

struct Vote {
  Config config;
  Membership membership;
  /// An earlier winner votes for all that agreed with it then.
  std::size_t weight = 1;
  Coverage coverage{};
};

/// Which group of outputs is taken to be right: the largest, or of several as large, the earliest.
class Consensus {
 public:
  explicit Consensus(std::span<const Vote> votes);

  [[nodiscard]] bool agrees(const Vote& vote) const {
    return vote.membership.group == first_member_->membership.group;
  }
  /// Why a candidate that does not agree is rejected.
  [[nodiscard]] std::string explain(const Vote& vote) const;

 private:
  const Vote* first_member_ = nullptr;
  std::size_t support_ = 0;
  std::size_t total_ = 0;
};

}  // namespace warptune
