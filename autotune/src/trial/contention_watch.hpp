#pragma once

#include "trial/lab.hpp"

namespace warptune {

/// Tells whether anything else used the GPU during one tuning.
class ContentionWatch {
 public:
  explicit ContentionWatch(Device device) : lab_(&Lab::of(device)), was_contended_(lab_->is_contended()) {}

  /// To be called between measurements.
  void look() {
    ++looks_;
    if (lab_->is_crowded()) ++crowded_;
  }

  /// Who else used it, or null. Times are trimmed by a quarter, so they withstand rarer company.
  const char* finish() {
    if (crowded_ > 1 && 4 * crowded_ > looks_) return "another stream";
    return was_contended_ || lab_->is_contended() ? "another process" : nullptr;
  }

 private:
  Lab* lab_;
  bool was_contended_;
  int looks_ = 0;
  int crowded_ = 0;
};

}  // namespace warptune
