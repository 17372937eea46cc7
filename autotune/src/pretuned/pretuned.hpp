#pragma once

#include <atomic>
#include <memory>

#include "pretuned/estimator.hpp"

namespace warptune {

/// One implementation's pretuned times on one device, read and fitted when a call first needs them.
class Pretuned {
 public:
  explicit Pretuned(const Recipe::Context& context);

  /// Whether the kernel has times for the device's architecture, though perhaps not of this implementation.
  [[nodiscard]] bool exists() const { return !file_.empty(); }
  /// Null if no times apply. Throws a FileError if their file is damaged.
  Estimator* estimator(const Call& call);

 private:
  const Recipe::Context* context_;
  std::filesystem::path file_;
  std::atomic<bool> is_read_ = false;
  Mutex reading_;
  std::unique_ptr<Estimator> estimator_;
};

}  // namespace warptune
