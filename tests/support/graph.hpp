#pragma once

#include <functional>
#include <warptune/device.hpp>

#include "support/raw_driver.hpp"

namespace support {

/// What `work` enqueues on a stream, captured in the strictest mode.
class Graph {
 public:
  Graph(warptune::Stream stream, const std::function<void()>& work) : stream_(stream) {
    CUgraph graph = nullptr;
    RAW_CALL(cuStreamBeginCapture, stream.native(), CU_STREAM_CAPTURE_MODE_GLOBAL);
    work();
    RAW_CALL(cuStreamEndCapture, stream.native(), &graph);
    RAW_CALL(cuGraphInstantiateWithFlags, &executable_, graph, 0);
    RAW_CALL(cuGraphDestroy, graph);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { destroy_(executable_); }

  void replay() const { RAW_CALL(cuGraphLaunch, executable_, stream_.native()); }

 private:
  warptune::Stream stream_;
  CUgraphExec executable_ = nullptr;
  decltype(&cuGraphExecDestroy) destroy_ = RAW_FUNCTION(cuGraphExecDestroy);
};

}  // namespace support
