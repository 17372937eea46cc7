#pragma once

#include <atomic>
#include <memory>

#include "call/stretch_index.hpp"
#include "store/archive.hpp"

namespace warptune {

/// One implementation's tuned ranges on one device, indexed when a call first needs them.
class Stretches {
 public:
  Stretches(const Recipe::Context& context, KeyReader& keys, Archive& archive)
      : context_(&context), keys_(&keys), archive_(&archive) {}

  /// Null if there are none, and then it takes no lock.
  std::shared_ptr<const StretchIndex> index(const Call& call) {
    const std::uint64_t changes = changes_;
    if (found_none_at_ == changes) return nullptr;
    const std::scoped_lock lock(mutex_);
    if (indexed_at_ != changes) {
      const std::vector<StretchKey> stretches = archive_->stretches();
      index_ = stretches.empty()
                   ? nullptr
                   : std::make_shared<const StretchIndex>(stretches, context_->definition->options,
                                                          context_->scope(call), *keys_);
      indexed_at_ = changes;
      if (!index_) found_none_at_ = changes;
    }
    return index_;
  }

  void forget() { ++changes_; }

 private:
  const Recipe::Context* context_;
  KeyReader* keys_;
  Archive* archive_;
  std::atomic<std::uint64_t> changes_ = 1;
  std::atomic<std::uint64_t> found_none_at_ = 0;
  /// Guards the rest.
  Mutex mutex_;
  std::uint64_t indexed_at_ = 0;
  std::shared_ptr<const StretchIndex> index_;
};

}  // namespace warptune
