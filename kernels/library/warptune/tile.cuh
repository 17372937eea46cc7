#pragma once

// The tile library. Every function is called by all threads of a tile's team, by default the whole block.

#include "tile/arithmetic.cuh"
#include "tile/atomic.cuh"
#include "tile/copy.cuh"
#include "tile/copy_rows.cuh"
#include "tile/dot.cuh"
#include "tile/gather.cuh"
#include "tile/launch.cuh"
#include "tile/order.cuh"
#include "tile/reduce.cuh"
#include "tile/scan.cuh"
#include "tile/shared.cuh"
#include "tile/view.cuh"
