#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

// clang-format off
#include "as_host_begin.h"
#include_next <cuda_fp8.h>
#include "as_host_end.h"
// clang-format on
