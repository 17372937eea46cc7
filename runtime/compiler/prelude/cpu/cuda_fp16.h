#pragma once

// clang-format off
#include "as_host_begin.h"
#include_next <cuda_fp16.h>
#include "as_host_end.h"
// clang-format on
#include "small_float_functions.h"

WARPTUNE_CPU_SMALL_FLOAT_FUNCTIONS(__half, __half2, half)
