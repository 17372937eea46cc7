#pragma once

#include <functional>
#include <warptune/device.hpp>
#include <warptune/export.hpp>

namespace warptune {

/// Launches that are recorded once, and then enqueued all together: a CUDA graph.
class WARPTUNE_API Graph {
 public:
  /// Records what `work` enqueues on a stream from `create_stream`, and runs none of it. Nothing is tuned
  /// meanwhile, so make the same calls once before. On the CPU, each replay calls a copy of `work`.
  Graph(Stream stream, std::function<void()> work);

  /// On the stream that it was recorded on.
  void replay() const { replay_(); }

 private:
  std::function<void()> replay_;
};

}  // namespace warptune
