#pragma once

// clang-format off
#include "as_host_begin.h"
#include_next <cuda_bf16.h>
#include "as_host_end.h"
// clang-format on
#include "small_float_functions.h"

WARPTUNE_CPU_SMALL_FLOAT_FUNCTIONS(__nv_bfloat16, __nv_bfloat162, bfloat16)
