#include <memory>
#include <warptune/graph.hpp>

#include "cuda/driver.hpp"
#include "device/backend.hpp"

namespace warptune {
namespace {

std::shared_ptr<CUgraphExec_st> record_graph(CUstream stream, const std::function<void()>& work) {
  const cuda::Driver& api = cuda::driver();
  const auto end_capture = [&] {
    CUgraph graph = nullptr;
    const CUresult status = api.stream_end_capture(stream, &graph);
    return std::pair(status,
                     std::unique_ptr<CUgraph_st, decltype(api.graph_destroy)>(graph, api.graph_destroy));
  };
  cuda::check(api.stream_begin_capture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "starting a graph");
  try {
    work();
  } catch (...) {
    end_capture();
    throw;
  }
  const auto [status, graph] = end_capture();
  cuda::check(status, "recording a graph");
  CUgraphExec executable = nullptr;
  cuda::check(api.graph_instantiate(&executable, graph.get(), 0), "preparing a graph");
  return {executable, api.graph_executable_destroy};
}

}  // namespace

Graph::Graph(Stream stream, std::function<void()> work) : replay_(std::move(work)) {
  if (target_of(stream.device()).is_host()) return;
  Backend* const backend = &backend_of(stream.device());
  std::shared_ptr<CUgraphExec_st> executable;
  backend->enter([&] { executable = record_graph(stream.native(), replay_); });
  replay_ = [backend, executable, native = stream.native()] {
    backend->enter(
        [&] { cuda::check(cuda::driver().graph_launch(executable.get(), native), "launching a graph"); });
  };
}

}  // namespace warptune
