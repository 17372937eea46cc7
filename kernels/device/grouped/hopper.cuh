#pragma once

// A product of groups on Hopper. A block stays on its multiprocessor.

#include "hopper_consumer.cuh"

template <class Form>
__device__ __forceinline__ void multiply_groups(const Problem& problem, const typename Form::Weights& weights,
                                                unsigned* queue) {
  static_assert(Form::teams <= 4, "a producer warp loads for each team");
  auto& memory = tl::shared_memory<Memory<Form>>();
  if (tl::warp_index() == 0 && tl::is_elected()) {
    memory.stages.init((Memory<Form>::is_read_by_threads ? 128 : 4) * Form::teams,
                       Form::copiers + (Form::maps_rows ? 2 : Form::teams));
    memory.tiles.init(32 * NUM_WARPS);
  }
  __syncthreads();
  tl::follow_last_kernel();
  tl::run_roles<56>([&] { produce(memory, problem, weights, queue); },
                    [&](unsigned team) { Consumer<Form>(memory, problem, static_cast<int>(team)).run(); });
}
