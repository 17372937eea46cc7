#pragma once

#include <warptune/error.hpp>

namespace warptune {

/// Candidates ran and kept within their memory, but none gave the expected outputs.
class NoneAgrees : public TuningError {
 public:
  using TuningError::TuningError;
};

}  // namespace warptune
