#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <thread>
#include <vector>

#include "system/limits.hpp"
#include "variants/variants.hpp"

namespace warptune {

/// Compiles configurations in order on several cores, while the caller times those that are ready.
class CompileQueue {
 public:
  CompileQueue(Variants& variants, std::vector<Config> configs, std::size_t cores = compile_jobs());
  CompileQueue(const CompileQueue&) = delete;
  CompileQueue& operator=(const CompileQueue&) = delete;
  /// Finishes the compiles that have begun, and drops the rest.
  ~CompileQueue() { next_ = configs_.size(); }

  /// Waits for it. Once for each index.
  std::shared_ptr<const Variant> take(std::size_t index);
  void wait_for_all() const;

 private:
  void wait_for(std::size_t index) const;

  std::vector<Config> configs_;
  std::vector<std::promise<std::shared_ptr<const Variant>>> promises_;
  std::vector<std::future<std::shared_ptr<const Variant>>> futures_;
  std::atomic<std::size_t> next_ = 0;
  /// Last, so that they are joined while the rest still stands.
  std::vector<std::jthread> threads_;
};

}  // namespace warptune
