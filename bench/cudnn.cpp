#include "cudnn.hpp"

#include <cudnn_frontend.h>

#include "peer_library.hpp"

/// The front end finds cuDNN's functions through it.
void* cudnn_frontend::cudnn_dlhandle = nullptr;

namespace bench {
namespace {

namespace fe = cudnn_frontend;

cudnnHandle_t handle_on(CUstream_st* stream) {
  // The front end asks for the runtime by its name alone, which finds one that is already loaded.
  static const PeerLibrary runtime("libcudart.so." + std::to_string(CUDART_VERSION / 1000));
  static const PeerLibrary library("libcudnn.so." + std::to_string(CUDNN_MAJOR));
  fe::cudnn_dlhandle = library.handle();
  static cudnnHandle_t handle = nullptr;
  if (handle == nullptr) PEER_CALL(library, cudnnCreate, &handle);
  PEER_CALL(library, cudnnSetStream, handle, stream);
  return handle;
}

void check(fe::error_t status) {
  if (status.is_bad()) throw std::runtime_error("cuDNN: " + status.get_message());
}

}  // namespace

std::vector<std::function<void()>> cudnn_plans(const CudnnAttention& attention) {
  cudnnHandle_t handle = handle_on(attention.stream);
  const auto graph = std::make_shared<fe::graph::Graph>();
  graph->set_io_data_type(fe::DataType_t::BFLOAT16)
      .set_intermediate_data_type(fe::DataType_t::FLOAT)
      .set_compute_data_type(fe::DataType_t::FLOAT);
  const auto [batch, heads, length, size] = attention.sizes;
  const std::vector<std::int64_t> sizes{batch, heads, length, size};
  const std::vector<std::int64_t> strides{heads * length * size, length * size, size, 1};
  const auto input = [&](std::int64_t id) {
    return graph->tensor(fe::graph::Tensor_attributes().set_uid(id).set_dim(sizes).set_stride(strides));
  };
  const auto outputs = graph->sdpa(input(1), input(2), input(3),
                                   fe::graph::SDPA_attributes()
                                       .set_generate_stats(false)
                                       .set_causal_mask(attention.causal)
                                       .set_attn_scale(static_cast<float>(1 / std::sqrt(size))));
  outputs[0]->set_output(true).set_uid(4).set_dim(sizes).set_stride(strides);
  check(graph->validate());
  check(graph->build_operation_graph(handle));
  check(graph->create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::B, fe::HeurMode_t::FALLBACK}));
  check(graph->check_support());

  std::vector<std::function<void()>> plans;
  for (std::int64_t plan = 0; plan < graph->get_execution_plan_count(); ++plan) {
    if (graph->build_plan_at_index(plan).is_bad()) continue;
    if (graph->get_workspace_size_plan_at_index(plan) > static_cast<std::int64_t>(attention.workspace_bytes))
      throw std::runtime_error("a plan of cuDNN's needs a larger workspace");
    plans.emplace_back([=] {
      std::unordered_map<std::int64_t, void*> tensors;
      for (std::size_t index = 0; index < attention.tensors.size(); ++index)
        tensors[static_cast<std::int64_t>(index) + 1] = attention.tensors[index];
      check(graph->execute_plan_at_index(handle, tensors, attention.workspace, plan));
    });
  }
  return plans;
}

}  // namespace bench
