#pragma once

// The tile library, and below it Hopper's barriers, copy engine, warp roles and clusters.

#include "tile.cuh"

#if __CUDA_ARCH__ < 900
#error \
    "<warptune/hopper.cuh> needs a GPU of architecture 90 or later; guard this source with when = \"arch == 90\""
#endif

#include "hopper/cluster.cuh"
#include "hopper/outbox.cuh"
#include "hopper/ring.cuh"
#include "hopper/roles.cuh"
#include "hopper/tma.cuh"
