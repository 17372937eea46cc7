#pragma once

#include "cuda/driver.hpp"

namespace warptune::cuda {

struct Context {
  const Driver* api = nullptr;
  CUcontext handle = nullptr;
  /// GPU 0's primary context, which the CUDA runtime gives to a thread that has none.
  bool is_default = false;
};

/// Makes a context current, and gives the thread its own back afterwards. A failure shows in the next call.
class CurrentContext {
 public:
  explicit CurrentContext(const Context& context) : api_(context.api) {
    CUcontext current = nullptr;
    api_->context_get_current(&current);
    if (current == context.handle) return;
    // Leaving the default context behind changes nothing for the thread, and spares its later launches a
    // switch.
    if (current == nullptr && context.is_default) {
      api_->context_set_current(context.handle);
    } else {
      pushed_ = api_->context_push(context.handle) == CUDA_SUCCESS;
    }
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    if (pushed_) api_->context_pop(nullptr);
  }

 private:
  const Driver* api_;
  bool pushed_ = false;
};

/// For calls that allocate, load or wait. While any thread captures a graph in global mode, the driver
/// refuses those and breaks the capture, unless the calling thread is in relaxed mode.
class SetupScope {
 public:
  explicit SetupScope(const Context& context) : current_(context), api_(context.api) {
    api_->thread_exchange_capture_mode(&other_mode_);
  }
  SetupScope(const SetupScope&) = delete;
  SetupScope& operator=(const SetupScope&) = delete;
  ~SetupScope() { api_->thread_exchange_capture_mode(&other_mode_); }

 private:
  CurrentContext current_;
  const Driver* api_;
  CUstreamCaptureMode other_mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace warptune::cuda
